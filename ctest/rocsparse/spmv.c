#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "product.h"

#define I32 rocsparse_indextype_i32
#define I64 rocsparse_indextype_i64
#define FOR_FORMATS(format)                                                                        \
    for (rocsparse_format format = rocsparse_format_coo; format <= rocsparse_format_csc; format++)

static rocsparse_status csrmv(product v, matrix a, device_matrix d, rocsparse_mat_descr descr,
                              rocsparse_mat_info info) {
    return CALL(v.p, csrmv, handle, v.op, a.m, a.n, a.nnz, v.alpha, descr, d.values, d.offsets,
                d.columns, info, v.x, v.beta, v.y);
}

static rocsparse_status analyse(product v, matrix a, device_matrix d, rocsparse_mat_descr descr,
                                rocsparse_mat_info info) {
    return CALL(v.p, csrmv_analysis, handle, v.op, a.m, a.n, a.nnz, descr, d.values, d.offsets,
                d.columns, info);
}

static rocsparse_status coomv(product v, matrix a, device_matrix d, rocsparse_mat_descr descr) {
    return CALL(v.p, coomv, handle, v.op, a.m, a.n, a.nnz, v.alpha, descr, d.values, d.rows,
                d.columns, v.x, v.beta, v.y);
}

/* Through csrmv and coomv. */
static void check_legacy(precision p, rocsparse_operation op, matrix a, int base, number beta) {
    device_matrix d = upload_matrix(p, a, base);
    product v = random_product(p, op, a, beta), w = random_product(p, op, a, beta);
    OK(csrmv(v, a, d, new_descr(base), NULL));
    check_product(v);
    OK(coomv(w, a, d, new_descr(base)));
    check_product(w);
}

/* Puts the entries of first..last in a random order. */
static void shuffle_entries(matrix a, int first, int last) {
    for (int k = first; k < last; k++) {
        int other = k + random_below(last - k), row = a.rows[k], column = a.columns[k];
        number value = a.values[k];
        a.rows[k] = a.rows[other], a.columns[k] = a.columns[other], a.values[k] = a.values[other];
        a.rows[other] = row, a.columns[other] = column, a.values[other] = value;
    }
}

/* Mostly short rows, with a stretch of empty ones and one of longer ones. Among them stand these,
 * side by side at the start and one by one at the end. */
static matrix skewed_matrix(precision p) {
    static const int ODD[] = {1537, 0,   8,   9,   16,  17,   32,   33,   255,
                              256,  257, 511, 512, 513, 1024, 1025, 40000};
    int m = 30001, *lengths = NEW(int, m);
    for (int i = 0; i < m; i++) lengths[i] = i / 1000 == 4 ? 0 : random_below(3);
    for (int i = 5000; i < 5200; i++) lengths[i] = random_below(i < 5100 ? 30 : 300);
    for (size_t k = 0; k < COUNT(ODD); k++) lengths[k] = lengths[m - 1 - 97 * k] = ODD[k];
    return with_row_lengths(p, m, 40001, lengths);
}

TEST(a_small_product_matches_one_worked_by_hand) {
    /* 1 . 2i
     * . . .
     * 3 4 .
     * . . 5  */
    matrix a = from_dense(4, 3, (number[]){1, 0, 2 * I, 0, 0, 0, 3, 4, 0, 0, 0, 5});
    number x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40};
    number expected[3][4] = {{-8 + 12 * I, -20, -8, -10}, {10, 4, 10 + 4 * I}, {10, 4, 10 - 4 * I}};
    FOR_OPERATIONS(op) FOR_BASES(base) {
        device_matrix d = upload_matrix(C64, a, base);
        product v = {.p = C64, .op = op, .m = op == NONE ? 4 : 3, .expected = expected[op - NONE]};
        v.alpha = scalar(C64, 2), v.beta = scalar(C64, -1), v.x = upload(C64, x, 4);
        v.y = upload(C64, y, v.m);
        OK(csrmv(v, a, d, new_descr(base), NULL));
        check_product(v);
        v.y = upload(C64, y, v.m);
        OK(coomv(v, a, d, new_descr(base)));
        check_product(v);
    }
}

