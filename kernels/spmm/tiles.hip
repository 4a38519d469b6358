// C = alpha A B + beta C in 16-bit floats, for row-major blocks that are made of 16 by 16 tiles.
//
// An item is 16 rows by 64 columns of C. It goes to `sharers` teams of 32 lanes, which take its
// blocks in turn. Their sums meet in shared memory, in a fixed order.
#include "operands/operands.hip"

#include "prelude/tiles.hip"

template <Format FORMAT, class I, class J, class A, class C>
RESIDENT_KERNEL(BLOCK, 2)
multiply(Scalar<f32> alpha, Scalar<f32> beta, Sparse<FORMAT, I, J, A> matrices, BlockShape shape,
         DenseBatch<A> bs, DenseBatch<C> cs, i64 members, i64 sharers) {
    constexpr int TEAMS = BLOCK / 32;
    __shared__ f32 held[TEAMS][16][65];
    int team = threadIdx.x / 32, lane = threadIdx.x % 32, at_once = TEAMS / int(sharers);
    i64 strips = shape.height / 16, tiles = ceil_div(cs.first.n, 64), across = bs.first.m / shape.width;
    i64 items = strips * tiles * matrices.m * members;

    struct Item {
        i64 member, row, top, left;
    };
    auto decode = [&](i64 rest) {
        i64 strip = take_digit(rest, strips), tile = take_digit(rest, tiles);
        i64 row = take_digit(rest, matrices.m);
        return Item{rest, row, 16 * strip, 64 * tile};
    };
    for (i64 first : Steps{i64(blockIdx.x) * at_once, items, i64(gridDim.x) * at_once}) {
        i64 mine = first + team / int(sharers);
        int turn = team % int(sharers);
        Item item = decode(smaller(mine, items - 1));
        int width = int(smaller(cs.first.n - item.left, 64ll));
        TileSums sums = {};
        if (mine < items) {
            auto a = matrices.member(item.member);
            Dense<A> b = bs.member(item.member);
            Steps run = a.row(item.row);
#pragma unroll 1
            for (i64 k : Steps{run.first + turn * run.step, run.last, sharers * run.step}) {
                i64 column = a.column(k);
                if (u64(column) >= u64(across)) continue;
                const A* left = block_at(a, shape, run.first, k) + item.top * shape.row_stride;
                const A* right = &b(column * shape.width, item.left);
#pragma unroll 1
                for (int j = 0; j < int(shape.width); j += 16)
                    multiply_tile(sums, left + j, shape.row_stride, right + j * b.row_stride,
                                  b.row_stride, width);
            }
        }
        __syncthreads(); // the previous items' sums may still be being read
#pragma unroll
        for (int s = 0; s < 32; s++)
            held[team][lane / 4 + s / 16 * 8][lane % 4 * 16 + s % 16] = sums.at[s / 16][s % 16];
        __syncthreads();
        if (mine >= items) continue;

        Dense<C> c = cs.member(item.member);
        C* corner = &c(item.row * shape.height + item.top, item.left);
        f32 scale = alpha.get(), keep = beta.get();
        // A thread takes 8 neighbours along one of C's lines.
        bool by_rows = c.column_stride == 1;
        i64 ld = by_rows ? c.row_stride : c.column_stride;
        bool is_packed = u64(corner) % 16 == 0 && ld % 8 == 0;
#pragma unroll 1
        for (int e = turn * 32 + lane; e < 16 * 8; e += 32 * int(sharers)) {
            int i = by_rows ? e / 8 : e % 2 * 8, j = by_rows ? e % 8 * 8 : e / 2;
            if (j >= width) continue;
            f32 sum[8] = {};
#pragma unroll 1
            for (int other = team - turn; other < team - turn + int(sharers); other++)
#pragma unroll
                for (int w = 0; w < 8; w++) sum[w] += by_rows ? held[other][i][j + w] : held[other][i + w][j];
            C* y = corner + (by_rows ? i * ld + j : j * ld + i);
            int count = by_rows ? width - j : 8;
            if (is_packed && count >= 8) {
                Pack<C, 8> pack = {};
                if (keep != 0) pack = *(Pack<C, 8>*)y;
#pragma unroll
                for (int w = 0; w < 8; w++) update(pack.at[w], scale, sum[w], keep);
                *(Pack<C, 8>*)y = pack;
            } else {
#pragma unroll
                for (int w = 0; w < 8; w++)
                    if (w < count) update(y[w], scale, sum[w], keep);
            }
        }
    }
}
