/* Inputs near 2^31 entries and beyond. They take up to 60 GB, so they need CTEST_HUGE. */
#include <stdlib.h>

#include "product.h"

#define I32 rocsparse_indextype_i32
#define I64 rocsparse_indextype_i64
#define REAL rocsparse_datatype_f32_r

#define HUGE_TEST(name)                                                                            \
    static void name##_body(void);                                                                 \
    TEST(name) {                                                                                   \
        SKIP_UNLESS(getenv("CTEST_HUGE"));                                                         \
        name##_body();                                                                             \
    }                                                                                              \
    static void name##_body(void)

static const float ONE = 1, ZERO = 0;

/* `bytes` on the device, which repeat the `period` bytes of `first`. */
static void* repeated(const void* first, size_t period, size_t bytes) {
    char* device = unset_memory(bytes);
    OK(rocsparse_ext_memcpy(handle, device, first, period, rocsparse_ext_device_to_device));
    for (size_t done = period; done < bytes; done *= 2)
        OK(rocsparse_ext_memcpy(handle, device + done, device, done < bytes - done ? done : bytes - done,
                                rocsparse_ext_device_to_device));
    return device;
}

/* Row i has the columns 0 to WIDTH - 2, and then its diagonal or WIDTH - 1. The first row lacks its
 * last `missing` entries. Values have a period that no power of two is a multiple of, so an entry's
 * position shows if it wraps. */
enum { WIDTH = 1024, PERIOD = 251, COLUMNS = 3 };

typedef struct {
    int m;
    int64_t nnz;
    const int64_t* host_offsets;
    void *offsets, *columns, *values;
    rocsparse_spmat_descr descr;
} huge;

static float value_at(int64_t k) { return (float)(1 << k % PERIOD % 3); }

static int column_at(int row, int place) { return place == WIDTH - 1 && row > place ? row : place; }

static huge new_huge(int64_t nnz, rocsparse_indextype offset, rocsparse_indextype index) {
    huge a = {.m = (int)((nnz + WIDTH - 1) / WIDTH), .nnz = nnz};
    int missing = (int)((int64_t)a.m * WIDTH - nnz), size = index == I64 ? 8 : 4;
    int64_t *offsets = NEW(int64_t, a.m + 1), *lasts = NEW(int64_t, a.m);
    int *narrow = NEW(int, a.m + 1), *diagonal = NEW(int, a.m), places[WIDTH];
    for (int i = 0; i < a.m; i++) {
        offsets[i + 1] = (i + 1LL) * WIDTH - missing, narrow[i + 1] = (int)offsets[i + 1];
        lasts[i] = offsets[i + 1] - 1, diagonal[i] = column_at(i, WIDTH - 1 - (i ? 0 : missing));
    }
    a.host_offsets = offsets;
    a.offsets = offset == I64 ? upload_bytes(offsets, 8 * (a.m + 1u)) : upload_ints(narrow, a.m + 1, 0);

    float values[PERIOD];
    for (int k = 0; k < PERIOD; k++) values[k] = value_at(k);
    a.values = repeated(upload_bytes(values, sizeof values), sizeof values, 4 * nnz);

    for (int k = 0; k < WIDTH; k++) places[k] = (k + missing) % WIDTH;
    a.columns = repeated(upload_indices(index, places, WIDTH, 0), size * WIDTH, size * nnz);
    for (int k = 0; k < WIDTH; k++) places[k] = k;
    OK(rocsparse_ext_memcpy(handle, a.columns, upload_indices(index, places, WIDTH, 0),
                            size * (WIDTH - missing), rocsparse_ext_device_to_device));
    /* A scatter moves bits, so reals of the same size can stand for the indices. */
    precision bits = index == I64 ? F64 : F32;
    rocsparse_spvec_descr ends;
    OK(rocsparse_create_spvec_descr(&ends, nnz, a.m, upload_bytes(lasts, 8u * a.m),
                                    upload_indices(index, diagonal, a.m, 0), I64, 0, datatype(bits)));
    OK(rocsparse_scatter(handle, ends, new_dnvec(bits, nnz, a.columns)));
    OK(rocsparse_destroy_spvec_descr(ends));

    OK(rocsparse_create_csr_descr(&a.descr, a.m, a.m, nnz, a.offsets, a.columns, a.values, offset,
                                  index, 0, REAL));
    defer(destroy_spmat, a.descr);
    return a;
}

/* Small integers, so that every sum is exact. */
static float x_at(int row, int j) { return (float)((row + j) % 7 - 3); }

static float* upload_x(int m, int count) {
    float* x = NEW(float, (size_t)m * count);
    for (int k = 0; k < m * count; k++) x[k] = x_at(k / count, k % count);
    return upload_bytes(x, sizeof *x * m * count);
}

