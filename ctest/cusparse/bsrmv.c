#include "cusparse_harness.h"
#include "dense.h"
#include "product.h"
#include "square_blocks.h"

enum { MB = 9, NB = 6 };

#define ARRAYS(b) b.d.values, b.d.offsets, b.d.columns

static void check_bsrmv(precision p, int dim, int dir, int longest) {
    matrix a = random_matrix(p, MB * dim, NB * dim, longest);
    square_blocks b = in_square_blocks(p, a, dim, dir, p % 2);
    product v = random_product(p, NONE, a, dir ? 0.5 : 0);
    CU(CU_CALL(p, bsrmv, cu, dir, 0, MB, NB, b.nnzb, v.alpha, cu_descr(p % 2), ARRAYS(b), dim, v.x,
               v.beta, v.y));
    check_product(v);
}

/* Of the odd block rows. */
static void check_bsrxmv(precision p, int dim, int dir) {
    int base = p % 2, mask[] = {1, 3, 5, 7};
    matrix a = random_matrix(p, MB * dim, NB * dim, 3);
    square_blocks b = in_square_blocks(p, a, dim, dir, base);
    product v = random_product(p, NONE, a, 0.5);
    number* before = download(p, v.y, a.m);
    for (int i = 0; i < a.m; i++)
        if (i / dim % 2 == 0) v.expected[i] = before[i];
    CU(CU_CALL(p, bsrxmv, cu, dir, 0, 4, MB, NB, b.nnzb, v.alpha, cu_descr(base), b.d.values,
               upload_ints(mask, 4, base), b.d.offsets, b.d.offsets + 1, b.d.columns, dim, v.x,
               v.beta, v.y));
    check_product(v);
}

static void check_bsrmm(precision p, int dim, int dir, int op_b) {
    int n = 5;
    matrix a = random_matrix(p, MB * dim, NB * dim, 3);
    square_blocks blocks = in_square_blocks(p, a, dim, dir, p % 2);
    layout padded = {rocsparse_order_column, 3, 0};
    dense_batch b = random_dense(p, N + op_b, a.n, n, padded, 1);
    dense_batch c = random_dense(p, N, a.m, n, padded, 1);
    number alpha = random_number(p), beta = random_number(p);
    CU(CU_CALL(p, bsrmm, cu, dir, 0, op_b, MB, n, NB, blocks.nnzb, scalar(p, alpha),
               cu_descr(p % 2), ARRAYS(blocks), dim, b.device, b.ld, scalar(p, beta), c.device,
               c.ld));
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < a.m; i++) *dense_place(c, 0, i, j) *= beta;
        for (int k = 0; k < a.nnz; k++)
            *dense_place(c, 0, a.rows[k], j) +=
                alpha * a.values[k] * dense_value(b, 0, a.columns[k], j);
    }
    CHECK_EQUAL(p, c.device, c.host, c.size);
}

CU_TEST(bsrmv_multiplies) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) check_bsrmv(p, 3, mode, 3);
}

CU_TEST(bsrxmv_multiplies_the_masked_rows) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) check_bsrxmv(p, 3, mode);
}

CU_TEST(bsrmm_multiplies) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) check_bsrmm(p, 3, mode, (p + mode) % 2);
}

CU_TEST_BEYOND(block_products_take_blocks_of_one_no_blocks_and_a_conjugated_b) {
    check_bsrmv(F64, 1, 0, 3);
    check_bsrxmv(F64, 1, 0);
    check_bsrmv(F64, 2, 1, 0);
    check_bsrmm(C64, 1, 0, 2);
}

CU_TEST(block_products_refuse_bad_arguments) {
    square_blocks b = in_square_blocks(C64, definite_matrix(C64, 2, 2), 2, false, 0);
    cusparseMatDescr_t descr = cu_descr(0);
    void *x = device_memory(256), *one = scalar(C64, 1);
    FOR_PRECISIONS(p) for (int op = 0; op < 2; op++) {
        int mb = op ? 2 : -1, *rows = b.d.offsets;
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, bsrmv, cu, 0, op, mb, 2, 2, one, descr, ARRAYS(b), 2, x, one, x));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, bsrxmv, cu, 0, op, 1, mb, 2, 2, one, descr, b.d.values,
                                         rows, rows, rows + 1, b.d.columns, 2, x, one, x));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, bsrmm, cu, 0, op, 0, mb, 1, 2, 2, one, descr, ARRAYS(b),
                                         2, x, 4, one, x, 4));
    }
}
