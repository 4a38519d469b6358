// The steps of an incomplete factorisation on one row of large blocks, taken by all the THREADS of a block.
#pragma once
#include "factor/elimination.hip"

#include "prelude/divider.hip"

template <class J, class T, int SIZE, int THREADS> struct BlockElimination {
    using Team = Block<THREADS>;
    using Blocks = Run<J, T, SIZE>;
    static constexpr i64 AREA = Blocks::AREA, BYTES = AREA * sizeof(T);
    // A row of up to this many blocks is worked on in shared memory.
    static constexpr int HELD = 128 * THREADS / BYTES;

    // The row to work on: a copy in shared memory if it fits.
    static DEVICE Blocks take(const Blocks& row) {
        Blocks copy = row;
        if constexpr (HELD > 0) {
            __shared__ J columns[HELD];
            __shared__ T values[HELD * AREA];
            if (row.count <= HELD) {
                copy.columns = columns, copy.values = values;
                for (i64 k : Team::share(0, row.count)) columns[k] = row.columns[k];
            }
        }
        copy_values(row, copy);
        __syncthreads();
        return copy;
    }

    static DEVICE void copy_values(const Blocks& from, const Blocks& to) {
        if (from.values == to.values) return;
        for (i64 k : Team::share(0, from.count * AREA)) to.values[k] = from.values[k];
    }

    // Matches the runs' columns from number `first` of the shorter on, as many as there are threads.
    // The result can be read after a barrier, and must not be in use now.
    static DEVICE const Match* match_from(const Blocks& own, const Blocks& other, i64 first) {
        __shared__ Match matches[THREADS];
        const i64 n = first + threadIdx.x;
        if (n < smaller(own.count, other.count)) matches[threadIdx.x] = match(own, other, n);
        return matches;
    }

    // Calls `use(matches, count)` for each batch. The first is matched already.
    template <class Use>
    static DEVICE void each_batch(const Blocks& own, const Blocks& other, const Match* matches, Use use) {
        for (i64 first = 0, count = smaller(own.count, other.count); first < count; first += THREADS) {
            if (first > 0) match_from(own, other, first), __syncthreads();
            use(matches, int(smaller(count - first, i64(THREADS))));
            __syncthreads();
        }
    }

    // Block k of `row` becomes itself times the inverse of an upper triangle: that of block 0 of
    // `pivot`, or of its ADJOINT, or zero if it has no blocks. Returns a copy of the result.
    template <bool ADJOINT> static DEVICE Blocks divide_block(const Blocks& row, i64 k, const Blocks& pivot) {
        const Blocks home = row.part(k, k + 1);
        auto given = [&](i64 i, i64 j) { return !pivot.count ? T(0) : ADJOINT ? conjugate(pivot(0, j, i)) : pivot(0, i, j); };
        // A thread takes a row of the block. In a small one, its numbers stay in registers.
        auto solve = [](const Blocks& own, auto upper, auto divide) {
            constexpr int UNROLLED = SIZE * sizeof(T) <= 64 ? SIZE : 1;
            for (i64 i : Team::share(0, SIZE)) {
#pragma unroll UNROLLED
                for (int j = 0; j < SIZE; j++) {
                    T x = own(0, i, j);
                    for (int t = 0; t < j; t++) x = mul_add(-own(0, i, t), upper(t, j), x);
                    own(0, i, j) = divide(x, j);
                }
            }
            __syncthreads();
        };
        Blocks own = home;
        if constexpr (BYTES <= 4096) {
            __shared__ T copy[SIZE * (SIZE | 1)], upper[SIZE][SIZE];
            __shared__ Divider<T> dividers[SIZE];
            own = {home.columns, copy, 1, SIZE | 1, 1};
            for (i64 at : Team::share(0, AREA)) {
                const int i = int(at) / SIZE, j = int(at) % SIZE;
                const T mine = home(0, i, j), other = given(i, j);
                own(0, i, j) = mine, upper[i][j] = other;
                if (i == j) dividers[j] = Divider<T>::by(other);
            }
            __syncthreads();
            solve(own, [&](int t, int j) { return upper[t][j]; }, [&](T x, int j) { return dividers[j](x); });
            for (i64 at : Team::share(0, AREA)) home(0, int(at) / SIZE, int(at) % SIZE) = own(0, int(at) / SIZE, int(at) % SIZE);
        } else {
            solve(own, given, [&](T x, int j) { return x / given(j, j); });
        }
        return own;
    }
};
