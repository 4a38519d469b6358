#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dense.h"
#include "gpu.h"
#include "matrix.h"

/* The dense operands and scalars of C = alpha op(A) op(B) + beta C, where op(A) is m by k. */
typedef struct {
    precision p;
    int m, n;
    number alpha, beta;
    dense_batch b, c;
} product;

static product random_product(precision p, int m, int k, int n, rocsparse_operation op_b, layout b,
                              layout c) {
    return (product){p, m, n, random_number(p), random_number(p),
                     random_dense(p, op_b, k, n, b, 1), random_dense(p, N, m, n, c, 1)};
}

/* Does the product on the host, given op(A) for each member, and compares C, gaps and all. */
static void check_product(product x, const matrix* a, int members_of_a) {
    for (int member = 0; member < x.c.members; member++) {
        matrix one = a[member % members_of_a];
        for (int i = 0; i < x.m; i++) for (int j = 0; j < x.n; j++) {
            number sum = 0, *c = dense_place(x.c, member, i, j);
            for (int k = one.offsets[i]; k < one.offsets[i + 1]; k++)
                sum += one.values[k] * dense_value(x.b, member, one.columns[k], j);
            *c = x.alpha * sum + x.beta * *c;
        }
    }
    CHECK_EQUAL(x.p, x.c.device, x.c.host, x.c.size);
}

static rocsparse_status spmm_stage(product x, rocsparse_operation op, rocsparse_spmat_descr a,
                                   rocsparse_spmm_alg alg, rocsparse_spmm_stage stage, size_t* size,
                                   void* buffer) {
    return rocsparse_spmm(handle, op, x.b.op, scalar(x.p, x.alpha), a, x.b.descr,
                          scalar(x.p, x.beta), x.c.descr, datatype(x.p), alg, stage, size, buffer);
}

/* Unprepared, and with no buffer. */
static rocsparse_status spmm(product x, rocsparse_operation op, rocsparse_spmat_descr a) {
    return spmm_stage(x, op, a, rocsparse_spmm_alg_default, rocsparse_spmm_stage_compute, NULL,
                      NULL);
}

/* Unprepared, with the buffer that it asks for. */
static rocsparse_status buffered_spmm(product x, rocsparse_operation op, rocsparse_spmat_descr a) {
    size_t size;
    OK(spmm_stage(x, op, a, 0, rocsparse_spmm_stage_buffer_size, &size, NULL));
    return spmm_stage(x, op, a, 0, rocsparse_spmm_stage_compute, NULL, workspace(size));
}

static void check_generic(precision p, matrix a, rocsparse_format format, rocsparse_operation op_a,
                          rocsparse_operation op_b, int n, layout b, layout c) {
    context("format %d, operations %d and %d, %d columns, orders %d and %d", format, op_a, op_b, n,
            b.order, c.order);
    matrix applied = apply_operation(op_a, a);
    product x = random_product(p, applied.m, applied.n, n, op_b, b, c);
    rocsparse_spmat_descr descr = new_spmat(p, a, format, I32, I32, random_below(2));
    OK(spmm(x, op_a, descr));
    check_product(x, &applied, 1);
    x.c = random_dense(p, N, applied.m, n, c, 1);
    OK(buffered_spmm(x, op_a, descr));
    check_product(x, &applied, 1);
}

/* Short and empty rows around long ones, among them the first and the last. */
static matrix skewed_matrix(precision p, int m, int n, int longest) {
    int* lengths = NEW(int, m);
    for (int i = 0; i < m; i++) lengths[i] = random_below(4);
    lengths[0] = longest / 4 + 1;
    lengths[1] = longest / 4;
    lengths[m / 2] = longest;
    lengths[m / 2 + 1] = lengths[m - 1] = longest / 2;
    return with_row_lengths(p, m, n, lengths);
}

TEST(csrmm_matches_a_hand_computed_product) {
    /* 2 | 1 0 2 | | 1 4 | + 3 | 1 3 | = | 17 41 |
     *   | 0 3 0 | | 2 5 |     | 2 4 |   | 18 42 |
     *             | 3 6 |                          */
    device_matrix a = upload_matrix(F64, from_dense(2, 3, (number[]){1, 0, 2, 0, 3, 0}), 1);
    void* b = upload(F64, (number[]){1, 2, 3, 4, 5, 6}, 6);
    void* c = upload(F64, (number[]){1, 2, 3, 4}, 4);
    OK(rocsparse_dcsrmm(handle, N, N, 2, 2, 3, 3, scalar(F64, 2), new_descr(1), a.values, a.offsets,
                        a.columns, b, 3, scalar(F64, 3), c, 2));
    CHECK_EQUAL(F64, c, ((number[]){17, 18, 41, 42}), 4);
}

