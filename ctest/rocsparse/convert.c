#include <string.h>

#include "matrix.h"

#define TRANSPOSE(a) apply_operation(rocsparse_operation_transpose, a)

/* Empty in each way; columns of one, two and three radix digits; and several tasks' worth. */
static const struct {
    int m, n, longest;
} SHAPES[] = {{0, 0, 0}, {0, 5, 0},     {5, 0, 0},      {4, 6, 0},       {9, 1, 1},
              {7, 9, 4}, {301, 257, 9}, {3, 70001, 900}, {1500, 600, 50},
              {20, 300000, 900}};

static device_matrix room_for(precision p, matrix a, int area) {
    return (device_matrix){.offsets = device_memory((a.m + 1) * sizeof(int)),
                           .columns = device_memory(a.nnz * sizeof(int)),
                           .values = device_memory(a.nnz * area * size_of(p))};
}

static void check_pattern(device_matrix got, matrix expected, int base) {
    CHECK_INTS(got.offsets, expected.offsets, expected.m + 1, base);
    CHECK_INTS(got.columns, expected.columns, expected.nnz, base);
}

static device_matrix csr2csc(precision p, matrix a, int base, rocsparse_action action) {
    device_matrix d = upload_matrix(p, a, base);
    device_matrix t = room_for(p, (matrix){.m = a.n, .nnz = a.nnz}, 1);
    if (action == rocsparse_action_symbolic) d.values = t.values = NULL;
    size_t size;
    OK(rocsparse_csr2csc_buffer_size(handle, a.m, a.n, a.nnz, d.offsets, d.columns, action, &size));
    OK(CALL(p, csr2csc, handle, a.m, a.n, a.nnz, d.values, d.offsets, d.columns, t.values,
            t.columns, t.offsets, action, base, workspace(size)));
    return t;
}

TEST(rows_and_offsets_convert_both_ways) {
    FOR_BASES(base) for (size_t s = 0; s < COUNT(SHAPES); s++) {
        context("shape %zu, base %d", s, base);
        matrix a = random_matrix(F32, SHAPES[s].m, SHAPES[s].n, SHAPES[s].longest);
        device_matrix d = upload_matrix(F32, a, base), out = room_for(F32, a, 0);
        OK(rocsparse_coo2csr(handle, d.rows, a.nnz, a.m, out.offsets, base));
        CHECK_INTS(out.offsets, a.offsets, a.m + 1, base);
        OK(rocsparse_csr2coo(handle, d.offsets, a.nnz, a.m, out.columns, base));
        CHECK_INTS(out.columns, a.rows, a.nnz, base);
    }
}

TEST(long_gaps_between_rows_get_their_offsets) {
    enum { M = 30000 };
    static int lengths[M] = {[9000] = 3, [9001] = 700, [9100] = 1, [12287] = 2, [20480] = 1};
    matrix a = with_row_lengths(F32, M, 700, lengths);
    FOR_BASES(base) {
        device_matrix d = upload_matrix(F32, a, base), out = room_for(F32, a, 0);
        OK(rocsparse_coo2csr(handle, d.rows, a.nnz, a.m, out.offsets, base));
        CHECK_INTS(out.offsets, a.offsets, a.m + 1, base);
        OK(rocsparse_csr2coo(handle, d.offsets, a.nnz, a.m, out.columns, base));
        CHECK_INTS(out.columns, a.rows, a.nnz, base);
    }
}

TEST(the_identity_permutation_counts_from_zero) {
    int* p = upload_ints((int[]){9, 9, 9, 9}, 4, 0);
    OK(rocsparse_create_identity_permutation(handle, 3, p));
    CHECK_INTS(p, ((int[]){0, 1, 2, 9}), 4, 0);
    OK(rocsparse_create_identity_permutation(handle, 0, NULL));
}

TEST(csr2csc_sorts_keeps_duplicates_in_order_and_does_not_conjugate) {
    /* 2  .  i, with its row stored backwards
     * 3+4  .  . */
    matrix a = {2, 3, 4, (int[]){0, 2, 4}, (int[]){0, 0, 1, 1}, (int[]){2, 0, 0, 0},
                (number[]){I, 2, 3, 4}};
    device_matrix t = csr2csc(C32, a, 1, rocsparse_action_numeric);
    CHECK_INTS(t.offsets, ((int[]){1, 4, 4, 5}), 4, 0);
    CHECK_INTS(t.columns, ((int[]){1, 2, 2, 1}), 4, 0);
    CHECK_EQUAL(C32, t.values, ((number[]){2, 3, 4, I}), 4);
}

TEST(csr2csc_transposes) {
    FOR_PRECISIONS(p) for (size_t s = 0; s < COUNT(SHAPES); s++) {
        context("shape %zu", s);
        int base = p % 2;
        matrix a = random_matrix(p, SHAPES[s].m, SHAPES[s].n, SHAPES[s].longest), t = TRANSPOSE(a);
        device_matrix got = csr2csc(p, a, base, rocsparse_action_numeric);
        check_pattern(got, t, base);
        CHECK_EQUAL(p, got.values, t.values, t.nnz);
    }
}

/* A symmetric pattern with empty rows, whose values are not symmetric. It has enough entries for a
 * GPU of a few processors to try mirroring it. */
