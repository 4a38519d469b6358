#include "matrix.h"

#include <string.h>

/* A matrix with room for rows of these lengths. */
static matrix shaped(int m, int n, const int* lengths) {
    matrix a = {.m = m, .n = n, .offsets = NEW(int, m + 1)};
    for (int i = 0; i < m; i++) a.offsets[i + 1] = a.nnz += lengths[i];
    a.rows = NEW(int, a.nnz);
    a.columns = NEW(int, a.nnz);
    a.values = NEW(number, a.nnz);
    for (int i = 0; i < m; i++)
        for (int k = a.offsets[i]; k < a.offsets[i + 1]; k++) a.rows[k] = i;
    return a;
}

matrix from_dense(int m, int n, const number* dense) {
    int* lengths = NEW(int, m);
    for (int at = 0; at < m * n; at++) lengths[at / n] += dense[at] != 0;
    matrix a = shaped(m, n, lengths);
    for (int at = 0, k = 0; at < m * n; at++) {
        if (dense[at] == 0) continue;
        a.columns[k] = at % n;
        a.values[k++] = dense[at];
    }
    return a;
}

number* to_dense(matrix a) {
    number* dense = NEW(number, a.m * a.n);
    for (int k = 0; k < a.nnz; k++) dense[a.rows[k] * a.n + a.columns[k]] += a.values[k];
    return dense;
}

matrix with_row_lengths(precision p, int m, int n, const int* lengths) {
    matrix a = shaped(m, n, lengths);
    for (int i = 0; i < m; i++)
        memcpy(a.columns + a.offsets[i], random_subset(lengths[i], n), lengths[i] * sizeof(int));
    a.values = random_numbers(p, a.nnz);
    return a;
}

matrix random_matrix(precision p, int m, int n, int longest) {
    int* lengths = NEW(int, m);
    for (int i = 0; i < m; i++) lengths[i] = random_below((longest < n ? longest : n) + 1);
    return with_row_lengths(p, m, n, lengths);
}

matrix apply_operation(rocsparse_operation op, matrix a) {
    if (op == rocsparse_operation_none) return a;
    int *lengths = NEW(int, a.n), *placed = NEW(int, a.n);
    for (int k = 0; k < a.nnz; k++) lengths[a.columns[k]]++;
    matrix t = shaped(a.n, a.m, lengths);
    for (int k = 0; k < a.nnz; k++) {
        int at = t.offsets[a.columns[k]] + placed[a.columns[k]]++;
        t.columns[at] = a.rows[k];
        t.values[at] = op == rocsparse_operation_transpose ? a.values[k] : conj(a.values[k]);
    }
    return t;
}

device_matrix upload_matrix(precision p, matrix a, int base) {
    return (device_matrix){upload_ints(a.offsets, a.m + 1, base), upload_ints(a.rows, a.nnz, base),
                           upload_ints(a.columns, a.nnz, base), upload(p, a.values, a.nnz)};
}

rocsparse_spmat_descr new_spmat(precision p, matrix a, rocsparse_format format,
                                rocsparse_indextype offset, rocsparse_indextype index, int base) {
    bool csc = format == rocsparse_format_csc;
    matrix stored = csc ? apply_operation(rocsparse_operation_transpose, a) : a;
    void* columns = upload_indices(index, stored.columns, a.nnz, base);
    void* values = upload(p, stored.values, a.nnz);

    rocsparse_spmat_descr descr;
    if (format == rocsparse_format_coo) {
        void* rows = upload_indices(index, a.rows, a.nnz, base);
        OK(rocsparse_create_coo_descr(&descr, a.m, a.n, a.nnz, rows, columns, values, index, base,
                                      datatype(p)));
    } else if (format == rocsparse_format_coo_aos) {
        int* pairs = NEW(int, 2 * a.nnz);
        for (int k = 0; k < 2 * a.nnz; k++) pairs[k] = (k % 2 ? a.columns : a.rows)[k / 2];
        OK(rocsparse_create_coo_aos_descr(&descr, a.m, a.n, a.nnz,
                                          upload_indices(index, pairs, 2 * a.nnz, base), values,
                                          index, base, datatype(p)));
    } else {
        CHECK(csc || format == rocsparse_format_csr);
        OK((csc ? rocsparse_create_csc_descr : rocsparse_create_csr_descr)(
            &descr, a.m, a.n, a.nnz, upload_indices(offset, stored.offsets, stored.m + 1, base),
            columns, values, offset, index, base, datatype(p)));
    }
    defer(destroy_spmat, descr);
    return descr;
}

rocsparse_spmat_descr new_spmat_batch(precision p, const matrix* members, int count,
                                      rocsparse_format format, int base) {
    bool csc = format == rocsparse_format_csc, coo = format == rocsparse_format_coo;
    int m = members->m, n = members->n, nnz = members->nnz;
    int lines = coo ? nnz : (csc ? n : m) + 1;
    int *outer = NEW(int, count * lines), *inner = NEW(int, count * nnz);
    number* values = NEW(number, count * nnz);
    for (int b = 0; b < count; b++) {
        matrix a = csc ? apply_operation(rocsparse_operation_transpose, members[b]) : members[b];
        CHECK(a.nnz == nnz);
        memcpy(outer + b * lines, coo ? a.rows : a.offsets, lines * sizeof(int));
        memcpy(inner + b * nnz, a.columns, nnz * sizeof(int));
        memcpy(values + b * nnz, a.values, nnz * sizeof(number));
    }

    rocsparse_indextype i32 = rocsparse_indextype_i32;
    rocsparse_spmat_descr descr = new_spmat(p, *members, format, i32, i32, base);
    OK((coo   ? rocsparse_coo_set_pointers
        : csc ? rocsparse_csc_set_pointers
              : rocsparse_csr_set_pointers)(descr, upload_ints(outer, count * lines, base),
                                            upload_ints(inner, count * nnz, base),
                                            upload(p, values, count * nnz)));
    OK(coo   ? rocsparse_coo_set_strided_batch(descr, count, nnz)
       : csc ? rocsparse_csc_set_strided_batch(descr, count, lines, nnz)
             : rocsparse_csr_set_strided_batch(descr, count, lines, nnz));
    return descr;
}
