#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cusparse_harness.h"

static void check_late_arrays(cusparseIndexType_t row_type) {
    cusparseSpMatDescr_t a;
    CU(API(CreateCsc)(&a, 3, 4, 5, NULL, NULL, NULL, CUSPARSE_INDEX_64I, row_type,
                      CUSPARSE_INDEX_BASE_ONE, CUDA_C_64F));
    defer(cu_destroy_matrix, a);
    cuDoubleComplex arrays[3] __attribute__((aligned(16)));
    CU(API(CscSetPointers)(a, arrays, arrays + 1, arrays + 2));
    CU_EXPECT(INVALID_VALUE, API(CsrSetPointers)(a, NULL, NULL, NULL));

    int64_t m, n, nnz;
    const void *offsets, *rows, *values;
    cusparseIndexType_t offset, index;
    cusparseIndexBase_t base;
    cudaDataType type;
    CU(API(ConstCscGet)(a, &m, &n, &nnz, &offsets, &rows, &values, &offset, &index, &base, &type));
    CHECK(m == 3 && n == 4 && nnz == 5);
    CHECK(offsets == arrays && rows == arrays + 1 && values == arrays + 2);
    CHECK(offset == CUSPARSE_INDEX_64I && index == row_type);
    CHECK(base == CUSPARSE_INDEX_BASE_ONE && type == CUDA_C_64F);
}

CU_TEST(a_descriptor_may_get_its_arrays_later) { check_late_arrays(CUSPARSE_INDEX_64I); }
CU_TEST_BEYOND(offsets_may_be_wider_than_indices) { check_late_arrays(CUSPARSE_INDEX_32I); }

CU_TEST(the_version_is_the_headers) {
    int version, minor;
    CU(API(GetVersion)(cu, &version));
    CU(API(GetProperty)(MINOR_VERSION, &minor));
    CHECK(version == CUSPARSE_VERSION && minor == CUSPARSE_VER_MINOR);
    CHECK(!strcmp(API(GetErrorName)(CUSPARSE_STATUS_ZERO_PIVOT), "CUSPARSE_STATUS_ZERO_PIVOT"));
}

#define REFUSED(call) CU_EXPECT(INVALID_VALUE, call)
#define I32 CUSPARSE_INDEX_32I
#define I64 CUSPARSE_INDEX_64I
#define ONE CUSPARSE_INDEX_BASE_ONE

/* What the getters store. */
static int64_t m, n, nnz, size;
static cusparseIndexType_t offset, index_type;
static cusparseIndexBase_t base;
static cudaDataType type;
static cusparseOrder_t order;
static cusparseFormat_t format;

/* Addresses for descriptors that no routine reads. */
static void* array(int k) {
    static char memory[4][256] __attribute__((aligned(256)));
    return memory[k];
}

/* The body of a test of the plain functions, and of their Const twins. */
#define FOR_BOTH_TWINS(BODY)                                                                       \
    { BODY(, ) }                                                                                   \
    { BODY(Const, const) }

CU_TEST(a_handle_keeps_its_stream_and_pointer_mode) {
    cusparseHandle_t other;
    cusparsePointerMode_t mode;
    cudaStream_t stream = array(0);
    CU(API(Create)(&other));
    CU(API(GetPointerMode)(other, &mode));
    CHECK(mode == CUSPARSE_POINTER_MODE_HOST);
    CU(API(SetPointerMode)(other, CUSPARSE_POINTER_MODE_DEVICE));
    CU(API(GetPointerMode)(other, &mode));
    CU(API(SetStream)(other, NULL));
    CU(API(GetStream)(other, &stream));
    CHECK(mode == CUSPARSE_POINTER_MODE_DEVICE && stream == NULL);
    CU(API(Destroy)(other));

    int number;
    REFUSED(API(Create)(NULL));
    REFUSED(API(GetVersion)(NULL, &number));
    REFUSED(API(GetProperty)(9, &number));
    REFUSED(API(SetStream)(NULL, NULL));
    REFUSED(API(GetStream)(NULL, &stream));
    REFUSED(API(SetPointerMode)(NULL, mode));
    REFUSED(API(GetPointerMode)(NULL, &mode));
}

