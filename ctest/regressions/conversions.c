/* Conversions and vector routines on duplicates, NaN, shared arrays, empty sizes and overflow. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "conversions.h"
#include "cusparse_harness.h"
#include "gpu.h"

#define BY_ROWS rocsparse_direction_row

static int* ints(int count) { return device_memory(count * sizeof(int)); }

/* ---- Duplicates and disorder ---- */

/* Entries at random places, in no order within their rows. */
static matrix scattered(precision p, int m, int n, int per_row) {
    int nnz = m * per_row;
    matrix a = {m, n, nnz, NEW(int, m + 1), NEW(int, nnz), NEW(int, nnz), random_numbers(p, nnz)};
    for (int k = 0; k < nnz; k++) a.rows[k] = k / per_row, a.columns[k] = random_below(n);
    for (int i = 0; i <= m; i++) a.offsets[i] = i * per_row;
    return a;
}

CU_TEST_BEYOND(sparse_to_dense_adds_duplicates_in_every_type) {
    static const precision types[] = {F32, C64, HALF, INT8};
    for (size_t t = 0; t < COUNT(types); t++) for (int coo = 0; coo <= 1; coo++) {
        precision p = types[t];
        context("precision %d, COO %d", p, coo);
        matrix a = {2, 3, 5, (int[]){0, 3, 5}, (int[]){0, 0, 0, 1, 1}, (int[]){1, 0, 1, 2, 2},
                    (number[]){2, 1, 5, 3, 3}};
        void* b = device_memory(6 * size_of(p));
        cusparseDnMatDescr_t dense;
        CU(API(CreateDnMat)(&dense, 2, 3, 3, b, cu_type(p), CUSPARSE_ORDER_ROW));
        cusparseFormat_t format = coo ? CUSPARSE_FORMAT_COO : CUSPARSE_FORMAT_CSR;
        CU(API(SparseToDense)(cu, cu_matrix(p, a, format, coo), dense, 0, NULL));
        CU(API(DestroyDnMat)(dense));
        CHECK_EQUAL(p, b, ((number[]){1, 7, 0, 0, 0, 6}), 6);
    }
}

/* Sums of these values round, so only one order gives these bits. */
TEST(duplicates_add_in_their_order) {
    enum { M = 3, N = 70 };
    matrix a = scattered(F64, M, N, 1500);
    number* sums = NEW(number, M * N);
    for (int k = 0; k < a.nnz; k++) sums[a.columns[k] * M + a.rows[k]] += a.values[k] /= 3 + k;
    device_matrix d = upload_matrix(F64, a, 0);
    double* b = device_memory(M * N * sizeof *b);
    OK(rocsparse_dcsr2dense(handle, M, N, new_descr(0), d.values, d.offsets, d.columns, b, M));
    CHECK_EQUAL(F64, b, sums, M * N);

    b = device_memory(M * N * sizeof *b);
    OK(rocsparse_dcoo2dense(handle, M, N, a.nnz, new_descr(0), d.values, d.rows, d.columns, b, M));
    CHECK_EQUAL(F64, b, sums, M * N);

    matrix expected = with_blocks(a, (block){2, 2, BY_ROWS}).blocks;
    device_matrix c = room_for(F64, expected, 4);
    rocsparse_mat_descr descr = new_descr(0);
    int count;
    OK(rocsparse_csr2bsr_nnz(handle, BY_ROWS, M, N, descr, d.offsets, d.columns, 2, descr, c.offsets, &count));
    CHECK(count == expected.nnz);
    OK(rocsparse_dcsr2bsr(handle, BY_ROWS, M, N, descr, d.values, d.offsets, d.columns, 2, descr,
                          c.values, c.offsets, c.columns));
    check_stored(F64, c, expected, 4, 0);
}

