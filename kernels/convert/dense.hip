// Writes a sparse matrix out in full, and fills blocks from a dense one.
#include "prelude.hip"

// B is row-major.
template <class T>
KERNEL(BLOCK) clear(Dense<T> b) {
    for (i64 k : my_share(b.m * b.n)) b(k / b.n, k % b.n) = T();
}

// Each entry searches for its row, so long rows cost no more than short ones.
template <class I, class J, class T>
KERNEL(BLOCK) scatter_csr(Csr<I, J, T> a, Dense<T> b) {
    i64 first = a.begin(0);
    for (i64 step : my_share(a.begin(a.m) - first)) {
        i64 k = first + step;
        i64 i = partition_point(0, a.m - 1, [=](i64 row) { return a.end(row) <= k; });
        b(i, a.column(k)) = a.values[k];
    }
}

template <class J, class T>
KERNEL(BLOCK) scatter_coo(Coo<J, T> a, Dense<T> b) {
    for (i64 k : my_share(a.nnz)) b(a.row(k), a.column(k)) = a.values[k];
}

// B's values and its block columns are row-major.
template <class J, class T>
KERNEL(BLOCK) fill_blocks(Dense<T> a, i64 size, i64 width, const J* columns, i64 base, T* values) {
    for (i64 k : my_share(a.m * width)) {
        i64 i = k / width, slot = k % width;
        i64 block = columns[i / size * (width / size) + slot / size] - base;
        values[k] = block >= 0 && block < a.n / size ? a(i, block * size + slot % size) : T();
    }
}
