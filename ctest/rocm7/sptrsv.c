#include <math.h>

#include "factorable.h"
#include "settings.h"

#define ELL(p, base) ((layout){rocsparse_format_ell, I32, I32, base, p, {1, 1, 0}})

static void destroy_vector_solve(void* descr) { rocsparse_destroy_sptrsv_descr(descr); }
static void destroy_matrix_solve(void* descr) { rocsparse_destroy_sptrsm_descr(descr); }

/* The solution of op(T) y = alpha x by substitution, where T is a triangle of A. */
static number* substitute(matrix a, bool upper, rocsparse_operation op, number alpha,
                          const number* x) {
    a = apply_operation(op, a), upper ^= op != NONE;
    number *dense = to_dense(a), *y = NEW(number, a.m);
    for (int step = 0; step < a.m; step++) {
        int i = upper ? a.m - 1 - step : step;
        number sum = alpha * x[i];
        for (int j = 0; j < a.m; j++) sum -= dense[i * a.m + j] * y[j];
        y[i] = sum / dense[i * a.m + i];
    }
    return y;
}

static rocsparse_sptrsv_descr configured(precision p, rocsparse_operation op, number alpha) {
    rocsparse_sptrsv_descr descr;
    OK(rocsparse_create_sptrsv_descr(&descr));
    defer(destroy_vector_solve, descr);
    SET(sptrsv, descr, alg, rocsparse_sptrsv_alg_default), SET(sptrsv, descr, operation, op);
    SET(sptrsv, descr, scalar_datatype, datatype(p)),
        SET(sptrsv, descr, compute_datatype, datatype(p));
    SET(sptrsv, descr, analysis_policy, rocsparse_analysis_policy_reuse);
    SET_ADDRESS(sptrsv, descr, scalar_alpha, scalar(p, alpha));
    return descr;
}

static rocsparse_status run(rocsparse_sptrsv_descr descr, rocsparse_spmat_descr a,
                            rocsparse_dnvec_descr x, rocsparse_dnvec_descr y,
                            rocsparse_sptrsv_stage stage) {
    size_t bytes;
    OK(rocsparse_sptrsv_buffer_size(handle, descr, a, x, y, stage, &bytes, NULL));
    return rocsparse_sptrsv(handle, descr, a, x, y, stage, bytes, workspace(bytes), NULL);
}

static void solve(rocsparse_sptrsv_descr descr, rocsparse_spmat_descr a, rocsparse_dnvec_descr x,
                  rocsparse_dnvec_descr y) {
    OK(run(descr, a, x, y, rocsparse_sptrsv_stage_analysis));
    OK(run(descr, a, x, y, rocsparse_sptrsv_stage_compute));
}

static rocsparse_dnvec_descr batch_of(precision p, int m, const number* values, int count) {
    rocsparse_dnvec_descr x = new_dnvec(p, m, upload(p, values, m * count));
    OK(rocsparse_dnvec_set_strided_batch(x, count, m));
    return x;
}

TEST(each_format_triangle_and_operation_gives_the_plain_solution) {
    enum { M = 70 };
    static const rocsparse_format formats[] = {rocsparse_format_csr, rocsparse_format_coo,
                                               rocsparse_format_csc, rocsparse_format_ell};
    for (int k = 0; k < 24; k++) {
        context("case %d", k);
        precision p = k % 3 == 2 ? C64 : F64;
        bool upper = k / 3 % 2;
        rocsparse_operation op = NONE + k % 3;
        OK(rocsparse_set_pointer_mode(handle, k % 2));
        matrix a = dominant_matrix(p, M, 5, false);
        rocsparse_spmat_descr mat =
            describe_matrix((layout){formats[k / 6], I32, I32, k % 2, p, {1, 1, 0}}, a);
        set_attribute(mat, rocsparse_spmat_fill_mode, upper);
        number alpha = random_number(p), *x = random_numbers(p, M);
        rocsparse_dnvec_descr y = new_dnvec(p, M, device_memory(M * size_of(p)));
        solve(configured(p, op, alpha), mat, upload_vector(p, x, M), y);
        CHECK_NEAR(p, values_of(y), substitute(a, upper, op, alpha, x), M, M);
    }
}

