// The tails of CSR rows: what does not fit in the ELL part of a HYB matrix, and so is kept as COO.
#include "prelude.hip"

template <class I>
KERNEL(BLOCK) count_tails(i64 m, const I* offsets, i64 width, I* counts) {
    for (i64 row : my_share(m)) counts[row] = I(larger<i64>(offsets[row + 1] - offsets[row] - width, 0));
}

// Copies columns and values one way or the other. `tails` are the zero-based offsets of the COO rows.
template <class I, class J, class T>
KERNEL(BLOCK) move_tails(Csr<I, J, T> csr, Coo<J, T> coo, const I* tails, i64 to_coo) {
    for (i64 k : my_share(coo.nnz)) {
        i64 row = coo.row(k), at = csr.end(row) - (tails[row + 1] - k);
        if (to_coo)
            coo.columns[k] = J(csr.column(at) + coo.base), coo.values[k] = csr.values[at];
        else
            csr.columns[at] = J(coo.column(k) + csr.base), csr.values[at] = coo.values[k];
    }
}
