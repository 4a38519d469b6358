#include "cusparse_products.h"
#include "gpu.h"
#include "product.h"

#define ROW CUSPARSE_ORDER_ROW
#define COL CUSPARSE_ORDER_COL
#define CSR CUSPARSE_FORMAT_CSR
#define COO CUSPARSE_FORMAT_COO

/* What a case changes. Zeros mean: 8 columns, row-major, untransposed, unbatched, the default. */
typedef struct {
    cusparseOperation_t op_a, op_b;
    bool b_by_columns, c_by_columns, batched_b, overwrites, no_buffer;
    int n, members;
    cusparseSpMMAlg_t alg;
} variant;

static void check_spmm(types t, cu_sparse a, variant v) {
    int m = v.op_a ? a.n : a.m, k = v.op_a ? a.m : a.n, n = v.n ? v.n : 8;
    int members = v.members ? v.members : 1;
    cu_dense b =
        cu_random_dense(t.in, v.op_b, k, n, v.b_by_columns ? COL : ROW, v.batched_b ? members : 1);
    cu_dense c = cu_random_dense(t.out, 0, m, n, v.c_by_columns ? COL : ROW, members);
    number alpha = random_number(t.sum), beta = v.overwrites ? 0 : random_number(t.sum);
    void *d_alpha = scalar(t.sum, alpha), *d_beta = scalar(t.sum, beta);
    if (v.overwrites) {
        for (int at = 0; at < m * n; at++) *cu_place(c, 0, at / n, at % n) = *all_nan(1);
        CU(API(DnMatSetValues)(c.descr, c.device = upload(t.out, c.host, c.size)));
    }

#define ARGUMENTS                                                                                  \
    cu, v.op_a, v.op_b, d_alpha, a.descr, b.descr, d_beta, c.descr, cu_type(t.sum), v.alg
    size_t size;
    CU(API(SpMM_bufferSize)(ARGUMENTS, &size));
    void* buffer = size && !v.no_buffer ? device_memory(size) : NULL;
    if (v.alg == CUSPARSE_SPMM_CSR_ALG3) CU(API(SpMM_preprocess)(ARGUMENTS, buffer));
    CU(API(SpMM)(ARGUMENTS, buffer));
#undef ARGUMENTS

    for (int member = 0; member < members; member++) {
        for (int at = 0; at < m * n; at++) {
            number* old = cu_place(c, member, at / n, at % n);
            *old = v.overwrites ? 0 : beta * *old;
        }
        for (int at = 0; at < a.len; at++) {
            cu_entry e = cu_entry_of(a, v.op_a, member, at);
            for (int j = 0; j < n; j++)
                *cu_place(c, member, e.i, j) += alpha * e.value * cu_value(b, member, e.j, j);
        }
    }
    CHECK_EQUAL(t.out, c.device, c.host, c.size);
}

static cu_sparse small(precision p, cusparseFormat_t format, int members) {
    return cu_random_sparse(p, format, 37, 24, 0, members);
}

CU_TEST(spmm_multiplies_in_every_precision_and_pointer_mode) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) {
        context("pointer mode %d", mode);
        check_spmm(UNIFORM(p), cu_random_sparse(p, CSR, 37, 24, mode, 1), (variant){0});
    }
}

CU_TEST(spmm_takes_every_format_and_operation) {
    for (int format = 1; format <= 3; format++) for (int op = 0; op < 9; op++) {
        context("format %d, operations %d and %d", format, op / 3, op % 3);
        variant v = {.op_a = op / 3, .op_b = op % 3, .b_by_columns = true, .c_by_columns = true};
        check_spmm(UNIFORM(C32), small(C32, format, 1), v);
    }
}

CU_TEST(spmm_takes_every_algorithm) {
    const int algorithms[] = {1, 2, 3, 5, 4, 6, 12};
    for (size_t k = 0; k < COUNT(algorithms); k++) {
        context("algorithm %d", algorithms[k]);
        variant v = {.alg = algorithms[k], .b_by_columns = true, .c_by_columns = true};
        check_spmm(UNIFORM(F32), small(F32, k < 4 ? COO : CSR, 1), v);
    }
}

