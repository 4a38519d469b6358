/* Inputs on which other sparse libraries have failed. docs/reliability.md lists them all, with the
 * tests that stand in other files. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "conversions.h"
#include "field_steps.h"
#include "gpu.h"

/* Billions of multiplications take a real GPU, or the patience that CTEST_HUGE declares. */
static bool has_time(void) { return !is_slow_device() && (has_gpu() || getenv("CTEST_HUGE")); }

/* ---- Sparse times sparse ---- */

CU_TEST_BEYOND(f01_the_workspace_of_a_full_square_is_smaller_than_its_input) {
    int n = is_slow_device() ? 60 : 600;
    matrix a = full(1, n, n);
    CHECK(check_spgemm(a, a, full(n, n, n), workspace) < a.nnz * sizeof(float));
}

CU_TEST_BEYOND(f02_products_are_counted_past_2_to_the_31_and_32) {
    static const int ORDERS[] = {1300, 1626};
    for (size_t k = 0; k < COUNT(ORDERS); k++) {
        int n = is_slow_device() ? ORDERS[k] / 40 : ORDERS[k];
        cusparseSpMatDescr_t a = cu_matrix(F32, full(1, n, n), CSR, 0);
        sparse_product j = estimate(a, a, new_result(n, n, I32), workspace);
        int64_t products;
        CU(API(SpGEMM_getNumProducts)(j.descr, &products));
        CHECK(products == (int64_t)n * n * n);
        if (has_time() || is_slow_device()) finish(j, full(n, n, n), workspace);
    }
}

static void destroy_csrgemm2(void* info) { API(DestroyCsrgemm2Info)(info); }

/* A hundredth of the reported order. The benchmark's spgemm times the product. */
CU_TEST_BEYOND(f05_csrgemm2_needs_no_more_than_spgemm_for_the_same_result) {
    int m = is_slow_device() ? 200 : 6000, nnz = -1;
    matrix a = with_rows_of(67, m, m), b = diagonal(2, m), expected = product_of(a, b);
    size_t generic = check_spgemm(a, b, expected, workspace), size;

    device_matrix x = upload_matrix(F32, a, 0), y = upload_matrix(F32, b, 0);
    device_matrix c = room_for(F32, expected, 1);
    cusparseMatDescr_t descr = cu_descr(0);
    csrgemm2Info_t info;
    CU(API(CreateCsrgemm2Info)(&info));
    defer(destroy_csrgemm2, info);
#define FACTORS descr, a.nnz, x.offsets, x.columns, descr, b.nnz, y.offsets, y.columns
    CU(API(Scsrgemm2_bufferSizeExt)(cu, m, m, m, &ONE, FACTORS, NULL, descr, 0, NULL, NULL, info,
                                    &size));
    CHECK(size <= generic);
    void* buffer = workspace(size);
    CU(API(Xcsrgemm2Nnz)(cu, m, m, m, FACTORS, descr, 0, NULL, NULL, descr, c.offsets, &nnz, info,
                         buffer));
    CHECK(nnz == expected.nnz);
    CU(API(Scsrgemm2)(cu, m, m, m, &ONE, descr, a.nnz, ARRAYS(x), descr, b.nnz, ARRAYS(y), NULL,
                      descr, 0, NULL, NULL, NULL, descr, ARRAYS(c), info, buffer));
    check_stored(F32, c, expected, 1, 0);
}

