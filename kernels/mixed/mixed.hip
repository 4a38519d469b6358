// Copies between a narrow type and the one that it is computed in.
#include "operands/operands.hip"

// The rows of both are their contiguous lines.
template <class From, class To>
KERNEL(BLOCK) convert(DenseBatch<From> from, DenseBatch<To> to, i64 members) {
    for (i64 rest : my_share(to.first.m * to.first.n * members)) {
        i64 j = take_digit(rest, to.first.n), i = take_digit(rest, to.first.m);
        to.member(rest)(i, j) = To(from.member(rest)(i, j));
    }
}
