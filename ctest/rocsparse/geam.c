#include "sparse_sum.h"

/* C = alpha A + beta B on the device, with B's base opposite to the others'. */
typedef struct {
    precision p;
    block_layout blocks;
    int base;
    matrix a, b;
    device_matrix da, db, dc;
    rocsparse_mat_descr descr_a, descr_b, descr_c;
} sum;

static sum new_sum(precision p, block_layout blocks, matrix a, matrix b, int base) {
    sum s = {.p = p, .blocks = blocks, .base = base, .a = a, .b = b};
    s.da = upload_blocks(p, a, blocks, base);
    s.db = upload_blocks(p, b, blocks, 1 - base);
    s.dc.offsets = device_memory((a.m + 1) * sizeof(int));
    s.descr_a = new_descr(base);
    s.descr_b = new_descr(1 - base);
    s.descr_c = new_descr(base);
    return s;
}

static rocsparse_status count(sum s, int* nnz) {
    if (s.blocks.size == 1)
        return rocsparse_csrgeam_nnz(handle, s.a.m, s.a.n, s.descr_a, s.a.nnz, s.da.offsets,
                                     s.da.columns, s.descr_b, s.b.nnz, s.db.offsets, s.db.columns,
                                     s.descr_c, s.dc.offsets, nnz);
    return rocsparse_bsrgeam_nnzb(handle, s.blocks.direction, s.a.m, s.a.n, s.blocks.size,
                                  s.descr_a, s.a.nnz, s.da.offsets, s.da.columns, s.descr_b,
                                  s.b.nnz, s.db.offsets, s.db.columns, s.descr_c, s.dc.offsets,
                                  nnz);
}

static rocsparse_status add(sum s, number alpha, number beta) {
    void *x = scalar(s.p, alpha), *y = scalar(s.p, beta);
    if (s.blocks.size == 1)
        return CALL(s.p, csrgeam, handle, s.a.m, s.a.n, x, s.descr_a, s.a.nnz, s.da.values,
                    s.da.offsets, s.da.columns, y, s.descr_b, s.b.nnz, s.db.values, s.db.offsets,
                    s.db.columns, s.descr_c, s.dc.values, s.dc.offsets, s.dc.columns);
    return CALL(s.p, bsrgeam, handle, s.blocks.direction, s.a.m, s.a.n, s.blocks.size, x, s.descr_a,
                s.a.nnz, s.da.values, s.da.offsets, s.da.columns, y, s.descr_b, s.b.nnz,
                s.db.values, s.db.offsets, s.db.columns, s.descr_c, s.dc.values, s.dc.offsets,
                s.dc.columns);
}

static void check_sum(sum s, number alpha, number beta, matrix expected) {
    int* nnz = int_scalar(-1);
    OK(count(s, nnz));
    CHECK(int_scalar_value(nnz) == expected.nnz);
    s.dc.columns = device_memory(expected.nnz * sizeof(int));
    s.dc.values = device_memory(value_count(expected, s.blocks) * size_of(s.p));
    OK(add(s, alpha, beta));
    check_blocks(s.p, s.dc, expected, s.blocks, s.base);
}

static void check_patterns(precision p, block_layout blocks, matrix a, matrix b, int base) {
    number alpha = random_number(p), beta = random_number(p);
    sum s = new_sum(p, blocks, with_random_blocks(p, a, blocks), with_random_blocks(p, b, blocks),
                    base);
    check_sum(s, alpha, beta, sparse_sum(blocks, alpha, s.a, NULL, beta, s.b));
}

TEST(a_sum_keeps_entries_that_cancel) {
    matrix a = from_dense(2, 3, (number[]){1, 0, 2, 0, 3, 0});
    matrix b = from_dense(2, 3, (number[]){0, 4, 4, 5, 0, 0});
    matrix c = {.m = 2, .n = 3, .nnz = 5, .offsets = (int[]){0, 3, 5}};
    c.columns = (int[]){0, 1, 2, 0, 1};
    c.values = (number[]){2, -4, 0, -5, 6};
    FOR_PRECISIONS(p) FOR_BASES(base) FOR_POINTER_MODES {
        check_sum(new_sum(p, SCALARS, a, b, base), 2, -1, c);
    }
}

TEST(rows_of_every_length_merge) {
    static const int LONGEST[] = {3, 12, 25, 150};
    for (size_t k = 0; k < COUNT(LONGEST); k++) FOR_BASES(base) {
        context("rows of up to %d, base %d", LONGEST[k], base);
        check_patterns(F64, SCALARS, random_matrix(F64, 203, 200, LONGEST[k]),
                       random_matrix(F64, 203, 200, LONGEST[k]), base);
    }
}