TEST(f06_long_unsorted_rows_give_a_sorted_product) {
    enum { K = 4, N = 5000 };
    matrix b = full(1, K, N), expected = full(K, 1, N);
    for (int k = 0; k < b.nnz; k++) {
        int other = k - random_below(k % N + 1), column = b.columns[k];
        b.columns[k] = b.columns[other], b.columns[other] = column;
    }
    device_matrix x = upload_matrix(F32, full(1, 1, K), 0), y = upload_matrix(F32, b, 0);
    device_matrix c = room_for(F32, expected, 1);
    rocsparse_mat_descr descr = new_descr(0);
    rocsparse_mat_info info = new_info();
    size_t size;
    int nnz = -1;
#define SIZES handle, NONE, NONE, 1, N, K
#define PATTERNS descr, K, x.offsets, x.columns, descr, b.nnz, y.offsets, y.columns
    OK(rocsparse_scsrgemm_buffer_size(SIZES, &ONE, PATTERNS, NULL, NULL, 0, NULL, NULL, info,
                                      &size));
    void* buffer = workspace(size);
    OK(rocsparse_csrgemm_nnz(SIZES, PATTERNS, NULL, 0, NULL, NULL, descr, c.offsets, &nnz, info,
                             buffer));
    CHECK(nnz == N);
    OK(rocsparse_scsrgemm(SIZES, &ONE, descr, K, ARRAYS(x), descr, b.nnz, ARRAYS(y), NULL, NULL, 0,
                          NULL, NULL, NULL, descr, ARRAYS(c), info, buffer));
    check_stored(F32, c, expected, 1, 0);
}

static void* zeros(size_t bytes) { return upload_bytes(host_memory(bytes), bytes); }

CU_TEST_BEYOND(f08_what_a_workspace_held_does_not_matter) {
    matrix a = random_matrix(F32, 90, 70, 40), b = random_matrix(F32, 70, 900, 40);
    matrix expected = product_of(a, b);
    check_spgemm(a, b, expected, zeros);
    check_spgemm(a, b, expected, device_memory);
}

/* ---- Empty operands ---- */

TEST(f09_null_arrays_never_leave_y_untouched_with_success) {
    int* offsets = upload_ints((int[]){0, 0}, 2, 0);
    for (int nnz = 0; nnz <= 1; nnz++) {
        float *x = upload(F32, all(1, 1), 1), *y = upload(F32, all(7, 1), 1);
        rocsparse_status status = rocsparse_scsrmv(handle, NONE, 1, 1, nnz, &ONE, new_descr(0),
                                                   NULL, offsets, NULL, NULL, x, &ZERO, y);
        CHECK(status == (nnz ? rocsparse_status_invalid_pointer : rocsparse_status_success));
        CHECK_EQUAL(F32, y, all(nnz ? 7 : 0, 1), 1);
    }
}

CU_TEST_BEYOND(f10_a_matrix_without_columns_scales_y) {
    matrix a = full(1, 1, 0);
    for (int beta = 0; beta <= 2; beta += 2) {
        product v = random_product(F32, NONE, a, beta), w = random_product(F32, NONE, a, beta);
        OK(rocsparse_scsrmv(handle, NONE, 1, 0, 0, v.alpha, new_descr(0), NULL,
                            upload_matrix(F32, a, 0).offsets, NULL, NULL, NULL, v.beta, v.y));
        check_product(v);
        w.x = NULL;
        multiply_vector(w, cu_matrix(F32, a, CSR, 0), F32, 0, workspace);
        check_product(w);
    }
}

CU_TEST_BEYOND(f12_sddmm_with_no_inner_dimension_scales_c) {
    void* values = sample(0.6f, dense(F32, 5, 0, COL, NULL), dense(F32, 0, 5, ROW, NULL), 0.2f,
                          cu_matrix(F32, diagonal(1, 5), CSR, 0), workspace);
    CHECK_EQUAL(F32, values, all(0.2, 5), 5);
}

/* `count` systems with -1, 4, -1 in each row. */
static void solve_batch(int m, int count, float* x) {
    int size = m * (count ? count : 1);
    float *beside = upload(F32, all(-1, size), size), *middle = upload(F32, all(4, size), size);
    size_t bytes;
    CU(API(Sgtsv2StridedBatch_bufferSizeExt)(cu, m, beside, middle, beside, x, count, m, &bytes));
    CU(API(Sgtsv2StridedBatch)(cu, m, beside, middle, beside, x, count, m, workspace(bytes)));
}