TEST(csrmv_and_coomv_take_every_precision_operation_base_and_pointer_mode) {
    FOR_PRECISIONS(p) FOR_OPERATIONS(op) FOR_BASES(base) FOR_POINTER_MODES {
        context("precision %d, operation %d, base %d", p, op, base);
        matrix a = random_matrix(p, 301, 203, 10);
        check_legacy(p, op, a, base, 0.5 - 2 * I);
        check_legacy(p, op, a, base, 0);
    }
}

TEST(spmv_takes_every_format_and_index_width) {
    static const rocsparse_indextype WIDTHS[3][2] = {{I32, I32}, {I64, I32}, {I64, I64}};
    FOR_FORMATS(format) FOR_OPERATIONS(op) FOR_BASES(base) for (int k = 0; k < 3; k++) {
        context("format %d, operation %d, base %d, widths %d", format, op, base, k);
        matrix a = random_matrix(C32, 231, 203, 10);
        rocsparse_spmat_descr descr = new_spmat(C32, a, format, WIDTHS[k][0], WIDTHS[k][1], base);
        product v = random_product(C32, op, a, 0.5 * I);
        if (base) OK(spmv(v, descr, rocsparse_spmv_stage_preprocess));
        OK(spmv(v, descr, rocsparse_spmv_stage_compute));
        check_product(v);
    }
}

TEST(spmv_without_a_buffer_only_reports_a_size) {
    matrix a = random_matrix(F64, 30, 20, 10);
    product v = random_product(F64, NONE, a, 1);
    rocsparse_spmat_descr descr = new_spmat(F64, a, rocsparse_format_csr, I32, I32, 0);
    rocsparse_dnvec_descr x = new_dnvec(F64, v.n, v.x), y = new_dnvec(F64, v.m, v.y);
    size_t size = 0;
    for (int call = 0; call < 2; call++)
        OK(rocsparse_spmv(handle, NONE, v.alpha, descr, x, v.beta, y, datatype(F64),
                          rocsparse_spmv_alg_csr_adaptive, &size, call ? workspace(size) : NULL));
    CHECK(size > 0);
    check_product(v);
}

TEST(every_mean_row_length_works) {
    for (int longest = 1; longest <= 2048; longest *= 2) {
        context("rows of up to %d", longest);
        check_legacy(F64, NONE, random_matrix(F64, 67, 2100, longest), 0, 2);
    }
}

TEST(rows_of_very_different_lengths_work_time_after_time) {
    matrix a = skewed_matrix(C64);
    FOR_OPERATIONS(op) check_legacy(C64, op, a, 1, 0.5);
    check_legacy(C64, NONE, a, 0, 0);

    product v = random_product(C64, NONE, a, -1);
    OK(spmv(v, new_spmat(C64, a, rocsparse_format_csr, I64, I64, 1), rocsparse_spmv_stage_compute));
    check_product(v);
}

/* Past the simulated GPU's cache, complex matrices take other kernels. */
TEST(large_complex_products_need_no_analysis) {
    for (precision p = C32; p <= C64; p++) {
        matrix a = random_matrix(p, 9000, 7000, 24);
        product v = random_product(p, NONE, a, -1);
        OK(spmv(v, new_spmat(p, a, rocsparse_format_csr, I32, I32, 1), rocsparse_spmv_stage_compute));
        check_product(v);
    }
}

TEST(one_row_may_hold_every_entry) {
    for (int extra = -1; extra <= 1; extra++) {
        for (int row = 0; row < 2; row++) {
            int* lengths = NEW(int, 2000);
            lengths[5 * row] = 2048 + extra;
            check_legacy(F64, NONE, with_row_lengths(F64, row ? 2000 : 1, 3000, lengths), row, 3);
        }
    }
}

TEST(entries_may_be_in_any_order) {
    matrix a = skewed_matrix(F64);
    for (int i = 0; i < a.m; i++) shuffle_entries(a, a.offsets[i], a.offsets[i + 1]);
    check_legacy(F64, NONE, a, 0, 2);

    shuffle_entries(a, 0, a.nnz);
    product v = random_product(F64, NONE, a, 2);
    OK(coomv(v, a, upload_matrix(F64, a, 0), new_descr(0)));
    check_product(v);
}