TEST(csrmm_takes_every_operation) {
    FOR_PRECISIONS(p) FOR_POINTER_MODES for (int op_a = N; op_a <= H; op_a++) {
        for (int op_b = N; op_b <= H; op_b++) {
            context("precision %d, operations %d and %d", p, op_a, op_b);
            int base = random_below(2), n = 13;
            matrix a = random_matrix(p, 37, 23, 9), applied = apply_operation(op_a, a);
            device_matrix d = upload_matrix(p, a, base);
            product x = random_product(p, applied.m, applied.n, n, op_b, ODD_COLUMNS, ODD_COLUMNS);
            OK(CALL(p, csrmm, handle, op_a, op_b, a.m, n, a.n, a.nnz, scalar(p, x.alpha),
                    new_descr(base), d.values, d.offsets, d.columns, x.b.device, x.b.ld,
                    scalar(p, x.beta), x.c.device, x.c.ld));
            check_product(x, &applied, 1);
        }
    }
}

TEST(gemmi_multiplies_by_the_transpose) {
    FOR_PRECISIONS(p) FOR_POINTER_MODES for (int k = 0; k <= 23; k += 23) {
        /* As the transposed product, whose row-major operands are gemmi's column-major ones. */
        int m = 13, base = random_below(2);
        matrix b = random_matrix(p, 37, k, 9);
        device_matrix d = upload_matrix(p, b, base);
        product x = random_product(p, b.m, k, m, N, ODD_ROWS, ODD_ROWS);
        OK(CALL(p, gemmi, handle, N, T, m, b.m, k, b.nnz, scalar(p, x.alpha), x.b.device, x.b.ld,
                new_descr(base), d.values, d.offsets, d.columns, scalar(p, x.beta), x.c.device,
                x.c.ld));
        check_product(x, &b, 1);
    }
}

TEST(gemmi_adds_a_long_row_in_order) {
    /* Added in order, every 1 is lost against 2^24. */
    enum { K = 2000 };
    number *ones = NEW(number, K), *row = NEW(number, K);
    for (int k = 0; k < K; k++) ones[k] = row[k] = 1;
    row[0] = 1 << 24;
    device_matrix b = upload_matrix(F32, from_dense(1, K, row), 0);
    void* c = device_memory(sizeof(float));
    OK(rocsparse_sgemmi(handle, N, T, 1, 1, K, K, scalar(F32, 1), upload(F32, ones, K), 1,
                        new_descr(0), b.values, b.offsets, b.columns, scalar(F32, 0), c, 1));
    CHECK_EQUAL(F32, c, row, 1);
}

/* The m by n corner of the matrix that has a random block for each entry of `blocks`. Block k is
 * stored at `places[k]` of `values`, or at k if there are no places. */
static matrix expand(matrix blocks, const int* places, const number* values, int height, int width,
                     rocsparse_direction dir, int m, int n) {
    number* dense = NEW(number, m * n);
    for (int k = 0; k < blocks.nnz; k++) for (int at = 0; at < height * width; at++) {
        bool by_rows = dir == rocsparse_direction_row;
        int i = blocks.rows[k] * height + (by_rows ? at / width : at % height);
        int j = blocks.columns[k] * width + (by_rows ? at % width : at / height);
        int place = places ? places[k] : k;
        if (i < m && j < n) dense[i * n + j] = values[place * height * width + at];
    }
    return from_dense(m, n, dense);
}

static void check_blocks(precision p, matrix blocks, int height, int width,
                         rocsparse_operation op) {
    for (int dir = 0; dir <= 1; dir++) {
        context("precision %d, blocks of %d by %d, direction %d", p, height, width, dir);
        int m = blocks.m * height, k = blocks.n * width, n = 11, base = random_below(2);
        int count = blocks.nnz * height * width;
        number* values = random_numbers(p, count);
        device_matrix d = upload_matrix(p, blocks, base);
        product x = random_product(p, m, k, n, op, ODD_COLUMNS, ODD_COLUMNS);
        void *alpha = scalar(p, x.alpha), *beta = scalar(p, x.beta), *a = upload(p, values, count);
        if (height == width)
            OK(CALL(p, bsrmm, handle, dir, N, op, blocks.m, n, blocks.n, blocks.nnz, alpha,
                    new_descr(base), a, d.offsets, d.columns, height, x.b.device, x.b.ld, beta,
                    x.c.device, x.c.ld));
        else
            OK(CALL(p, gebsrmm, handle, dir, N, op, blocks.m, n, blocks.n, blocks.nnz, alpha,
                    new_descr(base), a, d.offsets, d.columns, height, width, x.b.device, x.b.ld,
                    beta, x.c.device, x.c.ld));
        matrix expanded = expand(blocks, NULL, values, height, width, dir, m, k);
        check_product(x, &expanded, 1);
    }
}

TEST(blocks_may_have_any_shape) {
    static const int SHAPES[][2] = {{1, 1}, {1, 5}, {2, 2}, {3, 1}, {7, 3}, {17, 17}};
    for (size_t s = 0; s < COUNT(SHAPES); s++)
        check_blocks(F32, random_matrix(F32, 19, 7, 4), SHAPES[s][0], SHAPES[s][1], N);
    FOR_PRECISIONS(p) FOR_POINTER_MODES {
        check_blocks(p, random_matrix(p, 19, 7, 4), 4, 4, T);
        check_blocks(p, random_matrix(p, 19, 7, 4), 7, 2, T);
    }
}

