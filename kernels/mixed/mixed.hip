// Element by element steps on dense matrices whose type may be narrower than that of the arithmetic.
#include "operands/operands.hip"

// The rows of both are their contiguous lines.
template <class From, class To>
KERNEL(BLOCK) convert(DenseBatch<From> from, DenseBatch<To> to, i64 members) {
    for (i64 rest : my_share(to.first.m * to.first.n * members)) {
        i64 j = take_digit(rest, to.first.n), i = take_digit(rest, to.first.m);
        to.member(rest)(i, j) = To(from.member(rest)(i, j));
    }
}

// C = beta C, where C is not read if beta is zero. Its rows are the contiguous lines.
template <class C, class T> KERNEL(BLOCK) scale(Scalar<T> scalar, DenseBatch<C> c, i64 members) {
    T beta = scalar.get();
    if (beta == T(1)) return;
    for (i64 rest : my_share(c.first.m * c.first.n * members)) {
        i64 j = take_digit(rest, c.first.n), i = take_digit(rest, c.first.m);
        C& y = c.member(rest)(i, j);
        y = C(beta == T(0) ? T(0) : beta * T(y));
    }
}