TEST(a_symmetric_matrix_is_mirrored_and_a_triangular_one_is_not) {
    enum { N = 45 };
    FOR_OPERATIONS(op) for (int upper = 0; upper <= 1; upper++) {
        number *stored = NEW(number, N * N), *whole = NEW(number, N * N);
        for (int i = 0; i < N; i++)
            for (int j = i % 3; j <= i; j += 1 + random_below(3))
                stored[upper ? j * N + i : i * N + j] = whole[i * N + j] = whole[j * N + i] =
                    random_number(C64);
        matrix a = from_dense(N, N, stored);
        for (int mirrored = 0; mirrored <= 1; mirrored++) {
            context("operation %d, upper %d, mirrored %d", op, upper, mirrored);
            rocsparse_mat_descr descr = new_descr(1);
            OK(rocsparse_set_mat_type(descr, mirrored ? rocsparse_matrix_type_symmetric
                                                      : rocsparse_matrix_type_triangular));
            OK(rocsparse_set_mat_fill_mode(descr, upper));
            product v = random_product(C64, op, mirrored ? from_dense(N, N, whole) : a, 0.5);
            OK(csrmv(v, a, upload_matrix(C64, a, 1), descr, NULL));
            check_product(v);
        }
    }
}

TEST(a_matrix_may_be_narrower_than_the_vectors) {
    static const precision PAIRS[][2] = {{F32, F64}, {F32, C32}, {F64, C64}, {C32, C64}};
    for (size_t k = 0; k < COUNT(PAIRS); k++) FOR_FORMATS(format) {
        context("pair %zu, format %d", k, format);
        matrix a = random_matrix(PAIRS[k][0], 80, 70, 10);
        product v = random_product(PAIRS[k][1], NONE, a, 0.5);
        OK(spmv(v, new_spmat(PAIRS[k][0], a, format, I32, I32, 0), rocsparse_spmv_stage_compute));
        check_product(v);
    }
}

TEST(bytes_are_summed_in_32_bits) {
    /* -128 127     -128     32513
     *    .   3  x   127  =    381, and the transpose gives 16384 and -15875. */
    signed char values[] = {-128, 127, 3}, x[] = {-128, 127};
    int expected[2][2] = {{2 * 32513 + 5, 2 * 381 + 6}, {2 * 16384 + 5, 2 * -15875 + 6}};
    int *offsets = upload_ints((int[]){0, 2, 3}, 3, 0), *rows = upload_ints((int[]){0, 0, 1}, 3, 0);
    int* columns = upload_ints((int[]){0, 1, 1}, 3, 0);
    void* d_values = upload_bytes(values, 3);
    rocsparse_datatype i8 = rocsparse_datatype_i8_r;
    rocsparse_spmat_descr a[2];
    rocsparse_dnvec_descr dx, dy;
    OK(rocsparse_create_csr_descr(a, 2, 2, 3, offsets, columns, d_values, I32, I32, 0, i8));
    OK(rocsparse_create_coo_descr(a + 1, 2, 2, 3, rows, columns, d_values, I32, 0, i8));
    OK(rocsparse_create_dnvec_descr(&dx, 2, upload_bytes(x, 2), i8));

    for (int k = 0; k < 8; k++) {
        int format = k % 2, transposed = k / 2 % 2, floats = k / 4, *want = expected[transposed];
        context("format %d, transposed %d, floats %d", format, transposed, floats);
        rocsparse_datatype type = floats ? rocsparse_datatype_f32_r : rocsparse_datatype_i32_r;
        void* y = floats ? upload(F32, (number[]){5, 6}, 2) : upload_ints((int[]){5, 6}, 2, 0);
        void* alpha = floats ? scalar(F32, 2) : int_scalar(2);
        void* beta = floats ? scalar(F32, 1) : int_scalar(1);
        OK(rocsparse_create_dnvec_descr(&dy, 2, y, type));
        OK(rocsparse_spmv(handle, NONE + transposed, alpha, a[format], dx, beta, dy, type,
                          rocsparse_spmv_alg_default, NULL, workspace(4)));
        OK(rocsparse_destroy_dnvec_descr(dy));
        if (floats)
            CHECK_EQUAL(F32, y, ((number[]){want[0], want[1]}), 2);
        else
            CHECK_INTS(y, want, 2, 0);
    }
    OK(rocsparse_destroy_dnvec_descr(dx));
    for (int format = 0; format < 2; format++) OK(rocsparse_destroy_spmat_descr(a[format]));
}

