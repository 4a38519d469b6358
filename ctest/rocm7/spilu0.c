#include <math.h>

#include "factorable.h"
#include "settings.h"

FACTORISATION(spilu0)
FACTORISATION(spic0)

/* A's values after IC0, by dense elimination that drops what falls outside the pattern. */
static number* incomplete_cholesky(matrix a) {
    number *l = NEW(number, a.m * a.m), *values = NEW(number, a.nnz);
    for (int k = 0; k < a.nnz; k++) {
        int i = a.rows[k], j = a.columns[k];
        number sum = values[k] = a.values[k];
        if (j > i) continue;
        for (int c = 0; c < j; c++) sum -= l[i * a.m + c] * conj(l[j * a.m + c]);
        values[k] = l[i * a.m + j] = i == j ? sqrt(creal(sum)) : sum / l[j * a.m + j];
    }
    return values;
}

TEST(each_member_of_a_batch_gets_its_plain_factors) {
    enum { MEMBERS = 3 };
    for (precision p = F64; p <= C32; p++)
        for (int cholesky = 0; cholesky < 2; cholesky++) {
            layout as = CSR(p, cholesky);
            matrix a = dominant_matrix(p, 60, 5, false);
            number* values = NEW(number, MEMBERS * a.nnz);
            for (int k = 0; k < MEMBERS * a.nnz; k++) {
                int at = k % a.nnz;
                values[k] =
                    a.rows[at] == a.columns[at] ? a.values[at] + 8 + k / a.nnz : a.values[at];
            }
            rocsparse_spmat_descr mat = describe_batch(as, store_as(as, a), values, MEMBERS),
                                  factors = mat;
            if (p == F64)
                factors =
                    describe_batch(as, store_as(as, a), NEW(number, MEMBERS * a.nnz), MEMBERS);
            cholesky ? spic0_run(spic0_new(p), mat, factors)
                     : spilu0_run(spilu0_new(p), mat, factors);
            if (factors != mat) CHECK_EQUAL(p, values_in(mat), values, MEMBERS * a.nnz);
            for (int k = 0; k < MEMBERS; k++) {
                a.values = values + k * a.nnz;
                CHECK_NEAR(p, (char*)values_in(factors) + k * a.nnz * size_of(p),
                           cholesky ? incomplete_cholesky(a) : incomplete_lu(a), a.nnz,
                           factor_bound(a));
            }
        }
}

/* The pivots of LU are 4, 1/4, 1/16 and 1, and Cholesky's are their roots. */
static const number SMALL_PIVOTS[] = {4, 2, 0, 0, 2, 1.25, 0.25, 0, 0, 0.25, 0.3125, 0, 0, 0, 0, 1};

TEST(blocks_are_factorised_and_searched_for_small_pivots) {
    layout as = {rocsparse_format_bsr, I32, I32, 1, F64, {2, 2, rocsparse_direction_column}};
    stored a = store_as(as, from_dense(4, 4, SMALL_PIVOTS));
    arrays d = upload_arrays(as, a);
    rocsparse_const_spmat_descr mat;
    OK(rocsparse_create_const_bsr_descr(&mat, 2, 2, 4, as.shape.direction, 2, d.major, d.minor,
                                        d.values, I32, I32, 1, datatype(F64)));
    defer(destroy_spmat, (void*)mat);
    d.values = device_memory(16 * sizeof(double));
    rocsparse_spilu0_descr descr = spilu0_new(F64);
    SET_ADDRESS(spilu0, descr, singularity_tolerance, scalar(F64, 0.25));
    spilu0_run(descr, mat, describe(as, a, d));
    CHECK_EQUAL(F64, d.values,
                ((number[]){4, 0.5, 2, 0.25, 0, 0.25, 0, 0, 0, 0, 1, 0, 0.0625, 0, 0, 1}), 16);
    int64_t row;
    OK(rocsparse_spilu0_get_output(handle, descr, rocsparse_spilu0_output_singularity_position,
                                   &row, 8, NULL));
    CHECK(row == 1);
}

