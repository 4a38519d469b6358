// C = alpha A B + beta C, for sizes and strides that rows.hip cannot count in 32 bits.
#include "operands/operands.hip"

// A thread sums an element of C in order. Without blocks, A has blocks of 1 by 1.
template <Format FORMAT, class I, class J, class A, class C, class T>
KERNEL(BLOCK) multiply(Scalar<T> alpha, Scalar<T> beta, Sparse<FORMAT, I, J, A> matrices,
                       BlockShape shape, DenseBatch<A> bs, DenseBatch<C> cs, i64 conjugate_a,
                       i64 conjugate_b, i64 members) {
    for (i64 member : my_share(cs.first.m * cs.first.n * members)) {
        i64 j = take_digit(member, cs.first.n), i = take_digit(member, cs.first.m);
        auto a = matrices.member(member);
        Dense<A> b = bs.member(member);
        Steps run = alpha.get() == T(0) ? Steps{} : a.row(i / shape.height);
        T sum = 0;
        for (i64 k : run) {
            const A* line = block_at(a, shape, run.first, k) + i % shape.height * shape.row_stride;
            i64 left = a.column(k) * shape.width;
            for (i64 t = 0; left >= 0 && t < smaller(shape.width, b.m - left); t++)
                sum = mul_add(conjugate_if(conjugate_a, T(line[t * shape.column_stride])),
                              conjugate_if(conjugate_b, T(b(left + t, j))), sum);
        }
        update(cs.member(member)(i, j), alpha.get(), sum, beta.get());
    }
}
