// A dense matrix times a sparse vector.
#include "spmv/panel.hip"

// y = alpha A x + beta y, where v.x holds the entries at `indices`.
template <class I, class T>
KERNEL(BLOCK) multiply(Panel panel, Operands<T, T> v, Dense<T> a, const I* indices, i64 base) {
    multiply_panel(
        panel, v, [&](i64, i64 k) { return load_cached(indices + k) - base; },
        [&](i64 row, i64, i64 column) { return load_cached(&a(row, column)); },
        [&](i64 k, i64) { return load_cached(v.x + k); });
}
