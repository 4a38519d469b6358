#include "dense.h"
#include "matrix.h"

/* The dense operands and scalars of C = alpha op(A) op(B) + beta C, where op(A) has k columns. */
typedef struct {
    precision p;
    int k;
    number alpha, beta;
    dense_batch a, b;
} product;

static product random_product(precision p, matrix c, int k, rocsparse_operation op_a, layout a,
                              rocsparse_operation op_b, layout b) {
    return (product){p, k, random_number(p), random_number(p),
                     random_dense(p, op_a, c.m, k, a, 1), random_dense(p, op_b, k, c.n, b, 1)};
}

static rocsparse_status sddmm(product x, rocsparse_spmat_descr c) {
    return rocsparse_sddmm(handle, x.a.op, x.b.op, scalar(x.p, x.alpha), x.a.descr, x.b.descr,
                           scalar(x.p, x.beta), c, datatype(x.p), rocsparse_sddmm_alg_default,
                           NULL);
}

static matrix host_sddmm(product x, int member, matrix c) {
    number* values = NEW(number, c.nnz);
    for (int e = 0; e < c.nnz; e++) {
        number sum = 0;
        for (int t = 0, i = c.rows[e], j = c.columns[e]; t < x.k; t++)
            sum += dense_value(x.a, member, i, t) * dense_value(x.b, member, t, j);
        values[e] = x.alpha * sum + x.beta * c.values[e];
    }
    c.values = values;
    return c;
}

/* Checks one member of the descriptor, whose values were those of `c`. */
static void check_member(product x, rocsparse_spmat_descr descr, int member, matrix c) {
    void* values;
    rocsparse_format format;
    OK(rocsparse_spmat_get_values(descr, &values));
    OK(rocsparse_spmat_get_format(descr, &format));
    matrix expected = apply_operation(format == CSC ? T : N, host_sddmm(x, member, c));
    CHECK_EQUAL(x.p, (char*)values + member * c.nnz * size_of(x.p), expected.values, c.nnz);
}

static void check(product x, matrix c, rocsparse_format format) {
    context("precision %d, format %d, k %d, operations %d and %d, orders %d and %d", x.p, format,
            x.k, x.a.op, x.b.op, x.a.order, x.b.order);
    rocsparse_spmat_descr descr = new_spmat(x.p, c, format, I32, I32, random_below(2));
    OK(sddmm(x, descr));
    check_member(x, descr, 0, c);
}

TEST(sddmm_matches_a_hand_computed_product) {
    /* | 1 2 | | 5 6 | = | 19 22 |, doubled and added to 3 | 1 . |
     * | 3 4 | | 7 8 |   | 43 50 |                         | 2 3 | */
    matrix c = from_dense(2, 2, (number[]){1, 0, 2, 3});
    layout tight = {rocsparse_order_row, 0, 0};
    product x = random_product(F64, c, 2, N, tight, N, tight);
    x.alpha = 2, x.beta = 3;
    OK(rocsparse_dnmat_set_values(x.a.descr, upload(F64, (number[]){1, 2, 3, 4}, 4)));
    OK(rocsparse_dnmat_set_values(x.b.descr, upload(F64, (number[]){5, 6, 7, 8}, 4)));
    rocsparse_spmat_descr descr = new_spmat(F64, c, CSR, I32, I32, 1);

    size_t size = 1;
    void *alpha = scalar(F64, 2), *beta = scalar(F64, 3), *values;
    OK(rocsparse_sddmm_buffer_size(handle, N, N, alpha, x.a.descr, x.b.descr, beta, descr,
                                   datatype(F64), rocsparse_sddmm_alg_default, &size));
    CHECK(size == 0);
    OK(rocsparse_sddmm_preprocess(handle, N, N, alpha, x.a.descr, x.b.descr, beta, descr,
                                  datatype(F64), rocsparse_sddmm_alg_default, NULL));
    OK(sddmm(x, descr));
    OK(rocsparse_spmat_get_values(descr, &values));
    CHECK_EQUAL(F64, values, ((number[]){41, 92, 109}), 3);
}

TEST(every_format_takes_every_operation_and_order) {
    const rocsparse_format formats[] = {CSR, CSC, COO, rocsparse_format_coo_aos};
    const layout layouts[] = {PACKED_ROWS, ODD_COLUMNS};
    matrix c = random_matrix(C32, 17, 23, 9);
    for (int f = 0; f < 4; f++) for (int op_a = N; op_a <= H; op_a++) {
        for (int op_b = N; op_b <= H; op_b++) for (int l = 0; l < 4; l++) {
            product x = random_product(C32, c, 20, op_a, layouts[l / 2], op_b, layouts[l % 2]);
            check(x, c, formats[f]);
        }
    }
}