/* A X, or the product with the lower triangle, for a row-major X of `count` columns. */
static float* host_products(huge a, int count, bool lower) {
    float* y = NEW(float, (size_t)a.m * count);
    for (int i = 0; i < a.m; i++) for (int j = 0; j < count; j++) {
        int64_t begin = a.host_offsets[i], last = a.host_offsets[i + 1] - 1;
        float* sum = &y[i * count + j];
        if (i < WIDTH + PERIOD) {
            for (int64_t k = begin; k <= last; k++) {
                int column = column_at(i, (int)(k - begin));
                *sum += lower && column > i ? 0 : value_at(k) * x_at(column, j);
            }
        } else {
            /* The row a period above differs only in its last column. */
            *sum = sum[-PERIOD * count] + value_at(last) * (x_at(i, j) - x_at(i - PERIOD, j));
        }
    }
    return y;
}

static void check_floats(const void* device, const float* expected, size_t count) {
    const float* got = download_bytes(device, sizeof *got * count);
    for (size_t k = 0; k < count; k++)
        if (got[k] != expected[k]) fail(__FILE__, __LINE__, "%zu is %g, not %g", k, got[k], expected[k]);
}

static rocsparse_dnmat_descr new_rows(int m, void* values) {
    rocsparse_dnmat_descr a;
    OK(rocsparse_create_dnmat_descr(&a, m, COLUMNS, COLUMNS, values, REAL, rocsparse_order_row));
    defer(destroy_dnmat, a);
    return a;
}

static void check_products(huge a) {
    size_t size;
    const float* expected = host_products(a, 1, false);
    rocsparse_dnvec_descr x = new_dnvec(F32, a.m, upload_x(a.m, 1));
    for (int prepared = 0; prepared <= 1; prepared++) {
        context("SpMV, prepared %d", prepared);
        void* y = device_memory(4u * a.m);
        for (int stage = 1; stage <= 3; stage += prepared ? 1 : 2)
            OK(rocsparse_spmv_ex(handle, NONE, &ONE, a.descr, x, &ZERO, new_dnvec(F32, a.m, y), REAL, 0,
                                 stage, &size, stage > 1 ? workspace(size) : NULL));
        check_floats(y, expected, a.m);
    }

    context("SpMM");
    void *c = device_memory(4u * a.m * COLUMNS), *buffer = NULL;
    rocsparse_dnmat_descr B = new_rows(a.m, upload_x(a.m, COLUMNS)), C = new_rows(a.m, c);
    for (int stage = 1; stage <= 3; stage++) {
        OK(rocsparse_spmm(handle, NONE, NONE, &ONE, a.descr, B, &ZERO, C, REAL, 0, stage, &size, buffer));
        if (stage == 1) buffer = unset_memory(size);
    }
    check_floats(c, host_products(a, COLUMNS, false), (size_t)a.m * COLUMNS);
}

/* x picks the last row and one in the middle. */
static void check_transposed(huge a) {
    context("transposed SpMV");
    float *x = NEW(float, a.m), *expected = NEW(float, a.m);
    for (int i = a.m - 1; i > WIDTH; i -= a.m / 2) {
        x[i] = 1;
        for (int place = 0; place < WIDTH; place++)
            expected[column_at(i, place)] += value_at(a.host_offsets[i] + place);
    }
    product v = {F32, rocsparse_operation_transpose, a.m, a.m, scalar(F32, 1), scalar(F32, 0),
                 upload_bytes(x, 4u * a.m), device_memory(4u * a.m), NULL};
    OK(spmv(v, a.descr, rocsparse_spmv_stage_compute));
    check_floats(v.y, expected, a.m);
}

static void check_solves(huge a) {
    size_t size;
    for (int count = 1; count <= COLUMNS; count += COLUMNS - 1) {
        context("a solve with %d right-hand sides", count);
        size_t bytes = 4u * a.m * count;
        void *b = upload_bytes(host_products(a, count, true), bytes), *x = device_memory(bytes);
        void* buffer = NULL;
        for (int stage = 1; stage <= 3; stage++) {
            OK(count == 1 ? rocsparse_spsv(handle, NONE, &ONE, a.descr, new_dnvec(F32, a.m, b),
                                           new_dnvec(F32, a.m, x), REAL, 0, stage, &size, buffer)
                          : rocsparse_spsm(handle, NONE, NONE, &ONE, a.descr, new_rows(a.m, b),
                                           new_rows(a.m, x), REAL, 0, stage, &size, buffer));
            if (stage == 1) buffer = unset_memory(size);
        }
        check_floats(x, download_bytes(upload_x(a.m, count), bytes), (size_t)a.m * count);
    }
}

HUGE_TEST(f23_products_take_the_most_entries_of_32_bit_indices) {
    huge a = new_huge(INT32_MAX, I32, I32);
    check_products(a);
    check_transposed(a);
}