CU_TEST_BEYOND(spmm_takes_any_layouts_under_any_algorithm) {
    for (int k = 0; k < 8; k++) {
        context("layouts %d", k);
        variant v = {.b_by_columns = k & 1,
                     .c_by_columns = k & 2,
                     .op_b = k / 4,
                     .overwrites = true,
                     .alg = k % 3 ? CUSPARSE_SPMM_CSR_ALG2 : CUSPARSE_SPMM_COO_ALG1};
        check_spmm(UNIFORM(F32), small(F32, CSR, 1), v);
    }
}

static void check_batches(bool batched_a, bool batched_b) {
    for (int format = CSR; format <= COO; format += 2) {
        context("format %d", format);
        variant v = {.members = 3, .batched_b = batched_b,
                     .alg = format == COO ? CUSPARSE_SPMM_COO_ALG4 : CUSPARSE_SPMM_CSR_ALG2};
        check_spmm(UNIFORM(F32), small(F32, format, batched_a ? 3 : 1), v);
    }
}

CU_TEST(spmm_multiplies_batches) { check_batches(true, true); }

/* NVIDIA wants one batch count in all three. */
CU_TEST_BEYOND(spmm_batches_b_alone) { check_batches(false, true); }
CU_TEST_BEYOND(spmm_batches_a_alone) { check_batches(true, false); }

CU_TEST(spmm_widens_narrow_inputs) {
    for (size_t k = 0; k < COUNT(MIXED); k++) {
        if (MIXED[k].out != MIXED[k].sum) continue;
        context("types %zu", k);
        check_spmm(MIXED[k], small(MIXED[k].in, CSR, 1), (variant){0});
    }
}

/* F31: in 16 bits, a sum of ones stops growing at 2048 or at 256. */
CU_TEST(spmm_sums_a_long_row_of_halves_in_single_precision) {
    enum { N = 4096 };
    number *ones = NEW(number, N), total = N;
    for (int k = 0; k < N; k++) ones[k] = 1;
    for (precision p = HALF; p <= BFLOAT; p++) {
        cusparseDnMatDescr_t b, c;
        cusparseSpMatDescr_t a = cu_matrix(p, from_dense(1, N, ones), CSR, 0);
        void* result = upload(p, ones, 1);
        CU(API(CreateDnMat)(&b, N, 1, N, upload(p, ones, N), cu_type(p), COL));
        CU(API(CreateDnMat)(&c, 1, 1, 1, result, cu_type(p), COL));
        float one = 1, zero = 0;
        size_t size;
        CU(API(SpMM_bufferSize)(cu, 0, 0, &one, a, b, &zero, c, CUDA_R_32F, 0, &size));
        CU(API(SpMM)(cu, 0, 0, &one, a, b, &zero, c, CUDA_R_32F, 0, device_memory(size + 1)));
        CU(API(DestroyDnMat)(b));
        CU(API(DestroyDnMat)(c));
        CHECK_EQUAL(p, result, &total, 1);
    }
}

CU_TEST_BEYOND(spmm_rounds_a_narrow_result_once) {
    for (size_t k = 0; k < COUNT(MIXED); k++) for (int op = 0; op < 2; op++) {
        if (MIXED[k].out == MIXED[k].sum) continue;
        context("types %zu, operation %d", k, op);
        check_spmm(MIXED[k], small(MIXED[k].in, CSR, 1), (variant){.op_a = 2 * op});
    }
}

/* A GPU first copies such a matrix into the order of its columns. */
CU_TEST_BEYOND(a_wide_transposed_spmm_takes_columns_and_batches) {
    const int m = has_gpu() && !is_slow_device() ? 3000 : 200;
    for (int is_coo = 0; is_coo < 2; is_coo++) for (int members = 1; members < 3; members++) {
        context("COO %d, %d members", is_coo, members);
        check_spmm(UNIFORM(C32), cu_random_sparse(C32, is_coo ? COO : CSR, m, 90, 1, members),
                   (variant){.op_a = CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE, .b_by_columns = true,
                             .c_by_columns = true, .n = 300, .members = members, .no_buffer = members > 1});
    }
}

