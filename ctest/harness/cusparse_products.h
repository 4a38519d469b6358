/* Operands for the tests of cuSPARSE's generic products, destroyed when the test ends. */
#ifndef CUSPARSE_PRODUCTS_H
#define CUSPARSE_PRODUCTS_H

#include "cusparse_harness.h"

#define I32 CUSPARSE_INDEX_32I

/* The types of the inputs, of the output, and of the scalars and sums. */
typedef struct {
    precision in, out, sum;
} types;

#define UNIFORM(p) ((types){p, p, p})

/* NVIDIA's mixed types for SpMV and SpMM. */
extern const types MIXED[8];

/* Random matrices X for which op(X) is m by n, with gaps between their lines. */
typedef struct {
    cusparseOperation_t op;
    cusparseOrder_t order;
    int ld, stride, members, size;
    number* host;
    void* device;
    cusparseDnMatDescr_t descr;
} cu_dense;

cu_dense cu_random_dense(precision p, cusparseOperation_t op, int m, int n, cusparseOrder_t order,
                         int members);
/* Where op(X)(i, j) is stored on the host. A batch of one stands for every member. */
number* cu_place(cu_dense x, int member, int i, int j);
/* op(X)(i, j). */
number cu_value(cu_dense x, int member, int i, int j);

/* Sparse matrices of one shape. Value k of a member stands at (rows[k], columns[k]), or is padding
 * if that column is negative. All three arrays hold `len` for each member. */
typedef struct {
    int m, n, len, members;
    int *rows, *columns;
    number* values;
    void* device;
    cusparseSpMatDescr_t descr;
} cu_sparse;

/* CSR, CSC or COO. Only CSR and COO may have several members, each with its own pattern. */
cu_sparse cu_random_sparse(precision p, cusparseFormat_t format, int m, int n, int base,
                           int members);
/* The sizes count blocks. */
cu_sparse cu_random_bsr(precision p, int m, int n, int height, int width, cusparseOrder_t order,
                        int base, int members);
cu_sparse cu_random_blocked_ell(precision p, int m, int n, int size, int slots, bool padded);
cu_sparse cu_random_sliced_ell(precision p, int m, int n, int height, int base);

/* Entry k of op(A). */
typedef struct {
    int i, j;
    number value;
} cu_entry;

cu_entry cu_entry_of(cu_sparse a, cusparseOperation_t op, int member, int k);

#endif
