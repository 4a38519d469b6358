#include "cusparse_products.h"

#define CSR CUSPARSE_FORMAT_CSR
#define CSC CUSPARSE_FORMAT_CSC
#define COO CUSPARSE_FORMAT_COO
#define BY_ROWS CUSPARSE_ORDER_ROW
#define BY_COLUMNS CUSPARSE_ORDER_COL

#define FOR_LAYOUTS(format, order)                                                                 \
    for (int format = CSR; format <= COO; format++)                                                \
        for (int order = BY_COLUMNS;                                                               \
             order <= BY_ROWS && (context("format %d, order %d", format, order), 1); order++)

/* Sets the host's copy of X to A, and leaves the gaps as they are. */
static void assign(cu_dense x, matrix a) {
    number* full = to_dense(a);
    for (int k = 0; k < a.m * a.n; k++) *cu_place(x, 0, k / a.n, k % a.n) = full[k];
}

static cu_dense in_full(precision p, matrix a, cusparseOrder_t order) {
    cu_dense x = cu_random_dense(p, 0, a.m, a.n, order, 1);
    assign(x, a);
    CU(API(DnMatSetValues)(x.descr, x.device = upload(p, x.host, x.size)));
    return x;
}

static void check_to_dense(precision p, matrix a, cusparseSpMatDescr_t A, cusparseOrder_t order) {
    cu_dense b = cu_random_dense(p, 0, a.m, a.n, order, 1);
    size_t size;
    CU(API(SparseToDense_bufferSize)(cu, A, b.descr, 0, &size));
    CU(API(SparseToDense)(cu, A, b.descr, 0, device_memory(size)));
    assign(b, a);
    CHECK_EQUAL(p, b.device, b.host, b.size);
}

/* `major` is the offsets, or the rows of COO. */
static cusparseSpMatDescr_t describe(precision p, matrix a, cusparseFormat_t format, int nnz,
                                     void* major, void* minor, void* values,
                                     cusparseIndexType_t index, int base) {
    cusparseSpMatDescr_t descr;
    if (format == COO)
        CU(API(CreateCoo)(&descr, a.m, a.n, nnz, major, minor, values, index, base, cu_type(p)));
    else
        CU((format == CSC ? API(CreateCsc) : API(CreateCsr))(&descr, a.m, a.n, nnz, major, minor,
                                                             values, index, index, base, cu_type(p)));
    defer(cu_destroy_matrix, descr);
    return descr;
}

/* NVIDIA leaves rows unsorted, so each entry is looked up, and must come only once. */
static void check_in_any_order(precision p, matrix want, const int* rows, const int* columns,
                               const number* values) {
    number* full = to_dense(want);
    for (int k = 0; k < want.nnz; k++) {
        CHECK(rows[k] >= 0 && rows[k] < want.m && columns[k] >= 0 && columns[k] < want.n);
        number* expected = &full[rows[k] * want.n + columns[k]];
        CHECK(*expected != 0 && values[k] == rounded(p, *expected));
        *expected = 0;
    }
}

/* After the analysis a caller sets the descriptor's pointers or, as CuPy does, makes a new one. */
static void check_to_sparse(precision p, matrix a, cusparseFormat_t format, cusparseOrder_t order,
                            bool wide, bool anew) {
    matrix want = format == CSC ? apply_operation(rocsparse_operation_transpose, a) : a;
    cusparseIndexType_t index = wide ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
    rocsparse_indextype type = wide ? rocsparse_indextype_i64 : rocsparse_indextype_i32;
    int base = order == BY_ROWS, bytes = wide ? 8 : 4, len = format == COO ? a.nnz : want.m + 1;
    void *major = device_memory(len * bytes), *minor = device_memory(a.nnz * bytes);
    void* values = device_memory(a.nnz * size_of(p));
    cusparseDnMatDescr_t A = in_full(p, a, order).descr;
    cusparseSpMatDescr_t B =
        describe(p, a, format, 0, format == COO ? NULL : major, NULL, NULL, index, base);

    size_t size;
    int64_t m, n, nnz;
    CU(API(DenseToSparse_bufferSize)(cu, A, B, 0, &size));
    void* buffer = device_memory(size);
    CU(API(DenseToSparse_analysis)(cu, A, B, 0, buffer));
    CU(API(SpMatGetSize)(B, &m, &n, &nnz));
    CHECK(nnz == a.nnz);
    if (anew)
        B = describe(p, a, format, a.nnz, major, minor, values, index, base);
    else
        CU((format == COO   ? API(CooSetPointers)
            : format == CSC ? API(CscSetPointers)
                            : API(CsrSetPointers))(B, major, minor, values));
    CU(API(DenseToSparse_convert)(cu, A, B, 0, buffer));

    if (format != COO) CHECK_INDICES(type, major, want.offsets, len, base);
    if (on_peer) {
        int* rows = format == COO ? download_indices(type, major, len, base) : want.rows;
        check_in_any_order(p, want, rows, download_indices(type, minor, a.nnz, base),
                           download(p, values, a.nnz));
        return;
    }
    if (format == COO) CHECK_INDICES(type, major, want.rows, len, base);
    CHECK_INDICES(type, minor, want.columns, a.nnz, base);
    CHECK_EQUAL(p, values, want.values, a.nnz);
}

