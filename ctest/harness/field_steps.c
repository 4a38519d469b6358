#include "field_steps.h"

#include <string.h>

#include "conversions.h"
#include "sparse_sum.h"

/* ---- Operands ---- */

number* all(number value, int count) {
    number* values = NEW(number, count);
    for (int k = 0; k < count; k++) values[k] = value;
    return values;
}

matrix full(number value, int m, int n) { return from_dense(m, n, all(value, m * n)); }

matrix with_rows_of(int length, int m, int n) {
    int* lengths = NEW(int, m);
    for (int i = 0; i < m; i++) lengths[i] = length;
    return with_row_lengths(F32, m, n, lengths);
}

matrix diagonal(number value, int m) {
    matrix a = with_rows_of(1, m, m);
    a.columns = a.rows, a.values = all(value, m);
    return a;
}

matrix lower_triangle(int m, int longest) {
    int* lengths = NEW(int, m);
    for (int i = 0; i < m; i++) lengths[i] = i < longest ? i + 1 : longest;
    matrix a = with_row_lengths(F32, m, m, lengths);
    for (int i = 0; i < m; i++) {
        int last = a.offsets[i + 1] - 1, others = lengths[i] - 1;
        memcpy(a.columns + a.offsets[i], random_subset(others, i), others * sizeof(int));
        a.columns[last] = i, a.values[last] = 4;
    }
    return a;
}

static void destroy_dense(void* x) { API(DestroyDnMat)(x); }

cusparseDnMatDescr_t dense(precision p, int m, int n, cusparseOrder_t order, void* values) {
    cusparseDnMatDescr_t x;
    CU(API(CreateDnMat)(&x, m, n, order == ROW ? n : m, values, cu_type(p), order));
    defer(destroy_dense, x);
    return x;
}

/* The m by n column-major X, in that order. */
static number* ordered(const number* x, int m, int n, cusparseOrder_t order) {
    number* y = NEW(number, m * n);
    for (int at = 0; at < m * n; at++) y[order == COL ? at : at % m * n + at / m] = x[at];
    return y;
}

number* applied(matrix a, const number* x, int n) {
    number* y = NEW(number, a.m * n);
    for (int j = 0; j < n; j++)
        for (int k = 0; k < a.nnz; k++)
            y[j * a.m + a.rows[k]] += a.values[k] * x[j * a.n + a.columns[k]];
    return y;
}

cusparseSpMatDescr_t csr(matrix a, device_matrix d, cusparseIndexType_t offsets) {
    cusparseSpMatDescr_t descr;
    CU(API(CreateCsr)(&descr, a.m, a.n, a.nnz, d.offsets, d.columns, d.values, offsets, I32, 0,
                      CUDA_R_32F));
    defer(cu_destroy_matrix, descr);
    return descr;
}

/* ---- The generic routines, with all their steps ---- */

void multiply_vector(product v, cusparseSpMatDescr_t a, precision sum,
                     cusparseSpMVAlg_t alg, allocator buffer) {
    cusparseDnVecDescr_t x = cu_vector(v.p, v.n, v.x), y = cu_vector(v.p, v.m, v.y);
    size_t size;
#define SPMV cu, v.op - NONE, v.alpha, a, x, v.beta, y, cu_type(sum), alg
    CU(API(SpMV_bufferSize)(SPMV, &size));
    CU(API(SpMV)(SPMV, buffer(size)));
}

void multiply(cusparseOperation_t op, cusparseSpMatDescr_t a, cusparseDnMatDescr_t b,
              cusparseDnMatDescr_t c, allocator buffer) {
    size_t size;
#define SPMM cu, op, 0, &ONE, a, b, &ZERO, c, CUDA_R_32F, CUSPARSE_SPMM_ALG_DEFAULT
    CU(API(SpMM_bufferSize)(SPMM, &size));
    void* room = buffer(size);
    CU(API(SpMM_preprocess)(SPMM, room));
    CU(API(SpMM)(SPMM, room));
}

void* sample(float alpha, cusparseDnMatDescr_t a, cusparseDnMatDescr_t b, float beta,
             cusparseSpMatDescr_t c, allocator buffer) {
    size_t size;
#define SDDMM_ARGUMENTS cu, 0, 0, &alpha, a, b, &beta, c, CUDA_R_32F, 0
    CU(API(SDDMM_bufferSize)(SDDMM_ARGUMENTS, &size));
    void *room = buffer(size), *values;
    CU(API(SDDMM_preprocess)(SDDMM_ARGUMENTS, room));
    CU(API(SDDMM)(SDDMM_ARGUMENTS, room));
    CU(API(SpMatGetValues)(c, &values));
    return values;
}

