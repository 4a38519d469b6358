/* Factorisations, iterations, banded solves and colourings on inputs at which they break down, or
 * nearly do. */
#include <math.h>

#include "conversions.h"
#include "cusparse_harness.h"
#include "factorable.h"

typedef enum { CSRILU, CSRIC, BSRILU, BSRIC } routine;
#define FOR_ROUTINES(r) for (routine r = CSRILU; r <= BSRIC; r++)

static bool is_cholesky(routine r) { return r == CSRIC || r == BSRIC; }

static bool is_finite(number x) { return isfinite(creal(x)) && isfinite(cimag(x)); }

/* A subnormal number whose inverse overflows. */
static double tiny(precision p) { return p == F32 || p == C32 ? 0x1p-140 : 0x1p-1040; }

/* Every entry is stored, zeros too. */
static matrix full(int m, const number* values) {
    number* ones = NEW(number, m * m);
    for (int k = 0; k < m * m; k++) ones[k] = 1;
    matrix a = from_dense(m, m, ones);
    for (int k = 0; k < m * m; k++) a.values[k] = values[k];
    return a;
}

typedef struct {
    rocsparse_status analysis;
    int pivot;
    void* values;
} outcome;

/* BSR has blocks of size 1. */
static outcome factorise(routine r, precision p, matrix a, rocsparse_mat_info info) {
    context("routine %d, precision %d, %d rows", r, p, a.m);
    rocsparse_mat_descr descr = new_descr(0);
    device_matrix d = upload_matrix(p, a, 0);
#define ARRAYS a.m, a.nnz, descr, d.values, d.offsets, d.columns
#define PHASE(suffix, ...)                                                                         \
    (r == CSRILU   ? CALL(p, csrilu0##suffix, handle, ARRAYS, info, __VA_ARGS__)                   \
     : r == CSRIC  ? CALL(p, csric0##suffix, handle, ARRAYS, info, __VA_ARGS__)                    \
     : r == BSRILU ? CALL(p, bsrilu0##suffix, handle, 0, ARRAYS, 1, info, __VA_ARGS__)             \
                   : CALL(p, bsric0##suffix, handle, 0, ARRAYS, 1, info, __VA_ARGS__))
    size_t bytes;
    OK(PHASE(_buffer_size, &bytes));
    void* buffer = workspace(bytes);
    outcome got = {PHASE(_analysis, rocsparse_analysis_policy_force, 0, buffer), -2, d.values};
    if (got.analysis != rocsparse_status_success) {
        CHECK(PHASE(, 0, buffer) != rocsparse_status_success);
        return got;
    }
    OK(PHASE(, 0, buffer));
    rocsparse_status status = (r == CSRILU   ? rocsparse_csrilu0_zero_pivot
                               : r == CSRIC  ? rocsparse_csric0_zero_pivot
                               : r == BSRILU ? rocsparse_bsrilu0_zero_pivot
                                             : rocsparse_bsric0_zero_pivot)(handle, info, &got.pivot);
    CHECK(status == (got.pivot < 0 ? rocsparse_status_success : rocsparse_status_zero_pivot));
    return got;
}

TEST(a_last_pivot_of_zero_is_reported_or_boosted) {
    matrix a = full(2, (number[]){1, 1, 1, 1});
    FOR_PRECISIONS(p) {
        FOR_ROUTINES(r) CHECK(factorise(r, p, a, new_info()).pivot == 1);
        rocsparse_mat_info info = new_info();
        void* tolerance = scalar(p == F32 || p == C32 ? F32 : F64, 0.25);
        OK(CALL(p, csrilu0_numeric_boost, handle, info, 1, tolerance, scalar(p, 0.5)));
        outcome boosted = factorise(CSRILU, p, a, info);
        CHECK(boosted.pivot == -1);
        CHECK_EQUAL(p, boosted.values, ((number[]){1, 1, 1, 0.5}), 4);
    }
}

TEST(cholesky_reports_a_negative_square) {
    FOR_PRECISIONS(p) for (routine r = CSRIC; r <= BSRIC; r += 2) {
        outcome got = factorise(r, p, full(2, (number[]){1, 2, 2, 1}), new_info());
        CHECK(got.pivot == 1 && !is_finite(download(p, got.values, 4)[3]));
    }
    matrix hubs = dominant_matrix(F64, 300, 3, true);
    for (int k = hubs.offsets[150]; k < hubs.offsets[151]; k++)
        if (hubs.columns[k] == 150) hubs.values[k] *= -1;
    CHECK(factorise(CSRIC, F64, hubs, new_info()).pivot == 150);
}

TEST(what_a_zero_or_missing_pivot_divides_is_not_finite) {
    number dense[] = {0, 1, 1, 5};
    FOR_PRECISIONS(p) FOR_ROUTINES(r) for (int stored = 0; stored < 2; stored++) {
        matrix a = stored ? full(2, dense) : from_dense(2, 2, dense);
        outcome got = factorise(r, p, a, new_info());
        CHECK(got.pivot == 0 && !is_finite(download(p, got.values, a.nnz)[a.nnz - 2]));
    }
}

TEST(complex_cholesky_recovers_its_factor) {
    matrix a = from_dense(3, 3, (number[]){4, 0, 0, 2 + 2 * I, 11, 0, 4 - 2 * I, 4 + 3 * I, 26});
    for (precision p = C32; p <= C64; p++) for (routine r = CSRIC; r <= BSRIC; r += 2) {
        void* l = factorise(r, p, a, new_info()).values;
        CHECK_NEAR(p, l, ((number[]){2, 1 + I, 3, 2 - I, 1 + 2 * I, 4}), 6, 8);
    }
}

TEST(a_subnormal_pivot_divides_rightly) {
    FOR_PRECISIONS(p) FOR_ROUTINES(r) {
        double t = tiny(p), root = sqrt(t);
        outcome got = factorise(r, p, full(2, (number[]){t, 2 * t, 2 * t, 5 * t}), new_info());
        number lu[] = {t, 2 * t, 2, t}, cholesky[] = {root, 2 * t, 2 * root, root};
        CHECK(got.pivot == -1);
        CHECK_EQUAL(p, got.values, is_cholesky(r) ? cholesky : lu, 4);
    }
}

TEST(a_factorisation_refuses_a_repeated_column) {
    matrix a = full(3, (number[]){4, 1, 1, 1, 4, 1, 1, 1, 4});
    a.columns[7] = 0;
    FOR_ROUTINES(r) {
        outcome got = factorise(r, F64, a, new_info());
        CHECK(got.analysis == rocsparse_status_invalid_value);
        CHECK_EQUAL(F64, got.values, a.values, 9);
    }
    device_matrix d = upload_matrix(F64, a, 0);
    size_t bytes;
#define PATTERN handle, 0, 0, 9, 3, 9, d.offsets, d.columns, 0, datatype(F64)
    OK(rocsparse_csritilu0_buffer_size(PATTERN, &bytes));
    EXPECT(invalid_value, rocsparse_csritilu0_preprocess(PATTERN, bytes, workspace(bytes)));
}

TEST(a_factorisation_ends_whatever_the_indices_become_after_its_analysis) {
    /* Rows 1 and 2 have one level. By the new indices, 2 would wait for 1, and 1 for 2. */
    matrix a = from_dense(3, 3, (number[]){4, 0, 0, 2, 5, 0, 2, 0, 5});
    rocsparse_mat_descr descr = new_descr(0);
    precision p = F64;
    FOR_ROUTINES(r) {
        rocsparse_mat_info info = new_info();
        device_matrix d = upload_matrix(p, a, 0);
        size_t bytes;
        OK(PHASE(_buffer_size, &bytes));
        void* buffer = workspace(bytes);
        OK(PHASE(_analysis, rocsparse_analysis_policy_force, 0, buffer));
        d.columns = upload_ints((int[]){0, 2, 1, 1, 2}, 5, 0);
        OK(PHASE(, 0, buffer));
        number lu[] = {4, 0.5, 5, 0.5, 5}, cholesky[] = {2, 1, 2, 1, 2};
        CHECK_EQUAL(p, d.values, is_cholesky(r) ? cholesky : lu, 5);
    }
}

CU_TEST(csric02_reports_a_negative_square) {
    device_matrix d = upload_matrix(F64, full(2, (number[]){1, 2, 2, 1}), 0);
    cusparseMatDescr_t descr = cu_descr(0);
    csric02Info_t info;
    int bytes, row;
    CU(API(CreateCsric02Info)(&info));
    CU(API(Dcsric02_bufferSize)(cu, 2, 4, descr, d.values, d.offsets, d.columns, info, &bytes));
    void* buffer = device_memory(bytes);
    CU(API(Dcsric02_analysis)(cu, 2, 4, descr, d.values, d.offsets, d.columns, info, 0, buffer));
    CU(API(Dcsric02)(cu, 2, 4, descr, d.values, d.offsets, d.columns, info, 0, buffer));
    CU_EXPECT(ZERO_PIVOT, API(Xcsric02_zeroPivot)(cu, info, &row));
    CU(API(DestroyCsric02Info)(info));
    CHECK(row == 1);
}

CU_TEST_UNTIL(10, factorisations_without_a_query_give_inf_or_nan) {
    for (routine r = CSRILU; r <= CSRIC; r++) {
        device_matrix d = upload_matrix(F64, full(2, (number[]){r == CSRIC, 2, 2, 1}), 0);
        cusparseMatDescr_t descr = cu_descr(0);
        cusparseSolveAnalysisInfo_t info;
        CU(API(CreateSolveAnalysisInfo)(&info));
        CU(API(Dcsrsv_analysis)(cu, 0, 2, 4, descr, d.values, d.offsets, d.columns, info));
        CU((r == CSRIC ? API(Dcsric0) : API(Dcsrilu0))(cu, 0, 2, descr, d.values, d.offsets, d.columns, info));
        CHECK(!is_finite(download(F64, d.values, 4)[3]));
        CU(API(DestroySolveAnalysisInfo)(info));
    }
}

/* One stage of spitsv with the lower triangle, from a guess of zero. */
static void* iterate(precision p, rocsparse_spmat_descr a, number b[2], rocsparse_spitsv_stage stage) {
    void* x = upload(p, (number[2]){0}, 2);
    rocsparse_dnvec_descr from = new_dnvec(p, 2, upload(p, b, 2)), to = new_dnvec(p, 2, x);
    size_t bytes;
#define STAGE(stage, buffer)                                                                       \
    rocsparse_spitsv(handle, &(int){4}, NULL, NULL, rocsparse_operation_none, scalar(p, 1), a,     \
                     from, to, datatype(p), 0, stage, &bytes, buffer)
    OK(STAGE(rocsparse_spitsv_stage_buffer_size, NULL));
    OK(STAGE(stage, workspace(bytes)));
    return x;
}

static void* iterated(precision p, matrix a, number b[2]) {
    rocsparse_indextype i32 = rocsparse_indextype_i32;
    return iterate(p, new_spmat(p, a, rocsparse_format_csr, i32, i32, 0), b, rocsparse_spitsv_stage_compute);
}

TEST(an_iterative_solve_divides_by_the_diagonal_that_is_there) {
    FOR_PRECISIONS(p) {
        number singular[] = {2, 0, 1, 0}, b[] = {2, 5};
        CHECK(!is_finite(download(p, iterated(p, full(2, singular), b), 2)[1]));
        CHECK(!is_finite(download(p, iterated(p, from_dense(2, 2, singular), b), 2)[1]));

        double t = tiny(p);
        void* x = iterated(p, full(2, (number[]){t, 0, t, t}), (number[]){2 * t, 5 * t});
        CHECK_EQUAL(p, x, ((number[]){2, 3}), 2);

        matrix repeated = full(2, (number[]){0.5, 1.5, 1, 2});
        repeated.columns[1] = 0;
        CHECK_EQUAL(p, iterated(p, repeated, b), ((number[]){1, 2}), 2);
    }
}

TEST(preprocessing_an_iterative_solve_again_analyses_again) {
    device_matrix d = upload_matrix(F64, from_dense(2, 2, (number[]){2, 9, 0, 2}), 0);
    device_matrix lower = upload_matrix(F64, from_dense(2, 2, (number[]){2, 0, 1, 2}), 0);
    rocsparse_spmat_descr a;
    OK(rocsparse_create_csr_descr(&a, 2, 2, 3, d.offsets, d.columns, d.values, rocsparse_indextype_i32,
                                  rocsparse_indextype_i32, 0, datatype(F64)));
    defer(destroy_spmat, a);
    number b[] = {2, 5};
    iterate(F64, a, b, rocsparse_spitsv_stage_preprocess);
    OK(rocsparse_dgthr(handle, 3, lower.values, d.values, upload_ints((int[]){0, 1, 2}, 3, 0), 0));
    OK(rocsparse_isctr(handle, 3, lower.offsets, upload_ints((int[]){0, 1, 2}, 3, 0), d.offsets, 0));
    OK(rocsparse_isctr(handle, 3, lower.columns, upload_ints((int[]){0, 1, 2}, 3, 0), d.columns, 0));
    iterate(F64, a, b, rocsparse_spitsv_stage_preprocess);
    CHECK_EQUAL(F64, iterate(F64, a, b, rocsparse_spitsv_stage_compute), ((number[]){1, 2}), 2);
}

/* Solves with m / 2 copies of a 2 by 2 matrix down the diagonal, as 3 or as 5 diagonals. */
static number* solve_pairs(precision p, int diagonals, int m, const number a[4], const number b[2]) {
    context("precision %d, %d diagonals, %d rows", p, diagonals, m);
    number *low = NEW(number, m), *middle = NEW(number, m), *high = NEW(number, m), *x = NEW(number, m);
    for (int i = 0; i < m; i++) {
        (i % 2 ? low : high)[i] = a[1 + i % 2];
        middle[i] = a[i % 2 * 3], x[i] = b[i % 2];
    }
    void *none = upload(p, NEW(number, m), m), *dl = upload(p, low, m), *d = upload(p, middle, m);
    void *du = upload(p, high, m), *d_x = upload(p, x, m);
    size_t bytes;
#define SOLVE(name, ...)                                                                           \
    OK(CALL(p, name##_buffer_size, handle, 0, m, __VA_ARGS__, d_x, 1, 1, &bytes)),                 \
        OK(CALL(p, name, handle, 0, m, __VA_ARGS__, d_x, 1, 1, workspace(bytes)))
    if (diagonals == 3) SOLVE(gtsv_interleaved_batch, dl, d, du);
    else SOLVE(gpsv_interleaved_batch, none, dl, d, du, none);
    return download(p, d_x, m);
}

TEST(a_banded_system_with_equal_rows_gives_inf_or_nan) {
    FOR_PRECISIONS(p) for (int diagonals = 3; diagonals <= 5; diagonals += 2) for (int m = 6; m < 99; m *= 7)
        CHECK(!is_finite(solve_pairs(p, diagonals, m, (number[]){3, 1, 3, 1}, (number[]){1, 2})[0]));
}

TEST(a_banded_system_of_subnormal_numbers_is_solved) {
    FOR_PRECISIONS(p) for (int diagonals = 3; diagonals <= 5; diagonals += 2) for (int m = 6; m < 99; m *= 7) {
        double t = tiny(p);
        number* x = solve_pairs(p, diagonals, m, (number[]){2 * t, t, t, t}, (number[]){4 * t, 3 * t});
        for (int i = 0; i < m; i++) CHECK(x[i] == 1 + i % 2);
    }
}

TEST(neighbours_differ_in_colour_whichever_of_them_has_the_entry) {
    number* triangle = NEW(number, 90 * 90);
    for (int k = 0; k < 90 * 90; k++) triangle[k] = k / 90 < k % 90;
    matrix cases[] = {from_dense(2, 2, (number[]){1, 0, 1, 1}), from_dense(2, 2, (number[]){1, 1, 0, 1}),
                      random_matrix(F64, 500, 500, 6), from_dense(90, 90, triangle)};
    for (size_t n = 0; n < COUNT(cases); n++) FOR_BASES(base) {
        matrix a = cases[n];
        device_matrix d = upload_matrix(F64, a, base);
        int count, *d_colors = device_memory(a.m * sizeof(int));
        OK(rocsparse_dcsrcolor(handle, a.m, a.nnz, new_descr(base), d.values, d.offsets, d.columns,
                               &(double){1}, &count, d_colors, NULL, new_info()));
        int* colors = download_bytes(d_colors, a.m * sizeof(int));
        for (int i = 0; i < a.m; i++) CHECK(colors[i] >= 0 && colors[i] < count);
        for (int k = 0; k < a.nnz; k++)
            CHECK(a.rows[k] == a.columns[k] || colors[a.rows[k]] != colors[a.columns[k]]);
    }
}
