#include "gpu.h"
#include "product.h"

#define FOR_DIRECTIONS(dir)                                                                        \
    for (rocsparse_direction dir = rocsparse_direction_row;                                        \
         dir <= rocsparse_direction_column; dir++)

static const rocsparse_direction BY_ROWS = rocsparse_direction_row;

/* A matrix of blocks: its pattern, the same matrix in scalars, and its arrays on the device. */
typedef struct {
    matrix pattern, scalars;
    rocsparse_direction dir;
    int height, width, base;
    device_matrix d;
} blocked;

/* `scalars` is COO alone, with the entries in the order in which the blocks store them. */
static blocked with_blocks(precision p, matrix pattern, int height, int width,
                           rocsparse_direction dir, int base) {
    int area = height * width, nnz = pattern.nnz * area;
    matrix a = {pattern.m * height, pattern.n * width, nnz, NULL, NEW(int, nnz), NEW(int, nnz),
                random_numbers(p, nnz)};
    for (int k = 0; k < nnz; k++) {
        int block = k / area, e = k % area;
        a.rows[k] = pattern.rows[block] * height + (dir == BY_ROWS ? e / width : e % height);
        a.columns[k] = pattern.columns[block] * width + (dir == BY_ROWS ? e % width : e / height);
    }
    blocked b = {pattern, a, dir, height, width, base, upload_matrix(p, pattern, base)};
    b.d.values = upload(p, a.values, nnz);
    return b;
}

static rocsparse_status gebsrmv(product v, blocked a, rocsparse_mat_descr descr) {
    return CALL(v.p, gebsrmv, handle, a.dir, v.op, a.pattern.m, a.pattern.n, a.pattern.nnz, v.alpha,
                descr, a.d.values, a.d.offsets, a.d.columns, a.height, a.width, v.x, v.beta, v.y);
}

static rocsparse_status bsrmv(product v, blocked a) {
    return CALL(v.p, bsrmv, handle, a.dir, v.op, a.pattern.m, a.pattern.n, a.pattern.nnz, v.alpha,
                new_descr(a.base), a.d.values, a.d.offsets, a.d.columns, a.height, v.x, v.beta,
                v.y);
}

static rocsparse_status bsrxmv(product v, blocked a, int count, int* mask, int* begins, int* ends) {
    return CALL(v.p, bsrxmv, handle, a.dir, v.op, count, a.pattern.m, a.pattern.n, a.pattern.nnz,
                v.alpha, new_descr(a.base), a.d.values, mask, begins, ends, a.d.columns, a.height,
                v.x, v.beta, v.y);
}

static void check_gebsrmv(precision p, blocked a, number beta) {
    product v = random_product(p, NONE, a.scalars, beta);
    OK(gebsrmv(v, a, new_descr(a.base)));
    check_product(v);
}

TEST(a_small_block_product_matches_one_worked_by_hand) {
    /* By rows   . . . 1 2 3   and by columns   . . . 1 3 5
     *           . . . 4 5 6                    . . . 2 4 6  */
    number values[] = {1, 2, 3, 4, 5, 6}, x[] = {9, 9, 9, 1, 2, 3}, y[] = {10, 20};
    number expected[2][2] = {{18, 44}, {34, 36}};
    FOR_DIRECTIONS(dir) {
        void* result = upload(F64, y, 2);
        OK(rocsparse_dgebsrmv(handle, dir, NONE, 1, 2, 1, scalar(F64, 2), new_descr(1),
                              upload(F64, values, 6), upload_ints((int[]){0, 1}, 2, 1),
                              upload_ints((int[]){1}, 1, 1), 2, 3, upload(F64, x, 6),
                              scalar(F64, -1), result));
        CHECK_EQUAL(F64, result, expected[dir], 2);
    }
}

TEST(square_blocks_take_every_precision_direction_base_and_pointer_mode) {
    FOR_PRECISIONS(p) FOR_DIRECTIONS(dir) FOR_BASES(base) FOR_POINTER_MODES {
        context("precision %d, direction %d, base %d", p, dir, base);
        blocked a = with_blocks(p, random_matrix(p, 101, 67, 7), 3, 3, dir, base);
        product v = random_product(p, NONE, a.scalars, 0);
        OK(bsrmv(v, a));
        check_product(v);

        rocsparse_mat_descr descr = new_descr(base);
        rocsparse_mat_info info = new_info();
        v = random_product(p, NONE, a.scalars, 0.5 - 2 * I);
        OK(CALL(p, bsrmv_ex_analysis, handle, dir, NONE, 101, 67, a.pattern.nnz, descr, a.d.values,
                a.d.offsets, a.d.columns, 3, info));
        OK(CALL(p, bsrmv_ex, handle, dir, NONE, 101, 67, a.pattern.nnz, v.alpha, descr, a.d.values,
                a.d.offsets, a.d.columns, 3, info, v.x, v.beta, v.y));
        OK(rocsparse_bsrmv_ex_clear(handle, info));
        check_product(v);
    }
}

