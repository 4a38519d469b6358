/* SpMV on blocks and slices, and in mixed types. */
#include "cusparse_products.h"

/* `t.in` is the type of x. */
static void check_spmv(types t, cu_sparse a, cusparseOperation_t op) {
    int m = op ? a.n : a.m, n = op ? a.m : a.n;
    number alpha = random_number(t.sum), beta = random_number(t.sum);
    number *x = random_numbers(t.in, n), *y = random_numbers(t.out, m);
    void *d_y = upload(t.out, y, m), *d_alpha = scalar(t.sum, alpha), *d_beta = scalar(t.sum, beta);
    cusparseDnVecDescr_t X = cu_vector(t.in, n, upload(t.in, x, n)), Y = cu_vector(t.out, m, d_y);

    size_t size;
    CU(API(SpMV_bufferSize)(cu, op, d_alpha, a.descr, X, d_beta, Y, cu_type(t.sum), 0, &size));
    void* buffer = size ? device_memory(size) : NULL;
    CU(API(SpMV)(cu, op, d_alpha, a.descr, X, d_beta, Y, cu_type(t.sum), 0, buffer));

    for (int i = 0; i < m; i++) y[i] *= beta;
    for (int k = 0; k < a.len; k++) {
        cu_entry e = cu_entry_of(a, op, 0, k);
        y[e.i] += alpha * e.value * x[e.j];
    }
    CHECK_EQUAL(t.out, d_y, y, m);
}

CU_TEST(spmv_multiplies_bsr) {
    FOR_PRECISIONS(p) check_spmv(UNIFORM(p), cu_random_bsr(p, 9, 7, 3, 3, 1 + p % 2, p / 2, 1), 0);
}

CU_TEST(spmv_multiplies_sliced_ell) {
    FOR_PRECISIONS(p) check_spmv(UNIFORM(p), cu_random_sliced_ell(p, 70, 45, 4 << p, 0), 0);
}

CU_TEST_BEYOND(spmv_transposes_sliced_ell_in_either_base) {
    FOR_BASES(base) for (int op = 0; op < 3; op++)
        check_spmv(UNIFORM(C32), cu_random_sliced_ell(C32, 70, 45, 3, base), op);
}

CU_TEST(spmv_widens_narrow_inputs) {
    for (size_t k = 0; k < COUNT(MIXED); k++) {
        if (MIXED[k].out != MIXED[k].sum) continue;
        context("types %zu", k);
        check_spmv(MIXED[k], cu_random_sparse(MIXED[k].in, CUSPARSE_FORMAT_CSR, 70, 45, 0, 1), 0);
    }
    check_spmv(UNIFORM(C32), cu_random_sparse(F32, CUSPARSE_FORMAT_CSR, 70, 45, 0, 1), 0);
}

CU_TEST_BEYOND(spmv_rounds_a_narrow_result_once) {
    for (size_t k = 0; k < COUNT(MIXED); k++) for (int format = 1; format <= 3; format++) {
        if (MIXED[k].out == MIXED[k].sum) continue;
        context("types %zu, format %d", k, format);
        check_spmv(MIXED[k], cu_random_sparse(MIXED[k].in, format, 70, 45, 1, 1), 0);
    }
}

CU_TEST_BEYOND(spmv_in_halves_takes_blocks_and_slices) {
    CU_FOR_POINTER_MODES(mode) {
        check_spmv(MIXED[0], cu_random_bsr(HALF, 9, 7, 3, 2, CUSPARSE_ORDER_ROW, 0, 1), 0);
        check_spmv(MIXED[5], cu_random_sliced_ell(CBFLOAT, 70, 45, 8, 0), 0);
    }
}

/* F31: in 16 bits, a sum of ones stops growing at 2048 or at 256. */
CU_TEST_BEYOND(spmv_sums_a_long_row_of_halves_in_single_precision) {
    enum { N = 4096 };
    number *ones = NEW(number, N), total = N;
    for (int k = 0; k < N; k++) ones[k] = 1;
    for (precision p = HALF; p <= BFLOAT; p++) for (int format = 1; format <= 3; format++) {
        cusparseSpMatDescr_t a = cu_matrix(p, from_dense(1, N, ones), format, 0);
        void* result = device_memory(size_of(p));
        cusparseDnVecDescr_t x = cu_vector(p, N, upload(p, ones, N)), y = cu_vector(p, 1, result);
        float one = 1, zero = 0;
        CU(API(SpMV)(cu, 0, &one, a, x, &zero, y, CUDA_R_32F, 0, NULL));
        CHECK_EQUAL(p, result, &total, 1);
    }
}