TEST(long_rows_of_blocks_are_shared_out) {
    check_blocks(F32, skewed_matrix(F32, 40, 300, 256), 7, 4, N);
    check_blocks(C64, skewed_matrix(C64, 40, 300, 256), 7, 4, T);
}

/* The last blocks overhang the matrix by `overhang`, and so does `ell_cols` its last slot. */
static void check_blocked_ell(precision p, int size, int overhang, rocsparse_indextype index,
                              rocsparse_operation op, layout l) {
    enum { SLOTS = 3 };
    FOR_BASES(base) for (int dir = 0; dir <= 1; dir++) {
        context("blocks of %d, overhang %d, direction %d", size, overhang, dir);
        matrix blocks = random_matrix(p, 9, 5, SLOTS);
        int m = blocks.m * size - overhang, k = blocks.n * size - overhang;
        int slots = blocks.m * SLOTS;
        int *columns = NEW(int, slots), *places = NEW(int, blocks.nnz);
        for (int at = 0; at < slots; at++) columns[at] = -1 - base;
        for (int e = 0; e < blocks.nnz; e++) {
            places[e] = (e - blocks.offsets[blocks.rows[e]]) * blocks.m + blocks.rows[e];
            columns[places[e]] = blocks.columns[e];
        }
        number* values = random_numbers(p, slots * size * size);

        rocsparse_spmat_descr a;
        OK(rocsparse_create_bell_descr(&a, m, k, dir, size, SLOTS * size + overhang,
                                       upload_indices(index, columns, slots, base),
                                       upload(p, values, slots * size * size), index, base,
                                       datatype(p)));
        defer(destroy_spmat, a);
        product x = random_product(p, m, k, 12, op, l, l);
        OK(spmm(x, N, a));
        matrix expanded = expand(blocks, places, values, size, size, dir, m, k);
        check_product(x, &expanded, 1);
    }
}

TEST(blocked_ell_skips_its_padding) {
    check_blocked_ell(F32, 4, 0, I32, N, PACKED_ROWS);
    check_blocked_ell(F32, 4, 3, I32, N, PACKED_ROWS);
    check_blocked_ell(F64, 1, 0, I64, N, ODD_COLUMNS);
    check_blocked_ell(C32, 5, 1, I32, H, ODD_COLUMNS);
}

TEST(every_format_takes_every_operation_and_order) {
    const rocsparse_format formats[] = {CSR, CSC, COO};
    const layout layouts[] = {PACKED_ROWS, ODD_COLUMNS};
    matrix a = random_matrix(C32, 37, 23, 9);
    for (int f = 0; f < 3; f++) for (int op_a = N; op_a <= H; op_a++) {
        for (int op_b = N; op_b <= H; op_b++) for (int l = 0; l < 4; l++)
            check_generic(C32, a, formats[f], op_a, op_b, 12, layouts[l / 2], layouts[l % 2]);
    }
}

TEST(any_number_of_columns_fits_the_tiles) {
    static const int COLUMNS[] = {1, 2, 3, 4, 32, 45, 128, 600};
    matrix a = random_matrix(F32, 41, 19, 9);
    for (size_t k = 0; k < COUNT(COLUMNS); k++) for (int op = N; op <= T; op++) {
        check_generic(F32, a, CSR, op, N, COLUMNS[k], PACKED_ROWS, PACKED_ROWS);
        check_generic(F32, a, CSR, op, N, COLUMNS[k], ODD_COLUMNS, ODD_COLUMNS);
    }
    check_generic(F32, a, CSR, N, N, 32, PACKED_ROWS, ODD_ROWS);
    check_generic(F32, a, CSR, N, N, 32, ODD_ROWS, PACKED_ROWS);
}

/* The sizes suit the simulated GPU, and one of 132 processors. Few columns keep A from being transposed. */
TEST(a_column_major_c_is_added_to_by_rows) {
    static const int SIZES[][2] = {{260, 40}, {2400, 130}};
    for (size_t s = 0; s < COUNT(SIZES); s++) for (int k = 0; k < (s ? 2 : 6); k++) {
        precision p = k % 3 == 2 ? C32 : k % 3 ? F64 : F32;
        int m = SIZES[s][0], n = m / 2, members = k < 3 ? 1 : 2;
        context("size %d, case %d", m, k);
        matrix a = random_matrix(p, m, n, SIZES[s][1]), applied = apply_operation(H, a);
        layout b = k == 5 ? ODD_ROWS : ODD_COLUMNS;
        product x = random_product(p, n, m, 22, N, b, ODD_COLUMNS);
        x.b = random_dense(p, N, m, 22, b, members);
        x.c = random_dense(p, N, n, 22, ODD_COLUMNS, members);
        if (k % 2) x.beta = 0;
        OK(spmm(x, H, new_spmat(p, a, CSR, I32, I32, k % 2)));
        check_product(x, &applied, 1);
    }
}