CU_TEST_BEYOND(f13_an_empty_batch_touches_nothing) {
    float* x = upload(F32, all(7, 4), 4);
    solve_batch(4, 0, x);
    CHECK_EQUAL(F32, x, all(7, 4), 4);
}

CU_TEST_BEYOND(f14_a_zero_beta_never_reads_y) {
    matrix a = from_dense(3, 4, (number[]){1, 0, 2, 0, 0, 0, 0, 0, 3, 4, 0, 0});
    FOR_OPERATIONS(op) for (int coo = 0; coo <= 1; coo++) {
        product v = random_product(F32, op, a, 0);
        multiply_vector(v, cu_matrix(F32, a, coo ? COO : CSR, 0), F32, 0, workspace);
        check_product(v);
    }
}

/* ---- Buffers and alignment ---- */

static void* null_if_empty(size_t bytes) { return bytes ? device_memory(bytes) : NULL; }

CU_TEST_BEYOND(f15_a_buffer_of_no_bytes_may_be_null) {
    matrix a = random_matrix(F32, 30, 20, 5);
    product v = random_product(F32, NONE, a, 0);
    multiply_vector(v, cu_matrix(F32, a, COO, 0), F32, CUSPARSE_SPMV_COO_ALG2, null_if_empty);
    check_product(v);
    check_generic_routines(I32, null_if_empty);
}

CU_TEST_BEYOND(f19_vectors_may_be_the_second_column_of_an_odd_height) {
    enum { M = 101 };
    matrix a = random_matrix(F64, M, M, 9);
    cusparseSpMatDescr_t descr = cu_matrix(F64, a, CSR, 0);
    number* x = random_numbers(F64, 3 * M);
    double *d_x = upload(F64, x, 3 * M), one = 1, zero = 0;
    for (int columns = 1; columns <= 2; columns++) {
        number* expected = all(7, 3 * M);
        double* y = upload(F64, expected, 3 * M);
        memcpy(expected + M, applied(a, x + M, columns), columns * M * sizeof(number));
        if (columns == 1) {
            product v = {F64, NONE, M, M, &one, &zero, d_x + M, y + M, NULL};
            multiply_vector(v, descr, F64, 0, workspace);
        } else {
            cusparseDnMatDescr_t b = dense(F64, M, 2, COL, d_x + M);
            cusparseDnMatDescr_t c = dense(F64, M, 2, COL, y + M);
            size_t size;
            CU(API(SpMM_bufferSize)(cu, 0, 0, &one, descr, b, &zero, c, CUDA_R_64F, 0, &size));
            CU(API(SpMM)(cu, 0, 0, &one, descr, b, &zero, c, CUDA_R_64F, 0, workspace(size)));
        }
        CHECK_EQUAL(F64, y, expected, 3 * M);
    }
}

/* A copy of `count` elements of four bytes that starts at an odd element. */
static void* sliced(const void* array, int count) {
    int* host = NEW(int, count + 1);
    memcpy(host + 1, download_bytes(array, count * sizeof *host), count * sizeof *host);
    return upload_ints(host, count + 1, 0) + 1;
}

static device_matrix sliced_matrix(device_matrix d, matrix a) {
    return (device_matrix){sliced(d.offsets, a.m + 1), d.rows ? sliced(d.rows, a.nnz) : NULL,
                           sliced(d.columns, a.nnz), sliced(d.values, a.nnz)};
}