TEST(an_empty_matrix_still_scales_y) {
    static const int SHAPES[][2] = {{0, 0}, {0, 3}, {3, 0}, {3, 2}};
    FOR_OPERATIONS(op) FOR_POINTER_MODES for (size_t k = 0; k < COUNT(SHAPES); k++) {
        context("operation %d, %d by %d", op, SHAPES[k][0], SHAPES[k][1]);
        matrix a = random_matrix(F64, SHAPES[k][0], SHAPES[k][1], 0);
        for (int beta = 0; beta <= 2; beta += 2) {
            check_legacy(F64, op, a, 0, beta);
            FOR_FORMATS(format) {
                product v = random_product(F64, op, a, beta);
                OK(spmv(v, new_spmat(F64, a, format, I32, I32, 0), rocsparse_spmv_stage_compute));
                check_product(v);
            }
        }
    }
}

TEST(a_zero_alpha_hides_nan_in_x) {
    matrix a = random_matrix(F64, 50, 50, 10);
    FOR_FORMATS(format) FOR_POINTER_MODES {
        product v = random_product(F64, NONE, a, 2);
        v.alpha = scalar(F64, 0), v.x = upload(F64, all_nan(50), 50);
        v.expected = download(F64, v.y, 50);
        for (int i = 0; i < 50; i++) v.expected[i] *= 2;
        OK(spmv(v, new_spmat(F64, a, format, I32, I32, 0), rocsparse_spmv_stage_compute));
        check_product(v);
    }
}

TEST(nan_in_x_reaches_only_the_rows_that_use_it) {
    matrix a = random_matrix(F64, 301, 40, 10);
    number* x = random_numbers(F64, a.n);
    x[0] = NAN;
    number* expected = host_product(NONE, a, 1, x, 0, NEW(number, a.m));
    FOR_FORMATS(format) {
        product v = random_product(F64, NONE, a, 0);
        v.alpha = scalar(F64, 1), v.x = upload(F64, x, a.n);
        OK(spmv(v, new_spmat(F64, a, format, I32, I32, 0), rocsparse_spmv_stage_compute));
        number* y = download(F64, v.y, a.m);
        for (int i = 0; i < a.m; i++)
            CHECK(isnan(creal(expected[i])) ? isnan(creal(y[i])) : y[i] == expected[i]);
    }
}

/* A copy that starts `offset` bytes into its allocation. */
static void* displaced(const void* device, size_t bytes, size_t offset) {
    char* host = host_memory(offset + bytes);
    memcpy(host + offset, download_bytes(device, bytes), bytes);
    return (char*)upload_bytes(host, offset + bytes) + offset;
}

TEST(arrays_need_only_the_alignment_of_their_c_type) {
    matrix a = random_matrix(C64, 301, 203, 10);
    device_matrix d = upload_matrix(C64, a, 0);
    d.offsets = displaced(d.offsets, 4 * (a.m + 1), 4), d.rows = displaced(d.rows, 4 * a.nnz, 4);
    d.columns = displaced(d.columns, 4 * a.nnz, 4), d.values = displaced(d.values, 16 * a.nnz, 8);
    for (int coo = 0; coo <= 1; coo++) {
        product v = random_product(C64, NONE, a, 2);
        v.x = displaced(v.x, 16 * v.n, 8), v.y = displaced(v.y, 16 * v.m, 8);
        OK(coo ? coomv(v, a, d, new_descr(0)) : csrmv(v, a, d, new_descr(0), NULL));
        check_product(v);
    }
}

