/* Reference matrices on the host, and their copies on the device. */
#ifndef MATRIX_H
#define MATRIX_H

#include "random.h"

/* Zero-based CSR with sorted rows. `rows` holds each entry's row, so it is COO too. */
typedef struct {
    int m, n, nnz;
    int *offsets, *rows, *columns;
    number* values;
} matrix;

/* The nonzeros of a row-major array. */
matrix from_dense(int m, int n, const number* dense);
/* Row-major. */
number* to_dense(matrix a);

/* Row i has `lengths[i]` entries. */
matrix with_row_lengths(precision p, int m, int n, const int* lengths);
/* Rows have from 0 to `longest` entries. */
matrix random_matrix(precision p, int m, int n, int longest);

/* op(A). */
matrix apply_operation(rocsparse_operation op, matrix a);

/* A matrix's arrays on the device, with 32-bit indices. */
typedef struct {
    int *offsets, *rows, *columns;
    void* values;
} device_matrix;

device_matrix upload_matrix(precision p, matrix a, int base);

/* A generic descriptor in CSR, CSC, COO or COO AoS, destroyed when the test ends. The COO formats
 * use `index` alone. */
rocsparse_spmat_descr new_spmat(precision p, matrix a, rocsparse_format format,
                                rocsparse_indextype offset, rocsparse_indextype index, int base);

/* A strided batch in CSR, CSC or COO, of matrices with the same sizes and number of entries. */
rocsparse_spmat_descr new_spmat_batch(precision p, const matrix* members, int count,
                                      rocsparse_format format, int base);

#endif