TEST(blocks_may_have_any_shape) {
    static const int SIDES[] = {1, 2, 3, 4, 5, 8, 17, 70};
    for (size_t i = 0; i < COUNT(SIDES); i++) for (size_t j = 0; j < COUNT(SIDES); j++) {
        FOR_DIRECTIONS(dir) {
            context("%d by %d, direction %d", SIDES[i], SIDES[j], dir);
            matrix pattern = random_matrix(F64, 9, 13, 12);
            check_gebsrmv(F64, with_blocks(F64, pattern, SIDES[i], SIDES[j], dir, 1), 0.5);
        }
    }
}

/* The CPU keeps small blocks in registers, and pads the lines of others. */
TEST(every_precision_takes_every_small_side) {
    SKIP_UNLESS(!has_gpu());
    FOR_PRECISIONS(p) FOR_DIRECTIONS(dir) for (int side = 2; side <= 11; side++) {
        context("precision %d, direction %d, side %d", p, dir, side);
        check_gebsrmv(p, with_blocks(p, random_matrix(p, 9, 13, 12), side, side, dir, 0), 0.5);
    }
}

TEST(long_block_rows_stand_among_short_ones) {
    int m = 3001, *lengths = NEW(int, m);
    for (int i = 0; i < m; i++) lengths[i] = random_below(3);
    lengths[0] = 342, lengths[1] = 343, lengths[85] = 5000, lengths[86] = lengths[m - 1] = 700;
    FOR_DIRECTIONS(dir) {
        check_gebsrmv(F64, with_blocks(F64, with_row_lengths(F64, m, 5000, lengths), 3, 3, dir, 0),
                      2);
    }
}

/* A GPU loads these in packs, unless the values begin within one. */
TEST(large_blocks_take_long_rows_and_any_alignment) {
    int lengths[30];
    for (int i = 0; i < 30; i++) lengths[i] = i == 7 ? 400 : random_below(3);
    FOR_PRECISIONS(p) FOR_DIRECTIONS(dir) for (int skipped = 0; skipped < 2; skipped++) {
        context("precision %d, direction %d, %d skipped", p, dir, skipped);
        blocked a = with_blocks(p, with_row_lengths(p, 30, 400, lengths), 12, 20, dir, 1);
        number* values = NEW(number, a.scalars.nnz + 1);
        for (int k = 0; k < a.scalars.nnz; k++) values[k + skipped] = a.scalars.values[k];
        a.d.values = (char*)upload(p, values, a.scalars.nnz + 1) + skipped * size_of(p);
        check_gebsrmv(p, a, 0.5);
    }
}

TEST(a_mask_picks_block_rows_and_the_ends_trim_them) {
    FOR_PRECISIONS(p) FOR_DIRECTIONS(dir) FOR_BASES(base) FOR_POINTER_MODES {
        context("precision %d, direction %d, base %d", p, dir, base);
        int m = 101, count = 40, *mask = random_subset(count, m);
        blocked a = with_blocks(p, random_matrix(p, m, 67, 7), 3, 3, dir, base);
        int *begins = NEW(int, m), *ends = NEW(int, m), *offsets = a.pattern.offsets;
        for (int i = 0; i < m; i++) {
            int trim = offsets[i + 1] - offsets[i] >= 2;
            begins[i] = offsets[i] + trim * random_below(2);
            ends[i] = offsets[i + 1] - trim * random_below(2);
        }
        for (int k = 0; k < a.scalars.nnz; k++) {
            int block = k / 9, row = a.pattern.rows[block];
            if (block < begins[row] || block >= ends[row]) a.scalars.values[k] = 0;
        }
        product v = random_product(p, NONE, a.scalars, 0.5);
        number* expected = download(p, v.y, v.m);
        for (int k = 0; k < 3 * count; k++) {
            int row = 3 * mask[k / 3] + k % 3;
            expected[row] = v.expected[row];
        }
        OK(bsrxmv(v, a, count, upload_ints(mask, count, base), upload_ints(begins, m, base),
                  upload_ints(ends, m, base)));
        CHECK_EQUAL(p, v.y, expected, v.m);
    }
}

