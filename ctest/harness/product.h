/* Matrix-vector products with known results, for the tests of every format. */
#ifndef PRODUCT_H
#define PRODUCT_H

#include "matrix.h"

#define NONE rocsparse_operation_none
#define FOR_OPERATIONS(op)                                                                         \
    for (rocsparse_operation op = rocsparse_operation_none;                                        \
         op <= rocsparse_operation_conjugate_transpose; op++)

/* y = alpha op(A) x + beta y: operands on the device, and the result worked out on the host. */
typedef struct {
    precision p;
    rocsparse_operation op;
    int m, n; /* of op(A) */
    void *alpha, *beta, *x, *y;
    number* expected;
} product;

number* host_product(rocsparse_operation op, matrix a, number alpha, const number* x, number beta,
                     const number* y);
number* all_nan(int count);

/* With a zero beta, y starts as NaN. */
product random_product(precision p, rocsparse_operation op, matrix a, number beta);
void check_product(product v);

/* Through rocsparse_spmv_ex. */
rocsparse_status spmv(product v, rocsparse_spmat_descr a, rocsparse_spmv_stage stage);

#endif