TEST(a_block_that_is_stored_twice_adds_and_is_padded_once) {
    int *offsets = upload_ints((int[]){0, 2}, 2, 0), *columns = upload_ints((int[]){0, 0}, 2, 0), count;
    double* values = upload(F64, (number[]){2, 0, 0, 0, 5, 0, 0, 0}, 8);
    rocsparse_mat_descr descr = new_descr(0);
    OK(rocsparse_dbsrpad_value(handle, 1, 1, 2, 2, 3, descr, values, offsets, columns));

    device_matrix c = room_for(F64, (matrix){.m = 1, .nnz = 1}, 4);
    OK(rocsparse_gebsr2gebsr_nnz(handle, BY_ROWS, 1, 1, 2, descr, offsets, columns, 2, 2, descr,
                                 c.offsets, 2, 2, &count, workspace(4)));
    CHECK(count == 1);
    OK(rocsparse_dgebsr2gebsr(handle, BY_ROWS, 1, 1, 2, descr, values, offsets, columns, 2, 2, descr,
                              c.values, c.offsets, c.columns, 2, 2, workspace(4)));
    CHECK_EQUAL(F64, c.values, ((number[]){7, 0, 0, 3}), 4);
}

TEST(coo2csr_counts_unsorted_rows) {
    enum { M = 700 };
    for (int nnz = 5; nnz < 50000; nnz *= 90) FOR_BASES(base) {
        int *rows = NEW(int, nnz), *expected = NEW(int, M + 1), *offsets = ints(M + 1);
        /* One case descends only once, at its end. */
        for (int k = 0; k < nnz; k++) rows[k] = base ? random_below(M) : (k + 1) % nnz * M / nnz;
        for (int k = 0; k < nnz; k++) expected[rows[k] + 1]++;
        for (int i = 0; i < M; i++) expected[i + 1] += expected[i];
        OK(rocsparse_coo2csr(handle, upload_ints(rows, nnz, base), nnz, M, offsets, base));
        CHECK_INTS(offsets, expected, M + 1, base);
    }
}

TEST(repeated_indices_add_in_axpyi) {
    enum { N = 300, NNZ = 40000 };
    FOR_PRECISIONS(p) {
        matrix x = scattered(p, 1, N, NNZ);
        device_matrix d = upload_matrix(p, x, 1);
        void* y = upload(p, NEW(number, N), N);
        OK(CALL(p, axpyi, handle, NNZ, scalar(p, 1), d.values, d.columns, y, 1));
        CHECK_EQUAL(p, y, to_dense(x), N);
    }
    /* As many indices that ascend, which take another way. */
    number* values = random_numbers(F64, NNZ);
    double* sums = upload(F64, NEW(number, NNZ), NNZ);
    OK(rocsparse_daxpyi(handle, NNZ, &(double){1}, upload(F64, values, NNZ),
                        upload_ints(random_subset(NNZ, NNZ), NNZ, 0), sums, 0));
    CHECK_EQUAL(F64, sums, values, NNZ);

    number tiny = FLT_MIN / 8;
    void *x = upload(F32, (number[]){tiny, tiny}, 2), *y = upload(F32, &tiny, 1);
    OK(rocsparse_saxpyi(handle, 2, &(float){1}, x, upload_ints((int[]){0, 0}, 2, 0), y, 0));
    CHECK_EQUAL(F32, y, (number[]){3 * tiny}, 1);
}

CU_TEST_BEYOND(repeated_indices_add_before_halves_are_rounded) {
    void *values = upload(HALF, (number[]){1, 3, 1}, 3), *y = upload(HALF, (number[]){8, 4096, 2}, 3);
    cusparseSpVecDescr_t x;
    CU(API(CreateSpVec)(&x, 3, 3, upload_ints((int[]){1, 2, 1}, 3, 0), values, CUSPARSE_INDEX_32I, 0,
                        CUDA_R_16F));
    CU(API(Axpby)(cu, &(float){1}, x, &(float){0.5}, cu_vector(HALF, 3, y)));
    CU(API(DestroySpVec)(x));
    CHECK_EQUAL(HALF, y, ((number[]){4, 2050, 4}), 3);

    /* Enough of them for a small GPU to look at their order first. */
    enum { NNZ = 20480 };
    number* ones = NEW(number, NNZ);
    for (int k = 0; k < NNZ; k++) ones[k] = 1;
    CU(API(CreateSpVec)(&x, NNZ, NNZ, upload_ints(NEW(int, NNZ), NNZ, 0), upload(HALF, ones, NNZ),
                        CUSPARSE_INDEX_32I, 0, CUDA_R_16F));
    y = upload(HALF, ones, NNZ);
    CU(API(Axpby)(cu, &(float){1}, x, &(float){0}, cu_vector(HALF, NNZ, y)));
    CU(API(DestroySpVec)(x));
    CHECK_EQUAL(HALF, y, ((number[]){NNZ, 0, 0}), 3);
}