/* The CPU has a loop for each number of registers that a row of C fills. */
TEST(every_precision_takes_every_width_of_panel) {
    static const int COLUMNS[] = {2, 4, 8, 12, 16, 24, 48, 64};
    SKIP_UNLESS(!has_gpu());
    FOR_PRECISIONS(p) for (size_t k = 0; k < COUNT(COLUMNS); k++) {
        context("precision %d, %d columns", p, COLUMNS[k]);
        check_generic(p, random_matrix(p, 70, 19, 9), CSR, N, N, COLUMNS[k], PACKED_ROWS, PACKED_ROWS);
    }
}

TEST(long_rows_are_shared_out) {
    matrix a = skewed_matrix(F32, 300, 1100, 1024);
    for (int op = N; op <= T; op++) {
        check_generic(F32, a, CSR, op, N, 128, PACKED_ROWS, PACKED_ROWS);
        check_generic(F32, a, CSR, op, N, 45, ODD_ROWS, ODD_ROWS);
        check_generic(F32, a, CSR, op, N, 13, ODD_COLUMNS, ODD_COLUMNS);
    }
    a = skewed_matrix(C32, 300, 1100, 1024);
    check_generic(C32, a, COO, N, H, 12, ODD_COLUMNS, PACKED_ROWS);
}

/* Runs of empty, short and middling rows, between rows that end on and around multiples of 128. */
TEST(rows_go_to_teams_waves_and_blocks_by_their_lengths) {
    enum { M = 700, K = 1700 };
    static const int LONG[] = {1024, 1025, 511, 1536, 513, 1600};
    int lengths[M];
    for (int i = 0; i < M; i++) lengths[i] = i / 70 % 3 == 1 ? 0 : random_below(i / 70 == 3 ? 60 : 5);
    for (size_t k = 0; k < COUNT(LONG); k++) lengths[k < 4 ? k : 100 * k + 199] = LONG[k];
    matrix a = with_row_lengths(F32, M, K, lengths);
    check_generic(F32, a, CSR, N, N, 32, PACKED_ROWS, PACKED_ROWS);
    check_generic(F32, a, CSR, N, N, 1, ODD_COLUMNS, ODD_COLUMNS);
    check_generic(F32, a, COO, N, N, 29, ODD_COLUMNS, ODD_COLUMNS);
}

TEST(few_even_rows_are_cut_into_slices) {
    for (int length = 21; length <= 45; length += 24) {
        int lengths[19];
        for (int i = 0; i < 19; i++) lengths[i] = i == 3 ? 0 : length + i % 5;
        matrix a = with_row_lengths(F32, 19, 60, lengths);
        check_generic(F32, a, CSR, N, N, 32, PACKED_ROWS, PACKED_ROWS);
        check_generic(F32, a, CSR, N, N, 4, PACKED_ROWS, PACKED_ROWS);
        check_generic(F32, a, CSR, N, N, 29, ODD_COLUMNS, ODD_COLUMNS);
    }
}

/* So many passes that the parts of a row must be few. */
TEST(many_passes_share_the_helpers) {
    enum { MEMBERS = 90, M = 40, K = 1400 };
    int lengths[M];
    for (int i = 0; i < M; i++) lengths[i] = i % 13 == 1 ? 1200 + i : i == 20 ? 600 : i % 4;
    matrix a = with_row_lengths(F32, M, K, lengths);
    product x = random_product(F32, M, K, 68, N, PACKED_ROWS, PACKED_ROWS);
    x.c = random_dense(F32, N, M, 68, PACKED_ROWS, MEMBERS);
    matrix* members = NEW(matrix, MEMBERS);
    for (int b = 0; b < MEMBERS; b++) members[b] = a;
    OK(spmm(x, N, new_spmat_batch(F32, members, MEMBERS, CSR, 1)));
    check_product(x, &a, 1);
}

/* With this many entries and columns, a GPU sums the parts of long rows in the caller's buffer. */
TEST(parts_of_long_rows_may_meet_in_the_buffer) {
    int lengths[700];
    for (int i = 0; i < 700; i++) lengths[i] = i % 60 == 7 ? 700 - i / 4 : i % 3;
    matrix a = with_row_lengths(C64, 700, 700, lengths);
    product x = random_product(C64, a.m, a.n, 640, N, PACKED_ROWS, PACKED_ROWS);
    rocsparse_spmat_descr descr = new_spmat(C64, a, CSR, I32, I32, 0);
    size_t size;
    OK(spmm_stage(x, N, descr, 0, rocsparse_spmm_stage_buffer_size, &size, NULL));
    CHECK(!has_gpu() || size > 512 << 10);
    OK(buffered_spmm(x, N, descr));
    check_product(x, &a, 1);
}

