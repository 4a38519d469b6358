/* libcusparse, on memory from the suite's rocSPARSE handle. */
#define _POSIX_C_SOURCE 200809L
#include <cusparse.h>
#include <stdlib.h>
#include <string.h>

#include "matrix.h"

#define CU_EXPECT(status, call) CHECK((call) == CUSPARSE_STATUS_##status)
#define CU(call) CHECK((call) == CUSPARSE_STATUS_SUCCESS)

static const cudaDataType TYPES[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};

static void destroy_handle(void* cu) { cusparseDestroy(cu); }
static void destroy_matrix(void* a) { cusparseDestroySpMat(a); }
static void destroy_vector(void* x) { cusparseDestroyDnVec(x); }

/* Left to themselves, the two libraries prefer different GPUs. */
static cusparseHandle_t new_handle(void) {
    rocsparse_ext_backend backend;
    OK(rocsparse_ext_get_backend(handle, &backend));
    setenv("ROCSPARSE_BACKEND", rocsparse_ext_backend_name(backend), 1);
    cusparseHandle_t cu;
    CU(cusparseCreate(&cu));
    defer(destroy_handle, cu);
    return cu;
}

static cusparseDnVecDescr_t new_vector(precision p, int size, void* values) {
    cusparseDnVecDescr_t x;
    CU(cusparseCreateDnVec(&x, size, values, TYPES[p]));
    defer(destroy_vector, x);
    return x;
}

static cusparseSpMatDescr_t new_matrix(precision p, matrix a, cusparseFormat_t format, int base) {
    bool csc = format == CUSPARSE_FORMAT_CSC;
    device_matrix d =
        upload_matrix(p, csc ? apply_operation(rocsparse_operation_transpose, a) : a, base);
    cusparseSpMatDescr_t descr;
    if (format == CUSPARSE_FORMAT_COO)
        CU(cusparseCreateCoo(&descr, a.m, a.n, a.nnz, d.rows, d.columns, d.values,
                             CUSPARSE_INDEX_32I, base, TYPES[p]));
    else
        CU((csc ? cusparseCreateCsc : cusparseCreateCsr)(&descr, a.m, a.n, a.nnz, d.offsets,
                                                         d.columns, d.values, CUSPARSE_INDEX_32I,
                                                         CUSPARSE_INDEX_32I, base, TYPES[p]));
    defer(destroy_matrix, descr);
    return descr;
}

static void check_product(cusparseHandle_t cu, precision p, cusparseFormat_t format, int op,
                          bool prepared) {
    matrix stored = random_matrix(p, 70, 45, 9);
    matrix a = apply_operation(rocsparse_operation_none + op, stored);
    number alpha = random_number(p), beta = random_number(p);
    number *x = random_numbers(p, a.n), *y = random_numbers(p, a.m);
    void *d_y = upload(p, y, a.m), *d_alpha = scalar(p, alpha), *d_beta = scalar(p, beta);
    cusparseSpMatDescr_t A = new_matrix(p, stored, format, op % 2);
    cusparseDnVecDescr_t X = new_vector(p, a.n, upload(p, x, a.n)), Y = new_vector(p, a.m, d_y);

    size_t size;
    CU(cusparseSpMV_bufferSize(cu, op, d_alpha, A, X, d_beta, Y, TYPES[p], 0, &size));
    void* buffer = workspace(size);
    if (prepared) CU(cusparseSpMV_preprocess(cu, op, d_alpha, A, X, d_beta, Y, TYPES[p], 0, buffer));
    CU(cusparseSpMV(cu, op, d_alpha, A, X, d_beta, Y, TYPES[p], 0, buffer));

    for (int i = 0; i < a.m; i++) y[i] *= beta;
    for (int k = 0; k < a.nnz; k++) y[a.rows[k]] += alpha * a.values[k] * x[a.columns[k]];
    CHECK_EQUAL(p, d_y, y, a.m);
}

