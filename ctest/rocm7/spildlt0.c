#include <math.h>

#include "factorable.h"
#include "gpu.h"
#include "settings.h"

FACTORISATION(spildlt0)

/* A's values with L + D - I in the lower triangle, by the textbook's formulas. It stores D too. */
static number* incomplete_ldl(matrix a, number* d) {
    number *l = NEW(number, a.m * a.m), *values = NEW(number, a.nnz);
    for (int k = 0; k < a.nnz; k++) {
        int i = a.rows[k], j = a.columns[k];
        number sum = values[k] = a.values[k];
        if (j > i) continue;
        for (int c = 0; c < j; c++) sum -= l[i * a.m + c] * d[c] * conj(l[j * a.m + c]);
        values[k] = i == j ? (d[i] = creal(sum)) : (l[i * a.m + j] = sum / d[j]);
    }
    return values;
}

/* The lower triangle's Hermitian matrix is dominant and indefinite. The rest, and the diagonal's
 * imaginary parts, have nothing to do with it. */
static matrix indefinite(precision p, matrix a) {
    double* sums = NEW(double, a.m);
    for (int k = 0; k < a.nnz; k++)
        if (a.columns[k] < a.rows[k]) sums[a.rows[k]] += 2, sums[a.columns[k]] += 2;
    a.values = random_numbers(p, a.nnz);
    for (int k = 0; k < a.nnz; k++)
        if (a.columns[k] == a.rows[k]) a.values[k] += (k % 3 ? 1 : -1) * (sums[a.rows[k]] + 2);
    return a;
}

static void check_pivots(rocsparse_spildlt0_descr descr, int count, const int* kinds, const int* rows) {
    void *kind = result_place(4 * count), *row = result_place(8 * count);
    OK(rocsparse_spildlt0_get_output(handle, descr, rocsparse_spildlt0_output_singularity, kind, 4, NULL));
    OK(rocsparse_spildlt0_get_output(handle, descr, rocsparse_spildlt0_output_singularity_position,
                                     row, 8, NULL));
    for (int k = 0; k < count; k++) {
        CHECK(((int*)result(kind, 4 * count))[k] == kinds[k]);
        CHECK(((int64_t*)result(row, 8 * count))[k] == rows[k]);
    }
}

TEST(each_member_of_a_batch_gets_its_plain_l_and_d) {
    enum { M = 90, MEMBERS = 2 };
    FOR_PRECISIONS(p) {
        context("precision %d", p);
        precision real = p % 2 ? F64 : F32;
        layout as = CSR(p, p % 2);
        if (p == C32) as.offset = I64;
        matrix pattern = dominant_matrix(p, M, 8, p == C64), members[MEMBERS];
        int nnz = pattern.nnz;
        number* values = NEW(number, MEMBERS * nnz);
        for (int k = 0; k < MEMBERS; k++) {
            members[k] = indefinite(p, pattern);
            for (int e = 0; e < nnz; e++) values[k * nnz + e] = members[k].values[e];
        }
        stored a = store_as(as, pattern);
        rocsparse_spmat_descr mat = describe_batch(as, a, values, MEMBERS), factors = mat;
        if (p == F64) factors = describe_batch(as, a, NEW(number, MEMBERS * nnz), MEMBERS);
        char* copy = device_memory(MEMBERS * M * size_of(real));
        rocsparse_spildlt0_descr descr = spildlt0_new(p);
        SET_ADDRESS(spildlt0, descr, diag, &copy);
        spildlt0_run(descr, mat, factors);
        if (factors != mat) CHECK_EQUAL(p, values_in(mat), values, MEMBERS * nnz);
        for (int k = 0; k < MEMBERS; k++) {
            char* got = (char*)values_in(factors) + k * nnz * size_of(p);
            number *d = NEW(number, M), *stored_values = download(p, got, nnz);
            CHECK_NEAR(p, got, incomplete_ldl(members[k], d), nnz, factor_bound(members[k]));
            for (int e = 0; e < nnz; e++)
                if (pattern.rows[e] == pattern.columns[e]) d[pattern.rows[e]] = stored_values[e];
            CHECK_EQUAL(real, copy + k * M * size_of(real), d, M);
        }
        check_pivots(descr, MEMBERS, (int[MEMBERS]){0}, (int[]){-1, -1});
    }
}