CU_TEST_BEYOND(spmm_in_halves_takes_batches_coo_and_no_buffer) {
    for (int k = 0; k < 4; k++) {
        context("case %d", k);
        variant v = {.members = 2, .batched_b = k & 1, .c_by_columns = k & 1, .no_buffer = k == 3,
                     .alg = k & 2 ? CUSPARSE_SPMM_COO_ALG4 : 0};
        check_spmm(MIXED[0], small(HALF, COO, 2), v);
    }
    check_spmm(MIXED[0], small(HALF, CSR, 1), (variant){.op_a = 1, .overwrites = true});
    check_spmm(MIXED[1], small(BFLOAT, CSR, 1), (variant){.b_by_columns = true, .n = 5});
    check_spmm(MIXED[6], small(INT8, CSR, 1), (variant){.op_a = 1});
}

/* As PyTorch calls: 64-bit indices, here in slices that start at odd elements (F19, F20). */
CU_TEST_BEYOND(spmm_in_halves_needs_only_element_alignment) {
    const int offsets[] = {9, 0, 2, 3}, columns[] = {9, 0, 2, 1};
    const number values[] = {9, 1, 2, 3}, b[] = {9, 1, 2, 3, 4, 5, 6}, c[] = {9, 11, 14, 9, 12};
    for (precision p = HALF; p <= BFLOAT; p++) {
        int64_t* d_offsets = upload_indices(rocsparse_indextype_i64, offsets, 4, 0);
        int64_t* d_columns = upload_indices(rocsparse_indextype_i64, columns, 4, 0);
        uint16_t *d_values = upload(p, values, 4), *d_b = upload(p, b, 7), *d_c = upload(p, b, 5);
        cusparseConstSpMatDescr_t A;
        cusparseConstDnMatDescr_t B;
        cusparseDnMatDescr_t C;
        CU(API(CreateConstCsr)(&A, 2, 3, 3, d_offsets + 1, d_columns + 1, d_values + 1,
                               CUSPARSE_INDEX_64I, CUSPARSE_INDEX_64I, 0, cu_type(p)));
        CU(API(CreateConstDnMat)(&B, 3, 2, 2, d_b + 1, cu_type(p), ROW));
        CU(API(CreateDnMat)(&C, 2, 2, 2, d_c + 1, cu_type(p), ROW));
        float one = 1, zero = 0;
        CU(API(SpMM)(cu, 0, 0, &one, A, B, &zero, C, CUDA_R_32F, CUSPARSE_SPMM_CSR_ALG2, NULL));
        CU(API(DestroySpMat)(A));
        CU(API(DestroyDnMat)(B));
        CU(API(DestroyDnMat)(C));
        CHECK_EQUAL(p, d_c, c, 5);
    }
}

CU_TEST_BEYOND(spmm_takes_scalars_in_halves) {
    CU_FOR_POINTER_MODES(mode) check_spmm(UNIFORM(HALF), small(HALF, CSR, 1), (variant){0});
}

CU_TEST(spmm_multiplies_bsr) {
    variant v = {.b_by_columns = true, .c_by_columns = true};
    check_spmm(UNIFORM(F32), cu_random_bsr(F32, 6, 5, 4, 4, ROW, 0, 1), v);
    check_spmm(UNIFORM(C64), cu_random_bsr(C64, 6, 5, 2, 2, ROW, 1, 1), v);
}

CU_TEST_BEYOND(spmm_multiplies_batches_of_any_blocks) {
    check_spmm(UNIFORM(F64), cu_random_bsr(F64, 6, 5, 3, 2, COL, 1, 3), (variant){.members = 3});
    check_spmm(UNIFORM(F32), cu_random_bsr(F32, 9, 7, 1, 1, ROW, 0, 1), (variant){0});
    check_spmm(MIXED[1], cu_random_bsr(BFLOAT, 6, 5, 2, 2, ROW, 0, 2), (variant){.members = 2});
}

