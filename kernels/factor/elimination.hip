// The steps of an incomplete factorisation on one block row, taken by a group of LANES.
// Blocks are SIZE by SIZE, and a CSR matrix has blocks of size 1.
#pragma once
#include "schedule/schedule.hip"

// The root of what is left of a diagonal entry: NaN if that is negative.
template <class T> DEVICE T cholesky_pivot(T rest) {
    return square_root(real_part(rest) > 0 ? magnitude(rest) : real_part(rest));
}

// Consecutive blocks of one row. The columns are sorted, and include the index base.
template <class J, class T, int SIZE> struct Run {
    static constexpr i64 AREA = i64(SIZE) * SIZE;

    J* columns;
    T* values;
    i64 count, down, across;

    DEVICE T& operator()(i64 k, i64 i = 0, i64 j = 0) const {
        return SIZE == 1 ? values[k] : values[k * AREA + i * down + j * across];
    }

    DEVICE Run part(i64 first, i64 last) const {
        return {columns + first, values + first * AREA, last - first, down, across};
    }
    DEVICE Run after(i64 k) const { return part(k + 1, count); }
};

template <int SIZE, class I, class J, class T>
DEVICE Run<J, T, SIZE> all_blocks(const Bsr<I, J, T>& a) {
    return {a.blocks.columns, a.blocks.values, a.blocks.nnz, a.row_stride, a.column_stride};
}

// A column's place in each of two runs.
struct Match {
    bool found;
    i64 own, other;
};

// Looks for column n of the shorter run in the longer, so that a long row costs only its logarithm.
template <class R> DEVICE Match match(const R& own, const R& other, i64 n) {
    bool own_shorter = own.count < other.count;
    if (n >= smaller(own.count, other.count)) return {false, 0, 0};
    auto column = (own_shorter ? own.columns : other.columns)[n];
    auto* longer = own_shorter ? other.columns : own.columns;
    i64 last = larger(own.count, other.count) - 1;
    i64 at = partition_point(0, last, [&](i64 k) { return longer[k] < column; });
    return {longer[at] == column, own_shorter ? n : at, own_shorter ? at : n};
}

template <class J, class T, int SIZE, int LANES> struct Elimination {
    // A product of larger blocks is rounded before it is subtracted.
    static constexpr bool SCALAR = SIZE == 1;
    using Team = Group<LANES>;
    using Blocks = Run<J, T, SIZE>;
    static constexpr i64 AREA = Blocks::AREA;
    // A row of up to this many blocks is worked on in shared memory.
    static constexpr int HELD = (SIZE == 1 ? 4 : 8) * LANES / AREA;

    // A copy of `row` to work on: in shared memory if it fits, else in `place`, which may be `row`.
    static DEVICE Blocks take(const Blocks& row, const Blocks& place) {
        Blocks copy = place;
        if constexpr (HELD > 0) {
            __shared__ J columns[BLOCK / LANES][HELD];
            __shared__ T values[BLOCK / LANES][HELD * AREA];
            if (row.count <= HELD) {
                copy.columns = columns[threadIdx.x / LANES];
                copy.values = values[threadIdx.x / LANES];
                Team::sync(); // the group's last row may still be being read
                for (i64 k : Team::share(0, row.count)) copy.columns[k] = row.columns[k];
            }
        }
        copy_values(row, copy);
        Team::sync();
        return copy;
    }

    static DEVICE void copy_values(const Blocks& from, const Blocks& to) {
        if (from.values == to.values) return;
        for (i64 k : Team::share(0, from.count * AREA)) to.values[k] = from.values[k];
    }

    // Block k of `row` becomes itself times the inverse of the upper triangle `u(i, j)`.
    template <class Upper> static DEVICE void divide_block(const Blocks& row, i64 k, Upper u) {
        for (i64 i : Team::share(0, SIZE)) {
            for (i64 j = 0; j < SIZE; j++) {
                T x = row(k, i, j);
                for (i64 t = 0; t < j; t++) x = mul_add(-row(k, i, t), u(t, j), x);
                row(k, i, j) = x / u(j, j);
            }
        }
        Team::sync();
    }

    // rest = rest - L upper, where their columns match. `l(i, j)` is one block.
    template <class Left>
    static DEVICE void subtract(const Blocks& rest, Left l, const Blocks& upper) {
        for (i64 item : Team::share(0, smaller(rest.count, upper.count) * AREA)) {
            Match at = match(rest, upper, item / AREA);
            if (!at.found) continue;
            i64 i = item % AREA / SIZE, j = item % SIZE;
            T& target = rest(at.own, i, j);
            T sum = SCALAR ? target : T(0);
            for (i64 t = 0; t < SIZE; t++) sum = mul_add(-l(i, t), upper(at.other, t, j), sum);
            target = SCALAR ? sum : target + sum;
        }
    }

    // One step of Gaussian elimination: block k of `row` becomes L, and the rest of the row loses
    // L U. `u` starts at its diagonal block.
    static DEVICE void eliminate(const Blocks& row, i64 k, const Blocks& u) {
        Blocks rest = row.after(k), upper = u.after(0);
        if constexpr (SCALAR) {
            T l = row(k) / u(0);
            subtract(rest, [&](i64, i64) { return l; }, upper);
            Team::sync();
            if (Team::lane() == 0) row(k) = l;
        } else {
            divide_block(row, k, [&](i64 i, i64 j) { return u(0, i, j); });
            subtract(rest, [&](i64 i, i64 j) { return row(k, i, j); }, upper);
            Team::sync();
        }
    }
};