CU_TEST_BEYOND(f20_index_arrays_may_start_at_an_odd_element) {
    matrix a = random_matrix(F32, 301, 77, 30);
    matrix t = apply_operation(rocsparse_operation_transpose, a);
    device_matrix d = sliced_matrix(upload_matrix(F32, a, 0), a);
    cusparseSpMatDescr_t coo = cu_matrix(F32, a, COO, 0);
    CU(API(CooSetPointers)(coo, d.rows, d.columns, d.values));
    check_spmm(coo, a, COL, COL, workspace);
    check_to_dense(coo, a, workspace);
    check_to_dense(csr(a, d, I32), a, workspace);

    device_matrix c = sliced_matrix(room_for(F32, t, 1), t);
    size_t size;
#define TRANSPOSING cu, a.m, a.n, a.nnz, ARRAYS(d), ARRAYS(c), CUDA_R_32F, CUSPARSE_ACTION_NUMERIC
    CU(API(Csr2cscEx2_bufferSize)(TRANSPOSING, 0, CUSPARSE_CSR2CSC_ALG1, &size));
    CU(API(Csr2cscEx2)(TRANSPOSING, 0, CUSPARSE_CSR2CSC_ALG1, workspace(size)));
    check_stored(F32, c, t, 1, 0);
}

/* The buffers that `guarded` gave out. Each starts `shift` bytes into its allocation. */
enum { GUARD = 256 };
static struct {
    size_t shift, count, bytes[16];
    char* starts[16];
} given;

static void* guarded(size_t bytes) {
    CHECK(given.count < COUNT(given.starts));
    char* start = device_memory(given.shift + bytes + GUARD);
    given.bytes[given.count] = bytes, given.starts[given.count++] = start;
    return start + given.shift;
}

CU_TEST_BEYOND(f21_a_misaligned_workspace_is_used_within_its_size) {
    static const size_t SHIFTS[] = {1, 4, 8};
    for (size_t s = 0; s < COUNT(SHIFTS); s++) {
        context("shift %zu", SHIFTS[s]);
        given.shift = SHIFTS[s], given.count = 0;
        check_generic_routines(I32, guarded);
        for (size_t k = 0; k < given.count; k++) {
            size_t end = given.shift + given.bytes[k];
            unsigned char* bytes = download_bytes(given.starts[k], end + GUARD);
            for (size_t at = 0; at < end + GUARD; at++)
                CHECK((at >= given.shift && at < end) || bytes[at] == 0xff);
        }
    }
}

/* ---- Rounding ---- */

/* op(A) B, with values of mixed magnitude so that the order of the sums shows. */
static void check_repeats(cusparseOperation_t op, matrix a, int n) {
    int m = op ? a.n : a.m, k = op ? a.m : a.n;
    for (int e = 0; e < a.nnz; e++) a.values[e] *= exp(e % 19 - 9);
    cusparseSpMatDescr_t descr = cu_matrix(F32, a, CSR, 0);
    cusparseDnMatDescr_t b = dense(F32, k, n, COL, upload(F32, random_numbers(F32, k * n), k * n));
    size_t bytes = m * n * sizeof(float);
    float *c = device_memory(bytes), *first = NULL;
    for (int run = 0; run < (has_time() ? 50 : 3); run++) {
        multiply(op, descr, b, dense(F32, m, n, COL, c), workspace);
        if (run == 0) first = download_bytes(c, bytes);
        else CHECK(memcmp(download_bytes(c, bytes), first, bytes) == 0);
    }
    for (int at = 0; at < m * n; at++) CHECK(isfinite(first[at]));
}

CU_TEST_BEYOND(f29_spmm_gives_the_same_bits_on_every_run) {
    int n = is_slow_device() ? 100 : 1000;
    check_repeats(0, with_rows_of(n / 4, n, n), n);
}

/* On a GPU the promise needs the switch, which `make ctest-deterministic` sets. */
CU_TEST_BEYOND(f30_so_does_transposed_spmm_on_every_run) {
    SKIP_UNLESS(!has_gpu() || getenv("ROCSPARSE_DETERMINISTIC"));
    check_repeats(CUSPARSE_OPERATION_TRANSPOSE,
                  random_matrix(F32, is_slow_device() ? 5000 : 100000, 4, 4), 2);
}

