// Between a lower triangle and the Hermitian matrix that it stands for.
#include "prelude.hip"

// An entry's source is KINDS times its position in the triangle, plus one of these.
constexpr int BELOW = 0, ON_DIAGONAL = 1, ABOVE = 2, KINDS = 4;

// Lists entry k, whose row is there already, and at nnz + k its mirror image. Row m takes what is dropped.
template <class I, class J, class K> KERNEL(BLOCK) list(Csr<I, J> a, K* rows, K* columns, K* sources) {
    for (i64 k : my_share(a.nnz)) {
        const i64 i = rows[k], j = a.column(k), image = a.nnz + k;
        rows[k] = K(j <= i ? i : a.m), columns[k] = K(smaller(i, j));
        rows[image] = K(j < i ? j : a.m), columns[image] = K(i);
        sources[k] = K(KINDS * k + (j == i ? ON_DIAGONAL : BELOW)), sources[image] = K(KINDS * k + ABOVE);
    }
}

template <class K, class T> KERNEL(BLOCK) mirror(i64 len, const T* from, const K* sources, T* to) {
    for (i64 k : my_share(len)) {
        const T x = from[sources[k] / KINDS];
        const i64 kind = sources[k] % KINDS;
        to[k] = kind == ON_DIAGONAL ? T(real_part(x)) : conjugate_if(kind == ABOVE, x);
    }
}

// Makes the pivots real, and stores them and L. `diagonal` may be null.
template <class K, class T, class R>
KERNEL(BLOCK) store(Csr<K, K, T> lu, const K* sources, T* to, R* diagonal, i64* pivot) {
    for (i64 k : my_share(lu.nnz)) {
        const i64 kind = sources[k] % KINDS;
        if (kind == ON_DIAGONAL) {
            const R d = real_part(lu.values[k]);
            lu.values[k] = T(d);
            if (diagonal) diagonal[lu.column(k)] = d;
            if (d == 0) atomic_min(pivot, lu.column(k));
        }
        if (kind != ABOVE) to[sources[k] / KINDS] = lu.values[k];
    }
}
