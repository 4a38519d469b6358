// Writes a sparse matrix out in full.
#include "prelude.hip"

// B is row-major.
template <class T>
KERNEL(BLOCK) clear(Dense<T> b) {
    for (i64 k : my_share(b.m * b.n)) b(k / b.n, k % b.n) = 0;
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
