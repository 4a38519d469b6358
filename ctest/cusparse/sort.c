#include "conversions.h"
#include "cusparse_harness.h"

/* A matrix whose entry k is entry `origins[k]` of a sorted one. */
typedef struct {
    matrix a;
    int* origins;
} shuffled;

/* Entries change places within their rows, or anywhere. */
static shuffled shuffle(matrix sorted, bool within_rows) {
    int nnz = sorted.nnz;
    shuffled s = {sorted, NEW(int, nnz)};
    for (int k = 0; k < nnz; k++) {
        int first = within_rows ? sorted.offsets[sorted.rows[k]] : 0;
        int other = first + random_below(k - first + 1);
        s.origins[k] = s.origins[other];
        s.origins[other] = k;
    }
    s.a.rows = NEW(int, nnz), s.a.columns = NEW(int, nnz), s.a.values = NEW(number, nnz);
    for (int k = 0; k < nnz; k++) {
        s.a.rows[k] = sorted.rows[s.origins[k]];
        s.a.columns[k] = sorted.columns[s.origins[k]];
        s.a.values[k] = sorted.values[s.origins[k]];
    }
    return s;
}

typedef enum { CSR, CSC, COO_BY_ROW, COO_BY_COLUMN } routine;

/* The routines for columns are given the transpose. */
static void check_sort(routine which, matrix a, int base) {
    int m = a.m, n = a.n, nnz = a.nnz;
    shuffled s = shuffle(a, which <= CSC);
    device_matrix d = upload_matrix(F32, s.a, base);
    int* p = device_memory(nnz * sizeof(int));
    CU(API(CreateIdentityPermutation)(cu, nnz, p));
    cusparseMatDescr_t descr = cu_descr(base);
    size_t size;
    switch (which) {
    case CSR:
        CU(API(Xcsrsort_bufferSizeExt)(cu, m, n, nnz, d.offsets, d.columns, &size));
        CU(API(Xcsrsort)(cu, m, n, nnz, descr, d.offsets, d.columns, p, device_memory(size)));
        break;
    case CSC:
        CU(API(Xcscsort_bufferSizeExt)(cu, n, m, nnz, d.offsets, d.columns, &size));
        CU(API(Xcscsort)(cu, n, m, nnz, descr, d.offsets, d.columns, p, device_memory(size)));
        break;
    case COO_BY_ROW:
        CU(API(Xcoosort_bufferSizeExt)(cu, m, n, nnz, d.rows, d.columns, &size));
        CU(API(XcoosortByRow)(cu, m, n, nnz, d.rows, d.columns, p, device_memory(size)));
        break;
    case COO_BY_COLUMN:
        CU(API(Xcoosort_bufferSizeExt)(cu, n, m, nnz, d.columns, d.rows, &size));
        CU(API(XcoosortByColumn)(cu, n, m, nnz, d.columns, d.rows, p, device_memory(size)));
        break;
    }
    int* places = NEW(int, nnz);
    for (int k = 0; k < nnz; k++) places[s.origins[k]] = k;
    CHECK_INTS(d.rows, a.rows, nnz, base);
    CHECK_INTS(d.columns, a.columns, nnz, base);
    CHECK_INTS(p, places, nnz, 0);
}

static void sweep(routine which) {
    FOR_BASES(base) check_sort(which, random_matrix(F32, 100, 700, 30), base);
}

CU_TEST(csrsort_sorts_each_row) { sweep(CSR); }
CU_TEST(cscsort_sorts_each_column) { sweep(CSC); }
CU_TEST(coosort_sorts_by_row_and_then_column) { sweep(COO_BY_ROW); }
CU_TEST(coosort_sorts_by_column_and_then_row) { sweep(COO_BY_COLUMN); }

/* Without entries, NVIDIA's size queries succeed and store no size. */
CU_TEST_BEYOND(a_matrix_without_entries_can_be_sorted) {
    FOR_BASES(base) for (routine which = CSR; which <= COO_BY_COLUMN; which++)
        check_sort(which, random_matrix(F32, 3, 4, 0), base);
}

static void destroy_info(void* info) { API(DestroyCsru2csrInfo)(info); }

static csru2csrInfo_t sort_info(void) {
    csru2csrInfo_t info;
    CU(API(CreateCsru2csrInfo)(&info));
    defer(destroy_info, info);
    return info;
}

static void check_sorts_to(precision p, matrix unsorted, matrix a, int base, csru2csrInfo_t info) {
    device_matrix d = upload_matrix(p, unsorted, base);
    cusparseMatDescr_t descr = cu_descr(base);
    size_t size;
    CU(CU_CALL(p, csru2csr_bufferSizeExt, cu, a.m, a.n, a.nnz, d.values, d.offsets, d.columns, info,
               &size));
    void* buffer = device_memory(size);
    CU(CU_CALL(p, csru2csr, cu, a.m, a.n, a.nnz, descr, d.values, d.offsets, d.columns,
               info, buffer));
    check_stored(p, d, a, 1, base);
    CU(CU_CALL(p, csr2csru, cu, a.m, a.n, a.nnz, descr, d.values, d.offsets, d.columns,
               info, buffer));
    check_stored(p, d, unsorted, 1, base);
}

