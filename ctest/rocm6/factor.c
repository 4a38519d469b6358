#include <math.h>

#include "factorable.h"

typedef enum { LU, CHOLESKY } method;

/* Calls csrilu0 or csric0 with this suffix. */
#define PHASE(suffix, ...)                                                                         \
    (how == LU ? CALL(p, csrilu0##suffix, handle, a.m, a.nnz, descr, d.values, d.offsets,          \
                      d.columns, info, __VA_ARGS__)                                                \
               : CALL(p, csric0##suffix, handle, a.m, a.nnz, descr, d.values, d.offsets,           \
                      d.columns, info, __VA_ARGS__))
#define QUERY(suffix, ...)                                                                         \
    (how == LU ? rocsparse_csrilu0##suffix : rocsparse_csric0##suffix)(handle, __VA_ARGS__)

/* Returns the factors, on the device. */
static void* factorise(precision p, method how, matrix a, int base, rocsparse_mat_info info) {
    rocsparse_mat_descr descr = new_descr(base);
    device_matrix d = upload_matrix(p, a, base);
    size_t bytes;
    OK(PHASE(_buffer_size, &bytes));
    void* buffer = workspace(bytes);
    OK(PHASE(_analysis, rocsparse_analysis_policy_force, 0, buffer));
    OK(PHASE(, 0, buffer));
    return d.values;
}

static int singular_pivot(method how, rocsparse_mat_info info) {
    int* position = int_scalar(-2);
    OK(QUERY(_singular_pivot, info, position));
    return int_scalar_value(position);
}

static int first_singular(precision p, method how, matrix a, int base, double tolerance) {
    rocsparse_mat_info info = new_info();
    OK(QUERY(_set_tolerance, info, tolerance));
    factorise(p, how, a, base, info);
    return singular_pivot(how, info);
}

TEST(each_factorisation_has_its_own_tolerance) {
    rocsparse_mat_info info = new_info(), copy = new_info();
    double lu = -1, cholesky = -1;
    OK(rocsparse_csrilu0_get_tolerance(handle, info, &lu));
    CHECK(lu == 0);
    OK(rocsparse_csrilu0_set_tolerance(handle, info, 0.25));
    OK(rocsparse_csric0_set_tolerance(handle, info, 0.5));
    EXPECT(invalid_value, rocsparse_csric0_set_tolerance(handle, info, -1));
    OK(rocsparse_copy_mat_info(copy, info));
    OK(rocsparse_csrilu0_get_tolerance(handle, copy, &lu));
    OK(rocsparse_csric0_get_tolerance(handle, copy, &cholesky));
    CHECK(lu == 0.25 && cholesky == 0.5);
    CHECK(singular_pivot(LU, info) == -1 && singular_pivot(CHOLESKY, info) == -1);
}

TEST(the_first_pivot_within_the_tolerance_is_singular) {
    /* The pivots of LU are 4, 1/4 and 1/16, and Cholesky's are their roots. */
    matrix a = from_dense(3, 3, (number[]){4, 2, 0, 2, 1.25, 0.25, 0, 0.25, 0.3125});
    FOR_PRECISIONS(p) FOR_POINTER_MODES {
        int base = p % 2;
        CHECK(first_singular(p, LU, a, base, 0.06) == -1);
        CHECK(first_singular(p, LU, a, base, 0.0625) == 2 + base);
        CHECK(first_singular(p, LU, a, base, 0.25) == 1 + base);
        CHECK(first_singular(p, CHOLESKY, a, base, 0.24) == -1);
        CHECK(first_singular(p, CHOLESKY, a, base, 0.25) == 2 + base);
        CHECK(first_singular(p, CHOLESKY, a, base, 0.5) == 1 + base);
    }
}

TEST(a_singular_pivot_is_found_in_a_large_factor) {
    matrix a = dominant_matrix(F64, 300, 6, true);
    number* lu = incomplete_lu(a);
    for (double tolerance = 1.5; tolerance < 6; tolerance++) {
        int first = -1;
        for (int k = a.nnz - 1; k >= 0; k--)
            if (a.rows[k] == a.columns[k] && cabs(lu[k]) <= tolerance) first = a.rows[k];
        CHECK(first > 0 || tolerance < 3);
        CHECK(first_singular(F64, LU, a, 0, tolerance) == first);
    }
}

TEST(cholesky_reports_a_negative_square_and_then_forgets_it) {
    matrix a = from_dense(2, 2, (number[]){1, 3, 3, 5});
    method how = CHOLESKY;
    FOR_PRECISIONS(p) {
        rocsparse_mat_info info = new_info(), copy = new_info();
        CHECK(isnan(creal(download(p, factorise(p, how, a, 0, info), 4)[3])));
        CHECK(singular_pivot(how, info) == 1);
        EXPECT(zero_pivot, rocsparse_csric0_zero_pivot(handle, info, int_scalar(0)));
        OK(rocsparse_copy_mat_info(copy, info));

        rocsparse_mat_descr descr = new_descr(0);
        device_matrix d = upload_matrix(p, from_dense(2, 2, (number[]){1, 3, 3, 13}), 0);
        size_t bytes;
        OK(PHASE(_buffer_size, &bytes));
        OK(PHASE(, 0, workspace(bytes)));
        CHECK(singular_pivot(how, info) == -1 && singular_pivot(how, copy) == 1);
        OK(rocsparse_csric0_clear(handle, copy));
        CHECK(singular_pivot(how, copy) == -1);
    }
}

TEST(a_missing_or_zero_pivot_is_singular) {
    matrix missing = from_dense(3, 3, (number[]){1, 1, 0, 1, 0, 0, 0, 0, 1});
    matrix zero = from_dense(2, 2, (number[]){1, 2, 2, 4});
    for (method how = LU; how <= CHOLESKY; how++) {
        CHECK(first_singular(F64, how, missing, 1, 0) == 2);
        CHECK(first_singular(F64, how, zero, 0, 0) == 1);
    }
}

TEST(csrilu0_reports_and_boosts_the_last_pivot_too) {
    matrix a = from_dense(2, 2, (number[]){1, 2, 2, 4});
    rocsparse_mat_info info = new_info();
    int position;
    factorise(F64, LU, a, 0, info);
    EXPECT(zero_pivot, rocsparse_csrilu0_zero_pivot(handle, info, &position));
    CHECK(position == 1);

    OK(rocsparse_dcsrilu0_numeric_boost(handle, info, 1, scalar(F64, 0.5), scalar(F64, 7)));
    CHECK_EQUAL(F64, factorise(F64, LU, a, 0, info), ((number[]){1, 2, 2, 7}), 4);
    CHECK(singular_pivot(LU, info) == -1);
}