TEST(a_batch_may_share_its_matrix_or_its_right_hand_side) {
    enum { M = 40, MEMBERS = 3 };
    matrix a = dominant_matrix(F64, M, 4, false);
    number *values = NEW(number, MEMBERS * a.nnz), *x = random_numbers(F64, MEMBERS * M);
    for (int k = 0; k < MEMBERS * a.nnz; k++) values[k] = a.values[k % a.nnz] * (1 + k / a.nnz);
    for (int shared = 0; shared < 3; shared++) {
        int matrices = shared == 1 ? 1 : MEMBERS, sides = shared == 2 ? 1 : MEMBERS, count;
        int64_t stride;
        rocsparse_dnvec_descr y = batch_of(F64, M, x, MEMBERS);
        OK(rocsparse_dnvec_get_strided_batch(y, &count, &stride));
        CHECK(count == MEMBERS && stride == M);
        rocsparse_sptrsv_descr descr = configured(F64, NONE, 2);
        solve(descr, describe_batch(CSR(F64, 0), store_as(CSR(F64, 0), a), values, matrices),
              batch_of(F64, M, x, sides), y);
        int64_t rows[MEMBERS] = {0};
        OK(rocsparse_sptrsv_get_output(handle, descr, rocsparse_sptrsv_output_singularity_position,
                                       rows, sizeof rows, NULL));
        for (int k = 0; k < MEMBERS; k++) {
            CHECK(rows[k] == -1);
            matrix member = a;
            member.values = values + k % matrices * a.nnz;
            CHECK_NEAR(F64, (double*)values_of(y) + k * M,
                       substitute(member, false, NONE, 2, x + k % sides * M), M, M);
        }
    }
}

TEST(members_with_offsets_of_their_own_have_their_own_patterns) {
    matrix members[] = {from_dense(3, 3, (number[]){1, 0, 0, 2, 1, 0, 0, 0, 1}),
                        from_dense(3, 3, (number[]){1, 0, 0, 0, 1, 0, 3, 0, 1})};
    rocsparse_dnvec_descr y = batch_of(F64, 3, (number[]){1, 1, 1, 1, 1, 1}, 2);
    solve(configured(F64, NONE, 1), new_spmat_batch(F64, members, 2, rocsparse_format_csr, 0), y,
          y);
    CHECK_EQUAL(F64, values_of(y), ((number[]){1, -1, 1, 1, 1, -2}), 6);
}

TEST(each_member_reports_its_own_singularity) {
    /* The last row has no diagonal entry. */
    stored a = store_as(CSR(F64, 1), from_dense(3, 3, (number[]){1, 0, 0, 1, 1, 0, 1, 0, 0}));
    number values[] = {1, 1, 0, 1, 1, 1, 1, 1, 0, 1, 1, 1};
    FOR_POINTER_MODES {
        rocsparse_sptrsv_descr descr = configured(F64, NONE, 1);
        rocsparse_dnvec_descr y = batch_of(F64, 3, values, 3);
        solve(descr, describe_batch(CSR(F64, 1), a, values, 3), y, y);
        void *kinds = result_place(12), *rows = result_place(24), *first = result_place(8);
        OK(rocsparse_sptrsv_get_output(handle, descr, rocsparse_sptrsv_output_singularity, kinds, 4,
                                       NULL));
        OK(rocsparse_sptrsv_get_output(handle, descr, rocsparse_sptrsv_output_singularity_position,
                                       rows, 24, NULL));
        EXPECT(zero_pivot,
               rocsparse_sptrsv_get_output(
                   handle, descr, rocsparse_sptrsv_output_zero_pivot_position, first, 8, NULL));
        rocsparse_singularity* kind = result(kinds, 12);
        int64_t* row = result(rows, 24);
        CHECK(kind[0] == rocsparse_singularity_numeric_exact && row[0] == 2);
        CHECK(kind[1] == rocsparse_singularity_symbolic && row[1] == 3);
        CHECK(kind[2] == rocsparse_singularity_numeric_exact && row[2] == 1);
        CHECK(*(int64_t*)result(first, 8) == 2);
    }
}

