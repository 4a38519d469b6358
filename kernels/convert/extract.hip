// Copies one triangle of a matrix.
#include "prelude.hip"

template <class I, class J>
KERNEL(BLOCK) mark(i64 nnz, const J* rows, const J* columns, i64 sign, i64 least, I* marks) {
    for (i64 k : my_share(nnz)) marks[k] = sign * (i64(rows[k]) - columns[k]) >= least;
}

// The ranks are in c's base.
template <class I, class J, class T>
KERNEL(BLOCK) place(Csr<I, J, T> a, const I* ranks, Csr<I, J, T> c) {
    for (i64 k : my_share(a.nnz)) {
        i64 at = ranks[k] - c.base;
        if (ranks[k + 1] == ranks[k] || at >= c.nnz) continue;
        c.columns[at] = J(a.column(k) + c.base);
        c.values[at] = a.values[k];
    }
}