static matrix symmetric_pattern(precision p) {
    enum { N = 400 };
    number* dense = NEW(number, N * N);
    for (int i = 0; i < N; i++) {
        for (int j = 0; j <= i; j++) {
            if (i % 50 == 7 || j % 50 == 7 || random_below(4) != 0) continue;
            dense[i * N + j] = rounded(p, 1 + i * N + j);
            dense[j * N + i] = rounded(p, 1 + j * N + i);
        }
    }
    return from_dense(N, N, dense);
}

static void check_transposed(precision p, matrix a, int base) {
    matrix t = TRANSPOSE(a);
    device_matrix got = csr2csc(p, a, base, rocsparse_action_numeric);
    check_pattern(got, t, base);
    CHECK_EQUAL(p, got.values, t.values, t.nnz);
}

TEST(csr2csc_mirrors_a_symmetric_pattern) {
    FOR_PRECISIONS(p) check_transposed(p, symmetric_pattern(p), p % 2);
    matrix a = symmetric_pattern(F64);
    check_pattern(csr2csc(F64, a, 1, rocsparse_action_symbolic), a, 1);
}

TEST(csr2csc_sorts_a_pattern_that_is_all_but_symmetric) {
    static const char* const FLAWS[] = {"no mirror image", "a duplicate", "two out of order"};
    for (size_t flaw = 0; flaw < COUNT(FLAWS); flaw++) {
        context("%s", FLAWS[flaw]);
        matrix a = symmetric_pattern(F64);
        int* last = &a.columns[a.nnz - 1];
        if (flaw == 0) {
            a.offsets[a.m] = a.nnz -= 2;
        } else {
            int column = last[0];
            last[0] = last[-1];
            if (flaw == 2) last[-1] = column;
        }
        check_transposed(F64, a, 0);
    }
}

/* A diagonal whose last entry is stored twice, so that every entry has a mirror image. */
TEST(csr2csc_does_not_mirror_duplicates) {
    enum { N = 33000 };
    int *offsets = NEW(int, N + 1), *rows = NEW(int, N + 1);
    number* values = NEW(number, N + 1);
    for (int k = 0; k <= N; k++) {
        offsets[k] = k + (k == N);
        rows[k] = k - (k == N);
        values[k] = k;
    }
    check_transposed(F64, (matrix){N, N, N + 1, offsets, rows, rows, values}, 0);
}

TEST(symbolic_csr2csc_needs_no_values) {
    matrix a = random_matrix(F64, 40, 30, 6);
    check_pattern(csr2csc(F64, a, 0, rocsparse_action_symbolic), TRANSPOSE(a), 0);
}

TEST(gebsr2gebsc_moves_whole_blocks) {
    enum { HEIGHT = 2, WIDTH = 3, AREA = HEIGHT * WIDTH };
    FOR_PRECISIONS(p) for (size_t s = 0; s < COUNT(SHAPES) - 2; s++) {
        context("shape %zu", s);
        int base = p % 2;
        matrix a = random_matrix(p, SHAPES[s].m, SHAPES[s].n, SHAPES[s].longest);
        /* Each entry's value is the number of its block. */
        for (int k = 0; k < a.nnz; k++) a.values[k] = k;
        matrix t = TRANSPOSE(a);
        number *blocks = random_numbers(p, a.nnz * AREA), *moved = NEW(number, a.nnz * AREA);
        for (int k = 0; k < a.nnz; k++)
            memcpy(moved + k * AREA, blocks + (int)creal(t.values[k]) * AREA, sizeof(number[AREA]));

        device_matrix d = upload_matrix(p, a, base), got = room_for(p, t, AREA);
        d.values = upload(p, blocks, a.nnz * AREA);
        size_t size;
        OK(CALL(p, gebsr2gebsc_buffer_size, handle, a.m, a.n, a.nnz, d.values, d.offsets, d.columns,
                HEIGHT, WIDTH, &size));
        OK(CALL(p, gebsr2gebsc, handle, a.m, a.n, a.nnz, d.values, d.offsets, d.columns, HEIGHT,
                WIDTH, got.values, got.columns, got.offsets, rocsparse_action_numeric, base,
                workspace(size)));
        check_pattern(got, t, base);
        CHECK_EQUAL(p, got.values, moved, a.nnz * AREA);
    }
}

TEST(a_refused_conversion_changes_nothing) {
    matrix a = with_row_lengths(F64, 2, 2, (int[]){1, 2});
    device_matrix d = upload_matrix(F64, a, 0), t = upload_matrix(F64, a, 0);
    EXPECT(invalid_size, rocsparse_coo2csr(handle, d.rows, -1, 2, t.offsets, 0));
    EXPECT(invalid_value, rocsparse_csr2coo(handle, d.offsets, 3, 2, t.columns, 2));
    EXPECT(invalid_pointer, rocsparse_create_identity_permutation(handle, 1, NULL));
    EXPECT(invalid_pointer, rocsparse_dcsr2csc(handle, 2, 2, 3, d.values, d.offsets, d.columns,
                                               t.values, t.columns, t.offsets, 1, 0, NULL));
    CHECK(strcmp(rocsparse_ext_last_error(), "rocsparse_dcsr2csc: temp_buffer is null") == 0);
    check_pattern(t, a, 0);
}