CU_TEST(spmm_multiplies_blocked_ell) {
    variant v = {.b_by_columns = true, .c_by_columns = true, .n = 16};
    check_spmm(MIXED[2], cu_random_blocked_ell(HALF, 3, 4, 16, 2, false), v);
}

CU_TEST_BEYOND(spmm_multiplies_blocks_of_halves_by_tiles) {
    variant columns = {.b_by_columns = true, .c_by_columns = true, .n = 13};
    check_spmm(MIXED[2], cu_random_blocked_ell(HALF, 3, 9, 16, 8, true), (variant){.n = 72});
    check_spmm(MIXED[2], cu_random_blocked_ell(HALF, 5, 4, 32, 3, true), columns);
    check_spmm(MIXED[3], cu_random_bsr(BFLOAT, 3, 5, 32, 16, ROW, 1, 2), (variant){.members = 2});
    check_spmm(MIXED[2], cu_random_blocked_ell(HALF, 4, 3, 64, 2, true), (variant){.n = 136});
    check_spmm(MIXED[2], cu_random_blocked_ell(HALF, 4, 7, 32, 6, true), (variant){.n = 75});
    check_spmm(MIXED[2], cu_random_blocked_ell(HALF, 4, 7, 16, 6, true), (variant){.n = 200});
}

CU_TEST_BEYOND(spmm_shares_out_wide_rows_of_blocked_ell) {
    check_spmm(UNIFORM(F32), cu_random_blocked_ell(F32, 2, 90, 5, 70, true), (variant){0});
}

CU_TEST_BEYOND(spmm_skips_the_absent_blocks_of_blocked_ell) {
    check_spmm(UNIFORM(F64), cu_random_blocked_ell(F64, 5, 6, 3, 3, true), (variant){0});
    check_spmm(UNIFORM(F32), cu_random_blocked_ell(F32, 5, 6, 1, 3, true), (variant){0});
}

CU_TEST_BEYOND(spmm_without_entries_scales_c) {
    cu_sparse a = {.m = 5, .n = 4, .members = 1};
    for (size_t k = 0; k < COUNT(MIXED); k++) {
        CU(API(CreateCsr)(&a.descr, 5, 4, 0, NULL, NULL, NULL, I32, I32, 0, cu_type(MIXED[k].in)));
        defer(cu_destroy_matrix, a.descr);
        check_spmm(MIXED[k], a, (variant){0});
    }
}

CU_TEST(spmm_refuses_what_does_not_fit_and_changes_nothing) {
    cusparseSpMatDescr_t a = small(F32, CSR, 1).descr;
    cusparseDnMatDescr_t b = cu_random_dense(F32, 0, 24, 3, COL, 1).descr;
    cu_dense c = cu_random_dense(F32, 0, 37, 3, COL, 1);
    double one[] = {1};
    size_t size;
    void* buffer = device_memory(4096);
    CU_EXPECT(INVALID_VALUE,
              API(SpMM_bufferSize)(cu, 1, 0, one, a, b, one, c.descr, CUDA_R_32F, 0, &size));
    CU_EXPECT(INVALID_VALUE,
              API(SpMM_bufferSize)(cu, 0, 0, one, a, b, one, c.descr, CUDA_R_32F, 0, NULL));
    CU_EXPECT(INVALID_VALUE,
              API(SpMM_preprocess)(cu, 0, 0, one, NULL, b, one, c.descr, CUDA_R_32F, 0, buffer));
    CU_EXPECT(INVALID_VALUE, API(SpMM)(NULL, 0, 0, one, a, b, one, c.descr, CUDA_R_32F, 0, buffer));
    CU_EXPECT(INVALID_VALUE, API(SpMM)(cu, 0, 1, one, a, b, one, c.descr, CUDA_R_32F, 0, buffer));
    CU_EXPECT(NOT_SUPPORTED, API(SpMM)(cu, 0, 0, one, a, b, one, c.descr, CUDA_R_64F, 0, buffer));
    CHECK_EQUAL(F32, c.device, c.host, c.size);
}
