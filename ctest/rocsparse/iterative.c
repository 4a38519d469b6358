#include <math.h>

#include "factorable.h"

/* ---- Triangular solves ---- */

static precision real_of(precision p) { return p == F32 || p == C32 ? F32 : F64; }

/* Element k of a host array in the real type of p. */
static double real_at(precision p, const void* array, int k) {
    return real_of(p) == F32 ? ((const float*)array)[k] : ((const double*)array)[k];
}

typedef struct {
    precision p;
    matrix a;
    rocsparse_operation op;
    device_matrix d;
    rocsparse_mat_descr descr;
    rocsparse_mat_info info;
    void* buffer;
} triangle;

static triangle analysed(precision p, matrix a, rocsparse_operation op, int fill, int diag,
                         int base) {
    triangle t = {p, a, op, upload_matrix(p, a, base), new_descr(base), new_info(), NULL};
    OK(rocsparse_set_mat_fill_mode(t.descr, fill));
    OK(rocsparse_set_mat_diag_type(t.descr, diag));
    size_t bytes;
    OK(CALL(p, csritsv_buffer_size, handle, op, a.m, a.nnz, t.descr, t.d.values, t.d.offsets,
            t.d.columns, t.info, &bytes));
    t.buffer = workspace(bytes);
    OK(CALL(p, csritsv_analysis, handle, op, a.m, a.nnz, t.descr, t.d.values, t.d.offsets,
            t.d.columns, t.info, rocsparse_analysis_policy_reuse, 0, t.buffer));
    return t;
}

static rocsparse_status solve(triangle t, int* sweeps, const void* tol, void* history, number alpha,
                              const void* x, void* y) {
    return CALL(t.p, csritsv_solve, handle, sweeps, tol, history, t.op, t.a.m, t.a.nnz,
                scalar(t.p, alpha), t.descr, t.d.values, t.d.offsets, t.d.columns, t.info, x, y, 0,
                t.buffer);
}

/* op(T) y / alpha, where T is a triangle of A. It is exact for a power of two. */
static number* right_side(matrix a, rocsparse_operation op, int fill, int diag, number alpha,
                          const number* y) {
    number* x = NEW(number, a.m);
    bool upper = (fill == rocsparse_fill_mode_upper) == (op == rocsparse_operation_none);
    a = apply_operation(op, a);
    for (int k = 0; k < a.nnz; k++) {
        int i = a.rows[k], j = a.columns[k];
        if (i != j && upper != (j > i)) continue;
        x[i] += (i == j && diag == rocsparse_diag_type_unit ? 1 : a.values[k]) * y[j] / alpha;
    }
    return x;
}

/* In either real type. */
static const double ZERO = 0;

TEST(each_sweep_settles_one_more_row_of_a_chain) {
    /* 2 . 9        4           2      2      2
     * 1 4 .  y =  10      y = 2.5 ->  2  ->  2      The 9 is in the other triangle.
     * . 2 1        6           6      1      2 */
    matrix a = from_dense(3, 3, (number[]){2, 0, 9, 1, 4, 0, 0, 2, 1});
    FOR_PRECISIONS(p) FOR_POINTER_MODES {
        triangle t = analysed(p, a, rocsparse_operation_none, 0, 0, 1);
        void *x = upload(p, (number[]){2, 5, 3}, 3), *y = upload(p, (number[3]){0}, 3);
        void* history = NEW(double, 9);
        int sweeps = 1;
        OK(solve(t, &sweeps, NULL, NULL, 2, x, y));
        CHECK(sweeps == 1);
        CHECK_EQUAL(p, y, ((number[]){2, 2.5, 6}), 3);

        sweeps = 9;
        OK(solve(t, &sweeps, &ZERO, history, 2, x, y));
        CHECK(sweeps == 3);
        CHECK_EQUAL(p, y, ((number[]){2, 2, 2}), 3);
        CHECK(real_at(p, history, 0) == 5 && real_at(p, history, 1) == 1);
        CHECK(real_at(p, history, 2) == 0);
    }
}

/* The sums are exact once the rows before are, and so in the end is the solution. */
TEST(sweeps_reach_the_exact_solution_for_every_triangle_and_operation) {
    FOR_PRECISIONS(p) for (int variant = 0; variant < 12; variant++) {
        int op = rocsparse_operation_none + variant / 4;
        int fill = variant & 1, diag = variant >> 1 & 1;
        context("precision %d, variant %d", p, variant);
        matrix a = dominant_matrix(p, p == F64 ? 200 : 45, p == C64 ? 30 : 2, p == F64);
        number* y = random_numbers(p, a.m);
        triangle t = analysed(p, a, op, fill, diag, fill);
        void* d_y = upload(p, NEW(number, a.m), a.m);
        void* d_x = upload(p, right_side(a, op, fill, diag, 2, y), a.m);
        int sweeps = a.m + 2;
        OK(solve(t, &sweeps, &ZERO, NULL, 2, d_x, d_y));
        CHECK(sweeps <= a.m + 1);
        CHECK_EQUAL(p, d_y, y, a.m);
    }
}