CU_TEST_BEYOND(f31_a_long_row_of_halves_is_summed_in_single_precision) {
    enum { N = 4096 };
    product v = {HALF, NONE, 1, N, scalar(F32, 1), scalar(F32, 0), upload(HALF, all(1, N), N),
                 device_memory(size_of(HALF)), all(N, 1)};
    multiply_vector(v, cu_matrix(HALF, full(1, 1, N), CSR, 0), F32, 0, workspace);
    check_product(v);
}

CU_TEST_BEYOND(f54_sddmm_sums_bfloat16_in_single_precision) {
    /* In bf16, 256 + 1 is 256. The whole sum, 264, is exact there. */
    number* a = all(1, 32);
    for (int i = 0; i < 4; i++) a[8 * i] = 256, a[8 * i + 7] = 2;
    cusparseDnMatDescr_t left = dense(BFLOAT, 4, 8, ROW, upload(BFLOAT, a, 32));
    cusparseDnMatDescr_t right = dense(BFLOAT, 8, 4, COL, upload(BFLOAT, all(1, 32), 32));
    for (int narrow = 0; narrow <= 1; narrow++) {
        precision p = narrow ? BFLOAT : F32;
        void* values = sample(1, left, right, 0, cu_matrix(p, diagonal(1, 4), CSR, 0), workspace);
        CHECK_EQUAL(p, values, all(264, 4), 4);
    }
}

/* ---- Solves ---- */

static void destroy_csrsm2(void* info) { API(DestroyCsrsm2Info)(info); }

/* A tenth of the reported order. The benchmark's spsm times an analysis and a solve. */
CU_TEST_BEYOND(f32_spsm_and_csrsm2_solve_a_crowded_triangle) {
    enum { N = 10 };
    int m = is_slow_device() ? 100 : 1000;
    matrix a = lower_triangle(m, m / 10);
    device_matrix d = upload_matrix(F32, a, 0);
    check_spsm(csr(a, d, I32), a, N, COL, COL, workspace);

    number* expected = random_numbers(F32, m * N);
    float* b = upload(F32, applied(a, expected, N), m * N);
    cusparseMatDescr_t descr = cu_descr(0);
    csrsm2Info_t info;
    CU(API(CreateCsrsm2Info)(&info));
    defer(destroy_csrsm2, info);
    size_t size;
#define CSRSM2 cu, 0, 0, 0, m, N, a.nnz, &ONE, descr, ARRAYS(d), b, m, info, 0
    CU(API(Scsrsm2_bufferSizeExt)(CSRSM2, &size));
    void* buffer = workspace(size);
    CU(API(Scsrsm2_analysis)(CSRSM2, buffer));
    CU(API(Scsrsm2_solve)(CSRSM2, buffer));
    CHECK_EQUAL(F32, b, expected, m * N);
}

CU_TEST_BEYOND(f33_an_update_or_a_second_analysis_takes_the_new_values) {
    for (int update = 0; update <= 1; update++) {
        cusparseSpMatDescr_t a = cu_matrix(F32, diagonal(2, 2), CSR, 0);
        float *fours = upload(F32, all(4, 2), 2), *solution = device_memory(2 * sizeof(float));
        cusparseDnVecDescr_t b = cu_vector(F32, 2, fours), x = cu_vector(F32, 2, solution);
        cusparseSpSVDescr_t descr = new_spsv();
        size_t size;
        CU(API(SpSV_bufferSize)(SPSV(a, b, x, descr), &size));
        void* buffer = workspace(size);
        CU(API(SpSV_analysis)(SPSV(a, b, x, descr), buffer));
        CU(API(SpSV_solve)(SPSV(a, b, x, descr)));
        CHECK_EQUAL(F32, solution, all(2, 2), 2);

        CU(API(SpMatSetValues)(a, fours));
        if (update) CU(API(SpSV_updateMatrix)(cu, descr, fours, CUSPARSE_SPSV_UPDATE_GENERAL));
        else CU(API(SpSV_analysis)(SPSV(a, b, x, descr), buffer));
        CU(API(SpSV_solve)(SPSV(a, b, x, descr)));
        CHECK_EQUAL(F32, solution, all(1, 2), 2);
    }
}

