// Products whose terms form a panel of rows by slots, in which neighbouring rows are neighbours in
// memory: ELL, and the columns of a dense matrix that a sparse vector picks.
#include "spmv/operands.hip"

// Each row's slots are dealt among `parts` threads, a power of two up to BLOCK.
struct Panel {
    i64 m, n, width, parts;
};

// y = alpha A x + beta y. A slot whose `column(row, slot)` lies within 0..n adds
// `value(row, slot, column) * factor(slot, column)` to its row.
template <class X, class T, class Column, class Value, class Factor>
DEVICE void multiply_panel(Panel panel, const Operands<X, T>& v, Column column, Value value, Factor factor) {
    __shared__ T partial[BLOCK];
    const int thread = threadIdx.x, parts = int(panel.parts), rows = BLOCK / parts;

    for (i64 first = i64(blockIdx.x) * rows; first < panel.m; first += i64(gridDim.x) * rows) {
        i64 row = first + thread % rows, width = row < panel.m ? panel.width : 0;
        T sum = 0;
        for (i64 slot = thread / rows; slot < width; slot += IN_FLIGHT * parts) {
            i64 at[IN_FLIGHT];
            T entry[IN_FLIGHT], x[IN_FLIGHT];
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) at[u] = slot + u * parts < width ? column(row, slot + u * parts) : -1;
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) {
                bool present = u64(at[u]) < u64(panel.n);
                entry[u] = present ? v.entry(value(row, slot + u * parts, at[u])) : T(0);
                x[u] = present ? T(factor(slot + u * parts, at[u])) : T(0);
            }
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) sum = mul_add(entry[u], x[u], sum);
        }

        // Each round writes to its own part of `partial`, and so needs only one barrier.
        for (int half = BLOCK / 2; half >= rows; half /= 2) {
            if (thread >= half && thread < 2 * half) partial[thread] = sum;
            __syncthreads();
            if (thread < half) sum += partial[thread + half];
        }
        if (thread < rows && row < panel.m) v.store(row, sum);
        if (parts > 1) __syncthreads();
    }
}

// y = alpha A x + beta y
template <class J, class A, class X, class T, bool LARGE>
KERNEL(BLOCK) gather(Panel panel, Operands<X, T> v, Ell<J, A> a) {
    multiply_panel(
        panel, v, [&](i64 row, i64 slot) { return load_matrix<LARGE>(a.columns + a.position(row, slot)) - a.base; },
        [&](i64 row, i64 slot, i64) { return load_matrix<LARGE>(a.values + a.position(row, slot)); },
        [&](i64, i64 column) { return load_cached(v.x + column); });
}

// y += alpha A^T x, with `parts` threads to a row.
template <class J, class A, class X, class T>
KERNEL(BLOCK) scatter(Ell<J, A> a, i64 parts, Operands<X, T> v) {
    T alpha = v.alpha.get();
    if (alpha == T(0)) return;
    for (i64 item : my_share(a.m * parts)) {
        i64 row = item % a.m;
        T factor = alpha * T(v.x[row]);
        for (i64 slot : Steps{item / a.m, a.width, parts}) {
            i64 at = a.position(row, slot), column = a.column(at);
            if (u64(column) < u64(a.n)) atomic_add(v.y + column, v.entry(a.values[at]) * factor);
        }
    }
}

// y = alpha A x + beta y, where v.x holds the entries at `indices`.
template <class I, class T>
KERNEL(BLOCK) gemvi(Panel panel, Operands<T, T> v, Dense<T> a, const I* indices, i64 base) {
    multiply_panel(
        panel, v, [&](i64, i64 k) { return load_cached(indices + k) - base; },
        [&](i64 row, i64, i64 column) { return load_cached(&a(row, column)); },
        [&](i64 k, i64) { return load_cached(v.x + k); });
}
