// C = alpha A + beta B, by merging sorted rows a window at a time.
#include "primitives/teams.hip"

// A row that would take a few lanes more steps than this goes to the whole block.
constexpr int LONGEST_WALK = 32;

// The next LANES entries of a row of A (side 0) and of B (side 1), and where they go in C.
template <class J, int LANES> struct Window {
    using Members = Team<LANES>;
    static constexpr int NONE = -1;

    J columns[2][LANES];
    // Counted from the window's first entry of C. An entry of B that has a partner has NONE.
    int places[2][LANES];
    // The entry of B that is in the same column as each of A, or NONE.
    int partners[LANES];

    // Returns the length of the merged row. For each window it calls
    // emit(entries of C so far, the window's entries of A, those of B).
    template <class Matrix, class Emit>
    DEVICE i64 merge(const Matrix& a, const Matrix& b, i64 row, Emit emit) {
        const int lane = Members::lane();
        Range rest[2] = {entries(a, row), entries(b, row)};
        i64 merged = 0;
        while (rest[0].len() > 0 || rest[1].len() > 0) {
            Members::sync();
            if (lane < rest[0].len()) columns[0][lane] = J(a.column(rest[0].begin + lane));
            if (lane < rest[1].len()) columns[1][lane] = J(b.column(rest[1].begin + lane));
            Members::sync();

            // A column beyond a full window may yet have entries before it, and has to wait.
            J limit = J(~0ull >> (65 - 8 * sizeof(J)));
            if (rest[0].len() > LANES) limit = columns[0][LANES - 1];
            if (rest[1].len() > LANES) limit = smaller(limit, columns[1][LANES - 1]);

            bool taken[2], paired[2];
            int rank[2];
            i64 flags = 0, totals;
#pragma unroll
            for (int side = 0; side < 2; side++) {
                const J* other = columns[1 - side];
                int others = int(smaller<i64>(rest[1 - side].len(), LANES));
                taken[side] = lane < rest[side].len() && columns[side][lane] <= limit;
                rank[side] = taken[side] ? rank_among(other, others, columns[side][lane]) : others;
                paired[side] = rank[side] < others && other[rank[side]] == columns[side][lane];
                flags |= i64(taken[side]) << 16 * side | i64(paired[side]) << 16 * (2 + side);
            }

            // One scan counts all four flags.
            i64 before = Members::offset(flags, totals);
            places[0][lane] = taken[0] ? lane + rank[0] - field(before, 2) : NONE;
            places[1][lane] = taken[1] && !paired[1] ? lane + rank[1] - field(before, 3) : NONE;
            partners[lane] = paired[0] ? rank[0] : NONE;

            Range from_a = {rest[0].begin, rest[0].begin + field(totals, 0)};
            Range from_b = {rest[1].begin, rest[1].begin + field(totals, 1)};
            emit(merged, from_a, from_b);
            merged += from_a.len() + from_b.len() - field(totals, 2);
            rest[0].begin = from_a.end;
            rest[1].begin = from_b.end;
        }
        return merged;
    }

    static DEVICE int field(i64 counters, int k) { return int(counters >> 16 * k & 0xffff); }
};

// Calls body(window, row) for every row, with LANES lanes or with the block.
template <class J, int LANES, class Matrix, class Body>
DEVICE void for_rows(const Matrix& a, const Matrix& b, i64 area, Body body) {
    constexpr int TEAMS = BLOCK / LANES;
    __shared__ Window<J, LANES> narrow[TEAMS];
    __shared__ Window<J, BLOCK> wide;
    auto is_long = [&](i64 row) {
        return larger(entries(a, row).len(), entries(b, row).len()) * area > LONGEST_WALK * LANES;
    };
    for (i64 first = i64(blockIdx.x) * TEAMS; first < a.m; first += i64(gridDim.x) * TEAMS) {
        i64 last = smaller(a.m, first + TEAMS), mine = first + Team<LANES>::index();
        bool deferred = mine < last && is_long(mine);
        if (mine < last && !deferred) body(narrow[Team<LANES>::index()], mine);
        if (!Team<BLOCK>::sync_any(deferred)) continue;
        for (i64 row = first; row < last; row++)
            if (is_long(row)) body(wide, row);
    }
}

// The bodies are structs because NVRTC takes a generic lambda for host code.
template <class I, class J> struct CountRow {
    Csr<I, J> a, b;
    I* counts;

    template <int LANES> DEVICE void operator()(Window<J, LANES>& window, i64 row) const {
        i64 len = window.merge(a, b, row, [](i64, Range, Range) {});
        if (Team<LANES>::lane() == 0) counts[row] = I(len);
    }
};

// The thread that writes a value of C is the only one to read its terms, so C may be A or B.
template <class I, class J, class T, bool BLOCKS> struct AddRow {
    T alpha, beta;
    Csr<I, J, T> a, b, c;
    i64 area;

    template <int LANES> DEVICE void operator()(Window<J, LANES>& window, i64 row) const {
        const Range to = entries(c, row);
        window.merge(a, b, row, [&](i64 merged, Range from_a, Range from_b) {
            // Without blocks, each lane reads only what it has noted itself.
            if (BLOCKS) Team<LANES>::sync();
#pragma unroll
            for (int side = 0; side < 2; side++) {
                const Range from = side == 0 ? from_a : from_b;
                for (i64 item : Team<LANES>::share(0, from.len() * area)) {
                    int k = int(item / area), place = window.places[side][k];
                    i64 within = item - k * area, at = to.begin + merged + place;
                    if (place < 0 || at >= to.end) continue;
                    int in_b = side == 0 ? window.partners[k] : k;
                    T sum = T(0);
                    if (side == 0 && alpha != T(0))
                        sum = alpha * a.values[(from_a.begin + k) * area + within];
                    if (in_b >= 0 && beta != T(0))
                        sum = mul_add(beta, b.values[(from_b.begin + in_b) * area + within], sum);
                    c.values[at * area + within] = sum;
                    if (within == 0) c.columns[at] = J(window.columns[side][k] + c.base);
                }
            }
        });
    }
};

template <class I, class J, int LANES> KERNEL(BLOCK) count(Csr<I, J> a, Csr<I, J> b, I* counts) {
    for_rows<J, LANES>(a, b, 1, CountRow<I, J>{a, b, counts});
}

template <class I, class J, class T, int LANES, bool BLOCKS>
KERNEL(BLOCK) add(Scalar<T> alpha, Csr<I, J, T> a, Scalar<T> beta, Csr<I, J, T> b, Csr<I, J, T> c,
                  i64 block_area) {
    const i64 area = BLOCKS ? block_area : 1;
    for_rows<J, LANES>(a, b, area, AddRow<I, J, T, BLOCKS>{alpha.get(), beta.get(), a, b, c, area});
}
