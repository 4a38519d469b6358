#include "cusparse_products.h"

#define ROW CUSPARSE_ORDER_ROW
#define COL CUSPARSE_ORDER_COL
#define CSR CUSPARSE_FORMAT_CSR

/* Zeros mean: row-major, untransposed and unbatched. */
typedef struct {
    int k;
    cusparseOperation_t op_a, op_b;
    bool by_columns, batched_a, batched_b;
} variant;

static void check_sddmm(types t, cu_sparse c, variant v) {
    cusparseOrder_t order = v.by_columns ? COL : ROW;
    cu_dense a = cu_random_dense(t.in, v.op_a, c.m, v.k, order, v.batched_a ? c.members : 1);
    cu_dense b = cu_random_dense(t.in, v.op_b, v.k, c.n, order, v.batched_b ? c.members : 1);
    number alpha = random_number(t.sum), beta = random_number(t.sum);
    void *d_alpha = scalar(t.sum, alpha), *d_beta = scalar(t.sum, beta);

#define ARGUMENTS cu, v.op_a, v.op_b, d_alpha, a.descr, b.descr, d_beta, c.descr, cu_type(t.sum), 0
    size_t size;
    CU(API(SDDMM_bufferSize)(ARGUMENTS, &size));
    void* buffer = size ? device_memory(size) : NULL;
    CU(API(SDDMM_preprocess)(ARGUMENTS, buffer));
    CU(API(SDDMM)(ARGUMENTS, buffer));
#undef ARGUMENTS

    for (int at = 0; at < c.len * c.members; at++) {
        number sum = 0;
        for (int k = 0; k < v.k; k++)
            sum +=
                cu_value(a, at / c.len, c.rows[at], k) * cu_value(b, at / c.len, k, c.columns[at]);
        c.values[at] = alpha * sum + beta * c.values[at];
    }
    CHECK_EQUAL(t.out, c.device, c.values, c.len * c.members);
}

static cu_sparse small(precision p, cusparseFormat_t format, int members) {
    return cu_random_sparse(p, format, 21, 16, 0, members);
}

CU_TEST(sddmm_samples_in_every_precision_and_pointer_mode) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) {
        context("pointer mode %d", mode);
        check_sddmm(UNIFORM(p), cu_random_sparse(p, CSR, 21, 16, mode, 1), (variant){.k = 9});
    }
}

CU_TEST(sddmm_takes_every_layout_and_transpose) {
    for (int k = 0; k < 8; k++) {
        context("case %d", k);
        variant v = {.k = 24, .op_a = k & 1, .op_b = k / 2 & 1, .by_columns = k / 4};
        check_sddmm(UNIFORM(F32), small(F32, CSR, 1), v);
    }
}

CU_TEST(sddmm_multiplies_batches) {
    variant v = {.k = 8, .batched_a = true, .batched_b = true};
    check_sddmm(UNIFORM(F32), small(F32, CSR, 3), v);
}

/* NVIDIA wants one batch count in all three. */
CU_TEST_BEYOND(sddmm_batches_a_or_b_alone) {
    for (int which = 1; which <= 2; which++) {
        context("batches %d", which);
        variant v = {.k = 8, .batched_a = which & 1, .batched_b = which & 2};
        check_sddmm(UNIFORM(F32), small(F32, CSR, 3), v);
    }
}

CU_TEST(sddmm_samples_bsr) {
    check_sddmm(UNIFORM(F32), cu_random_bsr(F32, 4, 5, 4, 4, ROW, 0, 1), (variant){.k = 16});
    variant v = {.k = 16, .batched_a = true, .batched_b = true};
    check_sddmm(UNIFORM(F32), cu_random_bsr(F32, 4, 5, 4, 4, ROW, 0, 2), v);
}

CU_TEST(sddmm_widens_halves) {
    check_sddmm(MIXED[2], small(F32, CSR, 1), (variant){.k = 16});
}

/* F54 */
CU_TEST_BEYOND(sddmm_rounds_a_narrow_result_once) {
    for (size_t k = 0; k < COUNT(MIXED); k++) {
        if (MIXED[k].out == MIXED[k].sum) continue;
        context("types %zu", k);
        variant v = {.k = 32, .op_b = 2, .batched_a = true};
        check_sddmm(MIXED[k], small(MIXED[k].out, CSR, 2), v);
    }
    check_sddmm(UNIFORM(HALF), small(HALF, CSR, 1), (variant){.k = 32, .op_b = 1});
}

CU_TEST_BEYOND(sddmm_takes_any_blocks_other_formats_and_conjugates) {
    variant v = {.k = 5, .op_a = 2, .op_b = 2};
    check_sddmm(UNIFORM(C64), cu_random_bsr(C64, 7, 5, 3, 2, COL, 1, 1), v);
    check_sddmm(UNIFORM(C64), cu_random_bsr(C64, 7, 5, 1, 3, ROW, 1, 1), v);
    check_sddmm(UNIFORM(C64), small(C64, CUSPARSE_FORMAT_CSC, 1), v);
    check_sddmm(UNIFORM(C64), small(C64, CUSPARSE_FORMAT_COO, 1), v);
}

/* F12 */
CU_TEST_BEYOND(sddmm_without_terms_scales_c) {
    check_sddmm(UNIFORM(F32), small(F32, CSR, 1), (variant){.k = 0});
}

CU_TEST(sddmm_refuses_what_does_not_fit_and_changes_nothing) {
    cu_sparse c = small(F32, CSR, 1);
    cusparseDnMatDescr_t a = cu_random_dense(F32, 0, c.m, 3, ROW, 1).descr;
    cusparseDnMatDescr_t b = cu_random_dense(F32, 0, 3, c.n, ROW, 1).descr;
    double one[] = {1};
    size_t size;
    void* buffer = device_memory(4096);
    CU_EXPECT(INVALID_VALUE,
              API(SDDMM_bufferSize)(cu, 1, 0, one, a, b, one, c.descr, CUDA_R_32F, 0, &size));
    CU_EXPECT(INVALID_VALUE,
              API(SDDMM_preprocess)(cu, 0, 0, one, NULL, b, one, c.descr, CUDA_R_32F, 0, buffer));
    CU_EXPECT(INVALID_VALUE,
              API(SDDMM)(NULL, 0, 0, one, a, b, one, c.descr, CUDA_R_32F, 0, buffer));
    CU_EXPECT(NOT_SUPPORTED, API(SDDMM)(cu, 0, 0, one, a, b, one, c.descr, CUDA_R_64F, 0, buffer));
    CHECK_EQUAL(F32, c.device, c.values, c.len);
}
