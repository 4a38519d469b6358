/* Routines that release 5 has too, where release 6 gave them other arguments or results. */
#include "formats.h"

#define NONE rocsparse_operation_none

static const layout CSR = {rocsparse_format_csr, I32, I32, 0, F64, {1, 1, 0}};

static number* product(matrix a, const number* x) {
    number* y = NEW(number, a.m);
    for (int k = 0; k < a.nnz; k++) y[a.rows[k]] += a.values[k] * x[a.columns[k]];
    return y;
}

/* Of m by n, from a row-major array. */
static rocsparse_dnmat_descr new_dense(precision p, int m, int n, const number* by_rows,
                                       rocsparse_order order) {
    number* values = NEW(number, m * n);
    for (int k = 0; k < m * n; k++)
        values[order == rocsparse_order_row ? k : k % n * m + k / n] = by_rows[k];
    rocsparse_dnmat_descr descr;
    OK(rocsparse_create_dnmat_descr(&descr, m, n, order == rocsparse_order_row ? n : m,
                                    upload(p, values, m * n), datatype(p), order));
    defer(destroy_dnmat, descr);
    return descr;
}

static void check_dense(precision p, rocsparse_dnmat_descr got, rocsparse_dnmat_descr expected,
                        int count) {
    void *values, *wanted;
    OK(rocsparse_dnmat_get_values(got, &values));
    OK(rocsparse_dnmat_get_values(expected, &wanted));
    CHECK_EQUAL(p, values, download(p, wanted, count), count);
}

TEST(spmv_takes_a_stage_and_has_no_automatic_one) {
    matrix a = random_matrix(F64, 70, 50, 9);
    number* x = random_numbers(F64, a.n);
    void* y = device_memory(a.m * sizeof(double));
    rocsparse_spmat_descr descr = describe_matrix(CSR, reversed_rows(a));
    set_attribute(descr, rocsparse_spmat_storage_mode, rocsparse_storage_mode_unsorted);
    size_t bytes = 0;
    for (int stage = 0; stage <= rocsparse_spmv_stage_compute; stage++) {
        rocsparse_status status = rocsparse_spmv(
            handle, NONE, scalar(F64, 1), descr, new_dnvec(F64, a.n, upload(F64, x, a.n)),
            scalar(F64, 0), new_dnvec(F64, a.m, y), datatype(F64), rocsparse_spmv_alg_csr_lrb, stage,
            &bytes, workspace(bytes));
        CHECK(status == (stage ? rocsparse_status_success : rocsparse_status_invalid_value));
    }
    CHECK_EQUAL(F64, y, product(a, x), a.m);
}

TEST(bsrmv_takes_an_info_object) {
    FOR_PRECISIONS(p) {
        blocked a = random_blocked(p, 9, 7, 4, (block){3, 3, rocsparse_direction_column});
        device_matrix d = upload_blocked(p, a, 1);
        rocsparse_mat_descr descr = new_descr(1);
        rocsparse_mat_info info = new_info();
        number* x = random_numbers(p, 21);
        void* y = device_memory(27 * size_of(p));
        OK(CALL(p, bsrmv_analysis, handle, a.shape.direction, NONE, 9, 7, a.blocks.nnz, descr,
                d.values, d.offsets, d.columns, 3, info));
        OK(CALL(p, bsrmv, handle, a.shape.direction, NONE, 9, 7, a.blocks.nnz, scalar(p, 1), descr,
                d.values, d.offsets, d.columns, 3, info, upload(p, x, 21), scalar(p, 0), y));
        CHECK_EQUAL(p, y, product(without_blocks(a), x), 27);
        EXPECT(invalid_size, CALL(p, bsrmv_analysis, handle, a.shape.direction, NONE, 9, 7,
                                  a.blocks.nnz, descr, d.values, d.offsets, d.columns, 0, info));
        OK(rocsparse_bsrmv_clear(handle, info));
    }
}

