// Copies and multiples of dense matrices. Y is row-major, and X is Y or apart from it.
#include "operands/operands.hip"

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
