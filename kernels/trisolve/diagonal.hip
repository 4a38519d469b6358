// Solves with the diagonal of a matrix alone.
#include "trisolve/system.hip"

// x_ij = alpha b_ij / a_ii, or over |a_ii|. `diagonals` and `sources` are the schedule's.
template <class I, class J, class T>
KERNEL(BLOCK) divide(System<I, J, T> s, const I* diagonals, const I* sources, i64 absolute, i64* pivot) {
    const i64 m = s.x.m, n = s.x.n;
    const bool by_rows = s.x.column_stride == 1;
    for (i64 item : my_share(m * n)) {
        const i64 i = by_rows ? item / n : item % m, j = by_rows ? item % n : item / m;
        const T d = diagonals[i] < 0 ? T(0) : s.diagonal(sources, i, diagonals[i]);
        if (d == T(0) && j == 0) atomic_min(pivot, i);
        s.x(i, j) = Divider<T>::by(absolute ? T(magnitude(d)) : d)(s.scaled(s.b(i, j)));
    }
}
