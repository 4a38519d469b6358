// y = alpha A x + beta y for blocks of any shape and layout.
//
// Each row of scalars goes to a group of LANES. Neighbouring groups take the rows of one block row,
// so that between them a wave reads whole blocks. A long row is left to all of its thread block.
// In large blocks a lane loads packs: of ACROSS columns, or of DOWN rows, which then go together.
#include "spmv/operands.hip"

// The block rows to multiply: those in `mask`, or if it is null the first `count`. Block row r has
// the blocks from offsets[r] to ends[r].
template <class I, class J> struct Selection {
    i64 count;
    const J* mask;
    const I* ends;
};

// The rows from i on of blocks begin..end, which give y from `target` on.
struct Row {
    i64 target, i, begin, end;
};

template <int DOWN, class I, class J, class A>
DEVICE Row find_row(const Bsr<I, J, A>& a, const Selection<I, J>& chosen, i64 item) {
    i64 rank = item * DOWN / a.height, i = item * DOWN - rank * a.height;
    if (rank >= chosen.count) return {-1, 0, 0, 0};
    i64 row = chosen.mask ? chosen.mask[rank] - a.blocks.base : rank;
    return {row * a.height + i, i, a.blocks.begin(row), chosen.ends[row] - a.blocks.base};
}

// The sums of every THREADS-th pack of a row, from pack `thread` on. Blocks count as `span` packs wide.
template <u32 THREADS, int ACROSS, int DOWN, class I, class J, class A, class X, class T>
DEVICE Pack<T, DOWN> walk(const Bsr<I, J, A>& a, const Operands<X, T>& v, Row row, u32 span, u32 thread) {
    constexpr int N = ACROSS * DOWN;
    // The next pack is the j-th of block k. A step adds to both, and j may carry into k.
    const u32 width = u32(a.width), k_step = THREADS / span, j_step = THREADS % span;
    const i64 step = a.position(k_step, 0, j_step * ACROSS), carry = a.position(1, 0, -i64(span * ACROSS));
    i64 k = row.begin + thread / span;
    u32 j = thread % span;
    const A* values = a.blocks.values + a.position(k, row.i, j * ACROSS);
    const X* x = precomputed(v.x - a.blocks.base * width);

    T sums[N] = {};
    while (k < row.end) {
        bool present[IN_FLIGHT];
        J block_column[IN_FLIGHT];
        u32 column[IN_FLIGHT];
        Pack<A, N> value[IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            present[u] = k < row.end && j * ACROSS < width, column[u] = j * ACROSS;
            block_column[u] = present[u] ? load_cached(a.blocks.columns + k) : 0;
            value[u] = present[u] ? load_line<N>(values) : Pack<A, N>{};
            k += k_step, j += j_step, values += step;
            if (j >= span) k++, j -= span, values += carry;
        }
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            const X* from = x + i64(block_column[u]) * width + column[u];
            const Pack<X, ACROSS> factors = present[u] ? load_line<ACROSS>(from) : Pack<X, ACROSS>{};
#pragma unroll
            for (int e = 0; e < N; e++) sums[e] = mul_add(v.entry(value[u].at[e]), T(factors.at[e % ACROSS]), sums[e]);
        }
    }
    // Neighbouring columns first, as on the CPU.
#pragma unroll
    for (int apart = 1; apart < ACROSS; apart *= 2)
#pragma unroll
        for (int e = 0; e < ACROSS; e += 2 * apart) sums[e] += sums[e + apart];
    Pack<T, DOWN> of_rows;
#pragma unroll
    for (int e = 0; e < DOWN; e++) of_rows.at[e] = sums[e];
    return of_rows;
}

// A row is long if it has more than `limit` blocks.
template <class I, class J, class A, class X, class T, int LANES, int ACROSS, int DOWN>
RESIDENT_KERNEL(BLOCK, sizeof(T) <= 8 && ACROSS * DOWN == 1 ? 4 : 3)
multiply(Bsr<I, J, A> a, Selection<I, J> chosen, Operands<X, T> v, i64 span, i64 limit) {
    constexpr int ROWS = BLOCK / LANES;
    const int lane = Lanes<LANES>::lane();
    for (i64 first : Steps{i64(blockIdx.x) * ROWS, chosen.count * (a.height / DOWN), i64(gridDim.x) * ROWS}) {
        Row row = find_row<DOWN>(a, chosen, first + threadIdx.x / LANES);
        bool is_long = row.end - row.begin > limit;
        if (is_long) row.end = row.begin;
        Pack<T, DOWN> sums = walk<LANES, ACROSS, DOWN>(a, v, row, u32(span), lane);
#pragma unroll
        for (int e = 0; e < DOWN; e++) {
#pragma unroll
            for (int bits = 1; bits < LANES; bits *= 2) sums.at[e] += Lanes<LANES>::shuffle_xor(sums.at[e], bits);
            if (lane == 0 && row.target >= 0 && !is_long) v.store(row.target + e, sums.at[e]);
        }

        if (a.blocks.nnz <= limit || Block<BLOCK>::sum(int(is_long)) == 0) continue;
        for (i64 item = first; item < first + ROWS; item++) {
            row = find_row<DOWN>(a, chosen, item);
            if (row.end - row.begin <= limit) continue;
            sums = walk<BLOCK, ACROSS, DOWN>(a, v, row, u32(a.width) / ACROSS, threadIdx.x);
#pragma unroll
            for (int e = 0; e < DOWN; e++) {
                const T sum = Block<BLOCK>::sum(sums.at[e]);
                if (threadIdx.x == 0) v.store(row.target + e, sum);
            }
        }
    }
}