TEST(gthrz_gathers_before_it_zeroes) {
    double *y = upload(F64, (number[]){4, 5}, 2), *x = device_memory(2 * sizeof *x);
    OK(rocsparse_dgthrz(handle, 2, y, x, upload_ints((int[]){1, 1}, 2, 0), 0));
    CHECK_EQUAL(F64, x, ((number[]){5, 5}), 2);
    CHECK_EQUAL(F64, y, ((number[]){4, 0}), 2);
}

/* Only sums of 0.75 stay. The last run crosses the 32nd entry, and rows 0 and 1 meet in one column. */
CU_TEST_BEYOND(a_prune_judges_the_sum_of_duplicates) {
    enum { NNZ = 54 };
    int columns[NNZ] = {0, 0, 1, 1, 2, 2};
    number values[NNZ] = {0.375, 0.375, 1, -1, 0.375, 0.375};
    for (int k = 6; k < NNZ; k++) columns[k] = 3, values[k] = 1.0 / 64;
    const matrix kept = {2, 4, 2, (int[]){0, 1, 2}, (int[]){0, 1}, (int[]){0, 3}, (number[]){0.75, 0.75}};
    FOR_BASES(base) {
        double *a = upload(F64, values, NNZ), half = 0.5;
        int *offsets = upload_ints((int[]){0, 5, NNZ}, 3, base), *indices = upload_ints(columns, NNZ, base), count;
        rocsparse_mat_descr descr = new_descr(base);
        device_matrix c = room_for(F64, kept, 1);
        OK(rocsparse_dprune_csr2csr_nnz(handle, 2, 4, NNZ, descr, a, offsets, indices, &half, descr, c.offsets,
                                        &count, workspace(4)));
        CHECK(count == 2);
        OK(rocsparse_dprune_csr2csr(handle, 2, 4, NNZ, descr, a, offsets, indices, &half, descr, c.values,
                                    c.offsets, c.columns, workspace(4)));
        check_stored(F64, c, kept, 1, base);

        c = room_for(F64, kept, 1);
        cusparseMatDescr_t general = cu_descr(base);
        CU(API(DpruneCsr2csrNnz)(cu, 2, 4, NNZ, general, a, offsets, indices, &half, general, c.offsets, &count, NULL));
        CU(API(DpruneCsr2csr)(cu, 2, 4, NNZ, general, a, offsets, indices, &half, general, c.values, c.offsets,
                              c.columns, NULL));
        check_stored(F64, c, kept, 1, base);
    }
}