TEST(dot_products_may_have_any_length) {
    static const int LENGTHS[] = {0, 1, 3, 4, 8, 12, 16, 64, 75, 100, 512};
    matrix c = random_matrix(F32, 17, 23, 9);
    for (size_t k = 0; k < COUNT(LENGTHS); k++)
        check(random_product(F32, c, LENGTHS[k], N, PACKED_ROWS, T, PACKED_ROWS), c, CSR);
    FOR_PRECISIONS(p) FOR_POINTER_MODES {
        check(random_product(p, c, 64, N, PACKED_ROWS, T, PACKED_ROWS), c, CSR);
        check(random_product(p, c, 64, N, ODD_ROWS, T, ODD_ROWS), c, CSR);
        check(random_product(p, c, 13, N, ODD_COLUMNS, N, ODD_ROWS), c, CSR);
    }
}

/* A GPU reads short ones in place, and copies long ones. */
TEST(dot_products_may_be_strided_in_either_operand) {
    static const int LENGTHS[] = {3, 14, 70, 1001};
    const layout layouts[] = {ODD_COLUMNS, PACKED_ROWS};
    matrix c = random_matrix(F32, 300, 230, 40);
    for (size_t k = 0; k < COUNT(LENGTHS); k++) for (int l = 0; l < 3; l++) {
        product x = random_product(F32, c, LENGTHS[k], N, layouts[l / 2], T, layouts[l % 2]);
        check(x, c, l == 0 && k == 2 ? COO : CSR);
    }
}

TEST(spans_cross_long_rows_and_runs_of_empty_ones) {
    enum { M = 3000, COLUMNS = 4000 };
    int* lengths = NEW(int, M);
    for (int i = 100; i < M - 100; i++) lengths[i] = i / 200 % 2 ? 0 : random_below(12);
    for (int i = 150; i < M; i += 75) lengths[i] = COLUMNS - random_below(500);
    matrix c = with_row_lengths(F32, M, COLUMNS, lengths);
    check(random_product(F32, c, 4, N, PACKED_ROWS, T, PACKED_ROWS), c, CSR);
}

TEST(rows_go_to_teams_waves_and_blocks_by_their_lengths) {
    enum { M = 400, COLUMNS = 1300 };
    int lengths[M];
    for (int i = 0; i < M; i++) lengths[i] = i < 130 ? 5 : i / 40 % 2 ? 0 : random_below(9);
    lengths[170] = 90, lengths[300] = COLUMNS, lengths[301] = 512, lengths[M - 1] = 700;
    matrix c = with_row_lengths(F32, M, COLUMNS, lengths);
    check(random_product(F32, c, 64, N, PACKED_ROWS, T, PACKED_ROWS), c, CSR);
    check(random_product(F32, c, 100, N, PACKED_ROWS, T, PACKED_ROWS), c, CSR);

    for (int i = 0; i < 7; i++) lengths[i] = 41 + i;
    c = with_row_lengths(F32, 7, COLUMNS, lengths);
    check(random_product(F32, c, 64, N, PACKED_ROWS, T, PACKED_ROWS), c, CSR);
}

TEST(indices_may_be_wide) {
    matrix c = random_matrix(F64, 17, 23, 9);
    rocsparse_spmat_descr descrs[] = {new_spmat(F64, c, CSR, I64, I32, 1),
                                      new_spmat(F64, c, CSC, I64, I64, 0),
                                      new_spmat(F64, c, COO, I64, I64, 1)};
    product x = random_product(F64, c, 20, N, PACKED_ROWS, T, PACKED_ROWS);
    for (size_t k = 0; k < COUNT(descrs); k++) {
        OK(sddmm(x, descrs[k]));
        check_member(x, descrs[k], 0, c);
    }
}