TEST(a_solve_needs_its_settings_its_analysis_and_its_buffer) {
    matrix a = dominant_matrix(F64, 300, 3, false);
    rocsparse_spmat_descr mat = describe_matrix(CSR(F64, 0), a);
    number* x = random_numbers(F64, a.m);
    rocsparse_dnvec_descr y = upload_vector(F64, x, a.m);
    rocsparse_sptrsv_descr bare, descr = configured(F64, NONE, 1);
    size_t bytes;
    OK(rocsparse_sptrsv_descr_create(handle, &bare, NULL));
    EXPECT(invalid_value, rocsparse_sptrsv_buffer_size(handle, bare, mat, y, y, 0, &bytes, NULL));
    OK(rocsparse_sptrsv_descr_destroy(handle, bare, NULL));
    EXPECT(invalid_value, run(descr, mat, y, y, rocsparse_sptrsv_stage_compute));
    OK(run(descr, mat, y, y, rocsparse_sptrsv_stage_analysis));
    EXPECT(invalid_value, TRY_SET(sptrsv, descr, operation, rocsparse_operation_transpose));
    EXPECT(invalid_size, rocsparse_sptrsv(handle, descr, mat, y, y, rocsparse_sptrsv_stage_compute,
                                          4, workspace(4), NULL));
    CHECK_EQUAL(F64, values_of(y), x, a.m);
}

static rocsparse_sptrsm_descr configured_for_matrices(precision p, rocsparse_operation op,
                                                      rocsparse_operation op_x, float alpha) {
    rocsparse_sptrsm_descr descr;
    OK(rocsparse_create_sptrsm_descr(&descr));
    defer(destroy_matrix_solve, descr);
    SET(sptrsm, descr, alg, rocsparse_sptrsm_alg_default);
    SET(sptrsm, descr, operation_A, op), SET(sptrsm, descr, operation_X, op_x);
    SET(sptrsm, descr, scalar_datatype, datatype(F32)),
        SET(sptrsm, descr, compute_datatype, datatype(p));
    SET_ADDRESS(sptrsm, descr, scalar_alpha, scalar(F32, alpha));
    return descr;
}

static void solve_matrices(rocsparse_sptrsm_descr descr, rocsparse_spmat_descr a,
                           rocsparse_dnmat_descr x, rocsparse_dnmat_descr y) {
    for (int stage = 0; stage < 2; stage++) {
        size_t bytes;
        OK(rocsparse_sptrsm_buffer_size(handle, descr, a, x, y, stage, &bytes, NULL));
        OK(rocsparse_sptrsm(handle, descr, a, x, y, stage, bytes, workspace(bytes), NULL));
    }
}

TEST(many_right_hand_sides_give_the_plain_solutions) {
    enum { M = 50, N = 3 };
    for (int k = 0; k < 4; k++) {
        rocsparse_operation op = NONE + k % 2, op_x = NONE + k / 2;
        matrix a = dominant_matrix(F64, M, 5, false);
        rocsparse_spmat_descr mat = describe_matrix(k == 3 ? ELL(F64, 1) : CSR(F64, 0), a);
        number* x = random_numbers(F64, M * N);
        double* y = device_memory(M * N * sizeof *y);
        rocsparse_dnmat_descr mat_y = describe_dense(F64, M, N, y, rocsparse_order_column);
        rocsparse_dnmat_descr mat_x =
            op_x == NONE ? describe_dense(F64, M, N, upload(F64, x, M * N), rocsparse_order_column)
                         : describe_dense(F64, N, M, upload(F64, x, M * N), rocsparse_order_row);
        rocsparse_sptrsm_descr descr = configured_for_matrices(F64, op, op_x, 0.5);
        solve_matrices(descr, mat, mat_x, mat_y);
        for (int j = 0; j < N; j++)
            CHECK_NEAR(F64, y + j * M, substitute(a, false, op, 0.5, x + j * M), M, M);
        int64_t row = 0;
        OK(rocsparse_sptrsm_get_output(handle, descr, rocsparse_sptrsm_output_zero_pivot_position,
                                       &row, sizeof row, NULL));
        CHECK(row == -1);
    }
}