/* The last of many rows of three entries has these. The others hold 1, 0.25 and 1. */
static void check_last_row(const int* last_columns, const number* last_values, bool compresses, bool prunes) {
    enum { M = 1400, NNZ = 3 * M };
    int *columns = NEW(int, NNZ), *starts = NEW(int, M + 1), *lengths = ints(M), count, expected = 0;
    number* values = NEW(number, NNZ);
    for (int k = 0; k < NNZ; k++) {
        columns[k] = k < NNZ - 3 ? k % 3 : last_columns[k % 3];
        values[k] = k >= NNZ - 3 ? last_values[k % 3] : k % 3 == 1 ? 0.25 : 1;
        starts[k / 3 + 1] = k + 1, expected += creal(values[k]) > 0.5;
    }
    double *a = upload(F64, values, NNZ), half = 0.5;
    int *offsets = upload_ints(starts, M + 1, 0), *indices = upload_ints(columns, NNZ, 0);
    device_matrix c = room_for(F64, (matrix){.m = M, .nnz = NNZ}, 1);
    rocsparse_mat_descr descr = new_descr(0);

    OK(rocsparse_dnnz_compress(handle, M, descr, a, offsets, lengths, &count, half));
    CHECK(count == expected);
    CHECK(rocsparse_dcsr2csr_compress(handle, M, 3, descr, a, offsets, indices, NNZ, lengths, c.values, c.offsets,
                                      c.columns, half) == (compresses ? 0 : rocsparse_status_invalid_value));
    CHECK(compresses || strstr(rocsparse_ext_last_error(), "a column twice"));
    CHECK(API(Dcsr2csr_compress)(cu, M, 3, cu_descr(0), a, indices, offsets, NNZ, lengths, c.values, c.columns,
                                 c.offsets, half) == (compresses ? 0 : CUSPARSE_STATUS_INVALID_VALUE));
    CHECK(rocsparse_dprune_csr2csr_nnz(handle, M, 3, NNZ, descr, a, offsets, indices, &half, descr, c.offsets, &count,
                                       workspace(4)) == (prunes ? 0 : rocsparse_status_invalid_value));
    CHECK(API(DpruneCsr2csrNnz)(cu, M, 3, NNZ, cu_descr(0), a, offsets, indices, &half, cu_descr(0), c.offsets,
                                &count, NULL) == (prunes ? 0 : CUSPARSE_STATUS_INVALID_VALUE));
    if (compresses && last_columns[0] > last_columns[1]) CHECK(count == expected);
    if (!has_gpu()) return;

    /* A graph cannot refuse, and gives -1 for the last offset or the count. */
    void* stream = gpu_stream();
    int *total = ints(1), *other_offsets = ints(M + 1);
    CHECK(API(SetStream)(cu, stream) == 0 && API(SetPointerMode)(cu, CUSPARSE_POINTER_MODE_DEVICE) == 0);
    const double* threshold = upload(F64, (number[]){half}, 1);
    cusparseMatDescr_t general = cu_descr(0);
    gpu_begin_capture(stream);
    CHECK(API(Dcsr2csr_compress)(cu, M, 3, general, a, indices, offsets, NNZ, lengths, c.values, c.columns, c.offsets,
                                 half) == 0);
    CHECK(API(DpruneCsr2csrNnz)(cu, M, 3, NNZ, general, a, offsets, indices, threshold, general, other_offsets, total,
                                NULL) == 0);
    void* graph = gpu_end_capture(stream);
    gpu_launch(graph, stream);
    gpu_wait(stream);
    gpu_destroy_graph(graph);
    CHECK(API(SetStream)(cu, NULL) == 0 && API(SetPointerMode)(cu, CUSPARSE_POINTER_MODE_HOST) == 0);
    CHECK(*(int*)download_bytes(c.offsets + M, sizeof(int)) == (compresses ? expected : -1));
    CHECK(*(int*)download_bytes(total, sizeof(int)) == (prunes ? count : -1));
}

CU_TEST_BEYOND(no_part_of_a_sum_of_duplicates_is_dropped) {
    const number small[] = {0.375, 0.375, 0.375}, large[] = {1, 1, 1}, with_zero[] = {1, 0, 0.25};
    check_last_row((int[]){0, 0, 1}, small, false, true);
    check_last_row((int[]){1, 0, 1}, small, false, false);
    check_last_row((int[]){2, 1, 0}, small, true, true);
    check_last_row((int[]){1, 0, 1}, large, true, true);
    check_last_row((int[]){0, 0, 1}, with_zero, true, true);
}

/* ---- NaN ---- */

static void check_three_and_nan(device_matrix c, int count) {
    const double* values = download_bytes(c.values, 2 * sizeof *values);
    CHECK(count == 2 && values[0] == 3 && isnan(values[1]));
    CHECK_INTS(c.columns, ((int[]){0, 2}), 2, 0);
}

CU_TEST_BEYOND(no_prune_drops_nan) {
    const matrix kept = {.m = 1, .nnz = 2};
    double *values = upload_bytes((double[]){3, 0, NAN}, 3 * sizeof *values), zero = 0;
    int *offsets = upload_ints((int[]){0, 3}, 2, 0), *columns = upload_ints((int[]){0, 1, 2}, 3, 0);
    int *lengths = ints(1), count;
    rocsparse_mat_descr descr = new_descr(0);

    device_matrix c = room_for(F64, kept, 1);
    OK(rocsparse_dnnz_compress(handle, 1, descr, values, offsets, lengths, &count, 0));
    OK(rocsparse_dcsr2csr_compress(handle, 1, 3, descr, values, offsets, columns, 3, lengths, c.values,
                                   c.offsets, c.columns, 0));
    check_three_and_nan(c, count);

    c = room_for(F64, kept, 1);
    CU(API(DpruneDense2csrNnz)(cu, 1, 3, values, 1, &zero, cu_descr(0), c.offsets, &count, NULL));
    CU(API(DpruneDense2csr)(cu, 1, 3, values, 1, &zero, cu_descr(0), c.values, c.offsets, c.columns, NULL));
    check_three_and_nan(c, count);

    /* NaN ranks as the largest magnitude, and stays even when it is the threshold. */
    for (int percentage = 10; percentage <= 100; percentage += 90) {
        OK(rocsparse_dprune_csr2csr_nnz_by_percentage(handle, 1, 3, 3, descr, values, offsets, columns,
                                                      percentage, descr, c.offsets, &count, new_info(),
                                                      workspace(4)));
        CHECK(count == (percentage == 10 ? 2 : 1));
    }
    void* complexes = upload_bytes((float[]){0, NAN, 0, 0, 1e-40f, 0}, 6 * sizeof(float));
    CU(API(Cnnz_compress)(cu, 1, cu_descr(0), complexes, offsets, lengths, &count, (cuComplex){0, 0}));
    CHECK(count == 2);
}