/* More chunks than one region has, and more rows than the scanners read at once. */
TEST(long_rows_are_found_among_very_many) {
    enum { M = 300000, K = 2000 };
    int* lengths = NEW(int, M);
    for (int i = 0; i < M; i += 1 + random_below(3000)) lengths[i] = 1 << random_below(11);
    lengths[M - 3] = K, lengths[M - 2] = 900, lengths[M - 1] = 40;
    matrix a = with_row_lengths(F32, M, K, lengths);
    layout tight = {rocsparse_order_row, 0, 0};
    product x = random_product(F32, M, K, 4, N, tight, tight);
    OK(spmm(x, N, new_spmat(F32, a, CSR, I32, I32, 1)));
    check_product(x, &a, 1);
}

/* C spans over 32 MiB, so the CPU writes it past the cache if it is aligned and not read. */
static void preprocess(product x, rocsparse_spmat_descr a) {
    OK(spmm_stage(x, N, a, 0, rocsparse_spmm_stage_preprocess, NULL, NULL));
}

/* Two windows of a list, with teams of every size, and rows of several blocks. */
TEST(preprocessing_lists_rows_of_every_length) {
    enum { M = 1100, K = 2500 };
    int lengths[M];
    for (int i = 0; i < M; i++) lengths[i] = i % 41 == 3 ? random_below(4 << i % 9) : random_below(6);
    lengths[7] = K, lengths[M - 1] = K - 300;
    matrix a = with_row_lengths(F32, M, K, lengths);
    static const int WIDTHS[] = {4, 32, 200};
    for (size_t w = 0; w < COUNT(WIDTHS); w++) {
        context("%d columns", WIDTHS[w]);
        product x = random_product(F32, M, K, WIDTHS[w], N, PACKED_ROWS, PACKED_ROWS);
        rocsparse_spmat_descr descr = new_spmat(F32, a, CSR, I32, I32, w % 2);
        preprocess(x, descr);
        OK(spmm(x, N, descr));
        check_product(x, &a, 1);
    }
}

/* So many short rows that a block takes several rounds of the list. */
TEST(a_long_list_is_taken_in_turns) {
    enum { M = 66000, K = 50 };
    int* lengths = NEW(int, M);
    for (int i = 0; i < M; i++) lengths[i] = i % 9000 == 1 ? K : 1 + i % 3;
    matrix a = with_row_lengths(F64, M, K, lengths);
    layout tight = {rocsparse_order_row, 0, 0};
    product x = random_product(F64, M, K, 33, N, tight, tight);
    rocsparse_spmat_descr descr = new_spmat(F64, a, CSR, I32, I32, 0);
    preprocess(x, descr);
    OK(spmm(x, N, descr));
    check_product(x, &a, 1);
}

TEST(a_preprocessed_product_is_right_for_another_pattern_or_width) {
    matrix a = skewed_matrix(F32, 300, 1100, 1024);
    int lengths[300];
    for (int i = 0; i < a.m; i++) lengths[(i + 7) % a.m] = a.offsets[i + 1] - a.offsets[i];
    matrix moved = with_row_lengths(F32, a.m, a.n, lengths);
    moved.columns = a.columns, moved.values = a.values;
    device_matrix d = upload_matrix(F32, a, 0);
    rocsparse_spmat_descr descr;
    OK(rocsparse_create_csr_descr(&descr, a.m, a.n, a.nnz, d.offsets, d.columns, d.values, I32, I32, 0,
                                  datatype(F32)));
    defer(destroy_spmat, descr);
    preprocess(random_product(F32, a.m, a.n, 32, N, PACKED_ROWS, PACKED_ROWS), descr);
    size_t bytes = (a.m + 1) * sizeof(int);
    OK(rocsparse_ext_memcpy(handle, d.offsets, moved.offsets, bytes, rocsparse_ext_host_to_device));
    for (int n = 32; n <= 128; n *= 4) {
        product x = random_product(F32, a.m, a.n, n, N, PACKED_ROWS, PACKED_ROWS);
        OK(spmm(x, N, descr));
        check_product(x, &moved, 1);
    }
}

TEST(preprocessing_may_come_before_the_pattern_is_written) {
    matrix a = skewed_matrix(F32, 300, 1100, 1024);
    int junk[301];
    for (int i = 0; i <= a.m; i++) junk[i] = i % 2 ? -(1 << 30) : 1 << 30;
    device_matrix d = upload_matrix(F32, a, 0);
    int* offsets = upload_ints(junk, a.m + 1, 0);
    rocsparse_spmat_descr descr;
    OK(rocsparse_create_csr_descr(&descr, a.m, a.n, a.nnz, offsets, d.columns, d.values, I32, I32, 0,
                                  datatype(F32)));
    defer(destroy_spmat, descr);
    product x = random_product(F32, a.m, a.n, 32, N, PACKED_ROWS, PACKED_ROWS);
    SKIP_UNLESS(!getenv("ROCSPARSE_CHECK"));
    preprocess(x, descr);
    OK(rocsparse_ext_memcpy(handle, offsets, a.offsets, sizeof junk, rocsparse_ext_host_to_device));
    OK(spmm(x, N, descr));
    check_product(x, &a, 1);
}