static void sweep_to_dense(precision first, precision last) {
    for (precision p = first; p <= last; p++) FOR_LAYOUTS(format, order) {
        matrix a = random_matrix(p, 37, 45, 20);
        check_to_dense(p, a, cu_matrix(p, a, format, p % 2), order);
    }
}

static void sweep_to_sparse(precision first, precision last) {
    for (precision p = first; p <= last; p++) FOR_LAYOUTS(format, order)
        check_to_sparse(p, random_matrix(p, 37, 45, 20), format, order, false, p % 2);
}

CU_TEST(sparse_becomes_dense) { sweep_to_dense(F32, C64); }
CU_TEST(narrow_sparse_becomes_dense) { sweep_to_dense(HALF, INT8); }
CU_TEST(dense_becomes_sparse) { sweep_to_sparse(F32, C64); }
CU_TEST(narrow_dense_becomes_sparse) { sweep_to_sparse(HALF, INT8); }

CU_TEST(dense_becomes_sparse_with_64_bit_indices) {
    FOR_LAYOUTS(format, order)
        check_to_sparse(F32, random_matrix(F32, 37, 45, 20), format, order, true, false);
}

CU_TEST_BEYOND(integers_of_32_bits_convert_both_ways) {
    sweep_to_dense(INT32, INT32);
    sweep_to_sparse(INT32, INT32);
}

CU_TEST_BEYOND(empty_matrices_convert_both_ways) {
    static const int sizes[][2] = {{0, 3}, {3, 0}, {3, 4}};
    FOR_LAYOUTS(format, order) for (size_t k = 0; k < COUNT(sizes); k++) {
        matrix a = random_matrix(F32, sizes[k][0], sizes[k][1], 0);
        check_to_dense(F32, a, cu_matrix(F32, a, format, 1), order);
        check_to_sparse(F32, a, format, order, false, false);
    }
}

CU_TEST_BEYOND(a_negative_half_zero_is_no_entry_and_nan_is_one) {
    uint16_t halves[] = {0x8000, 0x7e00, 0x0001, 0};
    cu_dense a = cu_random_dense(HALF, 0, 1, 4, BY_ROWS, 1);
    CU(API(DnMatSetValues)(a.descr, upload_bytes(halves, sizeof halves)));
    int* offsets = device_memory(sizeof(int[2]));
    matrix shape = {.m = 1, .n = 4};
    cusparseSpMatDescr_t B = describe(HALF, shape, CSR, 0, offsets, NULL, NULL, I32, 0);
    CU(API(DenseToSparse_analysis)(cu, a.descr, B, 0, NULL));
    CHECK_INTS(offsets, ((int[]){0, 2}), 2, 0);
}

CU_TEST(unsorted_rows_at_an_odd_element_become_dense) {
    matrix a = from_dense(2, 3, (number[]){0, 1, 2, 3, 0, 4});
    int* offsets = upload_ints((int[]){9, 0, 2, 4}, 4, 0);
    int* columns = upload_ints((int[]){9, 2, 1, 2, 0}, 5, 0);
    float* values = upload(F32, (number[]){9, 2, 1, 4, 3}, 5);
    check_to_dense(F32, a, describe(F32, a, CSR, 4, offsets + 1, columns + 1, values + 1, I32, 0),
                   BY_ROWS);
}