TEST(each_member_reports_a_zero_or_a_small_pivot) {
    stored a = store_as(CSR(F64, 0), from_dense(4, 4, SMALL_PIVOTS));
    number values[] = {4,    2,    2,      1, 0.25, 0.25, 1, 1, 4, 2, 2, 1.25,
                       0.25, 0.25, 0.3125, 1, 4,    2,    2, 5, 1, 1, 4, 1};
    FOR_POINTER_MODES for (int cholesky = 0; cholesky < 2; cholesky++) {
        rocsparse_spmat_descr mat = describe_batch(CSR(F64, 0), a, values, 3);
        void *kinds = result_place(12), *rows = result_place(24);
        if (cholesky) {
            rocsparse_spic0_descr descr = spic0_new(F64);
            EXPECT(not_implemented, TRY_SET(spic0, descr, boost_enable, 1));
            SET_ADDRESS(spic0, descr, singularity_tolerance, scalar(F64, 0.25));
            spic0_run(descr, mat, mat);
            OK(rocsparse_spic0_get_output(handle, descr, rocsparse_spic0_output_singularity, kinds,
                                          4, NULL));
            OK(rocsparse_spic0_get_output(
                handle, descr, rocsparse_spic0_output_singularity_position, rows, 8, NULL));
        } else {
            rocsparse_spilu0_descr descr = spilu0_new(F64);
            SET_ADDRESS(spilu0, descr, singularity_tolerance, scalar(F64, 0.0625));
            spilu0_run(descr, mat, mat);
            OK(rocsparse_spilu0_get_output(handle, descr, rocsparse_spilu0_output_singularity,
                                           kinds, 4, NULL));
            OK(rocsparse_spilu0_get_output(
                handle, descr, rocsparse_spilu0_output_singularity_position, rows, 8, NULL));
        }
        rocsparse_singularity* kind = result(kinds, 12);
        int64_t* row = result(rows, 24);
        CHECK(kind[0] == rocsparse_singularity_numeric_exact && row[0] == 1);
        CHECK(kind[1] == rocsparse_singularity_numeric_near && row[1] == 2);
        CHECK(kind[2] == rocsparse_singularity_none && row[2] == -1);
    }
}

TEST(a_boost_replaces_a_small_pivot) {
    FOR_POINTER_MODES {
        rocsparse_spmat_descr mat =
            describe_matrix(CSR(F32, 0), from_dense(3, 3, (number[]){1, 1, 0, 1, 1, 1, 0, 1, 1}));
        rocsparse_spilu0_descr descr = spilu0_new(F32);
        SET(spilu0, descr, boost_enable, 1);
        SET_ADDRESS(spilu0, descr, boost_tolerance, scalar(F64, 0.125));
        SET_ADDRESS(spilu0, descr, boost_value, scalar(F32, 2));
        spilu0_run(descr, mat, mat);
        CHECK_EQUAL(F32, values_in(mat), ((number[]){1, 1, 1, 2, 1, 0.5, 0.5}), 7);
    }
}

TEST(a_boost_stays_where_the_pointer_mode_had_it_and_may_state_its_own_size) {
    rocsparse_spmat_descr mat = describe_matrix(CSR(C64, 0), from_dense(2, 2, (number[]){1, 1, 1, 1}));
    rocsparse_spilu0_descr descr = spilu0_new(C64);
    SET(spilu0, descr, boost_enable, 1);
    OK(rocsparse_spilu0_set_input(handle, descr, rocsparse_spilu0_input_boost_tolerance,
                                  scalar(F32, 0.125), sizeof(float), NULL));
    OK(rocsparse_spilu0_set_input(handle, descr, rocsparse_spilu0_input_boost_value, scalar(C64, 2),
                                  size_of(C64), NULL));
    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    spilu0_run(descr, mat, mat);
    CHECK_EQUAL(C64, values_in(mat), ((number[]){1, 1, 1, 2}), 4);
}

TEST(a_member_of_the_factors_may_not_be_another_member_of_the_matrix) {
    stored a = store_as(CSR(F64, 0), from_dense(1, 1, (number[]){1}));
    rocsparse_spmat_descr mat = describe_batch(CSR(F64, 0), a, (number[]){1, 2}, 2),
                          factors = describe_batch(CSR(F64, 0), a, (number[]){1, 2}, 2);
    OK(rocsparse_spmat_set_values(factors, (double*)values_in(mat) + 1));
    EXPECT(invalid_value, rocsparse_spilu0(handle, spilu0_new(F64), mat, factors, 0, 0, NULL, NULL));
}
