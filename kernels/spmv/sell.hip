// y = alpha op(A) x + beta y for sliced ELL. A thread takes a row, so a wave reads neighbouring slots.
#include "sell/sell.hip"
#include "spmv/operands.hip"

// If TRANSPOSED, y has been scaled already.
template <class I, class J, class A, class X, class T, bool TRANSPOSED>
KERNEL(BLOCK) multiply(SlicedEll<I, J, A> a, Operands<X, T> v) {
    if (TRANSPOSED && v.alpha.get() == T(0)) return;
    for (i64 row : my_share(a.m)) {
        i64 slice = row / a.height, end = a.offsets[slice + 1] - a.base;
        T sum = 0, factor = TRANSPOSED ? v.alpha.get() * T(v.x[row]) : T(0);
        for (i64 k = a.offsets[slice] - a.base + row % a.height; k < end; k += IN_FLIGHT * a.height) {
            i64 column[IN_FLIGHT];
            A value[IN_FLIGHT];
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) {
                i64 at = k + u * a.height;
                column[u] = at < end ? load_cached(a.columns + at) - a.base : -1;
                value[u] = at < end ? load_cached(a.values + at) : A(0);
            }
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) {
                bool present = u64(column[u]) < u64(a.n);
                T entry = present ? v.entry(value[u]) : T(0);
                if constexpr (!TRANSPOSED)
                    sum = mul_add(entry, present ? T(load_cached(v.x + column[u])) : T(0), sum);
                else if (present)
                    atomic_add(v.y + column[u], entry * factor);
            }
        }
        if (!TRANSPOSED) v.store(row, sum);
    }
}