/* ---- Shared arrays ---- */

TEST(gather_scatter_and_axpyi_work_in_place) {
    enum { N = 901 };
    int order[N];
    number *given = random_numbers(F64, N + 2), gathered[N], sums[N];
    for (int k = 0; k < N; k++) order[k] = (k * 37 + 5) % N;
    for (int k = 0; k < N; k++) gathered[k] = given[order[k]], sums[order[k]] = given[order[k]] + given[k];
    int* indices = upload_ints(order, N, 0);
    for (int shift = 0; shift <= 2; shift += 2) {
        double* y = upload(F64, given, N + 2);
        OK(rocsparse_dgthr(handle, N, y, y + shift, indices, 0));
        CHECK_EQUAL(F64, y + shift, gathered, N);
        OK(rocsparse_dsctr(handle, N, y + shift, indices, y, 0));
        CHECK_EQUAL(F64, y, given, N);
    }
    double *y = upload(F64, given, N), one = 1;
    OK(rocsparse_daxpyi(handle, N, &one, y, indices, y, 0));
    CHECK_EQUAL(F64, y, sums, N);

    EXPECT(invalid_value, rocsparse_droti(handle, N, y, indices, y, &one, &one, 0));
    EXPECT(invalid_value, rocsparse_dgthrz(handle, N, y, y, indices, 0));
    CHECK_EQUAL(F64, y, sums, N);
}

TEST(conversions_work_in_place_or_refuse) {
    enum { M = 150 };
    matrix a = random_matrix(F64, M, M, 40);
    rocsparse_mat_descr descr = new_descr(0);
    device_matrix d = upload_matrix(F64, a, 0);
    size_t size;
    OK(rocsparse_csr2csc_buffer_size(handle, M, M, a.nnz, d.offsets, d.columns, 1, &size));
    OK(rocsparse_dcsr2csc(handle, M, M, a.nnz, d.values, d.offsets, d.columns, d.values, d.columns,
                          d.offsets, 1, 0, workspace(size)));
    check_stored(F64, d, apply_operation(rocsparse_operation_transpose, a), 1, 0);

    d = upload_matrix(F64, a, 0);
    OK(rocsparse_coo2csr(handle, d.rows, a.nnz, M, d.rows, 0));
    CHECK_INTS(d.rows, a.offsets, M + 1, 0);
    OK(rocsparse_csr2coo(handle, d.rows, a.nnz, M, d.rows, 0));
    CHECK_INTS(d.rows, a.rows, a.nnz, 0);

    int count;
    EXPECT(invalid_value, rocsparse_csr2bsr_nnz(handle, BY_ROWS, M, M, descr, d.offsets, d.columns, 2,
                                                descr, d.offsets, &count));
    EXPECT(invalid_value, rocsparse_dbsr2csr(handle, BY_ROWS, M, M, descr, d.values, d.offsets, d.columns,
                                             1, descr, d.values, ints(M + 1), ints(a.nnz)));
    EXPECT(invalid_value, rocsparse_dcsr2dense(handle, M, M, descr, d.values, d.offsets, d.columns, d.values, M));
    EXPECT(invalid_value, rocsparse_dprune_csr2csr_nnz(handle, M, M, a.nnz, descr, d.values, d.offsets, d.columns,
                                                       &(double){0.5}, descr, d.offsets, &count, workspace(4)));
    check_stored(F64, d, a, 1, 0);

    OK(rocsparse_dcsr2csr_compress(handle, M, M, descr, d.values, d.offsets, d.columns, a.nnz, ints(M),
                                   d.values, d.offsets, d.columns, 0.5));
    check_stored(F64, d, above(a, 0.5), 1, 0);
}