static void destroy_spsv(void* descr) { API(SpSV_destroyDescr)(descr); }
static void destroy_spsm(void* descr) { API(SpSM_destroyDescr)(descr); }
static void destroy_spgemm(void* descr) { API(SpGEMM_destroyDescr)(descr); }
static void destroy_spgeam(void* descr) { API(SpGEAM_destroyDescr)(descr); }

cusparseSpSVDescr_t new_spsv(void) {
    cusparseSpSVDescr_t descr;
    CU(API(SpSV_createDescr)(&descr));
    defer(destroy_spsv, descr);
    return descr;
}

cusparseSpSMDescr_t new_spsm(void) {
    cusparseSpSMDescr_t descr;
    CU(API(SpSM_createDescr)(&descr));
    defer(destroy_spsm, descr);
    return descr;
}

void solve(cusparseSpMatDescr_t a, cusparseDnMatDescr_t b, cusparseDnMatDescr_t x,
           allocator buffer) {
    cusparseSpSMDescr_t descr = new_spsm();
    size_t size;
    CU(API(SpSM_bufferSize)(SPSM(a, b, x, descr), &size));
    CU(API(SpSM_analysis)(SPSM(a, b, x, descr), buffer(size)));
    CU(API(SpSM_solve)(SPSM(a, b, x, descr)));
}

void check_to_dense(cusparseSpMatDescr_t descr, matrix a, allocator buffer) {
    void* values = device_memory(a.m * a.n * sizeof(float));
    cusparseDnMatDescr_t x = dense(F32, a.m, a.n, ROW, values);
    size_t size;
    CU(API(SparseToDense_bufferSize)(cu, descr, x, 0, &size));
    CU(API(SparseToDense)(cu, descr, x, 0, buffer(size)));
    CHECK_EQUAL(F32, values, to_dense(a), a.m * a.n);
}

void check_spmm(cusparseSpMatDescr_t descr, matrix a, cusparseOrder_t of_b,
                cusparseOrder_t of_c, allocator buffer) {
    enum { N = 3 };
    number* b = random_numbers(F32, a.n * N);
    void* c = device_memory(a.m * N * sizeof(float));
    multiply(0, descr, dense(F32, a.n, N, of_b, upload(F32, ordered(b, a.n, N, of_b), a.n * N)),
             dense(F32, a.m, N, of_c, c), buffer);
    CHECK_EQUAL(F32, c, ordered(applied(a, b, N), a.m, N, of_c), a.m * N);
}

void check_spsm(cusparseSpMatDescr_t descr, matrix a, int n, cusparseOrder_t of_b,
                cusparseOrder_t of_x, allocator buffer) {
    number* expected = random_numbers(F32, a.m * n);
    void* b = upload(F32, ordered(applied(a, expected, n), a.m, n, of_b), a.m * n);
    void* x = device_memory(a.m * n * sizeof(float));
    solve(descr, dense(F32, a.m, n, of_b, b), dense(F32, a.m, n, of_x, x), buffer);
    CHECK_EQUAL(F32, x, ordered(expected, a.m, n, of_x), a.m * n);
}

result new_result(int m, int n, cusparseIndexType_t offsets) {
    device_matrix d = {.offsets = device_memory((m + 1) * (offsets == I32 ? 4 : 8))};
    return (result){csr((matrix){.m = m, .n = n}, d, offsets), offsets, d};
}

static void make_room(result* c, int nnz) {
    int64_t m, n, counted;
    CU(API(SpMatGetSize)(c->descr, &m, &n, &counted));
    CHECK(counted == nnz);
    c->d.columns = device_memory(nnz * sizeof(int));
    c->d.values = device_memory(nnz * sizeof(float));
    CU(API(CsrSetPointers)(c->descr, c->d.offsets, c->d.columns, c->d.values));
}

static void check_result(result c, matrix expected) {
    CHECK_INDICES(c.offset_type == I32 ? rocsparse_indextype_i32 : rocsparse_indextype_i64,
                  c.d.offsets, expected.offsets, expected.m + 1, 0);
    CHECK_INTS(c.d.columns, expected.columns, expected.nnz, 0);
    CHECK_EQUAL(F32, c.d.values, expected.values, expected.nnz);
}

#define SPGEMM(j) cu, 0, 0, &ONE, (j).a, (j).b, &ZERO, (j).c.descr, CUDA_R_32F, 0, (j).descr

