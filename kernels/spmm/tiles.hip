// C = alpha A B + beta C in 16-bit floats, for row-major blocks that are made of 16 by 16 tiles.
//
// An item is HEIGHT tiles of C, one above another. It goes to `sharers` teams, which take its blocks
// in turn, STEPS of 16 columns at a time. Their sums meet in shared memory, in a fixed order.
#include "spmm/tile_sums.hip"

template <Format FORMAT, class I, class J, class A, class C, int HEIGHT, int STEPS>
RESIDENT_KERNEL(BLOCK, HEIGHT * STEPS < 4 ? 2 : 1)
multiply(Scalar<f32> alpha, Scalar<f32> beta, Sparse<FORMAT, I, J, A> matrices, BlockShape shape,
         Tiled<A> b, DenseBatch<C> cs, i64 members, i64 sharers) {
    __shared__ HeldTile held[TEAMS];
    int team = threadIdx.x / TEAM, count = int(sharers), turn = team % count;
    i64 strips = shape.height / (HEIGHT * TILE_ROWS), tiles = ceil_div(cs.first.n, TILE_COLUMNS);
    i64 member = i64(blockIdx.x) * (TEAMS / count) + team / count;
    i64 top = take_digit(member, strips) * HEIGHT * TILE_ROWS;
    i64 left = take_digit(member, tiles) * TILE_COLUMNS;
    i64 row = take_digit(member, matrices.m);

    TileSums sums[HEIGHT] = {};
    if (member < members) {
        auto a = matrices.member(member);
        const Pack<A, 8>* top_of_b = b.column(member, left);
        Steps run = a.row(row);
        u32 lda = u32(shape.row_stride);
        i64 k = run.first + turn * run.step, column = k < run.last ? a.column(k) : -1;
#pragma unroll 1
        while (k < run.last) {
            bool is_padding = u64(column) >= u64(a.n);
            const A* block = block_at(a, shape, run.first, k) + top * lda;
            const Pack<A, 8>* packs = top_of_b + column * (shape.width / 16 * STEP_PACKS);
            k += count * run.step;
            if (k < run.last) column = a.column(k);
#pragma unroll 1
            for (int j = 0; j < int(shape.width) && !is_padding; j += 16 * STEPS) {
                RightTile<A, STEPS> right;
                LeftTile<A, STEPS> tiles[HEIGHT];
                right.load(packs + j / 16 * STEP_PACKS);
#pragma unroll
                for (int h = 0; h < HEIGHT; h++) tiles[h].load(block + u64(h * TILE_ROWS) * lda + j, lda);
#pragma unroll
                for (int h = 0; h < HEIGHT; h++) multiply_tiles(sums[h], tiles[h], right);
            }
        }
    }
#pragma unroll
    for (int h = 0; h < HEIGHT; h++) {
        if (h > 0) __syncthreads();
        hold(held[team], sums[h]);
        __syncthreads();
        if (member < members)
            store_tile(cs.member(member), row * shape.height + top + h * TILE_ROWS, left, alpha.get(),
                       beta.get(), held + team - turn, count, turn);
    }
}
