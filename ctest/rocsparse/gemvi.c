#include "product.h"

/* With padding of NaN below each column, and y full of NaN if beta is zero. */
static void check_gemvi(precision p, int m, int n, int nnz, number beta) {
    int lda = m + 3, *indices = random_subset(nnz, n);
    number alpha = rounded(p, -2 + I), *a = all_nan(lda * n), *x = random_numbers(p, nnz);
    number *y = random_numbers(p, m), *expected = NEW(number, m);
    for (int i = 0; i < m; i++) expected[i] = rounded(p, beta) * y[i];
    for (int k = 0; k < nnz; k++) for (int i = 0; i < m; i++) {
        a[indices[k] * lda + i] = random_number(p);
        expected[i] += alpha * a[indices[k] * lda + i] * x[k];
    }

    size_t size;
    void* result = upload(p, beta == 0 ? all_nan(m) : y, m);
    OK(CALL(p, gemvi_buffer_size, handle, NONE, m, n, nnz, &size));
    OK(CALL(p, gemvi, handle, NONE, m, n, scalar(p, alpha), upload(p, a, lda * n), lda, nnz,
            upload(p, x, nnz), upload_ints(indices, nnz, 0), scalar(p, beta), result,
            rocsparse_index_base_zero, workspace(size)));
    CHECK_EQUAL(p, result, expected, m);
}

/* 1 3 5     10
 * 2 4 6  x   .
 *          100  */
static rocsparse_status small_gemvi(rocsparse_operation op, int lda, int nnz, int base, void* y) {
    return rocsparse_dgemvi(handle, op, 2, 3, scalar(F64, 2),
                            upload(F64, (number[]){1, 2, 3, 4, 5, 6}, 6),
                            lda, nnz, upload(F64, (number[]){10, 100}, 2),
                            upload_ints((int[]){0, 2}, 2, base), scalar(F64, -1), y, base,
                            workspace(4));
}

TEST(a_small_gemvi_matches_one_worked_by_hand_in_both_bases) {
    FOR_BASES(base) {
        void* y = upload(F64, (number[]){1, 2}, 2);
        OK(small_gemvi(NONE, 2, 2, base, y));
        CHECK_EQUAL(F64, y, ((number[]){1019, 1238}), 2);
    }
}

TEST(gemvi_takes_every_precision_shape_and_pointer_mode) {
    static const int SHAPES[][3] =
        {{0, 4, 2}, {5, 0, 0}, {5, 4, 0}, {1, 3000, 2500}, {777, 9, 7}, {301, 150, 131}};
    FOR_PRECISIONS(p) for (size_t k = 0; k < COUNT(SHAPES); k++) FOR_POINTER_MODES {
        context("precision %d, shape %zu", p, k);
        check_gemvi(p, SHAPES[k][0], SHAPES[k][1], SHAPES[k][2], 0);
        check_gemvi(p, SHAPES[k][0], SHAPES[k][1], SHAPES[k][2], 0.5 - 2 * I);
    }
}

TEST(gemvi_refuses_bad_arguments_and_leaves_y) {
    number before[] = {1, 2, 3};
    void* y = upload(F64, before, 3);
    EXPECT(invalid_size, small_gemvi(NONE, 1, 2, 0, y));
    EXPECT(invalid_size, small_gemvi(NONE, 2, 4, 0, y));
    EXPECT(invalid_value, small_gemvi(NONE, 2, 2, 2, y));
    EXPECT(invalid_pointer, small_gemvi(NONE, 2, 2, 0, NULL));
    EXPECT(not_implemented, small_gemvi(rocsparse_operation_transpose, 3, 2, 0, y));
    CHECK_EQUAL(F64, y, before, 3);
}
