// What may have to come before a product: checks and copies of its operands.
#include "operands/operands.hip"

// What a block of `copy_by_rows` takes at a time.
constexpr int COPY_ROWS = 128, COPY_COLUMNS = 32;

// Copies a column-major batch into a row-major one, whose further columns get zeros.
template <class B> KERNEL(BLOCK) copy_by_rows(DenseBatch<B> from, DenseBatch<B> to, i64 members) {
    constexpr int WIDE = COPY_COLUMNS, TALL = COPY_ROWS / (sizeof(B) > 8 ? 2 : 1), EACH = WIDE * TALL / BLOCK;
    __shared__ B tile[WIDE][TALL + 1];
    i64 m = to.first.m, down = ceil_div(m, TALL), across = ceil_div(to.first.n, WIDE);
    for (i64 member : Steps{blockIdx.x, down * across * members, gridDim.x}) {
        i64 left = take_digit(member, across) * WIDE, top = take_digit(member, down) * TALL;
        int height = int(smaller<i64>(TALL, m - top));

        int i = threadIdx.x % TALL, j = threadIdx.x / TALL;
        int width = i < height ? int(smaller<i64>(WIDE, from.first.n - left)) : 0;
        const B* source = &from.member(member)(top + i, left + j);
        B mine[EACH] = {};
#pragma unroll
        for (int u = 0; u < EACH; u++, source += BLOCK / TALL * from.first.column_stride)
            if (j + u * (BLOCK / TALL) < width) mine[u] = load_streaming(source);
        __syncthreads(); // the previous tile may still be being read
#pragma unroll
        for (int u = 0; u < EACH; u++) tile[j + u * (BLOCK / TALL)][i] = mine[u];
        __syncthreads();

        i = threadIdx.x / WIDE, j = threadIdx.x % WIDE;
        if (left + j >= to.first.n) height = 0;
        B* target = &to.member(member)(top + i, left + j);
#pragma unroll
        for (int u = 0; u < EACH; u++, target += BLOCK / WIDE * to.first.row_stride)
            if (i + u * (BLOCK / WIDE) < height) *target = tile[j][i + u * (BLOCK / WIDE)];
    }
}

// Sets `alphas` to (alpha, 0) if every pattern's rows are in order, and otherwise to (0, alpha).
// Also writes row offsets, if there is room. Whatever the order, those never fall.
template <class J, class A, class T>
KERNEL(BLOCK) check_order(Sparse<COO, J, J, A> matrices, i64 patterns, J* offsets, Scalar<T> alpha,
                           T* alphas, i32* ticket) {
    constexpr i32 DISORDER = 1 << 16; // more than the blocks that the ticket counts
    i64 m = matrices.m, nnz = matrices.positions;
    for (i64 item : my_share(offsets ? (m + 1) * patterns : 0)) {
        i64 member = item, row = take_digit(member, m + 1);
        auto a = matrices.member(member);
        offsets[item] = J(partition_point(0, nnz, [&](i64 k) { return a.row_at(k) < row; }) + a.base);
    }
    bool falls = false;
#pragma unroll 4
    for (i64 member : my_share(nnz * patterns)) {
        i64 k = patterns == 1 ? member : take_digit(member, nnz);
        auto a = matrices.member(patterns == 1 ? 0 : member);
        falls |= a.row_at(larger(k - 1, 0ll)) > a.row_at(k);
    }
    i32 report = __syncthreads_or(falls) ? DISORDER + 1 : 1;
    if (threadIdx.x > 0) return;
    i32 all = add_ordered(ticket, report) + report;
    if (u32(all % DISORDER) != gridDim.x) return;
    alphas[all >= DISORDER] = alpha.get(), alphas[all < DISORDER] = T(0), *ticket = 0;
}

template <Format FORMAT, class I, class J, class A>
KERNEL(BLOCK) list_entries(Sparse<FORMAT, I, J, A> matrices, i64 member, i64 transposed, i64 m,
                           Spans spans, J* rows, J* columns, I* positions) {
    auto a = matrices.member(member);
    for (i64 span : my_share<WAVE>(spans.count)) {
        spans.walk(a, span, [&](i64 k, Entry entry) {
            if (k >= a.positions) return;
            rows[k] = J(!entry.present ? m : transposed ? entry.column : entry.row);
            columns[k] = J(transposed ? entry.row : entry.column), positions[k] = I(k);
        });
    }
}