TEST(spmm_takes_bsr_and_small_integers_in_all_four_pairs_of_orders) {
    matrix a = from_dense(2, 4, (number[]){1, 2, 0, 0, 3, 0, 0, -4});
    number b[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, c[] = {9, 12, 15, -37, -38, -39};
    layout bsr = {rocsparse_format_bsr, I32, I32, 1, F64, {2, 2, rocsparse_direction_column}};
    layout small = {rocsparse_format_csr, I32, I32, 0, INT8, {1, 1, 0}};
    for (int k = 0; k < 8; k++) {
        context("case %d", k);
        layout as = k & 4 ? small : bsr;
        precision p = k & 4 ? INT32 : F64;
        rocsparse_order of_b = k & 1, of_c = k >> 1 & 1;
        rocsparse_dnmat_descr result = new_dense(p, 2, 3, b, of_c);
        OK(rocsparse_spmm(handle, NONE, NONE, scalar(p, 1), describe_matrix(as, a),
                          new_dense(as.p, 4, 3, b, of_b), scalar(p, 0), result, datatype(p),
                          k & 4 ? rocsparse_spmm_alg_csr_merge_path : rocsparse_spmm_alg_bsr,
                          rocsparse_spmm_stage_compute, NULL, workspace(4)));
        check_dense(p, result, new_dense(p, 2, 3, c, of_c), 6);
    }
}

static void solve(rocsparse_spmat_descr a, rocsparse_operation op_b, rocsparse_dnmat_descr b,
                  rocsparse_dnmat_descr c) {
    size_t bytes = 0;
    for (int stage = 1; stage <= rocsparse_spsm_stage_compute; stage++)
        OK(rocsparse_spsm(handle, NONE, op_b, scalar(C64, 1), a, b, c, datatype(C64), 0, stage,
                          &bytes, workspace(bytes)));
}

TEST(spsm_applies_the_operation_to_b_alone_in_all_four_pairs_of_orders) {
    layout csr = CSR;
    csr.p = C64;
    rocsparse_spmat_descr a = describe_matrix(csr, from_dense(2, 2, (number[]){1, 0, 2, 1}));
    number adjoint[] = {-I, 1, 2, 4, 3, I}, c[] = {I, 2, 3, 1 - 2 * I, 0, -6 - I};
    for (int k = 0; k < 4; k++) {
        context("orders %d", k);
        rocsparse_dnmat_descr result = new_dense(C64, 2, 3, adjoint, k / 2);
        solve(a, rocsparse_operation_conjugate_transpose, new_dense(C64, 3, 2, adjoint, k % 2),
              result);
        check_dense(C64, result, new_dense(C64, 2, 3, c, k / 2), 6);
    }

    rocsparse_dnmat_descr both = new_dense(C64, 2, 2, (number[]){1, 2, 3, 4}, 0);
    solve(a, rocsparse_operation_transpose, both, both);
    check_dense(C64, both, new_dense(C64, 2, 2, (number[]){1, 3, 0, -2}, 0), 4);
}

TEST(gemvi_honours_the_index_base) {
    void* y = device_memory(2 * sizeof(double));
    OK(rocsparse_dgemvi(handle, NONE, 2, 2, scalar(F64, 1), upload(F64, (number[]){1, 2, 3, 4}, 4),
                        2, 1, upload(F64, (number[]){10}, 1), upload_ints((int[]){1}, 1, 0),
                        scalar(F64, 0), y, rocsparse_index_base_one, NULL));
    CHECK_EQUAL(F64, y, ((number[]){10, 20}), 2);
}

TEST(matrices_without_rows_or_columns_get_all_their_offsets_and_scale_y) {
    int *ones = upload_ints((int[]){0, 0, 0}, 3, 1), *offsets = device_memory(3 * sizeof(int));
    OK(rocsparse_dcsr2csc(handle, 0, 2, 0, NULL, ones, NULL, NULL, NULL, offsets, 1, 1, NULL));
    CHECK_INTS(offsets, ((int[]){0, 0, 0}), 3, 1);

    rocsparse_hyb_mat hyb;
    void* y = upload(F64, (number[]){1, 2}, 2);
    offsets = device_memory(3 * sizeof(int));
    OK(rocsparse_create_hyb_mat(&hyb));
    OK(rocsparse_dcsr2hyb(handle, 2, 0, new_descr(1), NULL, ones, NULL, hyb, 0, 0));
    OK(rocsparse_dhybmv(handle, NONE, scalar(F64, 1), new_descr(1), hyb, NULL, scalar(F64, 3), y));
    OK(rocsparse_dhyb2csr(handle, new_descr(1), hyb, NULL, offsets, NULL, NULL));
    OK(rocsparse_destroy_hyb_mat(hyb));
    CHECK_EQUAL(F64, y, ((number[]){3, 6}), 2);
    CHECK_INTS(offsets, ((int[]){0, 0, 0}), 3, 1);
}

TEST(roti_rounds_both_products) {
    /* c x rounds to 1 + 2^-11, so the sum is 0. Fused, it would be 2^-24. */
    number c = 1 + 0x1p-12;
    void *x = upload(F32, &c, 1), *y = upload(F32, (number[]){-1 - 0x1p-11}, 1);
    OK(rocsparse_sroti(handle, 1, x, upload_ints((int[]){0}, 1, 0), y, scalar(F32, c),
                       scalar(F32, 1), 0));
    CHECK_EQUAL(F32, x, ((number[]){0}), 1);
    CHECK_NEAR(F32, y, ((number[]){-c * (2 + 0x1p-11)}), 1, 4);
}
