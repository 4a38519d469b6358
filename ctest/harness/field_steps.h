/* What the cases of field.c are made of. Values are in single precision unless one is named. */
#ifndef FIELD_STEPS_H
#define FIELD_STEPS_H

#include "cusparse_products.h"
#include "product.h"

#define CSR CUSPARSE_FORMAT_CSR
#define COO CUSPARSE_FORMAT_COO
#define ROW CUSPARSE_ORDER_ROW
#define COL CUSPARSE_ORDER_COL
#define ARRAYS(d) (d).values, (d).offsets, (d).columns

static const float ONE = 1, ZERO = 0;

/* ---- Operands ---- */

number* all(number value, int count);
matrix full(number value, int m, int n);
matrix with_rows_of(int length, int m, int n);
matrix diagonal(number value, int m);
/* Rows of up to `longest` entries, the last of which is a diagonal one of 4. */
matrix lower_triangle(int m, int longest);
/* Without padding. */
cusparseDnMatDescr_t dense(precision p, int m, int n, cusparseOrder_t order, void* values);
/* A X, for a column-major X of n columns. */
number* applied(matrix a, const number* x, int n);
cusparseSpMatDescr_t csr(matrix a, device_matrix d, cusparseIndexType_t offsets);

/* ---- The generic routines, with all their steps ---- */

/* Where these get their buffers. */
typedef void* (*allocator)(size_t bytes);

void multiply_vector(product v, cusparseSpMatDescr_t a, precision sum,
                     cusparseSpMVAlg_t alg, allocator buffer);
void multiply(cusparseOperation_t op, cusparseSpMatDescr_t a, cusparseDnMatDescr_t b,
              cusparseDnMatDescr_t c, allocator buffer);
/* Returns C's values. */
void* sample(float alpha, cusparseDnMatDescr_t a, cusparseDnMatDescr_t b, float beta,
             cusparseSpMatDescr_t c, allocator buffer);
cusparseSpSVDescr_t new_spsv(void);
cusparseSpSMDescr_t new_spsm(void);

#define SPSV(a, b, x, descr) cu, 0, &ONE, a, b, x, CUDA_R_32F, 0, descr
#define SPSM(a, b, x, descr) cu, 0, 0, &ONE, a, b, x, CUDA_R_32F, 0, descr

void solve(cusparseSpMatDescr_t a, cusparseDnMatDescr_t b, cusparseDnMatDescr_t x,
           allocator buffer);
void check_to_dense(cusparseSpMatDescr_t descr, matrix a, allocator buffer);
void check_spmm(cusparseSpMatDescr_t descr, matrix a, cusparseOrder_t of_b,
                cusparseOrder_t of_c, allocator buffer);
void check_spsm(cusparseSpMatDescr_t descr, matrix a, int n, cusparseOrder_t of_b,
                cusparseOrder_t of_x, allocator buffer);

/* A sparse result with no entries yet. */
typedef struct {
    cusparseSpMatDescr_t descr;
    cusparseIndexType_t offset_type;
    device_matrix d;
} result;

result new_result(int m, int n, cusparseIndexType_t offsets);

typedef struct {
    cusparseSpMatDescr_t a, b;
    result c;
    cusparseSpGEMMDescr_t descr;
    size_t bytes;
} sparse_product;

sparse_product estimate(cusparseSpMatDescr_t a, cusparseSpMatDescr_t b, result c,
                        allocator buffer);
/* Returns the size of both buffers together. */
size_t finish(sparse_product j, matrix expected, allocator buffer);
size_t check_spgemm(matrix a, matrix b, matrix expected, allocator buffer);
matrix product_of(matrix a, matrix b);
/* Each generic routine of a CSR matrix. */
void check_generic_routines(cusparseIndexType_t offsets, allocator buffer);

#endif
