// Products whose terms form a panel of rows by slots, in which neighbouring rows are neighbours in
// memory: ELL, and the columns of a dense matrix that a sparse vector picks.
#pragma once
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