TEST(the_generic_solve_takes_every_index_width_with_or_without_preprocessing) {
    matrix a = dominant_matrix(F64, 70, 3, false);
    number* y = random_numbers(F64, a.m);
    rocsparse_operation op = rocsparse_operation_transpose;
    for (int wide = 0; wide < 3; wide++) {
        rocsparse_indextype i32 = rocsparse_indextype_i32, i64 = rocsparse_indextype_i64;
        rocsparse_spmat_descr mat =
            new_spmat(F64, a, rocsparse_format_csr, wide > 0 ? i64 : i32, wide > 1 ? i64 : i32, 1);
        void *d_y = upload(F64, NEW(number, a.m), a.m), *buffer = NULL;
        void* d_x = upload(F64, right_side(a, op, 0, 0, 0.5, y), a.m);
        int sweeps = 100;
        size_t bytes;
        for (int stage = 1; stage <= 3; stage += wide == 0 ? 2 : 1) {
            OK(rocsparse_spitsv(handle, &sweeps, &ZERO, NULL, op, scalar(F64, 0.5), mat,
                                new_dnvec(F64, a.m, d_x), new_dnvec(F64, a.m, d_y), datatype(F64),
                                rocsparse_spitsv_alg_default, stage, &bytes, buffer));
            buffer = workspace(bytes);
        }
        CHECK(sweeps < 100);
        CHECK_EQUAL(F64, d_y, y, a.m);
    }
}

TEST(a_solve_reports_missing_and_zero_diagonal_entries) {
    matrix a = from_dense(3, 3, (number[]){1, 0, 0, 1, 1, 0, 0, 1, 0});
    a.values[2] = 0;
    triangle t = analysed(F64, a, rocsparse_operation_none, 0, 0, 1);
    int position, sweeps = 2;
    EXPECT(zero_pivot, rocsparse_csritsv_zero_pivot(handle, t.descr, t.info, &position));
    CHECK(position == 3);
    OK(solve(t, &sweeps, NULL, NULL, 1, upload(F64, a.values, 3), upload(F64, a.values, 3)));
    EXPECT(zero_pivot, rocsparse_csritsv_zero_pivot(handle, t.descr, t.info, &position));
    CHECK(position == 2);
}

TEST(a_solve_never_takes_nan_for_convergence) {
    triangle t = analysed(F64, from_dense(2, 2, (number[]){1, 0, 0, 1}), 111, 0, 0, 0);
    int sweeps = 4;
    void* x = upload(F64, (number[]){NAN, 1}, 2);
    OK(solve(t, &sweeps, &(double){1e9}, NULL, 1, x, upload(F64, (number[2]){0}, 2)));
    CHECK(sweeps == 4);
}

TEST(a_direct_solve_does_not_reuse_the_unordered_analysis) {
    matrix a = from_dense(2, 2, (number[]){2, 0, 1, 4});
    triangle t = analysed(F64, a, rocsparse_operation_none, 0, 0, 0);
    void *y = upload(F64, (number[]){4, 14}, 2), *buffer = workspace(4096);
    OK(rocsparse_dcsrsv_analysis(handle, t.op, 2, 3, t.descr, t.d.values, t.d.offsets, t.d.columns,
                                 t.info, rocsparse_analysis_policy_reuse, 0, buffer));
    OK(rocsparse_dcsrsv_solve(handle, t.op, 2, 3, scalar(F64, 1), t.descr, t.d.values, t.d.offsets,
                              t.d.columns, t.info, y, y, 0, buffer));
    CHECK_EQUAL(F64, y, ((number[]){2, 3}), 2);
}

TEST(a_solve_refuses_bad_arguments) {
    matrix a = from_dense(1, 1, (number[]){2});
    triangle t = analysed(F64, a, rocsparse_operation_none, 0, 0, 0);
    void *x = upload(F64, a.values, 1), *y = upload(F64, a.values, 1);
    EXPECT(invalid_pointer, solve(t, NULL, NULL, NULL, 1, x, y));
    EXPECT(invalid_value, solve(t, &(int){-1}, NULL, NULL, 1, x, y));
    EXPECT(invalid_value, solve(t, &(int){1}, NULL, NULL, 1, y, y));
    OK(rocsparse_csritsv_clear(handle, t.descr, t.info));
    EXPECT(invalid_pointer, solve(t, &(int){1}, NULL, NULL, 1, x, y));
    CHECK_EQUAL(F64, y, a.values, 1);
}

/* ---- ILU0 ---- */

enum {
    STOP = rocsparse_itilu0_option_stopping_criteria,
    CORRECTION = rocsparse_itilu0_option_compute_nrm_correction,
    RESIDUAL = rocsparse_itilu0_option_compute_nrm_residual,
    HISTORY = rocsparse_itilu0_option_convergence_history,
    ROOM = 3,
};

typedef struct {
    precision p;
    matrix a;
    int option, base;
    device_matrix d;
    size_t bytes;
    void* buffer;
} factorisation;

