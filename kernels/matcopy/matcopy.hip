// Copies and multiples of dense matrices. Y is row-major, and X is Y or apart from it.
#include "operands/operands.hip"

#include "prelude/streaming.hip"

template <class T, class Map> DEVICE void map_elements(DenseBatch<T> x, DenseBatch<T> y, i64 members, Map map) {
    for (i64 member : my_share(members * y.first.m * y.first.n)) {
        const i64 j = take_digit(member, y.first.n), i = take_digit(member, y.first.m);
        y.member(member)(i, j) = map(x.member(member)(i, j));
    }
}

template <class T> KERNEL(BLOCK) copy(DenseBatch<T> x, DenseBatch<T> y, i64 members) {
    map_elements(x, y, members, [](T element) { return element; });
}

template <class T> KERNEL(BLOCK) scale(Scalar<T> scalar, DenseBatch<T> x, DenseBatch<T> y, i64 members) {
    const T alpha = scalar.get();
    map_elements(x, y, members, [=](T element) { return alpha == T(0) ? T(0) : alpha * element; });
}

// Copies a column-major batch into a row-major one, whose further columns get zeros. A block takes a
// tile of TALL by WIDE at a time.
template <class B, int TALL, int WIDE>
KERNEL(BLOCK) copy_by_rows(DenseBatch<B> from, DenseBatch<B> to, i64 members) {
    constexpr int EACH = WIDE * TALL / BLOCK;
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
