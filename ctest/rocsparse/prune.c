#include <float.h>
#include <math.h>

#include "conversions.h"

static const int SHAPES[][2] = {{0, 3}, {3, 0}, {1, 1}, {2, 3000}, {700, 2}, {131, 97}};

static int* ints(int count) { return device_memory(count * sizeof(int)); }

static void check_result(precision p, device_matrix got, const int* total, matrix c, int base) {
    CHECK(int_scalar_value(total) == c.nnz);
    check_stored(p, got, c, 1, base);
}

static void check_compress(precision p, matrix a, double tol, matrix want, int base) {
    device_matrix d = upload_matrix(p, a, base), c = room_for(p, want, 1);
    rocsparse_mat_descr descr = new_descr(base);
    int *counts = ints(a.m), *total = int_scalar(-1), *lengths = NEW(int, a.m);
#define COMPRESS(letter, ...)                                                                      \
    OK(rocsparse_##letter##nnz_compress(handle, a.m, descr, d.values, d.offsets, counts, total,    \
                                        __VA_ARGS__));                                             \
    OK(rocsparse_##letter##csr2csr_compress(handle, a.m, a.n, descr, d.values, d.offsets,          \
                                            d.columns, a.nnz, counts, c.values, c.offsets,         \
                                            c.columns, __VA_ARGS__));                              \
    break
    switch (p) {
    case F32: COMPRESS(s, tol);
    case F64: COMPRESS(d, tol);
    case C32: COMPRESS(c, (rocsparse_float_complex){tol, 9});
    default: COMPRESS(z, (rocsparse_double_complex){tol, 9});
    }
    for (int k = 0; k < want.nnz; k++) lengths[want.rows[k]]++;
    CHECK_INTS(counts, lengths, a.m, 0);
    check_result(p, c, total, want, base);
}

/* `cut` is a threshold or a percentage. C's base is not A's. */
static void check_csr(precision p, matrix a, bool by_percentage, double cut, matrix want,
                      int base) {
    device_matrix d = upload_matrix(p, a, !base), c = room_for(p, want, 1);
    rocsparse_mat_descr descr_a = new_descr(!base), descr_c = new_descr(base);
    rocsparse_mat_info info = new_info();
    int* total = int_scalar(-1);
    size_t size;
#define CSR(name, cut, ...)                                                                        \
    OK(CALL_REAL(p, name, handle, a.m, a.n, a.nnz, descr_a, d.values, d.offsets, d.columns, cut,   \
                 descr_c, __VA_ARGS__))
    if (by_percentage) {
        CSR(prune_csr2csr_by_percentage_buffer_size, cut, NULL, c.offsets, NULL, info, &size);
        void* buffer = workspace(size);
        CSR(prune_csr2csr_nnz_by_percentage, cut, c.offsets, total, info, buffer);
        CSR(prune_csr2csr_by_percentage, cut, c.values, c.offsets, c.columns, info, buffer);
    } else {
        void* threshold = scalar(p, cut);
        CSR(prune_csr2csr_buffer_size, threshold, NULL, c.offsets, NULL, &size);
        void* buffer = workspace(size);
        CSR(prune_csr2csr_nnz, threshold, c.offsets, total, buffer);
        CSR(prune_csr2csr, threshold, c.values, c.offsets, c.columns, buffer);
    }
    check_result(p, c, total, want, base);
}

/* The same for A in full. The large numbers between its columns must not count. */
static void check_dense(precision p, matrix a, bool by_percentage, double cut, matrix want,
                        int base) {
    int ld = a.m + 2 * base, *total = int_scalar(-1);
    number* full = NEW(number, ld * a.n);
    for (int k = 0; k < ld * a.n; k++) full[k] = k % ld < a.m ? 0 : 1e30;
    for (int k = 0; k < a.nnz; k++) full[a.columns[k] * ld + a.rows[k]] = a.values[k];
    void* d = upload(p, full, ld * a.n);
    device_matrix c = room_for(p, want, 1);
    rocsparse_mat_descr descr = new_descr(base);
    rocsparse_mat_info info = new_info();
    size_t size;
#define DENSE(name, cut, ...)                                                                      \
    OK(CALL_REAL(p, name, handle, a.m, a.n, d, ld, cut, descr, __VA_ARGS__))
    if (by_percentage) {
        DENSE(prune_dense2csr_by_percentage_buffer_size, cut, NULL, c.offsets, NULL, info, &size);
        void* buffer = workspace(size);
        DENSE(prune_dense2csr_nnz_by_percentage, cut, c.offsets, total, info, buffer);
        DENSE(prune_dense2csr_by_percentage, cut, c.values, c.offsets, c.columns, info, buffer);
    } else {
        void* threshold = scalar(p, cut);
        DENSE(prune_dense2csr_buffer_size, threshold, NULL, c.offsets, NULL, &size);
        void* buffer = workspace(size);
        DENSE(prune_dense2csr_nnz, threshold, c.offsets, total, buffer);
        DENSE(prune_dense2csr, threshold, c.values, c.offsets, c.columns, buffer);
    }
    check_result(p, c, total, want, base);
}

