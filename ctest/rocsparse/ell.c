#include "product.h"

/* A matrix as ELL on the host, with its indices in `base`. */
typedef struct {
    int m, n, width, base, *columns;
    number* values;
} ell;

/* (m, n, longest row): a thread to a row, several, and rows that are few and wide. */
static const int SHAPES[][3] =
    {{1, 1, 1}, {301, 203, 10}, {70, 90, 40}, {3, 5000, 4000}, {9001, 50, 9}};

static ell to_ell(matrix a, int base) {
    ell e = {.m = a.m, .n = a.n, .base = base};
    for (int i = 0; i < a.m; i++)
        if (a.offsets[i + 1] - a.offsets[i] > e.width) e.width = a.offsets[i + 1] - a.offsets[i];
    e.columns = NEW(int, e.m * e.width), e.values = NEW(number, e.m * e.width);
    for (int k = 0; k < e.m * e.width; k++) e.columns[k] = -1;
    for (int k = 0; k < a.nnz; k++) {
        int at = (k - a.offsets[a.rows[k]]) * a.m + a.rows[k];
        e.columns[at] = a.columns[k] + base, e.values[at] = a.values[k];
    }
    return e;
}

static int* ell_columns(ell e) { return upload_ints(e.columns, e.m * e.width, 0); }
static void* ell_values(precision p, ell e) { return upload(p, e.values, e.m * e.width); }

static rocsparse_status ellmv(product v, ell e, rocsparse_mat_descr descr) {
    return CALL(v.p, ellmv, handle, v.op, e.m, e.n, v.alpha, descr, ell_values(v.p, e),
                ell_columns(e), e.width, v.x, v.beta, v.y);
}

static void check_ellmv(precision p, rocsparse_operation op, matrix a, ell e, number beta) {
    product v = random_product(p, op, a, beta);
    OK(ellmv(v, e, new_descr(e.base)));
    check_product(v);
}

static void check_csr2ell(precision p, matrix a, int base, ell expected) {
    rocsparse_mat_descr from = new_descr(base), to = new_descr(expected.base);
    device_matrix d = upload_matrix(p, a, base);
    int *width = int_scalar(-7), slots = a.m * expected.width;
    OK(rocsparse_csr2ell_width(handle, a.m, from, d.offsets, to, width));
    CHECK(int_scalar_value(width) == expected.width);

    int* columns = upload_ints(NEW(int, slots), slots, 7);
    void* values = device_memory(slots * size_of(p));
    OK(CALL(p, csr2ell, handle, a.m, from, d.values, d.offsets, d.columns, to, expected.width,
            values, columns));
    CHECK_INTS(columns, expected.columns, slots, 0);
    CHECK_EQUAL(p, values, expected.values, slots);
}

static void check_ell2csr(precision p, ell e, int base, matrix expected) {
    rocsparse_mat_descr from = new_descr(e.base), to = new_descr(base);
    int *offsets = device_memory((e.m + 1) * sizeof(int)), *nnz = int_scalar(-7);
    OK(rocsparse_ell2csr_nnz(handle, e.m, e.n, from, e.width, ell_columns(e), to, offsets, nnz));
    CHECK(int_scalar_value(nnz) == expected.nnz);
    CHECK_INTS(offsets, expected.offsets, e.m + 1, base);

    int* columns = expected.nnz ? device_memory(expected.nnz * sizeof(int)) : NULL;
    void* values = expected.nnz ? device_memory(expected.nnz * size_of(p)) : NULL;
    OK(CALL(p, ell2csr, handle, e.m, e.n, from, e.width, ell_values(p, e), ell_columns(e), to,
            values, offsets, columns));
    CHECK_INTS(columns, expected.columns, expected.nnz, base);
    CHECK_EQUAL(p, values, expected.values, expected.nnz);
}

TEST(a_small_ell_matrix_matches_one_worked_by_hand) {
    /* 1 . 2
     * . . .
     * . 3 .  */
    matrix a = from_dense(3, 3, (number[]){1, 0, 2, 0, 0, 0, 0, 3, 0});
    ell e = {3, 3, 2, 1, (int[]){1, -1, 2, 3, -1, -1}, (number[]){1, 0, 3, 2, 0, 0}};
    check_csr2ell(F64, a, 0, e);
    check_ell2csr(F64, e, 0, a);

    product v = {F64, NONE, 3, 3, scalar(F64, 2), scalar(F64, -1),
                 upload(F64, (number[]){1, 2, 3}, 3),
                 upload(F64, (number[]){10, 20, 30}, 3), (number[]){4, -20, -18}};
    OK(ellmv(v, e, new_descr(1)));
    check_product(v);
}