TEST(a_zero_alpha_hides_nan_in_blocks) {
    FOR_POINTER_MODES {
        blocked a = with_blocks(F64, from_dense(1, 1, (number[]){1}), 2, 2, BY_ROWS, 0);
        product v = {F64, NONE, 2, 2, scalar(F64, 0), scalar(F64, 2), upload(F64, all_nan(2), 2),
                     upload(F64, (number[]){1, 2}, 2), NULL};
        OK(bsrmv(v, a));
        OK(bsrxmv(v, a, 1, upload_ints((int[]){0}, 1, 0), a.d.offsets, a.d.offsets + 1));
        CHECK_EQUAL(F64, v.y, ((number[]){4, 8}), 2);
    }
}

TEST(generic_bsr_takes_wide_indices_and_a_narrow_matrix) {
    rocsparse_indextype wide = rocsparse_indextype_i64;
    for (rocsparse_indextype index = rocsparse_indextype_i32; index <= wide; index++) {
        blocked a = with_blocks(F32, random_matrix(F32, 31, 23, 6), 4, 4, BY_ROWS, 1);
        rocsparse_spmat_descr descr;
        OK(rocsparse_create_bsr_descr(&descr, 31, 23, a.pattern.nnz, BY_ROWS, 4,
                                      upload_indices(wide, a.pattern.offsets, 32, 1),
                                      upload_indices(index, a.pattern.columns, a.pattern.nnz, 1),
                                      a.d.values, wide, index, 1, datatype(F32)));
        product v = random_product(C32, NONE, a.scalars, I);
        OK(spmv(v, descr, rocsparse_spmv_stage_compute));
        check_product(v);
        v = random_product(C32, rocsparse_operation_transpose, a.scalars, I);
        OK(spmv(v, descr, rocsparse_spmv_stage_compute));
        check_product(v);
        OK(rocsparse_destroy_spmat_descr(descr));
    }
}

TEST(a_matrix_without_blocks_still_scales_y) {
    FOR_POINTER_MODES for (int n = 0; n <= 3; n += 3) {
        blocked a = with_blocks(F64, with_row_lengths(F64, 4, n, NEW(int, 4)), 2, 3, BY_ROWS, 0);
        check_gebsrmv(F64, a, 0);
        check_gebsrmv(F64, a, 2);
    }
}

TEST(block_products_refuse_bad_arguments_and_leave_y) {
    blocked a = with_blocks(F64, from_dense(1, 2, (number[]){1, 1}), 2, 2, BY_ROWS, 0), b;
    product v = random_product(F64, NONE, a.scalars, 2), w;
    number* before = download(F64, v.y, v.m);
    rocsparse_mat_descr symmetric = new_descr(0);
    OK(rocsparse_set_mat_type(symmetric, rocsparse_matrix_type_symmetric));

    EXPECT(not_implemented, gebsrmv(v, a, symmetric));
    EXPECT(invalid_pointer, gebsrmv(v, a, NULL));
    EXPECT(not_implemented, bsrmv((w = v, w.op = rocsparse_operation_transpose, w), a));
    EXPECT(invalid_pointer, bsrmv((w = v, w.x = NULL, w), a));
    EXPECT(invalid_value, bsrmv(v, (b = a, b.dir = 2, b)));
    EXPECT(invalid_size, bsrmv(v, (b = a, b.height = -1, b)));
    EXPECT(invalid_pointer, bsrmv(v, (b = a, b.d.columns = NULL, b)));
    int* offsets = a.d.offsets;
    EXPECT(not_implemented, bsrxmv(v, (b = a, b.height = 1, b), 1, offsets, offsets, offsets + 1));
    EXPECT(invalid_size, bsrxmv(v, a, -1, offsets, offsets, offsets + 1));
    EXPECT(invalid_pointer, bsrxmv(v, a, 1, NULL, offsets, offsets + 1));
    EXPECT(invalid_pointer, bsrxmv(v, a, 1, offsets, offsets, NULL));
    CHECK_EQUAL(F64, v.y, before, v.m);
}
