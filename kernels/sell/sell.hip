// y = alpha op(A) x + beta y for sliced ELL. A thread takes a row, so a wave reads neighbouring slots.
#include "spmv/operands.hip"

template <class I, class J, class A> struct SlicedEll {
    i64 m, n, height, base;
    const I* offsets;
    const J* columns;
    const A* values;
};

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

// Calls visit(k) for each slot k of a row that is not padding.
template <class I, class J, class A, class F>
DEVICE void each_entry(const SlicedEll<I, J, A>& a, i64 row, F visit) {
    i64 slice = row / a.height, end = a.offsets[slice + 1] - a.base;
    for (i64 k = a.offsets[slice] - a.base + row % a.height; k < end; k += a.height)
        if (u64(a.columns[k] - a.base) < u64(a.n)) visit(k);
}

template <class I, class J> KERNEL(BLOCK) count_entries(SlicedEll<I, J, void> a, I* counts) {
    for (i64 row : my_share(a.m)) {
        I count = 0;
        each_entry(a, row, [&](i64) { count++; });
        counts[row] = count;
    }
}

template <class I, class J>
KERNEL(BLOCK) list_entries(SlicedEll<I, J, void> a, const I* offsets, I* slots) {
    for (i64 row : my_share(a.m)) {
        I* next = slots + (offsets[row] - a.base);
        each_entry(a, row, [&](i64 k) { *next++ = I(k); });
    }
}