TEST(sums_that_round_give_the_same_bits_every_time) {
    matrix a = skewed_matrix(F32);
    for (int k = 0; k < a.nnz; k++)
        a.values[k] = rounded(F32, a.values[k] / (1 + random_below(999)));
    device_matrix d = upload_matrix(F32, a, 0);
    product v = random_product(F32, NONE, a, 0);
    for (int coo = 0; coo <= 1; coo++)
        for (int run = 0; run < 3; run++) {
            OK(coo ? coomv(v, a, d, new_descr(0)) : csrmv(v, a, d, new_descr(0), NULL));
            if (run == 0) v.expected = download(F32, v.y, v.m);
            check_product(v);
        }
}

/* A GPU needs the switch for this, and then gives the bits of the explicit transpose. */
TEST(f30_a_transposed_product_is_the_same_on_every_run) {
    rocsparse_ext_backend backend;
    OK(rocsparse_ext_get_backend(handle, &backend));
    bool on_cpu = backend == rocsparse_ext_backend_cpu;
    SKIP_UNLESS(on_cpu || getenv("ROCSPARSE_DETERMINISTIC"));

    matrix a = random_matrix(F32, 100000, 4, 4);
    for (int k = 0; k < a.nnz; k++) a.values[k] = rounded(F32, a.values[k] * exp(k % 19 - 9));
    matrix t = apply_operation(rocsparse_operation_transpose, a);
    device_matrix d = upload_matrix(F32, a, 0);
    product v = random_product(F32, NONE, t, 0);
    OK(csrmv(v, t, upload_matrix(F32, t, 0), new_descr(0), NULL));
    v.expected = download(F32, v.y, v.m), v.op = rocsparse_operation_transpose;
    for (int coo = 0; coo <= 1; coo++)
        for (int run = 0; run < 3; run++) {
            OK(coo ? coomv(v, a, d, new_descr(0)) : csrmv(v, a, d, new_descr(0), NULL));
            if (on_cpu && run == 0) v.expected = download(F32, v.y, v.m);
            check_product(v);
        }
}

TEST(f45_entries_beyond_the_last_row_are_not_used) {
    for (int m = 3; m < 5000; m *= 30) {
        matrix a = random_matrix(F64, m, 50, 6), padded = a;
        padded.nnz += 3000;
        padded.rows = NEW(int, padded.nnz), padded.columns = NEW(int, padded.nnz);
        padded.values = all_nan(padded.nnz);
        for (int k = 0; k < padded.nnz; k++) padded.columns[k] = k < a.nnz ? a.columns[k] : 1 << 30;
        memcpy(padded.values, a.values, a.nnz * sizeof *a.values);
        FOR_OPERATIONS(op) {
            product v = random_product(F64, op, a, 2);
            OK(csrmv(v, padded, upload_matrix(F64, padded, 0), new_descr(0), NULL));
            check_product(v);
        }
    }
}

TEST(a_run_of_coo_entries_may_cross_any_number_of_blocks) {
    int lengths[] = {1024, 1, 1023, 1500, 548, 3072, 5, 70000, 0, 2, 36000};
    matrix a = with_row_lengths(F64, COUNT(lengths), 70000, lengths);
    FOR_POINTER_MODES for (int beta = 0; beta <= 2; beta++) {
        product v = random_product(F64, NONE, a, beta);
        OK(coomv(v, a, upload_matrix(F64, a, 1), new_descr(1)));
        check_product(v);
    }
}

/* Larger than the cache, where a GPU scales y by a launch of its own. */
TEST(a_large_coo_product_scales_y_once) {
    enum { LENGTH = 700 };
    const int M = is_slow_device() ? 100 : 2200;
    int* lengths = NEW(int, M);
    for (int i = 0; i < M; i++) lengths[i] = i % 50 ? LENGTH - i % 7 : 0;
    matrix a = with_row_lengths(C64, M, LENGTH, lengths);
    device_matrix d = upload_matrix(C64, a, 1);
    FOR_POINTER_MODES for (int beta = 0; beta <= 2; beta++) {
        product v = random_product(C64, NONE, a, beta);
        OK(coomv(v, a, d, new_descr(1)));
        check_product(v);
    }
}

