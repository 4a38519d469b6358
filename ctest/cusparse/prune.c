#include <float.h>
#include <math.h>

#include "conversions.h"
#include "cusparse_harness.h"

#define FOR_PRUNED(p) for (precision p = F32; p <= HALF; p = p == F64 ? HALF : p + 1)

#define PRUNE(p, name, ...)                                                                        \
    ((p) == F32   ? API(Sprune##name)(__VA_ARGS__)                                                 \
     : (p) == F64 ? API(Dprune##name)(__VA_ARGS__)                                                 \
                  : API(Hprune##name)(__VA_ARGS__))

/* For the routines whose last argument is a tolerance. */
#define WITH_TOL(p, name, tol, ...)                                                                \
    ((p) == F32   ? API(S##name)(__VA_ARGS__, tol)                                                 \
     : (p) == F64 ? API(D##name)(__VA_ARGS__, tol)                                                 \
     : (p) == C32 ? API(C##name)(__VA_ARGS__, (cuComplex){tol, 0})                                 \
                  : API(Z##name)(__VA_ARGS__, (cuDoubleComplex){tol, 0}))

static void destroy_info(void* info) { API(DestroyPruneInfo)(info); }

static pruneInfo_t prune_info(void) {
    pruneInfo_t info;
    CU(API(CreatePruneInfo)(&info));
    defer(destroy_info, info);
    return info;
}

static void check_compress(precision p, matrix a, double tol, int base) {
    matrix want = above(a, tol);
    device_matrix d = upload_matrix(p, a, base), c = room_for(p, want, 1);
    cusparseMatDescr_t descr = cu_descr(base);
    int *counts = device_memory(a.m * sizeof(int)), *total = int_scalar(-1);
    CU(WITH_TOL(p, nnz_compress, tol, cu, a.m, descr, d.values, d.offsets, counts, total));
    CHECK(int_scalar_value(total) == want.nnz);
    int* lengths = NEW(int, a.m);
    for (int k = 0; k < want.nnz; k++) lengths[want.rows[k]]++;
    CHECK_INTS(counts, lengths, a.m, 0);
    CU(WITH_TOL(p, csr2csr_compress, tol, cu, a.m, a.n, descr, d.values, d.columns,
                d.offsets, a.nnz, counts, c.values, c.columns, c.offsets));
    check_stored(p, c, want, 1, base);
}

/* The three calls for a `Source`, whose arguments follow n. */
#define PRUNE_IN_STEPS(Source, ...)                                                                \
    device_matrix c = room_for(p, want, 1);                                                        \
    cusparseMatDescr_t to = cu_descr(base);                                                        \
    int* total = int_scalar(-1);                                                                   \
    size_t size;                                                                                   \
    if (by_percentage) {                                                                           \
        pruneInfo_t info = prune_info();                                                           \
        CU(PRUNE(p, Source##2csrByPercentage_bufferSizeExt, cu, a.m, a.n, __VA_ARGS__, cut, to,    \
                 c.values, c.offsets, c.columns, info, &size));                                    \
        void* buffer = device_memory(size);                                                        \
        CU(PRUNE(p, Source##2csrNnzByPercentage, cu, a.m, a.n, __VA_ARGS__, cut, to, c.offsets,    \
                 total, info, buffer));                                                            \
        CHECK(int_scalar_value(total) == want.nnz);                                                \
        CU(PRUNE(p, Source##2csrByPercentage, cu, a.m, a.n, __VA_ARGS__, cut, to, c.values,        \
                 c.offsets, c.columns, info, buffer));                                             \
    } else {                                                                                       \
        void* threshold = scalar(p, cut);                                                          \
        CU(PRUNE(p, Source##2csr_bufferSizeExt, cu, a.m, a.n, __VA_ARGS__, threshold, to,          \
                 c.values, c.offsets, c.columns, &size));                                          \
        void* buffer = device_memory(size);                                                        \
        CU(PRUNE(p, Source##2csrNnz, cu, a.m, a.n, __VA_ARGS__, threshold, to, c.offsets, total,   \
                 buffer));                                                                         \
        CHECK(int_scalar_value(total) == want.nnz);                                                \
        CU(PRUNE(p, Source##2csr, cu, a.m, a.n, __VA_ARGS__, threshold, to, c.values, c.offsets,   \
                 c.columns, buffer));                                                              \
    }                                                                                              \
    check_stored(p, c, want, 1, base)

/* `cut` is a threshold or a percentage. */
static void check_csr(precision p, matrix a, bool by_percentage, double cut, int base) {
    matrix want = above(a, by_percentage ? percentile(a.values, a.nnz, cut) : cut);
    device_matrix d = upload_matrix(p, a, base);
    cusparseMatDescr_t from = cu_descr(base);
    PRUNE_IN_STEPS(Csr, a.nnz, from, d.values, d.offsets, d.columns);
}

/* The large numbers between A's columns must not count. */
static void check_dense(precision p, matrix a, bool by_percentage, double cut, int base) {
    matrix want = above(a, by_percentage ? percentile(to_dense(a), a.m * a.n, cut) : cut);
    int ld = a.m + 2;
    number* full = NEW(number, ld * a.n);
    for (int k = 0; k < ld * a.n; k++) full[k] = k % ld < a.m ? 0 : 1000;
    for (int k = 0; k < a.nnz; k++) full[a.columns[k] * ld + a.rows[k]] = a.values[k];
    void* d = upload(p, full, ld * a.n);
    PRUNE_IN_STEPS(Dense, d, ld);
}

/* Magnitudes that differ in their leading bits, in their last bits as halves, or not at all. */
static matrix varied(precision p) {
    matrix a = random_matrix(p, 37, 70, 70);
    for (int k = 0; k < a.nnz; k++)
        a.values[k] = rounded(p, a.values[k] * (1 + ldexp(1, -random_below(11))));
    return a;
}

CU_TEST(compression_keeps_what_is_above_the_tolerance) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) {
        context("precision %d, pointer mode %d", p, mode);
        matrix a = random_matrix(p, 37, 70, 40);
        for (int k = 0; k < a.nnz; k++)
            a.values[k] = fabs(creal(a.values[k])) + I * fabs(cimag(a.values[k]));
        check_compress(p, a, mode ? 0.51 : 0.5, mode);
    }
}

/* NVIDIA's nnz_compress counts negative entries, but its csr2csr_compress passes over them. */
CU_TEST_BEYOND(compression_goes_by_magnitude) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p)
        check_compress(p, random_matrix(p, 37, 70, 40), mode ? 0.51 : 0.5, mode);
}

CU_TEST(csr_is_pruned_by_threshold) {
    CU_FOR_POINTER_MODES(mode) FOR_PRUNED(p) check_csr(p, varied(p), false, 0.5, mode);
}

CU_TEST(dense_is_pruned_by_threshold) {
    CU_FOR_POINTER_MODES(mode) FOR_PRUNED(p) check_dense(p, varied(p), false, 0.5, mode);
}

CU_TEST(csr_is_pruned_by_percentage) {
    CU_FOR_POINTER_MODES(mode) FOR_PRUNED(p) check_csr(p, varied(p), true, mode ? 25 : 50, mode);
}

CU_TEST(dense_is_pruned_by_percentage) {
    CU_FOR_POINTER_MODES(mode) FOR_PRUNED(p) check_dense(p, varied(p), true, mode ? 75 : 87.5, mode);
}

CU_TEST(values_below_flt_min_outlast_a_threshold_of_zero) {
    matrix a = from_dense(1, 3, (number[]){FLT_MIN / 4.0, 0, 1});
    check_compress(F64, a, 0, 0);
    check_csr(F64, a, false, 0, 0);
}

CU_TEST_BEYOND(a_pruning_may_start_or_end_with_nothing) {
    matrix all[] = {random_matrix(F32, 0, 3, 0), random_matrix(F32, 3, 0, 0),
                    random_matrix(F32, 3, 3, 0), random_matrix(F32, 9, 9, 9)};
    CU_FOR_POINTER_MODES(mode) for (size_t k = 0; k < COUNT(all); k++) {
        check_compress(F32, all[k], 2, mode);
        for (int by_percentage = 0; by_percentage <= 1; by_percentage++) {
            check_csr(F32, all[k], by_percentage, 100, mode);
            check_dense(F32, all[k], by_percentage, 100, mode);
        }
    }
}

CU_TEST_BEYOND(a_pruning_refuses_null_arrays_for_entries_that_stay) {
    void* a = upload(F32, (number[]){1, 2}, 2);
    int* offsets = upload_ints((int[]){0, 2}, 2, 0);
    CU_EXPECT(INVALID_VALUE, API(SpruneDense2csr)(cu, 1, 2, a, 1, scalar(F32, 0), cu_descr(0), NULL,
                                                  offsets, NULL, NULL));
}

CU_TEST(prunings_refuse_bad_arguments) {
    cusparseMatDescr_t d = cu_descr(0);
    pruneInfo_t info = prune_info();
    void *any = device_memory(256), *zero = scalar(F64, 0);
    size_t size;
    int total;
    FOR_PRECISIONS(p) {
        CU_EXPECT(INVALID_VALUE, WITH_TOL(p, nnz_compress, 0, cu, -1, d, any, any, any, &total));
        CU_EXPECT(INVALID_VALUE, WITH_TOL(p, csr2csr_compress, 0, cu, -1, 4, d, any, any, any, 4,
                                          any, any, any, any));
    }
    CU_EXPECT(INVALID_VALUE, API(Snnz_compress)(cu, 4, d, any, any, any, &total, -1));
#define REFUSALS(Source, ...)                                                                      \
    CU_EXPECT(NOT_INITIALIZED, PRUNE(p, Source##2csr_bufferSizeExt, NULL, 4, 4, __VA_ARGS__, zero, \
                                     d, any, any, any, &size));                                    \
    CU_EXPECT(INVALID_VALUE,                                                                       \
              PRUNE(p, Source##2csrNnz, cu, -1, 4, __VA_ARGS__, zero, d, any, &total, any));       \
    CU_EXPECT(INVALID_VALUE,                                                                       \
              PRUNE(p, Source##2csr, cu, 4, -1, __VA_ARGS__, zero, d, any, any, any, any));        \
    CU_EXPECT(NOT_INITIALIZED, PRUNE(p, Source##2csrByPercentage_bufferSizeExt, NULL, 4, 4,        \
                                     __VA_ARGS__, 50, d, any, any, any, info, &size));             \
    CU_EXPECT(INVALID_VALUE, PRUNE(p, Source##2csrNnzByPercentage, cu, 4, 4, __VA_ARGS__, 101, d,  \
                                   any, &total, info, any));                                       \
    CU_EXPECT(INVALID_VALUE, PRUNE(p, Source##2csrByPercentage, cu, 4, 4, __VA_ARGS__, -1, d, any, \
                                   any, any, info, any))
    FOR_PRUNED(p) {
        REFUSALS(Dense, any, 4);
        REFUSALS(Csr, 4, d, any, any, any);
    }
    CHECK_INTS(any, NEW(int, 64), 64, -1);
}