/* L is (1), (1/2, 1), (1/4, -1, 1), and D is (4, -1, 2). */
static const number ON_PAPER[] = {4, 0, 0, 2, 0, 0, 1, 1.5, 1.25};

static matrix on_paper(void) {
    matrix a = from_dense(3, 3, (number[]){1, 0, 0, 1, 1, 0, 1, 1, 1});
    for (int k = 0; k < a.nnz; k++) a.values[k] = ON_PAPER[a.rows[k] * 3 + a.columns[k]];
    return a;
}

TEST(rows_may_be_unsorted_and_members_may_have_their_own_patterns) {
    rocsparse_spmat_descr mat =
        new_spmat_batch(F64, (matrix[]){on_paper(), reversed_rows(on_paper())}, 2, rocsparse_format_csr, 1);
    spildlt0_run(spildlt0_new(F64), mat, mat);
    CHECK_EQUAL(F64, values_in(mat), ((number[]){4, 0.5, -1, 0.25, -1, 2, 4, -1, 0.5, 2, -1, 0.25}), 12);
}

TEST(a_graph_repeats_the_factorisation) {
    SKIP_UNLESS(has_gpu());
    rocsparse_spmat_descr mat = describe_matrix(CSR(F64, 0), on_paper()),
                          factors = describe_matrix(CSR(F64, 0), on_paper());
    rocsparse_spildlt0_descr descr = spildlt0_new(F64);
    spildlt0_run(descr, mat, describe_matrix(CSR(F64, 0), on_paper()));
    size_t bytes;
    OK(rocsparse_spildlt0_buffer_size(handle, descr, mat, factors, 1, &bytes, NULL));
    void *buffer = workspace(bytes), *stream = gpu_stream();
    OK(rocsparse_set_stream(handle, stream));
    gpu_begin_capture(stream);
    OK(rocsparse_spildlt0(handle, descr, mat, factors, 1, bytes, buffer, NULL));
    void* graph = gpu_end_capture(stream);
    gpu_launch(graph, stream), gpu_launch(graph, stream), gpu_wait(stream), gpu_destroy_graph(graph);
    OK(rocsparse_set_stream(handle, NULL));
    CHECK_EQUAL(F64, values_in(factors), ((number[]){4, 0.5, -1, 0.25, -1, 2}), 6);
}

TEST(each_member_reports_a_zero_or_a_small_d) {
    number values[] = {4, 2, 1, 1, 1, 1, 4, 2, 0, 1, 1.5, -0.875, 4, 2, 0, 1, 1.5, 1.25};
    FOR_POINTER_MODES {
        rocsparse_spmat_descr mat = describe_batch(CSR(F64, 1), store_as(CSR(F64, 1), on_paper()), values, 3);
        rocsparse_spildlt0_descr descr = spildlt0_new(F64);
        SET_ADDRESS(spildlt0, descr, singularity_tolerance, scalar(F64, 0.125));
        spildlt0_run(descr, mat, mat);
        check_pivots(descr, 3,
                     (int[]){rocsparse_singularity_numeric_exact, rocsparse_singularity_numeric_near,
                             rocsparse_singularity_none},
                     (int[]){2, 3, -1});
        CHECK(!isfinite(creal(download(F64, values_in(mat), 6)[5])));
    }
}

/* Each member is singular but for rounding, which may leave the pivot an imaginary part alone. */
TEST(a_complex_d_is_reported_exactly_if_it_is_stored_as_zero) {
    enum { MEMBERS = 40 };
    number* values = NEW(number, 3 * MEMBERS);
    for (int k = 0; k < MEMBERS; k++)
        values[3 * k] = 3, values[3 * k + 1] = k + 1 + (2 * k + 5) * I,
                   values[3 * k + 2] = ((k + 1) * (k + 1) + (2 * k + 5) * (2 * k + 5)) / 3.0;
    stored a = store_as(CSR(C64, 0), from_dense(2, 2, (number[]){1, 0, 1, 1}));
    rocsparse_spmat_descr mat = describe_batch(CSR(C64, 0), a, values, MEMBERS);
    rocsparse_spildlt0_descr descr = spildlt0_new(C64);
    spildlt0_run(descr, mat, mat);
    int kinds[MEMBERS], rows[MEMBERS], zeros = 0;
    values = download(C64, values_in(mat), 3 * MEMBERS);
    for (int k = 0; k < MEMBERS; k++) {
        bool is_zero = values[3 * k + 2] == 0;
        CHECK(cimag(values[3 * k + 2]) == 0);
        kinds[k] = is_zero ? rocsparse_singularity_numeric_exact : rocsparse_singularity_none;
        rows[k] = is_zero ? 1 : -1, zeros += is_zero;
    }
    CHECK(zeros > 0);
    check_pivots(descr, MEMBERS, kinds, rows);
}

