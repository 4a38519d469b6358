#include "cusparse_harness.h"
#include "dense.h"

/* op(A) is m by n. */
static void check_gemvi(precision p, int op, int m, int n, int nnz) {
    context("precision %d, operation %d, nnz %d", p, op, nnz);
    dense_batch a = random_dense(p, N + op, m, n, (layout){rocsparse_order_column, 3, 0}, 1);
    number alpha = random_number(p), beta = random_number(p);
    number *x = random_numbers(p, nnz), *y = random_numbers(p, m);
    int *indices = random_subset(nnz, n), rows = op ? n : m, columns = op ? m : n, size;
    void* d_y = upload(p, y, m);
    CU(CU_CALL(p, gemvi_bufferSize, cu, op, rows, columns, nnz, &size));
    CU(CU_CALL(p, gemvi, cu, op, rows, columns, scalar(p, alpha), a.device, a.ld, nnz,
               upload(p, x, nnz), upload_ints(indices, nnz, p % 2), scalar(p, beta), d_y, p % 2,
               device_memory(size)));
    for (int i = 0; i < m; i++) {
        y[i] *= beta;
        for (int k = 0; k < nnz; k++) y[i] += alpha * dense_value(a, 0, i, indices[k]) * x[k];
    }
    CHECK_EQUAL(p, d_y, y, m);
}

CU_TEST(gemvi_multiplies) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) check_gemvi(p, 0, 37, 21, 8);
}

CU_TEST(gemvi_multiplies_by_the_transpose) { FOR_PRECISIONS(p) check_gemvi(p, 1, 37, 21, 8); }

CU_TEST_BEYOND(gemvi_takes_an_empty_vector_and_a_real_adjoint) {
    check_gemvi(F64, 0, 5, 4, 0);
    check_gemvi(F64, 2, 5, 4, 2);
}

CU_TEST(gemvi_refuses_to_conjugate) {
    void *a = device_memory(256), *one = scalar(C64, 1);
    int* index = upload_ints((int[]){0}, 1, 0);
    for (precision p = C32; p <= C64; p++)
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, gemvi, cu, 2, 2, 2, one, a, 2, 1, a, index, one, a, 0, a));
}

CU_TEST_BEYOND(gemvi_refuses_bad_sizes) {
    void *a = device_memory(256), *one = scalar(C64, 1);
    int size;
    FOR_PRECISIONS(p) {
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, gemvi_bufferSize, cu, 0, -1, 2, 1, &size));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, gemvi, cu, 0, 2, 2, one, a, 1, 1, a, a, one, a, 0, a));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, gemvi, cu, 0, 2, 2, one, a, 2, 3, a, a, one, a, 0, a));
    }
}