TEST(ell_padding_is_left_alone) {
    enum { M = 37, WIDTH = 5, SLOTS = M * WIDTH };
    FOR_BASES(base) {
        matrix c = random_matrix(F32, M, 23, WIDTH);
        product x = random_product(F32, c, 20, N, PACKED_ROWS, T, PACKED_ROWS);
        matrix result = host_sddmm(x, 0, c);
        int columns[SLOTS];
        number before[SLOTS], after[SLOTS];
        for (int at = 0; at < SLOTS; at++) {
            int e = c.offsets[at % M] + at / M;
            bool used = e < c.offsets[at % M + 1];
            columns[at] = used ? c.columns[e] : -1 - base;
            before[at] = used ? c.values[e] : 7;
            after[at] = used ? result.values[e] : 7;
        }
        rocsparse_spmat_descr descr;
        void* values = upload(F32, before, SLOTS);
        OK(rocsparse_create_ell_descr(&descr, M, c.n, upload_ints(columns, SLOTS, base), values,
                                      WIDTH, I32, base, datatype(F32)));
        defer(destroy_spmat, descr);
        OK(sddmm(x, descr));
        CHECK_EQUAL(F32, values, after, SLOTS);
    }
}

TEST(batches_may_share_either_operand) {
    enum { MEMBERS = 3, M = 20, COLUMNS = 23, K = 20, LONG = 803 };
    const rocsparse_format formats[] = {CSR, CSC, COO};
    matrix members[MEMBERS];
    for (int b = 0; b < MEMBERS; b++) {
        int lengths[M];
        for (int i = 0; i < M; i++) lengths[(i + b) % M] = i % 9;
        members[b] = with_row_lengths(C32, M, COLUMNS, lengths);
    }
    for (int f = 0; f < 3; f++) for (int shared = 0; shared < 3; shared++) {
        context("format %d, shared operand %d", formats[f], shared);
        rocsparse_spmat_descr c = new_spmat_batch(C32, members, MEMBERS, formats[f], f % 2);
        product x = random_product(C32, *members, K, N, PACKED_ROWS, T, PACKED_ROWS);
        EXPECT(invalid_value, sddmm(x, c));
        if (shared != 1) x.a = random_dense(C32, N, M, K, PACKED_ROWS, MEMBERS);
        if (shared != 2) x.b = random_dense(C32, T, K, COLUMNS, PACKED_ROWS, MEMBERS);
        OK(sddmm(x, c));
        for (int b = 0; b < MEMBERS; b++) check_member(x, c, b, members[b]);

        c = new_spmat_batch(C32, members, MEMBERS, formats[f], f % 2);
        x.k = LONG;
        x.a = random_dense(C32, N, M, LONG, ODD_COLUMNS, shared == 1 ? 1 : MEMBERS);
        x.b = random_dense(C32, T, LONG, COLUMNS, ODD_COLUMNS, shared == 2 ? 1 : MEMBERS);
        OK(sddmm(x, c));
        for (int b = 0; b < MEMBERS; b++) check_member(x, c, b, members[b]);
    }
}

TEST(a_zero_beta_ignores_what_c_holds) {
    matrix c = random_matrix(F32, 17, 23, 9);
    FOR_POINTER_MODES {
        product x = random_product(F32, c, 64, N, PACKED_ROWS, T, PACKED_ROWS);
        rocsparse_spmat_descr descr = new_spmat(F32, c, CSR, I32, I32, 0);
        OK(rocsparse_spmat_set_values(descr, device_memory(c.nnz * sizeof(float))));
        x.beta = 0;
        OK(sddmm(x, descr));
        check_member(x, descr, 0, c);
    }
}

TEST(empty_matrices_are_accepted) {
    static const int SIZES[][2] = {{0, 4}, {3, 0}, {3, 4}};
    for (size_t s = 0; s < COUNT(SIZES); s++) {
        matrix c = random_matrix(F32, SIZES[s][0], SIZES[s][1], 0);
        check(random_product(F32, c, 5, N, ODD_ROWS, N, ODD_ROWS), c, CSR);
    }
}

TEST(refusals_leave_c_alone) {
    matrix c = from_dense(2, 3, (number[]){1, 0, 2, 0, 3, 0});
    rocsparse_spmat_descr descr = new_spmat(F32, c, CSR, I32, I32, 0);
    product x = random_product(F32, c, 4, N, ODD_ROWS, N, ODD_ROWS), wrong = x;
    EXPECT(invalid_pointer, sddmm(x, NULL));
    wrong.b.op = 7;
    EXPECT(invalid_value, sddmm(wrong, descr));
    wrong.b.op = T;
    EXPECT(invalid_size, sddmm(wrong, descr));
    wrong.b = random_dense(F64, N, 4, 3, ODD_ROWS, 1);
    EXPECT(not_implemented, sddmm(wrong, descr));

    void* values;
    OK(rocsparse_spmat_get_values(descr, &values));
    CHECK_EQUAL(F32, values, c.values, c.nnz);
}