TEST(an_entry_at_the_threshold_goes) {
    matrix a = from_dense(2, 3, (number[]){1, -4, 0, 0, -2, 3});
    matrix c = from_dense(2, 3, (number[]){0, -4, 0, 0, 0, 3});
    check_compress(F64, a, 2, c, 0);
    check_csr(F64, a, false, 2, c, 0);
    check_dense(F64, a, false, 2, c, 0);
    /* The second of the 4 entries, and the fourth of the 6 numbers. */
    check_csr(F64, a, true, 26, c, 0);
    check_dense(F64, a, true, 51, c, 0);
}

TEST(nothing_above_the_threshold_is_too_small_to_stay) {
    FOR_REAL_PRECISIONS(p) {
        number tiny = p == F32 ? FLT_MIN / 8 : DBL_MIN / 8;
        matrix a = from_dense(1, 3, (number[]){3, tiny, rounded(p, 1e-40)});
        check_compress(p, a, 0, a, 0);
        check_csr(p, a, false, 0, a, 0);
        check_dense(p, a, false, 0, a, 0);
    }
}

TEST(thresholds_match_the_reference) {
    FOR_PRECISIONS(p) FOR_POINTER_MODES for (size_t k = 0; k < COUNT(SHAPES); k++) {
        matrix a = random_matrix(p, SHAPES[k][0], SHAPES[k][1], SHAPES[k][1]);
        for (int step = 0; step < 3; step++) {
            double threshold = (double[]){0, 0.51, 2}[step];
            context("%d by %d, threshold %g", a.m, a.n, threshold);
            matrix c = above(a, threshold);
            check_compress(p, a, threshold, c, step % 2);
            if (is_complex(p)) continue;
            check_csr(p, a, false, threshold, c, step % 2);
            check_dense(p, a, false, threshold, c, step % 2);
        }
    }
}

TEST(percentages_match_a_sort) {
    FOR_REAL_PRECISIONS(p) for (size_t k = 0; k < COUNT(SHAPES); k++) {
        matrix a = random_matrix(p, SHAPES[k][0], SHAPES[k][1], SHAPES[k][1]);
        /* Ties, and neighbours that differ only in a digit that any one pass settles. */
        int bits = p == F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
        for (int e = 0; e < a.nnz; e++)
            a.values[e] = rounded(p, a.values[e] * (1 + ldexp(1, -random_below(bits))));
        for (int step = 0; step < 4; step++) {
            double cut = (double[]){0, 25, 87.5, 100}[step];
            context("%d by %d, %g%%", a.m, a.n, cut);
            check_csr(p, a, true, cut, above(a, percentile(a.values, a.nnz, cut)), step % 2);
            double threshold = percentile(to_dense(a), a.m * a.n, cut);
            check_dense(p, a, true, cut, above(a, threshold), step % 2);
        }
    }
}

TEST(a_lower_threshold_than_was_counted_stays_within_the_arrays) {
    void *a = upload(F32, (number[]){1, 2, 3}, 3), *values = upload(F32, (number[]){9, 9}, 2);
    int *offsets = upload_ints((int[]){0, 1}, 2, 0), *columns = ints(1);
    OK(rocsparse_sprune_dense2csr(handle, 1, 3, a, 1, scalar(F32, 0), new_descr(0), values, offsets,
                                  columns, workspace(4)));
    CHECK_EQUAL(F32, values, ((number[]){1, 9}), 2);
}

TEST(bad_prunings_are_refused) {
    rocsparse_mat_descr descr = new_descr(0);
    void* any = (void*)4;
    EXPECT(invalid_value, rocsparse_snnz_compress(handle, 2, descr, any, any, any, any, -1));
    EXPECT(invalid_pointer, rocsparse_scsr2csr_compress(handle, 2, 2, descr, any, any, any, 2, any,
                                                        NULL, any, any, 0));
    EXPECT(invalid_value, rocsparse_sprune_csr2csr_nnz(handle, 2, 2, 2, descr, any, any, any,
                                                       scalar(F32, -1), descr, any, any, any));
    const float percentages[] = {-1, 101, NAN};
    for (size_t k = 0; k < COUNT(percentages); k++)
        EXPECT(invalid_size,
               rocsparse_sprune_dense2csr_nnz_by_percentage(handle, 2, 2, any, 2, percentages[k],
                                                            descr, any, any, new_info(), any));
    int* offsets = upload_ints((int[]){0, 3}, 2, 0);
    EXPECT(invalid_pointer, rocsparse_snnz_compress(handle, 1, descr, NULL, offsets, any, any, 0));
    EXPECT(invalid_value, rocsparse_scsr2csr_compress(handle, 1, 3, descr, any, offsets, any, 2,
                                                      any, any, any, any, 0));
}
