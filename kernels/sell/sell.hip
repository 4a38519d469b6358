// The entries of sliced ELL, row by row.
#pragma once
#include "prelude.hip"

template <class I, class J, class A> struct SlicedEll {
    i64 m, n, height, base;
    const I* offsets;
    const J* columns;
    const A* values;
};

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