TEST(a_large_c_is_streamed) {
    matrix a = random_matrix(F64, 70, 9, 4);
    for (int turn = 0; turn < 3; turn++) {
        layout wide = {rocsparse_order_row, 61000 + (turn == 1), 0};
        product x = random_product(F64, a.m, a.n, 70, N, PACKED_ROWS, wide);
        x.beta = turn == 2;
        OK(spmm(x, N, new_spmat(F64, a, CSR, I32, I32, 0)));
        check_product(x, &a, 1);
    }
}

/* B is too large for a processor's own caches, and neighbouring rows read it far apart. */
TEST(scattered_rows_of_a_large_b_are_fetched_ahead) {
    matrix a = random_matrix(F64, 150, 9000, 3);
    product x = random_product(F64, a.m, a.n, 32, N, PACKED_ROWS, PACKED_ROWS);
    OK(spmm(x, N, new_spmat(F64, a, CSR, I64, I64, 1)));
    check_product(x, &a, 1);
}

TEST(indices_may_be_wide) {
    matrix a = skewed_matrix(F64, 100, 1100, 1024);
    rocsparse_spmat_descr descrs[] = {new_spmat(F64, a, CSR, I64, I32, 1),
                                      new_spmat(F64, a, CSC, I64, I64, 0),
                                      new_spmat(F64, a, COO, I64, I64, 1)};
    for (size_t k = 0; k < COUNT(descrs); k++) {
        product x = random_product(F64, a.m, a.n, 8, N, PACKED_ROWS, PACKED_ROWS);
        OK(spmm(x, N, descrs[k]));
        check_product(x, &a, 1);
    }
}

TEST(batches_may_share_either_operand) {
    enum { MEMBERS = 3, M = 50, K = 400 };
    const rocsparse_format formats[] = {CSR, CSC, COO};
    matrix members[MEMBERS];
    for (int b = 0; b < MEMBERS; b++) {
        int lengths[M];
        for (int i = 0; i < M; i++) lengths[(i + b) % M] = i == 7 ? 300 : i % 3;
        members[b] = with_row_lengths(C32, M, K, lengths);
    }
    for (int f = 0; f < 3; f++) for (int shared = 0; shared < 3; shared++) {
        context("format %d, shared operand %d", formats[f], shared);
        int of_a = shared == 1 ? 1 : MEMBERS, of_b = shared == 2 ? 1 : MEMBERS;
        rocsparse_spmat_descr a = new_spmat_batch(C32, members, of_a, formats[f], f % 2);
        product x = random_product(C32, M, K, 12, N, PACKED_ROWS, PACKED_ROWS);
        x.b = random_dense(C32, N, K, 12, PACKED_ROWS, of_b);
        EXPECT(invalid_value, spmm(x, N, a));
        x.c = random_dense(C32, N, M, 12, PACKED_ROWS, MEMBERS);
        OK(spmm(x, N, a));
        check_product(x, members, of_a);
        x.b = random_dense(C32, N, K, 12, ODD_COLUMNS, of_b);
        x.c = random_dense(C32, N, M, 12, ODD_COLUMNS, MEMBERS);
        OK(buffered_spmm(x, N, a));
        check_product(x, members, of_a);
    }
}

/* The same entries, with two of them changing places. */
static matrix swapped(matrix a, int k, int l) {
    matrix b = {a.m, a.n, a.nnz, a.offsets, NEW(int, a.nnz), NEW(int, a.nnz), NEW(number, a.nnz)};
    for (int e = 0; e < a.nnz; e++) {
        int from = e == k ? l : e == l ? k : e;
        b.rows[e] = a.rows[from], b.columns[e] = a.columns[from], b.values[e] = a.values[from];
    }
    return b;
}

TEST(coo_may_be_in_any_order_whatever_its_descriptor_says) {
    const layout layouts[] = {PACKED_ROWS, ODD_COLUMNS};
    matrix a = skewed_matrix(F32, 300, 1100, 1024), t = apply_operation(T, a);
    matrix by_columns = {a.m, a.n, a.nnz, a.offsets, t.columns, t.rows, t.values};
    int last = a.offsets[a.m - 1];
    matrix orders[] = {by_columns, swapped(a, 0, a.nnz - 1), swapped(a, last - 1, last)};
    FOR_POINTER_MODES for (size_t k = 0; k < COUNT(orders); k++) for (int l = 0; l < 4; l++) {
        context("order %zu, case %d", k, l);
        product x = random_product(F32, a.m, a.n, 32, N, layouts[l % 2], layouts[l % 2]);
        OK((l < 2 ? spmm : buffered_spmm)(x, N, new_spmat(F32, orders[k], COO, I32, I32, k % 2)));
        check_product(x, &a, 1);
    }

    matrix members[] = {a, orders[1]};
    product x = random_product(F32, a.m, a.n, 32, N, PACKED_ROWS, PACKED_ROWS);
    x.c = random_dense(F32, N, a.m, 32, PACKED_ROWS, 2);
    OK(buffered_spmm(x, N, new_spmat_batch(F32, members, 2, COO, 0)));
    check_product(x, &a, 1);
}