HUGE_TEST(f23_so_does_coo) {
    huge a = new_huge(INT32_MAX, I32, I32);
    int* rows = unset_memory(4 * a.nnz);
    OK(rocsparse_csr2coo(handle, a.offsets, INT32_MAX, a.m, rows, 0));
    OK(rocsparse_create_coo_descr(&a.descr, a.m, a.m, a.nnz, rows, a.columns, a.values, I32, 0, REAL));
    defer(destroy_spmat, a.descr);
    check_products(a);
}

HUGE_TEST(f24_products_take_more_with_64_bit_indices) {
    huge a = new_huge((1LL << 31) + (1 << 20), I64, I64);
    check_products(a);
    check_transposed(a);
}

HUGE_TEST(f24_64_bit_offsets_take_more_than_2_to_the_32) {
    huge a = new_huge((1LL << 32) + (1 << 20) - 5, I64, I32);
    check_products(a);
    check_solves(a);
}

HUGE_TEST(f25_solves_take_the_most_entries_of_32_bit_indices) {
    check_solves(new_huge(INT32_MAX, I32, I32));
}

HUGE_TEST(f25_solves_take_more_with_64_bit_indices) {
    check_solves(new_huge((1LL << 31) + (1 << 20), I64, I64));
}

/* The least order whose square is beyond 2^31. */
enum { ORDER = 46341 };

HUGE_TEST(f04_a_product_with_too_many_entries_is_refused_or_counted_in_64_bits) {
    int* lengths = NEW(int, ORDER);
    for (int i = 0; i < ORDER; i++) lengths[i] = 1;
    matrix column = with_row_lengths(F32, ORDER, 1, lengths);
    matrix row = apply_operation(rocsparse_operation_transpose, column);
    for (rocsparse_indextype type = I32; type <= I64; type++) {
        rocsparse_spmat_descr A = new_spmat(F32, column, rocsparse_format_csr, type, type, 0), C;
        rocsparse_spmat_descr B = new_spmat(F32, row, rocsparse_format_csr, type, type, 0);
        OK(rocsparse_create_csr_descr(&C, ORDER, ORDER, 0, device_memory(8 * (ORDER + 1)), NULL, NULL,
                                      type, type, 0, REAL));
        defer(destroy_spmat, C);
        size_t size;
        OK(rocsparse_spgemm(handle, NONE, NONE, &ONE, A, B, NULL, C, C, REAL, 0,
                            rocsparse_spgemm_stage_buffer_size, &size, NULL));
        rocsparse_status status = rocsparse_spgemm(handle, NONE, NONE, &ONE, A, B, NULL, C, C, REAL, 0,
                                                   rocsparse_spgemm_stage_nnz, &size, workspace(size));
        int64_t m, n, nnz;
        OK(rocsparse_spmat_get_size(C, &m, &n, &nnz));
        CHECK(status == (type == I32 ? rocsparse_status_invalid_size : rocsparse_status_success));
        CHECK(nnz == (type == I32 ? 0 : 2147488281));
    }
}

HUGE_TEST(f26_pruning_ranks_more_than_2_to_the_31_elements) {
    /* Rows 0, 1000, ... hold 2 in every column, and the rest 1. */
    float* column = NEW(float, ORDER);
    for (int i = 0; i < ORDER; i++) column[i] = i % 1000 ? 1 : 2;
    float* a = repeated(upload_bytes(column, 4 * ORDER), 4 * ORDER, 4ULL * ORDER * ORDER);
    int *offsets = device_memory(4 * (ORDER + 1)), *expected = NEW(int, ORDER + 1), nnz;
    rocsparse_mat_descr descr = new_descr(0);
    rocsparse_mat_info info = new_info();
    size_t size;
    OK(rocsparse_sprune_dense2csr_by_percentage_buffer_size(handle, ORDER, ORDER, a, ORDER, 90, descr, a,
                                                            offsets, offsets, info, &size));
    void* buffer = unset_memory(size);
    OK(rocsparse_sprune_dense2csr_nnz_by_percentage(handle, ORDER, ORDER, a, ORDER, 90, descr, offsets,
                                                    &nnz, info, buffer));
    for (int i = 0; i <= ORDER; i++) expected[i] = (i + 999) / 1000 * ORDER;
    CHECK(nnz == expected[ORDER]);
    CHECK_INTS(offsets, expected, ORDER + 1, 0);

    int *columns = device_memory(4u * nnz), *places = NEW(int, nnz);
    float *values = device_memory(4u * nnz), *twos = NEW(float, nnz);
    OK(rocsparse_sprune_dense2csr_by_percentage(handle, ORDER, ORDER, a, ORDER, 90, descr, values, offsets,
                                                columns, info, buffer));
    for (int k = 0; k < nnz; k++) places[k] = k % ORDER, twos[k] = 2;
    CHECK_INTS(columns, places, nnz, 0);
    check_floats(values, twos, nnz);
}