static void check_to_blocked_ell(precision p, cusparseOrder_t order) {
    cu_dense a = cu_random_dense(p, 0, 5 * 4, 7 * 4, order, 1);
    cu_sparse b = cu_random_blocked_ell(p, 5, 7, 4, 3, true);
    size_t size;
    CU(API(DenseToSparse_bufferSize)(cu, a.descr, b.descr, 0, &size));
    void *buffer = device_memory(size), *values = upload(p, NEW(number, b.len), b.len);
    CU(API(SpMatSetValues)(b.descr, values));
    CU(API(DenseToSparse_analysis)(cu, a.descr, b.descr, 0, buffer));
    CU(API(DenseToSparse_convert)(cu, a.descr, b.descr, 0, buffer));
    for (int k = 0; k < b.len; k++)
        b.values[k] = b.columns[k] < 0 ? 0 : cu_value(a, 0, b.rows[k], b.columns[k]);
    CHECK_EQUAL(p, values, b.values, b.len);
}

CU_TEST(blocked_ell_takes_the_blocks_that_it_names) {
    for (precision p = F32; p <= INT8; p++) check_to_blocked_ell(p, p % 2 ? BY_COLUMNS : BY_ROWS);
}

CU_TEST(nnz_counts_by_rows_and_by_columns) {
    cusparseMatDescr_t descr = cu_descr(0);
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) for (int by_columns = 0; by_columns <= 1; by_columns++) {
        matrix a = random_matrix(p, 37, 45, 20);
        cu_dense x = in_full(p, a, BY_COLUMNS);
        int len = by_columns ? a.n : a.m, *lengths = NEW(int, len);
        int *counts = device_memory(len * sizeof(int)), *total = int_scalar(-1);
        CU(CU_CALL(p, nnz, cu, by_columns, a.m, a.n, descr, x.device, x.ld, counts, total));
        for (int k = 0; k < a.nnz; k++) lengths[(by_columns ? a.columns : a.rows)[k]]++;
        CHECK_INTS(counts, lengths, len, 0);
        CHECK(int_scalar_value(total) == a.nnz);
    }
}

CU_TEST(dense_conversions_refuse_bad_arguments) {
    matrix a = random_matrix(F32, 4, 4, 4);
    cusparseSpMatDescr_t S = cu_matrix(F32, a, CSR, 0);
    cu_dense x = in_full(F32, a, BY_ROWS);
    size_t size;
    int total;
    CU_EXPECT(INVALID_VALUE, API(SparseToDense_bufferSize)(cu, NULL, x.descr, 0, &size));
    CU_EXPECT(INVALID_VALUE, API(SparseToDense)(NULL, S, x.descr, 0, NULL));
    CU_EXPECT(INVALID_VALUE, API(DenseToSparse_bufferSize)(cu, NULL, S, 0, &size));
    CU_EXPECT(INVALID_VALUE, API(DenseToSparse_analysis)(NULL, x.descr, S, 0, NULL));
    CU_EXPECT(INVALID_VALUE, API(DenseToSparse_convert)(cu, x.descr, NULL, 0, NULL));
    cusparseMatDescr_t descr = cu_descr(0);
    FOR_PRECISIONS(p)
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, nnz, cu, 0, 4, 4, descr, x.device, 3, x.device, &total));
}

CU_TEST_BEYOND(matrices_that_do_not_match_are_not_converted) {
    cusparseSpMatDescr_t S = cu_matrix(F32, random_matrix(F32, 4, 4, 4), CSR, 0);
    cu_dense wider = cu_random_dense(F32, 0, 4, 5, BY_ROWS, 1);
    cu_dense doubles = cu_random_dense(F64, 0, 4, 4, BY_ROWS, 1);
    cu_dense batch = cu_random_dense(F32, 0, 4, 4, BY_ROWS, 2);
    CU_EXPECT(INVALID_VALUE, API(SparseToDense)(cu, S, wider.descr, 0, NULL));
    CU_EXPECT(NOT_SUPPORTED, API(SparseToDense)(cu, S, doubles.descr, 0, NULL));
    CU_EXPECT(NOT_SUPPORTED, API(DenseToSparse_convert)(cu, batch.descr, S, 0, NULL));
    CHECK_EQUAL(F32, wider.device, wider.host, wider.size);
}