TEST(coo_may_be_declared_unsorted) {
    matrix a = random_matrix(F32, 37, 23, 9), t = apply_operation(T, a);
    matrix by_columns = {a.m, a.n, a.nnz, a.offsets, t.columns, t.rows, t.values};
    product x = random_product(F32, a.m, a.n, 5, N, ODD_COLUMNS, ODD_COLUMNS);
    rocsparse_spmat_descr descr = new_spmat(F32, by_columns, COO, I32, I32, 0);
    rocsparse_storage_mode mode = rocsparse_storage_mode_unsorted;
    OK(rocsparse_spmat_set_attribute(descr, rocsparse_spmat_storage_mode, &mode, sizeof mode));
    OK(spmm(x, N, descr));
    check_product(x, &a, 1);
}

TEST(indices_past_the_last_offset_are_not_used) {
    matrix a = from_dense(2, 3, (number[]){1, 0, 2, 0, 3, 0}), padded = a;
    padded.nnz = 4;
    padded.columns = (int[]){0, 2, 1, 99};
    padded.values = (number[]){1, 2, 3, NAN};
    for (int op = N; op <= T; op++) {
        matrix applied = apply_operation(op, a);
        product x = random_product(F32, applied.m, applied.n, 5, N, ODD_COLUMNS, ODD_COLUMNS);
        OK(spmm(x, op, new_spmat(F32, padded, CSR, I32, I32, 0)));
        check_product(x, &applied, 1);
    }
}

TEST(a_zero_beta_ignores_what_c_holds) {
    const layout layouts[] = {{rocsparse_order_row, 0, 0}, {rocsparse_order_column, 0, 0}};
    FOR_POINTER_MODES for (int longest = 0; longest <= 9; longest += 9)
    for (int k = 0; k < 4; k++) {
        matrix a = random_matrix(F32, 23, 23, longest), applied = apply_operation(N + k / 2, a);
        product x = random_product(F32, a.m, a.n, 32, N, layouts[k % 2], layouts[k % 2]);
        x.beta = 0;
        x.c.device = device_memory(x.c.size * sizeof(float));
        OK(rocsparse_dnmat_set_values(x.c.descr, x.c.device));
        OK(spmm(x, N + k / 2, new_spmat(F32, a, CSR, I32, I32, 0)));
        check_product(x, &applied, 1);
    }
}

TEST(empty_products_still_scale_c) {
    static const int SIZES[][3] = {{0, 4, 5}, {3, 0, 5}, {3, 4, 0}, {3, 4, 5}};
    FOR_POINTER_MODES for (size_t s = 0; s < COUNT(SIZES); s++) {
        matrix a = random_matrix(F32, SIZES[s][0], SIZES[s][1], 0);
        check_generic(F32, a, CSR, N, N, SIZES[s][2], ODD_ROWS, ODD_COLUMNS);
        check_generic(F32, a, COO, T, N, SIZES[s][2], ODD_ROWS, ODD_ROWS);
        check_blocks(F32, a, 2, 2, N);
        check_blocks(F32, a, 2, 3, T);
    }
}

/* `a` is op(A), with values that round. Where a GPU would otherwise add in any order, the
 * deterministic switch must give the bits of its product in CSR. */
TEST(rounding_is_the_same_on_every_run) {
    matrix a = skewed_matrix(F32, 300, 1100, 1024);
    for (int k = 0; k < a.nnz; k++) a.values[k] /= 1 + random_below(1000);
    matrix t = apply_operation(T, a);
    matrix by_columns = {a.m, a.n, a.nnz, a.offsets, t.columns, t.rows, t.values};
    rocsparse_spmat_descr descrs[] = {
        new_spmat(F32, a, CSR, I32, I32, 0), new_spmat(F32, a, COO, I32, I32, 0),
        new_spmat(F32, by_columns, COO, I32, I32, 1), new_spmat(F32, t, CSR, I32, I32, 1)};
    rocsparse_ext_backend backend;
    OK(rocsparse_ext_get_backend(handle, &backend));
    bool on_cpu = backend == rocsparse_ext_backend_cpu;
    bool is_switched = getenv("ROCSPARSE_DETERMINISTIC") && !on_cpu;
    product x = random_product(F32, a.m, a.n, 32, N, PACKED_ROWS, PACKED_ROWS);
    x.beta = 0;
    number* first = NULL;
    for (int k = 0; k < (is_switched || on_cpu ? 4 : 2); k++) for (int run = 0; run < 3; run++) {
        context("matrix %d", k);
        OK(buffered_spmm(x, k == 3 ? T : N, descrs[k]));
        if (run == 0 && (k == 0 || !is_switched)) first = download(F32, x.c.device, x.c.size);
        else CHECK_EQUAL(F32, x.c.device, first, x.c.size);
    }
}

