// What the steps of C = alpha A B + beta D share: the rows of a bin, and the products of a row.
#pragma once
#include "primitives/teams.hip"

// As in gpu/spgemm.rs.
constexpr int BINS = 5;

// The largest row size in each bin but the last.
struct Limits {
    i64 at[BINS - 1];
};

DEVICE i64 rows_before(const i64* tallies, i64 bin) {
    i64 rows = 0;
    for (i64 k = 0; k < bin; k++) rows += tallies[k];
    return rows;
}

template <class J> struct Bin {
    i64 index;
    const i64* tallies;
    // Null if this bin has every row.
    const J* rows;

    // Calls body(row) for the rows that fall to this team of LANES.
    template <int LANES, class Body> DEVICE void for_rows(Body body) const {
        const i64 first = rows_before(tallies, index);
        for (i64 k : my_share<LANES>(tallies[index])) body(rows ? i64(rows[first + k]) : k);
    }
};

// The patterns of the operands. A term that is absent has no entries.
template <class I, class J> struct Terms {
    Csr<I, J> a, b, d;
};

// Deals out a row's products A(i, k) B(k, j) to a team, one to a lane and in the order of a serial
// loop, so that no lane idles however uneven B's rows are. It lives in shared memory.
template <int LANES> struct Products {
    using Members = Team<LANES>;

    // For each of LANES entries of A: the products that precede its own, and the distance from a
    // product's number to its position in B.
    i64 before[LANES], shift[LANES];

    // The whole team calls visit(has a product, position in A, position in B, part) together.
    // Each product has `parts` parts.
    template <class Matrix, class Visit>
    DEVICE void walk(const Matrix& a, const Matrix& b, i64 row, i64 parts, Visit visit) {
        const int lane = Members::lane();
        const Range in_a = entries(a, row);
        for (i64 chunk = in_a.begin; chunk < in_a.end; chunk += LANES) {
            Range in_b = {0, 0};
            if (chunk + lane < in_a.end) in_b = entries(b, a.column(chunk + lane));
            i64 total, mine = Members::offset(in_b.len(), total);
            Members::sync();
            before[lane] = mine;
            shift[lane] = in_b.begin - mine;
            Members::sync();

            for (i64 step = 0; step < total * parts; step += LANES) {
                const i64 item = step + lane, product = item / parts;
                int entry = 0;
#pragma unroll
                for (int bit = LANES / 2; bit > 0; bit /= 2)
                    if (before[entry + bit] <= product) entry += bit;
                visit(product < total, chunk + entry, shift[entry] + product, item % parts);
            }
        }
    }
};