TEST(a_missing_diagonal_entry_is_reported_and_empty_matrices_are_factorised) {
    static const number dense[][4] = {{2, 0, 1, 0}, {0, 1, 0, 0}, {0}, {0}};
    for (int k = 0; k < 4; k++) {
        context("case %d", k);
        int m = k < 3 ? 2 : 0;
        rocsparse_spmat_descr mat = describe_matrix(CSR(F32, 0), from_dense(m, m, dense[k]));
        void* copy = device_memory(m * sizeof(float));
        rocsparse_spildlt0_descr descr = spildlt0_new(F32);
        SET_ADDRESS(spildlt0, descr, diag, &copy);
        spildlt0_run(descr, mat, mat);
        check_pivots(descr, 1, (int[]){m ? rocsparse_singularity_symbolic : rocsparse_singularity_none},
                     (int[]){k == 0 ? 1 : m ? 0 : -1});
        CHECK_EQUAL(F32, copy, ((number[]){dense[k][0], 0}), m);
    }
}

static rocsparse_status run(rocsparse_spildlt0_descr descr, rocsparse_spmat_descr a, int stage) {
    enum { BYTES = 1 << 14 };
    return rocsparse_spildlt0(handle, descr, a, a, stage, BYTES, workspace(BYTES), NULL);
}

TEST(bad_settings_formats_and_orders_are_refused) {
    matrix a = on_paper(), repeated = on_paper();
    repeated.columns[3] = 1;
    rocsparse_spmat_descr mat = describe_matrix(CSR(F64, 0), a);
    rocsparse_spildlt0_descr descr = spildlt0_new(F64);
    layout blocks = {rocsparse_format_bsr, I32, I32, 0, F64, {1, 1, rocsparse_direction_row}};
    EXPECT(not_implemented, TRY_SET(spildlt0, descr, boost_enable, 1));
    EXPECT(invalid_value, TRY_SET(spildlt0, descr, diag, 0));
    EXPECT(not_implemented, run(descr, describe_matrix(blocks, a), 0));
    EXPECT(not_implemented, run(descr, describe_matrix(CSR(F32, 0), a), 0));
    EXPECT(invalid_size, run(descr, describe_matrix(CSR(F64, 0), random_matrix(F64, 2, 3, 2)), 0));
    EXPECT(invalid_value, run(descr, mat, 1));
    OK(run(descr, mat, 0));
    EXPECT(invalid_value, run(descr, mat, 0));
    EXPECT(invalid_value, TRY_SET(spildlt0, descr, compute_datatype, datatype(F32)));
    EXPECT(invalid_pointer, run(descr, describe_matrix(CSR(F64, 0), from_dense(3, 3, ON_PAPER)), 1));
    EXPECT(invalid_size, rocsparse_spildlt0(handle, descr, mat, mat, 1, 4, workspace(4), NULL));
    SET_ADDRESS(spildlt0, descr, diag, &(void*){values_in(mat)});
    EXPECT(invalid_value, run(descr, mat, 1));
    CHECK_EQUAL(F64, values_in(mat), a.values, a.nnz);
    SET_ADDRESS(spildlt0, descr, diag, &(void*){NULL});
    OK(run(descr, mat, 1));
    EXPECT(invalid_value, run(spildlt0_new(F64), describe_matrix(CSR(F64, 0), repeated), 0));
    repeated.columns[3] = -1;
    EXPECT(invalid_value, run(spildlt0_new(F64), describe_matrix(CSR(F64, 0), repeated), 0));
}