TEST(a_buffer_is_not_used_for_more_than_was_asked) {
    matrix a = random_matrix(F32, 37, 23, 9);
    rocsparse_spmat_descr descr = new_spmat(F32, a, CSR, I32, I32, 0);
    number* guard = random_numbers(F32, 2000);
    void* buffer = upload(F32, guard, 2000);
    for (int asked = 0; asked < 2; asked++) {
        size_t size;
        product x = random_product(F32, a.m, a.n, 2, N, ODD_COLUMNS, ODD_COLUMNS);
        if (asked) OK(spmm_stage(x, N, descr, 0, rocsparse_spmm_stage_buffer_size, &size, NULL));
        x = random_product(F32, a.m, a.n, 32, N, ODD_COLUMNS, ODD_COLUMNS);
        OK(spmm_stage(x, N, descr, 0, rocsparse_spmm_stage_auto, NULL, buffer));
        check_product(x, &a, 1);
        CHECK_EQUAL(F32, buffer, guard, 2000);
    }
}

TEST(only_the_last_stage_computes) {
    matrix a = random_matrix(F32, 37, 23, 9);
    rocsparse_spmat_descr descr = new_spmat(F32, a, CSR, I32, I32, 0);
    product x = random_product(F32, a.m, a.n, 5, N, ODD_COLUMNS, ODD_COLUMNS);
    rocsparse_spmm_alg alg = rocsparse_spmm_alg_csr_merge;
    size_t size = 0, again = 0;
    OK(spmm_stage(x, N, descr, alg, rocsparse_spmm_stage_buffer_size, &size, NULL));
    OK(spmm_stage(x, N, descr, alg, rocsparse_spmm_stage_auto, &again, NULL));
    CHECK(size > 0 && again == size);
    void* buffer = workspace(size);
    OK(spmm_stage(x, N, descr, alg, rocsparse_spmm_stage_preprocess, NULL, buffer));
    CHECK_EQUAL(F32, x.c.device, x.c.host, x.c.size);
    OK(rocsparse_spmm_ex(handle, N, N, scalar(F32, x.alpha), descr, x.b.descr, scalar(F32, x.beta),
                         x.c.descr, datatype(F32), alg, rocsparse_spmm_stage_auto, NULL, buffer));
    check_product(x, &a, 1);
}

TEST(refusals_leave_c_alone) {
    matrix a = random_matrix(F32, 7, 5, 4);
    device_matrix d = upload_matrix(F32, a, 0);
    rocsparse_spmat_descr descr = new_spmat(F32, a, CSR, I32, I32, 0);
    product x = random_product(F32, a.m, a.n, 3, N, ODD_COLUMNS, ODD_COLUMNS);
    EXPECT(invalid_pointer, spmm(x, N, NULL));
    EXPECT(invalid_value, spmm(x, 7, descr));
    EXPECT(invalid_size, spmm(x, T, descr));
    CHECK(strstr(rocsparse_ext_last_error(), "op(B) is 5 by 3, and must be 7 by 3"));
    EXPECT(not_implemented, spmm(x, N, new_spmat(F64, a, CSR, I32, I32, 0)));
    EXPECT(not_implemented, spmm(x, N, new_spmat(F32, a, rocsparse_format_coo_aos, I32, I32, 0)));
    EXPECT(invalid_value, spmm_stage(x, N, descr, rocsparse_spmm_alg_coo_atomic,
                                     rocsparse_spmm_stage_compute, NULL, NULL));
    EXPECT(invalid_pointer, spmm_stage(x, N, descr, 0, rocsparse_spmm_stage_auto, NULL, NULL));

    float *one = scalar(F32, 1), *b = x.b.device, *c = x.c.device;
    rocsparse_mat_descr general = new_descr(0);
    EXPECT(invalid_size, rocsparse_scsrmm(handle, N, N, 7, 3, 5, a.nnz, one, general, d.values,
                                          d.offsets, d.columns, b, 4, one, c, 7));
    EXPECT(invalid_pointer, rocsparse_scsrmm(handle, N, N, 7, 3, 5, a.nnz, one, general, d.values,
                                             NULL, d.columns, b, 5, one, c, 7));
    EXPECT(not_implemented, rocsparse_sbsrmm(handle, 0, T, N, 7, 3, 5, a.nnz, one, general,
                                             d.values, d.offsets, d.columns, 1, b, 7, one, c, 7));
    EXPECT(invalid_size, rocsparse_sgebsrmm(handle, 0, N, N, 7, 3, 5, a.nnz, one, general, d.values,
                                            d.offsets, d.columns, 1, 0, b, 5, one, c, 7));
    EXPECT(not_implemented, rocsparse_sgemmi(handle, N, N, 3, 7, 5, a.nnz, one, b, 3, general,
                                             d.values, d.offsets, d.columns, one, c, 3));
    CHECK_EQUAL(F32, x.c.device, x.c.host, x.c.size);
}
