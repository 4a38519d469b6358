#include "cusparse_harness.h"

static void check_product(precision p, cusparseFormat_t format, int op,
                          bool prepared) {
    matrix stored = random_matrix(p, 70, 45, 9);
    matrix a = apply_operation(rocsparse_operation_none + op, stored);
    number alpha = random_number(p), beta = random_number(p);
    number *x = random_numbers(p, a.n), *y = random_numbers(p, a.m);
    void *d_y = upload(p, y, a.m), *d_alpha = scalar(p, alpha), *d_beta = scalar(p, beta);
    cusparseSpMatDescr_t A = cu_matrix(p, stored, format, op % 2);
    cusparseDnVecDescr_t X = cu_vector(p, a.n, upload(p, x, a.n)), Y = cu_vector(p, a.m, d_y);

    size_t size;
    CU(API(SpMV_bufferSize)(cu, op, d_alpha, A, X, d_beta, Y, cu_type(p), 0, &size));
    /* Only ours takes a buffer at an odd address. */
    void* buffer = on_peer ? device_memory(size) : workspace(size);
    if (prepared) CU(API(SpMV_preprocess)(cu, op, d_alpha, A, X, d_beta, Y, cu_type(p), 0, buffer));
    CU(API(SpMV)(cu, op, d_alpha, A, X, d_beta, Y, cu_type(p), 0, buffer));

    for (int i = 0; i < a.m; i++) y[i] *= beta;
    for (int k = 0; k < a.nnz; k++) y[a.rows[k]] += alpha * a.values[k] * x[a.columns[k]];
    CHECK_EQUAL(p, d_y, y, a.m);
}

CU_TEST(spmv_multiplies_in_every_format_and_operation) {
    CU_FOR_POINTER_MODES(mode) {
        FOR_PRECISIONS(p) for (int format = 1; format <= 3; format++) for (int op = 0; op < 3; op++) {
            /* NVIDIA refuses to conjugate real numbers. */
            if (on_peer && op == 2 && !is_complex(p)) continue;
            context("format %d, operation %d, pointer mode %d", format, op, mode);
            check_product(p, format, op, mode);
        }
    }
}

CU_TEST(spmv_refuses_what_does_not_fit_and_changes_nothing) {
    number dense[] = {1, 0, 2, 0, 3, 0}, before[] = {7, 8, 9};
    void* y = upload(F64, before, 3);
    cusparseSpMatDescr_t A = cu_matrix(F64, from_dense(2, 3, dense), CUSPARSE_FORMAT_CSR, 0);
    cusparseDnVecDescr_t X = cu_vector(F64, 3, upload(F64, before, 3)), Y = cu_vector(F64, 2, y);
    double one = 1;

    CU_EXPECT(INVALID_VALUE, API(SpMV)(NULL, 0, &one, A, X, &one, Y, CUDA_R_64F, 0, NULL));
    CU_EXPECT(INVALID_VALUE, API(SpMV)(cu, 999, &one, A, X, &one, Y, CUDA_R_64F, 0, NULL));
    CU_EXPECT(INVALID_VALUE, API(SpMV)(cu, 1, &one, A, X, &one, Y, CUDA_R_64F, 0, NULL));
    CU_EXPECT(NOT_SUPPORTED, API(SpMV)(cu, 0, &one, A, X, &one, Y, CUDA_R_32F, 0, NULL));
    CU(API(DnVecSetValues)(X, NULL));
    CU_EXPECT(INVALID_VALUE, API(SpMV)(cu, 0, &one, A, X, &one, Y, CUDA_R_64F, 0, NULL));
    CHECK_EQUAL(F64, y, before, 3);
}

CU_TEST(the_steps_before_spmv_check_its_arguments_too) {
    cusparseSpMatDescr_t A = cu_matrix(F64, random_matrix(F64, 4, 6, 3), CUSPARSE_FORMAT_CSR, 0);
    cusparseDnVecDescr_t Y = cu_vector(F64, 4, device_memory(4 * sizeof(double)));
    double one = 1;
    size_t size;
    CU_EXPECT(INVALID_VALUE, API(SpMV_bufferSize)(cu, 0, &one, A, Y, &one, Y, CUDA_R_64F, 0, &size));
    CU_EXPECT(INVALID_VALUE, API(SpMV_preprocess)(cu, 0, &one, NULL, Y, &one, Y, CUDA_R_64F, 0, NULL));
}