static void check_round_trip(precision p, matrix a, int base, csru2csrInfo_t info) {
    check_sorts_to(p, shuffle(a, true).a, a, base, info);
}

CU_TEST(csr2csru_undoes_csru2csr) {
    FOR_PRECISIONS(p) check_round_trip(p, random_matrix(p, 100, 70, 30), p % 2, sort_info());
}

CU_TEST_BEYOND(one_info_serves_matrices_of_any_size_in_turn) {
    csru2csrInfo_t info = sort_info();
    matrix small = random_matrix(C64, 9, 9, 9), large = random_matrix(C64, 60, 70, 30);
    matrix turns[] = {small, large, large, random_matrix(C64, 3, 3, 0), small};
    for (size_t k = 0; k < COUNT(turns); k++) check_round_trip(C64, turns[k], 0, info);
}

CU_TEST(one_info_serves_new_values_in_the_same_order) {
    csru2csrInfo_t info = sort_info();
    matrix a = random_matrix(F32, 100, 70, 30);
    shuffled s = shuffle(a, true);
    for (int turn = 0; turn < 3; turn++) {
        a.values = random_numbers(F32, a.nnz);
        for (int k = 0; k < a.nnz; k++) s.a.values[k] = a.values[s.origins[k]];
        check_sorts_to(F32, s.a, a, 1, info);
    }
}

/* Each matrix would be sorted by the order of the one before, but for one fault. */
CU_TEST_BEYOND(an_old_order_is_dropped_unless_it_is_the_stable_sort) {
    struct { int split, columns[4], sorted[4], origins[4]; } turns[] = {
        {4, {3, 2, 1, 0}, {0, 1, 2, 3}, {3, 2, 1, 0}},
        {2, {3, 2, 1, 0}, {2, 3, 0, 1}, {1, 0, 3, 2}}, /* it crosses rows */
        {2, {3, 2, 1, 1}, {2, 3, 1, 1}, {1, 0, 2, 3}}, /* it swaps duplicates */
        {2, {2, 3, 1, 1}, {2, 3, 1, 1}, {0, 1, 2, 3}}, /* it descends */
    };
    csru2csrInfo_t info = sort_info();
    for (size_t t = 0; t < COUNT(turns); t++) {
        context("turn %zu", t);
        int offsets[] = {0, turns[t].split, 4};
        matrix unsorted = {2, 4, 4, offsets, NEW(int, 4), turns[t].columns, (number[]){0, 1, 2, 3}};
        matrix a = {2, 4, 4, offsets, unsorted.rows, turns[t].sorted, NEW(number, 4)};
        for (int k = 0; k < 4; k++) a.values[k] = turns[t].origins[k];
        check_sorts_to(F32, unsorted, a, 0, info);
    }
}

CU_TEST(sorts_refuse_bad_arguments) {
    void* any = device_memory(256);
    cusparseMatDescr_t descr = cu_descr(0);
    csru2csrInfo_t info = sort_info();
    size_t size;
    CU_EXPECT(INVALID_VALUE, API(Xcsrsort_bufferSizeExt)(cu, 4, 4, 4, any, any, NULL));
    CU_EXPECT(INVALID_VALUE, API(Xcscsort_bufferSizeExt)(cu, 4, -1, 4, any, any, &size));
    CU_EXPECT(NOT_INITIALIZED, API(Xcoosort_bufferSizeExt)(NULL, 4, 4, 4, any, any, &size));
    CU_EXPECT(INVALID_VALUE, API(Xcsrsort)(cu, 4, 4, 4, descr, any, any, any, NULL));
    CU_EXPECT(INVALID_VALUE, API(Xcscsort)(cu, -1, 4, 4, descr, any, any, any, any));
    CU_EXPECT(INVALID_VALUE, API(XcoosortByRow)(cu, 4, 4, 4, any, any, any, NULL));
    CU_EXPECT(INVALID_VALUE, API(XcoosortByColumn)(cu, 4, 4, -1, any, any, any, any));
    FOR_PRECISIONS(p) {
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csru2csr_bufferSizeExt, cu, -1, 4, 4, any, any, any, info, &size));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csru2csr, cu, 4, 4, -1, descr, any, any, any, info, any));
        /* Nothing has been sorted. */
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csr2csru, cu, 4, 4, 4, descr, any, any, any, info, any));
    }
    CHECK_INTS(any, NEW(int, 64), 64, -1);
}
