/* Reports of slowness in other libraries, held by counting what a call asks of the GPU. */
#include "cusparse_harness.h"
#include "subprocess.h"

static const double ONE = 1, ZERO = 0;

#define CU_SUBPROCESS(name)                                                                        \
    static void name##_body(void);                                                                 \
    SUBPROCESS(name) { cu_run(name##_body, false); }                                               \
    static void name##_body(void)

/* The launches since `before`, which must have come without a wait. */
static int launches_since(spy before) {
    CHECK(seen()->waits == before.waits);
    return seen()->launches - before.launches;
}

static double* vector(int size) { return upload(F64, random_numbers(F64, size), size); }

/* The seven-point stencil on a cube. */
static matrix laplacian(int side) {
    int m = side * side * side;
    number* dense = NEW(number, m * m);
    for (int i = 0; i < m; i++) {
        dense[i * m + i] = 6;
        for (int step = 1; step < m; step *= side)
            if (i / step % side) dense[i * m + i - step] = dense[(i - step) * m + i] = -1;
    }
    return from_dense(m, m, dense);
}

static int launches_of_first_product(matrix a) {
    rocsparse_spmat_descr descr = new_spmat(F64, a, rocsparse_format_csr, rocsparse_indextype_i32,
                                            rocsparse_indextype_i32, 0);
    rocsparse_dnvec_descr x = new_dnvec(F64, a.n, vector(a.n));
    rocsparse_dnvec_descr y = new_dnvec(F64, a.m, vector(a.m));
    size_t size;
    spy before = *seen();
    OK(rocsparse_spmv_ex(handle, rocsparse_operation_none, &ONE, descr, x, &ZERO, y, datatype(F64),
                         rocsparse_spmv_alg_default, rocsparse_spmv_stage_compute, &size, NULL));
    CHECK(seen()->allocations == before.allocations);
    return launches_since(before);
}

SUBPROCESS(first_product) {
    /* A stream's first work also clears the counters in its scratch. */
    CHECK(launches_of_first_product(laplacian(10)) <= 2);
    CHECK(launches_of_first_product(laplacian(9)) == 1);
}

TEST(f42_the_first_product_of_a_matrix_is_one_launch) { RUN(first_product, ON_SPY); }

CU_SUBPROCESS(new_values) {
    matrix a = laplacian(6);
    cusparseSpMatDescr_t descr = cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0);
    cusparseDnVecDescr_t b = cu_vector(F64, a.m, vector(a.m)), x = cu_vector(F64, a.m, vector(a.m));
    cusparseSpSVDescr_t spsv;
    size_t size;
    CU(API(SpSV_createDescr)(&spsv));
    CU(API(SpSV_bufferSize)(cu, 0, &ONE, descr, b, x, CUDA_R_64F, 0, spsv, &size));
    void *buffer = workspace(size), *values = vector(a.nnz);
    CU(API(SpSV_analysis)(cu, 0, &ONE, descr, b, x, CUDA_R_64F, 0, spsv, buffer));

    spy before = *seen();
    CU(API(SpSV_updateMatrix)(cu, spsv, values, CUSPARSE_SPSV_UPDATE_GENERAL));
    CHECK(launches_since(before) <= 1 && seen()->allocations == before.allocations);
    CU(API(SpSV_destroyDescr)(spsv));
}

TEST(f33_an_update_repeats_no_analysis) { RUN(new_values, ON_SPY); }

CU_SUBPROCESS(batches) {
    enum { M = 128 };
    for (int count = 1; count <= 4096; count *= 64) {
        number* fours = NEW(number, M * count);
        for (int at = 0; at < M * count; at++) fours[at] = 4;
        double *beside = vector(M * count), *middle = upload(F64, fours, M * count);
        double* x = vector(M * count);
        size_t size;
        CU(API(Dgtsv2StridedBatch_bufferSizeExt)(cu, M, beside, middle, beside, x, count, M,
                                                 &size));
        void* buffer = workspace(size);
        spy before = *seen();
        CU(API(Dgtsv2StridedBatch)(cu, M, beside, middle, beside, x, count, M, buffer));
        context("%d systems, %d launches", count, launches_since(before));
        CHECK(launches_since(before) == 1);
    }
}

TEST(f56_a_batch_of_any_size_is_one_launch) { RUN(batches, ON_SPY); }