sparse_product estimate(cusparseSpMatDescr_t a, cusparseSpMatDescr_t b, result c,
                        allocator buffer) {
    sparse_product j = {a, b, c, NULL, 0};
    CU(API(SpGEMM_createDescr)(&j.descr));
    defer(destroy_spgemm, j.descr);
    CU(API(SpGEMM_workEstimation)(SPGEMM(j), &j.bytes, NULL));
    CU(API(SpGEMM_workEstimation)(SPGEMM(j), &j.bytes, buffer(j.bytes)));
    return j;
}

size_t finish(sparse_product j, matrix expected, allocator buffer) {
    size_t size;
    CU(API(SpGEMM_compute)(SPGEMM(j), &size, NULL));
    CU(API(SpGEMM_compute)(SPGEMM(j), &size, buffer(size)));
    make_room(&j.c, expected.nnz);
    CU(API(SpGEMM_copy)(SPGEMM(j)));
    check_result(j.c, expected);
    return j.bytes + size;
}

size_t check_spgemm(matrix a, matrix b, matrix expected, allocator buffer) {
    result c = new_result(a.m, b.n, I32);
    return finish(estimate(cu_matrix(F32, a, CSR, 0), cu_matrix(F32, b, CSR, 0), c, buffer),
                  expected, buffer);
}

matrix product_of(matrix a, matrix b) {
    return sparse_sum(SCALARS, 1, a, &b, 0, random_matrix(F32, a.m, b.n, 0));
}

void check_generic_routines(cusparseIndexType_t offsets, allocator buffer) {
    matrix a = lower_triangle(150, 9);
    device_matrix d = upload_matrix(F32, a, 0);
    if (offsets != I32) d.offsets = upload_indices(rocsparse_indextype_i64, a.offsets, a.m + 1, 0);
    cusparseSpMatDescr_t descr = csr(a, d, offsets);
    size_t size;

    product v = random_product(F32, NONE, a, 0);
    multiply_vector(v, descr, F32, 0, buffer);
    check_product(v);
    check_spmm(descr, a, COL, COL, buffer);
    check_spsm(descr, a, 3, COL, COL, buffer);
    check_to_dense(descr, a, buffer);
    finish(estimate(descr, descr, new_result(a.m, a.n, offsets), buffer), product_of(a, a), buffer);

    number* expected = random_numbers(F32, a.m);
    cusparseDnVecDescr_t b = cu_vector(F32, a.m, upload(F32, applied(a, expected, 1), a.m));
    cusparseDnVecDescr_t x = cu_vector(F32, a.m, v.y);
    cusparseSpSVDescr_t spsv = new_spsv();
    CU(API(SpSV_bufferSize)(SPSV(descr, b, x, spsv), &size));
    CU(API(SpSV_analysis)(SPSV(descr, b, x, spsv), buffer(size)));
    CU(API(SpSV_solve)(SPSV(descr, b, x, spsv)));
    CHECK_EQUAL(F32, v.y, expected, a.m);

    result c = new_result(a.m, a.n, offsets);
    cusparseDnMatDescr_t source = dense(F32, a.m, a.n, ROW, upload(F32, to_dense(a), a.m * a.n));
    CU(API(DenseToSparse_bufferSize)(cu, source, c.descr, 0, &size));
    void* room = buffer(size);
    CU(API(DenseToSparse_analysis)(cu, source, c.descr, 0, room));
    make_room(&c, a.nnz);
    CU(API(DenseToSparse_convert)(cu, source, c.descr, 0, room));
    check_result(c, a);

    cusparseSpGEAMDescr_t spgeam;
    CU(API(SpGEAM_createDescr)(&spgeam));
    defer(destroy_spgeam, spgeam);
    c = new_result(a.m, a.n, offsets);
#define SPGEAM cu, 0, 0, &ONE, descr, &ONE, descr, c.descr, CUDA_R_32F, 0, spgeam
    CU(API(SpGEAM_bufferSize)(SPGEAM, &size));
    CU(API(SpGEAM_nnz)(SPGEAM, room = buffer(size)));
    make_room(&c, a.nnz);
    CU(API(SpGEAM)(SPGEAM, room));
    check_result(c, sparse_sum(SCALARS, 1, a, NULL, 1, a));

    void* ones = upload(F32, all(1, 2 * a.m), 2 * a.m);
    sample(1, dense(F32, a.m, 2, ROW, ones), dense(F32, 2, a.n, COL, ones), 0, descr, buffer);
    CHECK_EQUAL(F32, d.values, all(2, a.nnz), a.nnz);
}