/* The calls do not state how long A's arrays are, so only its offsets show that the result starts inside one. */
TEST(an_output_that_starts_within_an_uncounted_input_is_refused) {
    const number given[] = {1, 2, 3, 4, 0, 0, 0, 0};
    double* values = upload(F64, given, 8);
    int *offsets = upload_ints((int[]){0, 2, 4}, 3, 0), *columns = upload_ints((int[]){0, 1, 0, 1}, 4, 0);
    int *one_block = upload_ints((int[]){0, 1}, 2, 0), count;
    rocsparse_mat_descr descr = new_descr(0);
    EXPECT(invalid_value, rocsparse_dcsr2dense(handle, 2, 2, descr, values, offsets, columns, values + 3, 2));
    EXPECT(invalid_value, rocsparse_dcsr2bsr(handle, BY_ROWS, 2, 2, descr, values, offsets, columns, 2, descr,
                                             values + 3, one_block, ints(1)));
    EXPECT(invalid_value, rocsparse_dbsr2csr(handle, BY_ROWS, 1, 1, descr, values, one_block, columns, 2, descr,
                                             values + 3, ints(3), ints(4)));
    EXPECT(invalid_value, rocsparse_dcsr2ell(handle, 2, descr, values, offsets, columns, descr, 2, values + 3, ints(4)));
    EXPECT(invalid_value, rocsparse_dell2csr(handle, 2, 2, descr, 2, values + 3, columns, descr, values, offsets, ints(4)));
    EXPECT(invalid_value, rocsparse_dcsrcolor(handle, 2, 4, descr, values, offsets, columns, &(double){1}, &count,
                                              columns + 2, NULL, new_info()));
    EXPECT(invalid_value, rocsparse_csrsort(handle, 2, 2, 4, descr, offsets, columns, columns, workspace(4096)));
    CHECK_EQUAL(F64, values, given, 8);

    OK(rocsparse_dcsr2dense(handle, 2, 2, descr, values, offsets, columns, values + 4, 2));
    CHECK_EQUAL(F64, values + 4, ((number[]){1, 3, 2, 4}), 4);
}

/* ---- Sizes ---- */

TEST(a_hyb_matrix_without_columns_scales_y_and_has_offsets) {
    rocsparse_hyb_mat hyb;
    OK(rocsparse_create_hyb_mat(&hyb));
    rocsparse_mat_descr descr = new_descr(1);
    double* y = upload(F64, (number[]){5, 6}, 2);
    int* offsets = ints(3);
    OK(rocsparse_dcsr2hyb(handle, 2, 0, descr, NULL, upload_ints(NEW(int, 3), 3, 1), NULL, hyb, 0, 0));
    OK(rocsparse_dhybmv(handle, rocsparse_operation_none, &(double){1}, descr, hyb, y, &(double){2}, y));
    OK(rocsparse_dhyb2csr(handle, descr, hyb, NULL, offsets, NULL, workspace(4)));
    OK(rocsparse_destroy_hyb_mat(hyb));
    CHECK_EQUAL(F64, y, ((number[]){10, 12}), 2);
    CHECK_INTS(offsets, NEW(int, 3), 3, 1);
}

/* The refusal must come before any block is read, so only the pattern is there. */
TEST(blocks_of_too_many_entries_for_the_offsets_are_refused) {
    enum { SIZE = 1024, BLOCKS = 2048 };
    int *offsets = upload_ints((int[]){0, BLOCKS}, 2, 0), *columns = ints(BLOCKS);
    OK(rocsparse_create_identity_permutation(handle, BLOCKS, columns));
    int *untouched = memset(NEW(int, SIZE + 1), -1, (SIZE + 1) * sizeof(int)), *result = ints(SIZE + 1);
    rocsparse_mat_descr descr = new_descr(0);
    EXPECT(invalid_size, rocsparse_dbsr2csr(handle, BY_ROWS, 1, BLOCKS, descr, device_memory(8), offsets,
                                            columns, SIZE, descr, device_memory(8), result, ints(1)));
    CHECK_INTS(result, untouched, SIZE + 1, 0);
}