/* There, with a zero beta, it writes y as if the rows were in order, and starts again if they are not. */
TEST(a_large_coo_product_overwrites_every_row_in_any_order) {
    enum { SORTED, LONG_GAP, LAST_IS_FIRST, HALVES_SWAPPED, SORTED_AGAIN };
    const int filled = is_slow_device() ? 14000 : 500000, gap = 70000, m = filled + gap;
    for (int kind = SORTED; kind <= SORTED_AGAIN; kind++) {
        context("kind %d", kind);
        int *lengths = NEW(int, m), first = kind == SORTED ? gap - 9 : 0;
        for (int i = 0; i < filled; i++) {
            bool is_empty = i % 1000 < i / 1000 % 10 * (i / 1000 % 10);
            lengths[first + i + (kind == LONG_GAP && i > filled / 2) * gap] = is_empty ? 0 : random_below(13);
        }
        matrix a = with_row_lengths(F64, m, 50, lengths), stored = a;
        /* Halves of whole blocks are each in order, so only their border shows it. */
        int shift = kind == LAST_IS_FIRST ? 1 : kind == HALVES_SWAPPED ? a.nnz % 6144 + 6144 * 5 : 0;
        stored.rows = NEW(int, a.nnz), stored.columns = NEW(int, a.nnz), stored.values = NEW(number, a.nnz);
        for (int k = 0; k < a.nnz; k++) {
            int from = (k + shift) % a.nnz;
            stored.rows[k] = a.rows[from], stored.columns[k] = a.columns[from], stored.values[k] = a.values[from];
        }
        product v = random_product(F64, NONE, a, 0);
        OK(coomv(v, a, upload_matrix(F64, stored, kind % 2), new_descr(kind % 2)));
        check_product(v);
    }
}

/* Large enough for an analysis to look at: rows of three shapes at any distance from the diagonal,
 * rows that differ from those in one entry, and empty ones. Row 7 has `longest` entries. */
static matrix repetitive_matrix(precision p, int longest) {
    enum { LENGTH = 56 };
    const int M = is_slow_device() ? 4000 : 80000;
    matrix a = {.m = M, .n = M + 3 * longest, .offsets = NEW(int, M + 1)};
    a.rows = NEW(int, M * LENGTH + longest), a.columns = NEW(int, M * LENGTH + longest);
    for (int i = 0; i < M; i++) {
        int length = i == 7 ? longest : i % 101 == 0 ? 0 : LENGTH - i % 3 / 2;
        int first = i / 2 + random_below(50), altered = i % 10 ? -1 : random_below(LENGTH);
        for (int j = 0; j < length; j++, a.nnz++) {
            a.rows[a.nnz] = i;
            a.columns[a.nnz] = first + j * (2 + i % 3) + (j == altered);
        }
        a.offsets[i + 1] = a.nnz;
    }
    a.values = random_numbers(p, a.nnz);
    return a;
}

TEST(an_analysis_keeps_no_values) {
    FOR_BASES(base) {
        precision p = base ? F32 : F64;
        matrix a = repetitive_matrix(p, base ? 9000 : 400);
        device_matrix d = upload_matrix(p, a, base);
        rocsparse_mat_descr descr = new_descr(base);
        rocsparse_mat_info info = new_info();
        void* values = d.values;
        d.values = device_memory(size_of(p) * a.nnz);
        product v = random_product(p, NONE, a, 0.5);
        OK(analyse(v, a, d, descr, info));
        d.values = values;
        OK(csrmv(v, a, d, descr, info));
        check_product(v);
    }
}

TEST(an_analysis_finds_rows_that_repeat_or_shift) {
    enum { M = 900 };
    for (precision p = F32; p <= F64; p++) for (int shift = 0; shift <= 1; shift++) {
        number* dense = NEW(number, M * M);
        for (int i = 0, first = 0, size = 1; i < M; i++) {
            if (i == first + size) first = i, size = size % 13 + 1;
            for (int j = 0; j < first % 11; j++)
                dense[i * M + (first + 37 * j) % (M - 13) + shift * (i - first)] = 1 + (i + j) % 5;
        }
        matrix a = from_dense(M, M, dense);
        device_matrix d = upload_matrix(p, a, shift);
        rocsparse_mat_descr descr = new_descr(shift);
        rocsparse_mat_info info = new_info();
        product v = random_product(p, NONE, a, 2 * shift);
        OK(analyse(v, a, d, descr, info));
        OK(csrmv(v, a, d, descr, info));
        check_product(v);
    }
}