TEST(a_few_long_rows_merge_among_short_ones) {
    int in_a[1500] = {[3] = 2000, [4] = 1, [70] = 700, [1499] = 256};
    int in_b[1500] = {[3] = 1500, [4] = 513, [5] = 2, [1499] = 256};
    FOR_PRECISIONS(p) {
        check_patterns(p, SCALARS, with_row_lengths(p, 1500, 2500, in_a),
                       with_row_lengths(p, 1500, 2500, in_b), 0);
    }
}

/* Enough entries that a GPU of a few processors shares them out, in place of the rows. */
TEST(many_entries_merge_in_equal_shares) {
    int in_a[3000], in_b[3000];
    for (int i = 0; i < 3000; i++) {
        in_a[i] = i % 500 == 9 ? 900 : i > 2000 ? 0 : random_below(20);
        in_b[i] = i % 750 == 9 ? 1200 : i > 2500 ? 0 : random_below(16);
    }
    check_patterns(F64, SCALARS, with_row_lengths(F64, 3000, 1500, in_a),
                   with_row_lengths(F64, 3000, 1500, in_b), 1);
}

TEST(blocks_of_any_size_add) {
    static const int SIZES[] = {2, 3, 19};
    FOR_PRECISIONS(p) FOR_POINTER_MODES {
        for (size_t k = 0; k < COUNT(SIZES); k++) {
            context("blocks of %d", SIZES[k]);
            int n = SIZES[k] < 10 ? 90 : 9;
            check_patterns(p, (block_layout){SIZES[k], k % 2}, random_matrix(p, 11, n, n),
                           random_matrix(p, 11, n, n), k % 2);
        }
    }
}

TEST(empty_operands_still_give_offsets) {
    matrix none = random_matrix(F64, 7, 5, 0), some = random_matrix(F64, 7, 5, 4);
    matrix no_columns = random_matrix(F64, 7, 0, 0), no_rows = random_matrix(F64, 0, 5, 0);
    FOR_BASES(base) FOR_POINTER_MODES {
        check_patterns(F64, SCALARS, none, some, base);
        check_patterns(F64, SCALARS, some, none, base);
        check_patterns(F64, SCALARS, none, none, base);
        check_patterns(F64, SCALARS, no_columns, no_columns, base);
        check_patterns(F64, SCALARS, no_rows, no_rows, base);
    }
}

TEST(a_zero_scalar_adds_a_pattern_and_reads_no_values) {
    matrix a = random_matrix(F64, 30, 20, 4), b = random_matrix(F64, 30, 20, 4);
    FOR_POINTER_MODES {
        sum s = new_sum(F64, SCALARS, a, b, 0);
        s.da.values = device_memory(a.nnz * sizeof(double));
        check_sum(s, 0, 2, sparse_sum(SCALARS, 0, a, NULL, 2, b));
        s = new_sum(F64, SCALARS, a, b, 0);
        s.db.values = device_memory(b.nnz * sizeof(double));
        check_sum(s, 2, 0, sparse_sum(SCALARS, 2, a, NULL, 0, b));
    }
}

TEST(c_may_be_b_when_b_has_all_of_the_pattern) {
    int lengths[] = {5, 0, 1200, 40, 33};
    for (int size = 1; size <= 2; size++) {
        block_layout blocks = {size, rocsparse_direction_column};
        matrix a = with_random_blocks(F64, with_row_lengths(F64, 5, 1500, lengths), blocks);
        matrix more = with_random_blocks(F64, random_matrix(F64, 5, 1500, 300), blocks);
        sum s = new_sum(F64, blocks, a, sparse_sum(blocks, 1, a, NULL, 1, more), 0);
        s.dc = s.db;
        s.descr_c = s.descr_b;
        OK(add(s, 3, -2));
        matrix expected = sparse_sum(blocks, 3, a, NULL, -2, s.b);
        check_blocks(F64, s.db, expected, blocks, 1);

        int nnz;
        OK(count(s, &nnz));
        CHECK(nnz == expected.nnz);
        s.dc = s.da;
        s.descr_c = s.descr_a;
        EXPECT(invalid_value, count(s, &nnz));
        check_blocks(F64, s.da, a, blocks, 0);
    }
}

TEST(bad_sums_are_refused) {
    matrix a = from_dense(1, 2, (number[]){1, 2});
    const sum good = new_sum(F64, SCALARS, a, a, 0);
    int nnz;
    EXPECT(invalid_pointer, count(good, NULL));
    OK(count(good, &nnz));
    EXPECT(invalid_pointer, add(good, 1, 1));

    sum s = good;
    s.b.nnz = -1;
    EXPECT(invalid_size, count(s, &nnz));
    s = good;
    s.blocks.size = 0;
    EXPECT(invalid_size, count(s, &nnz));
    s = good;
    s.dc.offsets = NULL;
    EXPECT(invalid_pointer, count(s, &nnz));
    OK(rocsparse_set_mat_storage_mode(good.descr_b, rocsparse_storage_mode_unsorted));
    EXPECT(not_implemented, count(good, &nnz));
}