TEST(a_batch_of_matrix_solves_reports_each_members_singularity) {
    enum { N = 2, MEMBERS = 3 };
    stored a = store_as(CSR(F64, 1), from_dense(2, 2, (number[]){1, 0, 1, 1}));
    number values[] = {2, 1, 4, 1, 1, 0, 1, 2, 1}, x[] = {2, 5, 4, 10, 1, 1, 1, 1, 1, 3, 0, 1};
    for (int mode = 0; mode < 2; mode++) {
        double* y = upload(F64, x, COUNT(x));
        rocsparse_dnmat_descr sides = describe_dense(F64, 2, N, y, rocsparse_order_column);
        OK(rocsparse_dnmat_set_strided_batch(sides, MEMBERS, 2 * N));
        rocsparse_sptrsm_descr descr = configured_for_matrices(F64, NONE, NONE, 1);
        SET(sptrsm, descr, solve_mode, mode);
        solve_matrices(descr, describe_batch(CSR(F64, 1), a, values, MEMBERS), sides, sides);
        CHECK_EQUAL(F64, y, mode ? ((number[]){1, 1.25, 2, 2.5}) : ((number[]){1, 1, 2, 2}), 4);
        CHECK_EQUAL(F64, y + 8, ((number[]){1, mode ? 3 : 1, 0, 1}), 4);
        CHECK(!isfinite(creal(download(F64, y, COUNT(x))[5])));
        rocsparse_singularity kinds[MEMBERS];
        int64_t rows[MEMBERS];
        OK(rocsparse_sptrsm_get_output(handle, descr, rocsparse_sptrsm_output_singularity, kinds,
                                       sizeof kinds, NULL));
        OK(rocsparse_sptrsm_get_output(handle, descr, rocsparse_sptrsm_output_singularity_position,
                                       rows, sizeof rows, NULL));
        for (int k = 0; k < MEMBERS; k++) {
            CHECK(kinds[k] == (k == 1 ? rocsparse_singularity_numeric_exact : rocsparse_singularity_none));
            CHECK(rows[k] == (k == 1 ? 2 : -1));
        }
    }
}

TEST(a_member_of_the_solution_may_not_be_anothers_right_hand_side) {
    stored a = store_as(CSR(F64, 0), from_dense(1, 1, (number[]){1}));
    rocsparse_dnvec_descr y = batch_of(F64, 1, (number[]){1, 1}, 2);
    EXPECT(invalid_value, run(configured(F64, NONE, 1), describe_batch(CSR(F64, 0), a, (number[]){2, 4}, 2),
                              new_dnvec(F64, 1, values_of(y)), y, rocsparse_sptrsv_stage_analysis));
}

/* The rows are (2, 0, 0), (1, 1 + 3, 0) and (0, 2, 1), slot by slot. */
static stored untidy_ell(void) {
    static int columns[] = {-2, 1, 2, 0, 0, -2, -2, 1, 1};
    static number values[] = {NAN, 1, 1, 2, 1, NAN, NAN, 3, 2};
    return (stored){3, 3, 3, NULL, 0, columns, 9, values, 9};
}

TEST(ell_may_have_padding_anywhere_and_unsorted_or_repeated_columns) {
    for (int k = 0; k < 4; k++) {
        bool transposed = k % 2;
        layout as = ELL(F32, 1);
        as.index = k / 2 ? I64 : I32;
        rocsparse_spmat_descr mat = describe(as, untidy_ell(), upload_arrays(as, untidy_ell()));
        rocsparse_dnvec_descr y =
            upload_vector(F32, transposed ? (number[]){4, 14, 3} : (number[]){2, 9, 7}, 3);
        size_t bytes;
        void* buffer = NULL;
        for (int stage = 1; stage <= 3; stage++) {
            OK(rocsparse_spsv(handle, NONE + transposed, scalar(F32, 1), mat, y, y, datatype(F32),
                              rocsparse_spsv_alg_default, stage, &bytes, buffer));
            buffer = workspace(bytes);
        }
        CHECK_EQUAL(F32, values_of(y), ((number[]){1, 2, 3}), 3);
    }
}

static void check_singularity(rocsparse_sptrsv_descr descr, rocsparse_singularity kind, int64_t row) {
    rocsparse_singularity found;
    int64_t place;
    OK(rocsparse_sptrsv_get_output(handle, descr, rocsparse_sptrsv_output_singularity, &found, 4, NULL));
    OK(rocsparse_sptrsv_get_output(handle, descr, rocsparse_sptrsv_output_singularity_position,
                                   &place, 8, NULL));
    CHECK(found == kind && place == row);
}

TEST(ell_without_slots_and_matrices_without_rows_are_solved) {
    for (int k = 0; k < 4; k++) {
        int m = k % 2 * 2;
        rocsparse_sptrsv_descr descr = configured(F64, NONE, 1);
        SET(sptrsv, descr, solve_mode, k / 2);
        rocsparse_dnvec_descr y = upload_vector(F64, (number[]){1, 1}, m);
        solve(descr, describe_matrix(ELL(F64, 0), from_dense(m, m, (number[4]){0})), y, y);
        check_singularity(descr, m ? rocsparse_singularity_symbolic : rocsparse_singularity_none, m ? 0 : -1);
        CHECK(m == 0 || !isfinite(creal(download(F64, values_of(y), m)[1])));
    }
}