CU_TEST_BEYOND(f37_spmm_and_spsm_take_all_four_pairs_of_orders) {
    matrix a = lower_triangle(37, 5);
    for (int k = 0; k < 4; k++) {
        context("orders %d", k);
        cusparseOrder_t of_b = k & 1 ? ROW : COL, of_c = k & 2 ? ROW : COL;
        check_spmm(cu_matrix(F32, a, CSR, 0), a, of_b, of_c, workspace);
        check_spsm(cu_matrix(F32, a, CSR, 0), a, 3, of_b, of_c, workspace);
    }
}

/* A size query reads no right-hand side, so one element stands for them. */
CU_TEST_BEYOND(f43_the_buffer_of_a_solve_does_not_grow_with_the_right_hand_sides) {
    enum { M = 20000 };
    matrix a = lower_triangle(M, 3);
    device_matrix d = upload_matrix(F32, a, 0);
    rocsparse_spmat_descr generic = new_spmat(F32, a, rocsparse_format_csr, rocsparse_indextype_i32,
                                              rocsparse_indextype_i32, 0);
    float *b = device_memory(sizeof *b), *x = device_memory(sizeof *x);
    size_t sizes[2][3];
    for (int many = 0; many <= 1; many++) {
        int n = many ? 4000 : 1;
        OK(rocsparse_scsrsm_buffer_size(handle, NONE, NONE, M, n, a.nnz, &ONE, new_descr(0),
                                        ARRAYS(d), b, M, new_info(), 0, &sizes[many][0]));
        rocsparse_dnmat_descr sides;
        OK(rocsparse_create_dnmat_descr(&sides, M, n, M, b, datatype(F32), rocsparse_order_column));
        defer(destroy_dnmat, sides);
        OK(rocsparse_spsm(handle, NONE, NONE, &ONE, generic, sides, sides, datatype(F32), 0,
                          rocsparse_spsm_stage_buffer_size, &sizes[many][1], NULL));
        cusparseDnMatDescr_t from = dense(F32, M, n, COL, b), to = dense(F32, M, n, COL, x);
        CU(API(SpSM_bufferSize)(SPSM(csr(a, d, I32), from, to, new_spsm()), &sizes[many][2]));
    }
    for (int k = 0; k < 3; k++) CHECK(sizes[1][k] == sizes[0][k]);
}

/* The benchmark's gtsv-batch times it. */
CU_TEST_BEYOND(f56_thousands_of_small_systems_are_solved_in_one_call) {
    enum { M = 128 };
    int count = is_slow_device() ? 64 : 4096;
    number *x = random_numbers(F32, M * count), *b = NEW(number, M * count);
    for (int at = 0; at < M * count; at++)
        b[at] = 4 * x[at] - (at % M ? x[at - 1] : 0) - ((at + 1) % M ? x[at + 1] : 0);
    float* solution = upload(F32, b, M * count);
    solve_batch(M, count, solution);
    CHECK_NEAR(F32, solution, x, M * count, 32);
}

/* ---- Formats ---- */

CU_TEST_BEYOND(f44_blocks_of_one_multiply_as_csr_does) {
    matrix a = random_matrix(F32, 70, 50, 9);
    device_matrix d = upload_matrix(F32, a, 0);
    product v = random_product(F32, NONE, a, 0.5);
    CU(API(Sbsrmv)(cu, CUSPARSE_DIRECTION_ROW, 0, a.m, a.n, a.nnz, v.alpha, cu_descr(0), ARRAYS(d),
                   1, v.x, v.beta, v.y));
    check_product(v);
}

CU_TEST_BEYOND(f55_every_generic_routine_takes_wide_offsets_with_narrow_columns) {
    check_generic_routines(CUSPARSE_INDEX_64I, workspace);
}