TEST(spmv_multiplies_in_every_format_and_operation) {
    cusparseHandle_t cu = new_handle();
    FOR_POINTER_MODES {
        rocsparse_pointer_mode mode;
        OK(rocsparse_get_pointer_mode(handle, &mode));
        CU(cusparseSetPointerMode(cu, (cusparsePointerMode_t)mode));
        FOR_PRECISIONS(p) for (int format = 1; format <= 3; format++) for (int op = 0; op < 3; op++) {
            context("format %d, operation %d, pointer mode %d", format, op, mode);
            check_product(cu, p, format, op, mode);
        }
    }
}

TEST(spmv_refuses_what_does_not_fit_and_changes_nothing) {
    cusparseHandle_t cu = new_handle();
    number dense[] = {1, 0, 2, 0, 3, 0}, before[] = {7, 8, 9};
    void* y = upload(F64, before, 3);
    cusparseSpMatDescr_t A = new_matrix(F64, from_dense(2, 3, dense), CUSPARSE_FORMAT_CSR, 0);
    cusparseDnVecDescr_t X = new_vector(F64, 3, upload(F64, before, 3)), Y = new_vector(F64, 2, y);
    double one = 1;

    CU_EXPECT(INVALID_VALUE, cusparseSpMV(NULL, 0, &one, A, X, &one, Y, CUDA_R_64F, 0, NULL));
    CU_EXPECT(INVALID_VALUE, cusparseSpMV(cu, 999, &one, A, X, &one, Y, CUDA_R_64F, 0, NULL));
    CU_EXPECT(INVALID_VALUE, cusparseSpMV(cu, 1, &one, A, X, &one, Y, CUDA_R_64F, 0, NULL));
    CU_EXPECT(NOT_SUPPORTED, cusparseSpMV(cu, 0, &one, A, X, &one, Y, CUDA_R_32F, 0, NULL));
    CU(cusparseDnVecSetValues(X, NULL));
    CU_EXPECT(INVALID_VALUE, cusparseSpMV(cu, 0, &one, A, X, &one, Y, CUDA_R_64F, 0, NULL));
    CHECK_EQUAL(F64, y, before, 3);
}

TEST(a_descriptor_may_get_its_arrays_later) {
    cusparseSpMatDescr_t a;
    CU(cusparseCreateCsc(&a, 3, 4, 5, NULL, NULL, NULL, CUSPARSE_INDEX_64I, CUSPARSE_INDEX_32I,
                         CUSPARSE_INDEX_BASE_ONE, CUDA_C_64F));
    defer(destroy_matrix, a);
    char arrays[3];
    CU(cusparseCscSetPointers(a, arrays, arrays + 1, arrays + 2));
    CU_EXPECT(INVALID_VALUE, cusparseCsrSetPointers(a, NULL, NULL, NULL));

    int64_t m, n, nnz;
    const void *offsets, *rows, *values;
    cusparseIndexType_t offset, index;
    cusparseIndexBase_t base;
    cudaDataType type;
    CU(cusparseConstCscGet(a, &m, &n, &nnz, &offsets, &rows, &values, &offset, &index, &base, &type));
    CHECK(m == 3 && n == 4 && nnz == 5);
    CHECK(offsets == arrays && rows == arrays + 1 && values == arrays + 2);
    CHECK(offset == CUSPARSE_INDEX_64I && index == CUSPARSE_INDEX_32I);
    CHECK(base == CUSPARSE_INDEX_BASE_ONE && type == CUDA_C_64F);
}

TEST(the_version_is_the_headers) {
    int version, minor;
    CU(cusparseGetVersion(new_handle(), &version));
    CU(cusparseGetProperty(MINOR_VERSION, &minor));
    CHECK(version == CUSPARSE_VERSION && minor == CUSPARSE_VER_MINOR);
    CHECK(!strcmp(cusparseGetErrorName(CUSPARSE_STATUS_ZERO_PIVOT), "CUSPARSE_STATUS_ZERO_PIVOT"));
}
