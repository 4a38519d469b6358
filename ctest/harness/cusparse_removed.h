/* For the tests of the routines that CUDA 11 or 12 removed. Dense matrices are column-major. */
#ifndef CUSPARSE_REMOVED_H
#define CUSPARSE_REMOVED_H

#include "cusparse_harness.h"

#define PLAIN CUSPARSE_OPERATION_NON_TRANSPOSE
#define ADJOINT CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE
#define FOR_OPS(op) for (cusparseOperation_t op = PLAIN; op <= ADJOINT; op++)
/* A matrix's arrays, in the order of most routines. */
#define ARRAYS(d) (d).values, (d).offsets, (d).columns

/* op(A). */
matrix cu_apply(cusparseOperation_t op, matrix a);

cusparseMatDescr_t cu_descr_of(cusparseMatrixType_t type, cusparseFillMode_t fill,
                               cusparseDiagType_t diagonal, int base);
/* What a square A stands for under such a descriptor. */
matrix cu_meant(matrix a, cusparseMatrixType_t type, cusparseFillMode_t fill,
                cusparseDiagType_t diagonal);

/* A copy of C in which C = alpha A B + beta C, for B and C of n columns. */
number* cu_product(number alpha, matrix a, const number* b, int ldb, int n, number beta,
                   const number* c, int ldc);
/* op(X) for X of m by n, with the leading dimension `to_ld`. */
number* cu_apply_dense(cusparseOperation_t op, const number* x, int m, int n, int ld, int to_ld);

/* Destroyed when the test ends. */
cusparseSolveAnalysisInfo_t cu_solve_info(void);
cusparseHybMat_t cu_empty_hyb(void);
cusparseHybMat_t cu_hyb(precision p, matrix a, int base);

#endif
