// y = alpha A x + beta y for blocks of any shape and layout.
//
// Each row of scalars goes to a group of LANES. Neighbouring groups take the rows of one block row,
// so that between them a wave reads whole blocks. A long row is left to all of its thread block.
#include "spmv/operands.hip"

// The block rows to multiply: those in `mask`, or if it is null the first `count`. Block row r has
// the blocks from offsets[r] to ends[r].
template <class I, class J> struct Selection {
    i64 count;
    const J* mask;
    const I* ends;
};

// Row i of blocks begin..end, which gives y[target].
struct Row {
    i64 target, i, begin, end;
};

template <class I, class J, class A>
DEVICE Row find_row(const Bsr<I, J, A>& a, const Selection<I, J>& chosen, i64 item) {
    i64 rank = item / a.height, i = item - rank * a.height;
    if (rank >= chosen.count) return {-1, 0, 0, 0};
    i64 row = chosen.mask ? chosen.mask[rank] - a.blocks.base : rank;
    return {row * a.height + i, i, a.blocks.begin(row), chosen.ends[row] - a.blocks.base};
}

// The sum of every THREADS-th term of a row, from term `thread` on. Blocks count as `span` wide.
template <u32 THREADS, class I, class J, class A, class X, class T>
DEVICE T walk(const Bsr<I, J, A>& a, const Operands<X, T>& v, Row row, u32 span, u32 thread) {
    // The next term is in column j of block k. A step adds to both, and j may carry into k.
    const u32 width = u32(a.width), k_step = THREADS / span, j_step = THREADS % span;
    const i64 step = a.position(k_step, 0, j_step), carry = a.position(1, 0, -i64(span));
    i64 k = row.begin + thread / span;
    u32 j = thread % span;
    const A* values = a.blocks.values + a.position(k, row.i, j);
    const X* x = precomputed(v.x - a.blocks.base * width);

    T sum = 0;
    while (k < row.end) {
        bool present[IN_FLIGHT];
        J block_column[IN_FLIGHT];
        u32 column[IN_FLIGHT];
        A value[IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            present[u] = k < row.end && j < width, column[u] = j;
            block_column[u] = present[u] ? load_cached(a.blocks.columns + k) : 0;
            value[u] = present[u] ? load_cached(values) : A(0);
            k += k_step, j += j_step, values += step;
            if (j >= span) k++, j -= span, values += carry;
        }
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) {
            const X* factor = x + i64(block_column[u]) * width + column[u];
            sum = mul_add(v.entry(value[u]), present[u] ? T(load_cached(factor)) : T(0), sum);
        }
    }
    return sum;
}

// A row is long if it has more than `limit` blocks.
template <class I, class J, class A, class X, class T, int LANES>
RESIDENT_KERNEL(BLOCK, sizeof(T) <= 8 ? 4 : 3)
multiply(Bsr<I, J, A> a, Selection<I, J> chosen, Operands<X, T> v, i64 span, i64 limit) {
    constexpr int ROWS = BLOCK / LANES;
    const int lane = Lanes<LANES>::lane();
    for (i64 first : Steps{i64(blockIdx.x) * ROWS, chosen.count * a.height, i64(gridDim.x) * ROWS}) {
        Row row = find_row(a, chosen, first + threadIdx.x / LANES);
        bool is_long = row.end - row.begin > limit;
        if (is_long) row.end = row.begin;
        T sum = walk<LANES>(a, v, row, u32(span), lane);
        // Neighbouring columns first, as on the CPU.
#pragma unroll
        for (int bits = 1; bits < LANES; bits *= 2) sum += Lanes<LANES>::shuffle_xor(sum, bits);
        if (lane == 0 && row.target >= 0 && !is_long) v.store(row.target, sum);

        if (a.blocks.nnz <= limit || Block<BLOCK>::sum(int(is_long)) == 0) continue;
        for (i64 item = first; item < first + ROWS; item++) {
            row = find_row(a, chosen, item);
            if (row.end - row.begin <= limit) continue;
            sum = Block<BLOCK>::sum(walk<BLOCK>(a, v, row, u32(a.width), threadIdx.x));
            if (threadIdx.x == 0) v.store(row.target, sum);
        }
    }
}