TEST(ell_takes_every_precision_operation_base_and_pointer_mode) {
    FOR_PRECISIONS(p) FOR_BASES(base) FOR_POINTER_MODES {
        context("precision %d, base %d", p, base);
        matrix a = random_matrix(p, 301, 203, 10);
        ell e = to_ell(a, base);
        FOR_OPERATIONS(op) check_ellmv(p, op, a, e, 0), check_ellmv(p, op, a, e, 0.5 - 2 * I);
        FOR_BASES(other) check_csr2ell(p, a, other, e), check_ell2csr(p, e, other, a);
    }
}

TEST(ell_takes_every_shape) {
    for (size_t k = 0; k < COUNT(SHAPES); k++) {
        context("shape %zu", k);
        matrix a = random_matrix(F64, SHAPES[k][0], SHAPES[k][1], SHAPES[k][2]);
        ell e = to_ell(a, 1);
        FOR_OPERATIONS(op) check_ellmv(F64, op, a, e, 0.5);
        check_csr2ell(F64, a, 0, e);
        check_ell2csr(F64, e, 0, a);
    }
}

TEST(padding_may_stand_anywhere_and_hold_nan) {
    matrix a = from_dense(2, 3, (number[]){0, 5, 0, 6, 0, 7});
    ell e = {2, 3, 3, 1, (int[]){0, 1, 4, -1, 2, 3}, all_nan(6)};
    e.values[1] = 6, e.values[4] = 5, e.values[5] = 7;
    FOR_OPERATIONS(op) check_ellmv(F64, op, a, e, 2);
    check_ell2csr(F64, e, 0, a);
}

TEST(an_ell_matrix_may_have_no_entries) {
    FOR_POINTER_MODES for (int k = 0; k < 4; k++) {
        matrix a = with_row_lengths(F64, k % 2 * 5, k / 2 * 4, NEW(int, 5));
        context("%d by %d", a.m, a.n);
        ell e = to_ell(a, 0);
        FOR_OPERATIONS(op) check_ellmv(F64, op, a, e, 0), check_ellmv(F64, op, a, e, 2);
        check_csr2ell(F64, a, 1, e);
        check_ell2csr(F64, e, 1, a);
    }
    ell padding = {2, 2, 1, 0, (int[]){-1, -1}, all_nan(2)};
    check_ell2csr(F64, padding, 1, with_row_lengths(F64, 2, 2, NEW(int, 2)));
}

TEST(generic_ell_takes_wide_indices_and_a_narrow_matrix) {
    rocsparse_indextype wide = rocsparse_indextype_i64;
    matrix a = random_matrix(C32, 80, 70, 10);
    ell e = to_ell(a, 1);
    rocsparse_spmat_descr descr;
    OK(rocsparse_create_ell_descr(&descr, e.m, e.n,
                                  upload_indices(wide, e.columns, e.m * e.width, 0),
                                  ell_values(C32, e), e.width, wide, 1, datatype(C32)));
    FOR_OPERATIONS(op) {
        product v = random_product(C64, op, a, I);
        OK(spmv(v, descr, rocsparse_spmv_stage_compute));
        check_product(v);
    }
    OK(rocsparse_destroy_spmat_descr(descr));
}

TEST(ell_routines_refuse_bad_arguments) {
    matrix a = from_dense(2, 2, (number[]){1, 2, 3, 4});
    device_matrix d = upload_matrix(F64, a, 0);
    ell e = to_ell(a, 0);
    product v = random_product(F64, NONE, a, 2);
    rocsparse_mat_descr descr = new_descr(0), unsorted = new_descr(0);
    OK(rocsparse_set_mat_storage_mode(unsorted, rocsparse_storage_mode_unsorted));
    int out, *columns = ell_columns(e);
    void* values = ell_values(F64, e);

    EXPECT(not_implemented, ellmv(v, e, unsorted));
    EXPECT(invalid_size, rocsparse_dellmv(handle, NONE, 2, 0, v.alpha, descr, values, columns, 2,
                                          v.x, v.beta, v.y));
    EXPECT(invalid_pointer, rocsparse_dellmv(handle, NONE, 2, 2, v.alpha, descr, NULL, columns, 2,
                                             v.x, v.beta, v.y));
    EXPECT(invalid_size, rocsparse_csr2ell_width(handle, -1, descr, d.offsets, descr, &out));
    EXPECT(not_implemented, rocsparse_csr2ell_width(handle, 2, descr, d.offsets, unsorted, &out));
    EXPECT(invalid_pointer, rocsparse_dcsr2ell(handle, 2, descr, NULL, d.offsets, NULL, descr, 2,
                                               values, columns));
    EXPECT(invalid_pointer, rocsparse_ell2csr_nnz(handle, 2, 2, descr, 2, columns, descr, NULL,
                                                  &out));
    EXPECT(invalid_pointer, rocsparse_dell2csr(handle, 2, 2, descr, 2, values, columns, descr,
                                               NULL, d.offsets, NULL));
}
