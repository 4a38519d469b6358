// Finds the first singular pivot of a factor: see engine/ops/singular.rs.
#include "prelude.hip"

template <class I, class T>
KERNEL(BLOCK) keep_diagonal(i64 m, const T* values, const I* diagonals, T* to) {
    for (i64 i : my_share(m))
        if (diagonals[i] >= 0) to[i] = values[diagonals[i]];
}

// `original` is null for LU. For Cholesky, the pivot's square was a_ii less the sum of |l_ik|^2.
template <class I, class J, class T, int LANES>
KERNEL(BLOCK) search(Csr<I, J, T> factor, const I* diagonals, const T* original, f64 tolerance,
                     i64* first) {
    for (i64 i : my_share<LANES>(factor.m)) {
        i64 at = diagonals[i];
        if (at < 0) continue;
        bool singular = magnitude(factor.values[at]) <= tolerance;
        if (original) {
            f64 squares = 0;
            for (i64 k : Group<LANES>::share(factor.begin(i), at)) {
                f64 x = real_part(factor.values[k]), y = imaginary_part(factor.values[k]);
                squares += x * x + y * y;
            }
            squares = Group<LANES>::sum(squares);
            singular |= imaginary_part(original[i]) == 0 && real_part(original[i]) < squares;
        }
        if (singular && Group<LANES>::lane() == 0) atomic_min(first, i);
    }
}
