// What may have to come before a product: checks and copies of its operands.
#include "spmm/tile_sums.hip"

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

// A thread fills a pack of a right tile of so many STEPS.
template <class B, int STEPS> KERNEL(BLOCK) copy_to_tiles(DenseBatch<B> from, Tiled<B> to) {
    for (i64 item : my_share(to.members * to.across * to.steps * STEP_PACKS)) {
        int pack = int(item % (STEPS * STEP_PACKS));
        i64 member = item / (STEPS * STEP_PACKS), top = take_digit(member, to.steps / STEPS) * 16 * STEPS;
        i64 left = take_digit(member, to.across) * TILE_COLUMNS;
        Dense<B> b = from.member(member);
        Pack<B, 8> mine = {};
#pragma unroll
        for (int e = 0; e < 8; e++) {
            i64 i = top + term_in_tile<STEPS>(pack, e), j = left + column_in_tile(pack, e);
            if (i < b.m && j < b.n) mine.at[e] = b(i, j);
        }
        to.packs[item] = mine;
    }
}

// Copies the pattern of A into one with a further row and column, which get the positions that hold
// no entry.
template <class I, class J> KERNEL(BLOCK) pad_pattern(Csr<I, J> a, I* offsets, J* columns) {
    i64 begin = a.begin(0), end = a.begin(a.m);
    for (i64 i : my_share(a.m + 2)) offsets[i] = I((i == 0 ? 0 : i > a.m ? a.nnz : a.begin(i)) + a.base);
#pragma unroll 4
    for (i64 k : my_share(a.nnz))
        columns[k] = begin <= k && k < end ? load_streaming(a.columns + k) : J(a.n + a.base);
}