CU_TEST(a_status_has_a_name_and_a_text) {
    CHECK(!strcmp(API(GetErrorString)(CUSPARSE_STATUS_INVALID_VALUE), "invalid value"));
    CHECK(!strcmp(API(GetErrorString)(99), "unrecognized error code"));
    CHECK(!strcmp(API(GetErrorName)(99), "unrecognized error code"));
}

CU_TEST(destroying_null_does_nothing) {
    CU(API(Destroy)(NULL));
    CU(API(DestroyMatDescr)(NULL));
    CU(API(DestroySpVec)(NULL));
    CU(API(DestroyDnVec)(NULL));
    CU(API(DestroySpMat)(NULL));
    CU(API(DestroyDnMat)(NULL));
}

CU_TEST(a_legacy_descriptor_keeps_its_settings) {
    cusparseMatDescr_t a;
    REFUSED(API(CreateMatDescr)(NULL));
    CU(API(CreateMatDescr)(&a));
#define SETTING(Name)                                                                              \
    CHECK(API(GetMat##Name)(a) == 0);                                                              \
    CU(API(SetMat##Name)(a, 1));                                                                   \
    REFUSED(API(SetMat##Name)(a, 9));                                                              \
    CU_EXPECT(NOT_INITIALIZED, API(SetMat##Name)(NULL, 0));                                        \
    CHECK(API(GetMat##Name)(a) == 1);
    SETTING(Type) SETTING(FillMode) SETTING(DiagType) SETTING(IndexBase)
    CU(API(DestroyMatDescr)(a));
}

CU_TEST(info_objects_come_and_go) {
#define INFO(Name, Type)                                                                           \
    {                                                                                              \
        Type info = NULL;                                                                          \
        REFUSED(API(Create##Name##Info)(NULL));                                                    \
        CU(API(Create##Name##Info)(&info));                                                        \
        CHECK(info != NULL);                                                                       \
        CU(API(Destroy##Name##Info)(info));                                                        \
        CU(API(Destroy##Name##Info)(NULL));                                                        \
    }
    INFO(Bsrsv2, bsrsv2Info_t) INFO(Bsrsm2, bsrsm2Info_t) INFO(Csric02, csric02Info_t)
    INFO(Bsric02, bsric02Info_t) INFO(Csrilu02, csrilu02Info_t) INFO(Bsrilu02, bsrilu02Info_t)
    INFO(Csru2csr, csru2csrInfo_t) INFO(Color, cusparseColorInfo_t) INFO(Prune, pruneInfo_t)
}

CU_TEST(a_sparse_vector_keeps_what_it_was_given) {
#define SPARSE_VECTOR(Const, const)                                                                \
    cusparse##Const##SpVecDescr_t x;                                                               \
    const void *indices, *values;                                                                  \
    REFUSED(API(Create##Const##SpVec)(&x, -5, 3, array(0), array(1), I64, ONE, CUDA_R_16F));       \
    CU(API(Create##Const##SpVec)(&x, 5, 3, array(0), array(1), I64, ONE, CUDA_R_16F));             \
    REFUSED(API(Const##SpVecGet)(NULL, &n, &nnz, &indices, &values, &index_type, &base, &type));   \
    CU(API(Const##SpVecGet)(x, &n, &nnz, &indices, &values, &index_type, &base, &type));           \
    CHECK(n == 5 && nnz == 3 && indices == array(0) && values == array(1));                        \
    CHECK(index_type == I64 && base == ONE && type == CUDA_R_16F);                                 \
    REFUSED(API(SpVecSetValues)(NULL, array(2)));                                                  \
    CU(API(SpVecSetValues)((cusparseSpVecDescr_t)x, array(2)));                                    \
    REFUSED(API(Const##SpVecGetValues)(NULL, &values));                                            \
    CU(API(Const##SpVecGetValues)(x, &values));                                                    \
    base = 0;                                                                                      \
    REFUSED(API(SpVecGetIndexBase)(NULL, &base));                                                  \
    CU(API(SpVecGetIndexBase)(x, &base));                                                          \
    CHECK(values == array(2) && base == ONE);                                                      \
    CU(API(DestroySpVec)(x));
    FOR_BOTH_TWINS(SPARSE_VECTOR)
}

CU_TEST(a_dense_vector_keeps_what_it_was_given) {
#define DENSE_VECTOR(Const, const)                                                                 \
    cusparse##Const##DnVecDescr_t x;                                                               \
    const void* values;                                                                            \
    REFUSED(API(Create##Const##DnVec)(&x, -7, array(0), CUDA_C_32F));                              \
    CU(API(Create##Const##DnVec)(&x, 7, array(0), CUDA_C_32F));                                    \
    REFUSED(API(Const##DnVecGet)(NULL, &n, &values, &type));                                       \
    CU(API(Const##DnVecGet)(x, &n, &values, &type));                                               \
    CHECK(n == 7 && values == array(0) && type == CUDA_C_32F);                                     \
    REFUSED(API(DnVecSetValues)(NULL, array(1)));                                                  \
    CU(API(DnVecSetValues)((cusparseDnVecDescr_t)x, array(1)));                                    \
    CU(API(Const##DnVecGetValues)(x, &values));                                                    \
    CHECK(values == array(1));                                                                     \
    CU(API(DestroyDnVec)(x));
    FOR_BOTH_TWINS(DENSE_VECTOR)
}

/* NVIDIA's two getters check neither argument, and crash on a null one. */
CU_TEST_BEYOND(a_null_dense_vector_has_no_values) {
    void* values;
    const void* same;
    REFUSED(API(DnVecGetValues)(NULL, &values));
    REFUSED(API(ConstDnVecGetValues)(NULL, &same));
}

static void check_dense_batch(cusparseDnMatDescr_t a) {
    int count;
    REFUSED(API(DnMatSetStridedBatch)(a, 0, 40));
    CU(API(DnMatSetStridedBatch)(a, 3, 40));
    REFUSED(API(DnMatGetStridedBatch)(NULL, &count, &size));
    CU(API(DnMatGetStridedBatch)(a, &count, &size));
    CHECK(count == 3 && size == 40);
}

CU_TEST(a_dense_matrix_keeps_what_it_was_given) {
#define DENSE_MATRIX(Const, const)                                                                 \
    cusparse##Const##DnMatDescr_t a;                                                               \
    const void* values;                                                                            \
    REFUSED(API(Create##Const##DnMat)(&a, 3, 4, 3, array(0), CUDA_R_64F, CUSPARSE_ORDER_ROW));     \
    CU(API(Create##Const##DnMat)(&a, 3, 4, 5, array(0), CUDA_R_64F, CUSPARSE_ORDER_ROW));          \
    REFUSED(API(Const##DnMatGet)(NULL, &m, &n, &size, &values, &type, &order));                    \
    CU(API(Const##DnMatGet)(a, &m, &n, &size, &values, &type, &order));                            \
    CHECK(m == 3 && n == 4 && size == 5 && values == array(0));                                    \
    CHECK(type == CUDA_R_64F && order == CUSPARSE_ORDER_ROW);                                      \
    REFUSED(API(DnMatSetValues)(NULL, array(1)));                                                  \
    CU(API(DnMatSetValues)((cusparseDnMatDescr_t)a, array(1)));                                    \
    REFUSED(API(Const##DnMatGetValues)(NULL, &values));                                            \
    CU(API(Const##DnMatGetValues)(a, &values));                                                    \
    CHECK(values == array(1));                                                                     \
    check_dense_batch((cusparseDnMatDescr_t)a);                                                    \
    CU(API(DestroyDnMat)(a));
    FOR_BOTH_TWINS(DENSE_MATRIX)
}

/* Checks what every format tells of a one-based matrix of 4 by 6, and destroys it. */
static void check_matrix(cusparseConstSpMatDescr_t matrix, cusparseFormat_t expected, int members) {
    cusparseSpMatDescr_t a = (cusparseSpMatDescr_t)matrix;
    void* values;
    const void* same;
    int count;
    m = n = 0;
    base = CUSPARSE_INDEX_BASE_ZERO;
    CU(API(SpMatGetFormat)(a, &format));
    CU(API(SpMatGetIndexBase)(a, &base));
    CU(API(SpMatGetSize)(a, &m, &n, &nnz));
    CU(API(SpMatGetStridedBatch)(a, &count));
    CHECK(format == expected && base == ONE && m == 4 && n == 6 && count == members);
    CU(API(SpMatSetValues)(a, array(3)));
    CU(API(SpMatGetValues)(a, &values));
    CU(API(ConstSpMatGetValues)(a, &same));
    CHECK(values == array(3) && same == values);
    CU(API(DestroySpMat)(a));
}

CU_TEST(a_null_matrix_tells_nothing) {
    void* values;
    const void* same;
    int count;
    REFUSED(API(SpMatGetFormat)(NULL, &format));
    REFUSED(API(SpMatGetIndexBase)(NULL, &base));
    REFUSED(API(SpMatGetSize)(NULL, &m, &n, &nnz));
    REFUSED(API(SpMatGetStridedBatch)(NULL, &count));
    REFUSED(API(SpMatSetValues)(NULL, array(0)));
    REFUSED(API(SpMatGetValues)(NULL, &values));
    REFUSED(API(ConstSpMatGetValues)(NULL, &same));
}

CU_TEST(a_compressed_matrix_keeps_what_it_was_given) {
#define COMPRESSED(Const, const, Name)                                                             \
    cusparse##Const##SpMatDescr_t a;                                                               \
    const void *p, *q, *r;                                                                         \
    REFUSED(                                                                                       \
        API(Create##Const##Name)(&a, -4, 6, 5, array(0), array(0), array(0), I64, I64, ONE, 0));   \
    CU(API(Create##Const##Name)(&a, 4, 6, 5, array(3), array(3), array(3), I64, I64, ONE,          \
                                CUDA_R_8I));                                                       \
    REFUSED(API(Name##SetPointers)(NULL, array(0), array(1), array(2)));                           \
    CU(API(Name##SetPointers)((cusparseSpMatDescr_t)a, array(0), array(1), array(2)));             \
    REFUSED(API(Const##Name##Get)(NULL, &m, &n, &nnz, &p, &q, &r, &offset, &index_type, &base,     \
                                  &type));                                                         \
    CU(API(Const##Name##Get)(a, &m, &n, &nnz, &p, &q, &r, &offset, &index_type, &base, &type));    \
    CHECK(m == 4 && n == 6 && nnz == 5 && p == array(0) && q == array(1) && r == array(2));        \
    CHECK(offset == I64 && index_type == I64 && base == ONE && type == CUDA_R_8I);
#define BY_ROWS(Const, const)                                                                      \
    COMPRESSED(Const, const, Csr)                                                                  \
    REFUSED(API(CsrSetStridedBatch)((cusparseSpMatDescr_t)a, 0, 5, 5));                            \
    CU(API(CsrSetStridedBatch)((cusparseSpMatDescr_t)a, 2, 5, 5));                                 \
    check_matrix(a, CUSPARSE_FORMAT_CSR, 2);
#define BY_COLUMNS(Const, const)                                                                   \
    COMPRESSED(Const, const, Csc) check_matrix(a, CUSPARSE_FORMAT_CSC, 1);
    FOR_BOTH_TWINS(BY_ROWS)
    FOR_BOTH_TWINS(BY_COLUMNS)
}

CU_TEST(a_coo_matrix_keeps_what_it_was_given) {
#define COORDINATE(Const, const)                                                                   \
    cusparse##Const##SpMatDescr_t a;                                                               \
    const void *p, *q, *r;                                                                         \
    REFUSED(API(Create##Const##Coo)(&a, 4, 6, -5, array(0), array(0), array(0), I32, ONE, 0));     \
    CU(API(Create##Const##Coo)(&a, 4, 6, 5, array(3), array(3), array(3), I32, ONE, CUDA_R_16BF)); \
    REFUSED(API(CooSetPointers)(NULL, array(0), array(1), array(2)));                              \
    CU(API(CooSetPointers)((cusparseSpMatDescr_t)a, array(0), array(1), array(2)));                \
    REFUSED(API(Const##CooGet)(NULL, &m, &n, &nnz, &p, &q, &r, &index_type, &base, &type));        \
    CU(API(Const##CooGet)(a, &m, &n, &nnz, &p, &q, &r, &index_type, &base, &type));                \
    CHECK(m == 4 && n == 6 && nnz == 5 && p == array(0) && q == array(1) && r == array(2));        \
    CHECK(index_type == I32 && base == ONE && type == CUDA_R_16BF);                                \
    REFUSED(API(CooSetStridedBatch)((cusparseSpMatDescr_t)a, 0, 5));                               \
    CU(API(CooSetStridedBatch)((cusparseSpMatDescr_t)a, 3, 5));                                    \
    check_matrix(a, CUSPARSE_FORMAT_COO, 3);
    FOR_BOTH_TWINS(COORDINATE)
}

CU_TEST(a_bsr_matrix_counts_numbers_not_blocks) {
#define BLOCKS(Const, const)                                                                       \
    cusparse##Const##SpMatDescr_t a;                                                               \
    void* p = array(0);                                                                            \
    REFUSED(API(Create##Const##Bsr)(&a, 0, 3, 7, 2, 2, p, p, p, I32, I32, ONE, 0, 2));             \
    REFUSED(API(Create##Const##Bsr)(&a, 2, 3, 4, 0, 0, p, p, p, I32, I32, ONE, 0, 2));             \
    CU(API(Create##Const##Bsr)(&a, 2, 3, 4, 2, 2, p, p, p, I32, I32, ONE, 0, 2));                  \
    REFUSED(API(BsrSetStridedBatch)((cusparseSpMatDescr_t)a, 2, 3, 4, 4));                         \
    CU(API(BsrSetStridedBatch)((cusparseSpMatDescr_t)a, 2, 0, 0, 16));                             \
    check_matrix(a, CUSPARSE_FORMAT_BSR, 2);                                                       \
    CHECK(nnz == 16);
    FOR_BOTH_TWINS(BLOCKS)
}

CU_TEST(a_blocked_ell_matrix_keeps_what_it_was_given) {
#define BLOCKED_ELL(Const, const)                                                                  \
    cusparse##Const##SpMatDescr_t a;                                                               \
    const void *p, *q;                                                                             \
    REFUSED(API(Create##Const##BlockedEll)(&a, 5, 6, 2, 4, array(0), array(1), I32, ONE, 0));      \
    REFUSED(API(Create##Const##BlockedEll)(&a, 4, 6, 2, 8, array(0), array(1), I32, ONE, 0));      \
    CU(API(Create##Const##BlockedEll)(&a, 4, 6, 2, 4, array(0), array(1), I32, ONE, CUDA_R_16F));  \
    REFUSED(                                                                                       \
        API(Const##BlockedEllGet)(NULL, &m, &n, &size, &nnz, &p, &q, &index_type, &base, &type));  \
    CU(API(Const##BlockedEllGet)(a, &m, &n, &size, &nnz, &p, &q, &index_type, &base, &type));      \
    CHECK(m == 4 && n == 6 && size == 2 && nnz == 4 && p == array(0) && q == array(1));            \
    CHECK(index_type == I32 && base == ONE && type == CUDA_R_16F);                                 \
    check_matrix(a, CUSPARSE_FORMAT_BLOCKED_ELL, 1);                                               \
    CHECK(nnz == (on_peer ? 48 : 16));
    /* NVIDIA counts rows * cols * ellBlockSize entries; we count the values that are stored. */
    FOR_BOTH_TWINS(BLOCKED_ELL)
}

CU_TEST(a_sliced_ell_matrix_does_not_count_its_padding) {
#define SLICED_ELL(Const, const)                                                                   \
    cusparse##Const##SpMatDescr_t a;                                                               \
    void* p = array(0);                                                                            \
    REFUSED(API(Create##Const##SlicedEll)(&a, 4, 6, 9, 8, 2, p, p, p, I32, I32, ONE, 0));          \
    CU(API(Create##Const##SlicedEll)(&a, 4, 6, 5, 8, 2, p, p, p, I32, I32, ONE, 0));               \
    check_matrix(a, CUSPARSE_FORMAT_SLICED_ELLPACK, 1);                                            \
    CHECK(nnz == 5);
    FOR_BOTH_TWINS(SLICED_ELL)
}

CU_TEST(a_matrix_keeps_its_attributes) {
    cusparseSpMatDescr_t a;
    CU(API(CreateCsr)(&a, 4, 4, 5, array(0), array(1), array(2), I32, I32, ONE, CUDA_R_32F));
    defer(cu_destroy_matrix, a);
    for (int attribute = 0; attribute < 2; attribute++) {
        int given = 1, kept = 7;
        CU(API(SpMatGetAttribute)(a, attribute, &kept, sizeof kept));
        CHECK(kept == 0);
        REFUSED(API(SpMatSetAttribute)(a, attribute, &given, 1));
        CU(API(SpMatSetAttribute)(a, attribute, &given, sizeof given));
        REFUSED(API(SpMatGetAttribute)(a, attribute, &kept, 1));
        CU(API(SpMatGetAttribute)(a, attribute, &kept, sizeof kept));
        CHECK(kept == 1);
    }
}

static int logged_errors;

static void count_errors(int level, const char* function, const char* message) {
    logged_errors += level == 1 && strstr(function, "cusparseCreateDnVec") && *message;
}

static void make_an_error(void) {
    cusparseDnVecDescr_t x;
    REFUSED(API(CreateDnVec)(&x, -1, array(0), CUDA_R_32F));
}

static void stop_logging(void* unused) {
    (void)unused;
    API(LoggerSetLevel)(0);
    API(LoggerSetCallback)(NULL);
    API(LoggerSetFile)(NULL);
}

static void close_file(void* file) { fclose(file); }

static bool tells_of_the_error(FILE* file) {
    char text[4096] = "";
    rewind(file);
    return fread(text, 1, sizeof text - 1, file) && strstr(text, "[Error][cusparseCreateDnVec]");
}

CU_TEST(the_log_reaches_a_callback_and_files) {
    char path[] = "/tmp/cusparse-log-XXXXXX";
    FILE *named = fdopen(mkstemp(path), "r"), *stream = tmpfile();
    CHECK(named && stream);
    defer(close_file, named);
    defer(close_file, stream);
    defer(stop_logging, NULL);
    REFUSED(API(LoggerSetLevel)(9));
    REFUSED(API(LoggerOpenFile)("/"));

    logged_errors = 0;
    CU(API(LoggerOpenFile)(path));
    unlink(path);
    CU(API(LoggerSetCallback)(count_errors));
    CU(API(LoggerSetLevel)(1));
    make_an_error();
    CU(API(LoggerSetFile)(stream));
    CU(API(LoggerSetMask)(0));
    make_an_error();
    CHECK(logged_errors == 1 && tells_of_the_error(named) && !tells_of_the_error(stream));
    CU(API(LoggerSetMask)(1));
    make_an_error();
    CHECK(logged_errors == 2 && tells_of_the_error(stream));
}

/* In a child, since nothing turns the log on again. */
CU_TEST(a_disabled_log_stays_silent) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        cusparseDnVecDescr_t x;
        logged_errors = 0;
        cusparseStatus_t status = API(LoggerForceDisable)();
        API(LoggerSetCallback)(count_errors);
        API(LoggerSetLevel)(1);
        API(CreateDnVec)(&x, -1, array(0), CUDA_R_32F);
        _exit(logged_errors ? 100 : (int)status);
    }
    int outcome;
    CHECK(child > 0 && waitpid(child, &outcome, 0) == child && WIFEXITED(outcome));
    (void)API(LoggerForceDisable); /* names the call whose status is recorded */
    CU(WEXITSTATUS(outcome));
}