static factorisation sized(precision p, matrix a, int option, int base) {
    factorisation f = {p, a, option, base, upload_matrix(p, a, base), 0, NULL};
    OK(rocsparse_csritilu0_buffer_size(handle, 0, option, ROOM, a.m, a.nnz, f.d.offsets,
                                       f.d.columns, base, datatype(p), &f.bytes));
    f.buffer = workspace(f.bytes);
    return f;
}

static rocsparse_status preprocess(factorisation f) {
    return rocsparse_csritilu0_preprocess(handle, 0, f.option, ROOM, f.a.m, f.a.nnz, f.d.offsets,
                                          f.d.columns, f.base, datatype(f.p), f.bytes, f.buffer);
}

static rocsparse_status compute(factorisation f, int* sweeps, double tol, void* ilu0) {
    return CALL(f.p, csritilu0_compute, handle, 0, f.option, sweeps, tol, f.a.m, f.a.nnz,
                f.d.offsets, f.d.columns, f.d.values, ilu0, f.base, f.bytes, f.buffer);
}

/* 2 2 .      2 2 .      2 2 .
 * 2 4 2  ->  1 2 2  ->  1 2 2
 * . 8 16     . 2 12     . 4 8 */
static matrix small_chain(void) { return from_dense(3, 3, (number[]){2, 2, 0, 2, 4, 2, 0, 8, 16}); }

TEST(the_history_holds_corrections_and_then_residuals) {
    static const double NORMS[] = {6, 4, 0, 4, 0, 0};
    FOR_PRECISIONS(p) {
        factorisation f = sized(p, small_chain(), CORRECTION | RESIDUAL | HISTORY, p % 2);
        OK(preprocess(f));
        void *ilu0 = upload(p, (number[7]){0}, 7), *history = NEW(double, 2 * ROOM);
        int sweeps = ROOM + 2, recorded;
        OK(compute(f, &sweeps, 1, ilu0));
        CHECK(sweeps == ROOM + 2);
        CHECK_EQUAL(p, ilu0, ((number[]){2, 2, 1, 2, 2, 4, 8}), 7);
        OK(CALL(p, csritilu0_history, handle, 0, &recorded, history, f.bytes, f.buffer));
        CHECK(recorded == ROOM);
        for (int k = 0; k < 2 * ROOM; k++) CHECK(real_at(p, history, k) == NORMS[k] / 16);
    }
}

TEST(the_tolerance_applies_to_the_norms_that_are_asked_for) {
    static const struct {
        int option, sweeps;
    } CASES[] = {{0, 2}, {CORRECTION, 2}, {RESIDUAL, 1}, {CORRECTION | RESIDUAL, 2}};
    for (size_t k = 0; k < COUNT(CASES); k++) {
        factorisation f = sized(F64, small_chain(), STOP | CASES[k].option, 0);
        OK(preprocess(f));
        int sweeps = 9;
        OK(compute(f, &sweeps, 0.25, upload(F64, (number[7]){0}, 7)));
        CHECK(sweeps == CASES[k].sweeps);
    }
}

TEST(sweeps_from_junk_reach_the_incomplete_factors_and_stay_there) {
    FOR_PRECISIONS(p) {
        matrix a = dominant_matrix(p, p == F64 ? 300 : 80, 3, p == F64);
        factorisation f = sized(p, a, STOP | RESIDUAL, p % 2);
        OK(preprocess(f));
        void* ilu0 = device_memory(a.nnz * size_of(p));
        int sweeps = a.m + 2;
        OK(compute(f, &sweeps, 0, ilu0));
        CHECK(sweeps <= a.m + 1);
        CHECK_NEAR(p, ilu0, incomplete_lu(a), a.nnz, factor_bound(a));
        OK(compute(f, &sweeps, 0, ilu0));
        CHECK(sweeps == 1);
    }
}

TEST(a_factorisation_reports_missing_and_zero_pivots) {
    EXPECT(zero_pivot, preprocess(sized(F64, from_dense(2, 2, (number[]){1, 1, 1, 0}), 0, 0)));
    factorisation f = sized(F64, from_dense(2, 2, (number[]){1, 1, 1, 1}), STOP, 0);
    OK(preprocess(f));
    EXPECT(zero_pivot, compute(f, &(int){9}, 0, upload(F64, (number[4]){0}, 4)));
}

TEST(a_factorisation_refuses_bad_arguments) {
    factorisation f = sized(F64, small_chain(), 0, 0);
    void* ilu0 = upload(F64, f.a.values, 7);
    EXPECT(invalid_value, compute(f, &(int){1}, 0, ilu0));
    OK(preprocess(f));
    EXPECT(invalid_value, compute(f, &(int){1}, -1, ilu0));
    EXPECT(invalid_value, compute(f, &(int){1}, 0, f.d.values));
    EXPECT(invalid_pointer, compute(f, NULL, 0, ilu0));
    f.bytes /= 2;
    EXPECT(invalid_size, compute(f, &(int){1}, 0, ilu0));
    CHECK_EQUAL(F64, ilu0, f.a.values, 7);
}