TEST(an_analysis_binds_until_it_is_cleared) {
    matrix a = random_matrix(F64, 30, 30, 10), shorter = a;
    device_matrix d = upload_matrix(F64, a, 0), other = upload_matrix(F64, a, 0);
    rocsparse_mat_descr descr = new_descr(0);
    rocsparse_mat_info info = new_info();
    product v = random_product(F64, NONE, a, 2), transposed = v;
    transposed.op = rocsparse_operation_transpose;
    shorter.m--;

    OK(analyse(v, a, d, descr, info));
    EXPECT(invalid_value, csrmv(transposed, a, d, descr, info));
    EXPECT(invalid_size, csrmv(v, shorter, d, descr, info));
    EXPECT(invalid_pointer, csrmv(v, a, other, descr, info));
    OK(rocsparse_csrmv_clear(handle, info));
    OK(csrmv(v, a, other, descr, info));
    check_product(v);
}

TEST(bad_arguments_to_csrmv_and_coomv_leave_y_alone) {
    matrix a = random_matrix(F64, 30, 20, 10), negative = a;
    device_matrix d = upload_matrix(F64, a, 0), no_columns = d;
    rocsparse_mat_descr descr = new_descr(0);
    product v = random_product(F64, NONE, a, 2), bad_op = v, no_x = v;
    v.expected = download(F64, v.y, v.m);
    negative.nnz = -1, no_columns.columns = NULL, bad_op.op = 7, no_x.x = NULL;

    EXPECT(invalid_pointer, csrmv(v, a, d, NULL, NULL));
    EXPECT(invalid_pointer, analyse(v, a, d, descr, NULL));
    EXPECT(invalid_value, csrmv(bad_op, negative, d, descr, NULL));
    EXPECT(invalid_value, coomv(bad_op, negative, d, descr));
    EXPECT(invalid_size, csrmv(no_x, negative, d, descr, NULL));
    EXPECT(invalid_size, coomv(no_x, negative, d, descr));
    EXPECT(invalid_pointer, csrmv(no_x, a, d, descr, NULL));
    EXPECT(invalid_pointer, csrmv(v, a, no_columns, descr, NULL));
    EXPECT(invalid_pointer, coomv(v, a, no_columns, descr));
    OK(rocsparse_set_mat_type(descr, rocsparse_matrix_type_symmetric));
    EXPECT(invalid_size, csrmv(v, a, d, descr, NULL));
    EXPECT(not_implemented, coomv(v, a, d, descr));
    OK(rocsparse_set_mat_type(descr, rocsparse_matrix_type_hermitian));
    EXPECT(not_implemented, csrmv(v, a, d, descr, NULL));
    check_product(v);
}

TEST(bad_arguments_to_spmv_leave_y_alone) {
    const rocsparse_spmv_stage compute = rocsparse_spmv_stage_compute;
    matrix a = random_matrix(F64, 30, 20, 10);
    rocsparse_spmat_descr descr = new_spmat(F64, a, rocsparse_format_csr, I32, I32, 0);
    product v = random_product(F64, NONE, a, 2), short_x = v, short_y = v, narrow = v;
    v.expected = download(F64, v.y, v.m);
    short_x.n--, short_y.m--, narrow.p = F32;

    EXPECT(invalid_pointer, spmv(v, NULL, compute));
    EXPECT(invalid_value, spmv(v, descr, 4));
    EXPECT(invalid_size, spmv(short_x, descr, compute));
    EXPECT(invalid_size, spmv(short_y, descr, compute));
    EXPECT(not_implemented, spmv(narrow, descr, compute));
    EXPECT(invalid_value,
           rocsparse_spmv(handle, NONE, v.alpha, descr, new_dnvec(F64, v.n, v.x), v.beta,
                          new_dnvec(F64, v.m, v.y), datatype(F64), rocsparse_spmv_alg_coo, NULL,
                          workspace(4)));
    check_product(v);
}