TEST(the_diagonal_alone_divides_by_its_entries_or_their_magnitudes) {
    enum { M = 300 };
    static const rocsparse_format formats[] = {rocsparse_format_csr, rocsparse_format_csc,
                                               rocsparse_format_coo, rocsparse_format_ell};
    for (int k = 0; k < 12; k++) {
        context("case %d", k);
        precision p = k % 3 ? C64 : F32;
        rocsparse_operation op = NONE + k % 3;
        OK(rocsparse_set_pointer_mode(handle, k % 2));
        matrix a = dominant_matrix(p, M, 3, false);
        number alpha = random_number(p), *x = random_numbers(p, M), *d = random_numbers(p, M);
        for (int e = 0; e < a.nnz; e++)
            if (a.rows[e] == a.columns[e]) a.values[e] = d[a.rows[e]];
        rocsparse_spmat_descr mat = describe_matrix((layout){formats[k / 3], I32, I32, k % 2, p, {1, 1, 0}},
                                                    k == 0 ? reversed_rows(a) : a);
        set_attribute(mat, rocsparse_spmat_fill_mode, k / 2 % 2);
        rocsparse_dnvec_descr b = upload_vector(p, x, M), y = upload_vector(p, x, M);
        rocsparse_sptrsv_descr descr = configured(p, op, alpha);
        OK(run(descr, mat, b, y, rocsparse_sptrsv_stage_analysis));
        SET(sptrsv, descr, solve_mode, rocsparse_solve_mode_diagonal);
        for (int absolute = 0; absolute < 2; absolute++) {
            number* expected = NEW(number, M);
            for (int i = 0; i < M; i++)
                expected[i] = alpha * x[i] / (absolute ? cabs(d[i]) : k % 3 == 2 ? conj(d[i]) : d[i]);
            SET(sptrsv, descr, diagonal_modifier, absolute);
            OK(run(descr, mat, b, y, rocsparse_sptrsv_stage_compute));
            /* Four roundings of a quotient of at most 16. */
            CHECK_NEAR(p, values_of(y), expected, M, 4 * 16);
        }
    }
}

TEST(the_diagonal_alone_adds_duplicates_and_takes_overlapping_sides_of_either_order) {
    layout as = ELL(C64, 1);
    number* y = upload(C64, (number[]){2, 4 * I, 8, 12, 5 * I, 6}, 6);
    rocsparse_sptrsm_descr descr =
        configured_for_matrices(C64, NONE, rocsparse_operation_conjugate_transpose, 2);
    SET(sptrsm, descr, solve_mode, rocsparse_solve_mode_diagonal);
    solve_matrices(descr, describe(as, untidy_ell(), upload_arrays(as, untidy_ell())),
                   describe_dense(C64, 2, 3, y, rocsparse_order_column),
                   describe_dense(C64, 3, 2, y, rocsparse_order_column));
    CHECK_EQUAL(C64, y, ((number[]){2, 4, -10 * I, -4 * I, 6, 12}), 6);
}

TEST(the_diagonal_alone_is_the_stored_one_where_the_triangle_has_a_unit_one) {
    rocsparse_spmat_descr mat = describe_matrix(CSR(F64, 1), from_dense(2, 2, (number[]){4, 0, 1, 0}));
    set_attribute(mat, rocsparse_spmat_diag_type, rocsparse_diag_type_unit);
    rocsparse_dnvec_descr x = upload_vector(F64, (number[]){2, 3}, 2),
                          y = upload_vector(F64, (number[2]){0}, 2);
    rocsparse_sptrsv_descr descr = configured(F64, NONE, 1);
    EXPECT(invalid_value, TRY_SET(sptrsv, descr, solve_mode, 2));
    EXPECT(invalid_value, TRY_SET(sptrsv, descr, diagonal_modifier, 2));
    SET(sptrsv, descr, solve_mode, rocsparse_solve_mode_diagonal);
    solve(descr, mat, x, y);
    number* got = download(F64, values_of(y), 2);
    CHECK(got[0] == 0.5 && !isfinite(creal(got[1])));
    check_singularity(descr, rocsparse_singularity_symbolic, 2);
    SET(sptrsv, descr, solve_mode, rocsparse_solve_mode_triangular);
    OK(run(descr, mat, x, y, rocsparse_sptrsv_stage_compute));
    CHECK_EQUAL(F64, values_of(y), ((number[]){2, 1}), 2);
    check_singularity(descr, rocsparse_singularity_none, -1);
}
