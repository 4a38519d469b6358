#include "cusparse_removed.h"

#define FOR_TYPES(type) for (cusparseMatrixType_t type = 0; type <= 3; type++)

enum { M = 37, K = 29, LD = 41 };

/* C = alpha op(A) B + beta C, with A general and M by K, or else M by M with both triangles. */
typedef struct {
    precision p;
    int n;
    matrix a;
    device_matrix d;
    cusparseMatDescr_t descr;
    void *alpha, *beta, *b, *c;
    number *host_b, *host_c, *expected;
} job;

static job new_job(precision p, cusparseOperation_t op, cusparseMatrixType_t type, int variant,
                   int n) {
    int fill = variant & 1, diagonal = variant >> 1 & 1, base = random_below(2);
    job j = {.p = p, .n = n, .descr = cu_descr_of(type, fill, diagonal, base)};
    j.a = random_matrix(p, M, type == CUSPARSE_MATRIX_TYPE_GENERAL ? K : M, 20);
    j.d = upload_matrix(p, j.a, base);
    number alpha = random_number(p), beta = random_number(p);
    j.alpha = scalar(p, alpha);
    j.beta = scalar(p, beta);
    j.b = upload(p, j.host_b = random_numbers(p, LD * n), LD * n);
    j.c = upload(p, j.host_c = random_numbers(p, LD * n), LD * n);
    matrix meant = cu_apply(op, cu_meant(j.a, type, fill, diagonal));
    j.expected = cu_product(alpha, meant, j.host_b, LD, n, beta, j.host_c, LD);
    context("precision %d, operation %d, type %d, variant %d", p, op, type, variant);
    return j;
}

/* Checks C, and gives it its first values again. */
static void check(job* j) {
    CHECK_EQUAL(j->p, j->c, j->expected, LD * j->n);
    j->c = upload(j->p, j->host_c, LD * j->n);
}

#define MATRIX(j) j.a.nnz, j.alpha, j.descr, ARRAYS(j.d)

CU_TEST_UNTIL(10, csrmv_and_hybmv_read_the_triangle_that_the_descriptor_names) {
    FOR_PRECISIONS(p) FOR_OPS(op) FOR_TYPES(type) for (int variant = 0; variant < 4; variant++) {
        cu_set_pointer_mode(random_below(2));
        job j = new_job(p, op, type, variant, 1);
        CU(CU_CALL(p, csrmv, cu, op, M, j.a.n, MATRIX(j), j.b, j.beta, j.c));
        check(&j);
        if (variant != 1) continue;
        CU(CU_CALL(p, csrmv_mp, cu, op, M, j.a.n, MATRIX(j), j.b, j.beta, j.c));
        check(&j);
        CU(CU_CALL(p, hybmv, cu, op, j.alpha, j.descr, cu_hyb(p, j.a, 1), j.b, j.beta, j.c));
        check(&j);
    }
}

CU_TEST_UNTIL(10, a_symmetric_csrmv_by_hand) {
    /* The upper triangle of [2 1; 1 3]. With beta = 0, y may hold anything. */
    device_matrix d = upload_matrix(F64, from_dense(2, 2, (number[]){2, 1, 0, 3}), 0);
    double one = 1, zero = 0, *x = upload(F64, (number[]){1, 10}, 2), *y = device_memory(16);
    cusparseMatDescr_t descr =
        cu_descr_of(CUSPARSE_MATRIX_TYPE_SYMMETRIC, CUSPARSE_FILL_MODE_UPPER, 0, 0);
    CU(API(Dcsrmv)(cu, PLAIN, 2, 2, 3, &one, descr, ARRAYS(d), x, &zero, y));
    CHECK_EQUAL(F64, y, ((number[]){12, 31}), 2);

    /* A unit diagonal counts even if nothing is stored. */
    CU(API(SetMatDiagType)(descr, CUSPARSE_DIAG_TYPE_UNIT));
    int* no_entries = upload_ints(NEW(int, 3), 3, 0);
    CU(API(Dcsrmv)(cu, PLAIN, 2, 2, 0, &one, descr, NULL, no_entries, NULL, x, &one, y));
    CHECK_EQUAL(F64, y, ((number[]){13, 41}), 2);
}

CU_TEST_UNTIL(10, a_symmetric_csrmm_may_overwrite_its_offsets) {
    device_matrix d = upload_matrix(F64, from_dense(2, 2, (number[]){2, 1, 0, 3}), 0);
    int* both = upload_ints((int[]){0, 2, 3, 0}, 4, 0);
    double one = 1, zero = 0, *b = upload(F64, (number[]){1, 10}, 2);
    cusparseMatDescr_t descr =
        cu_descr_of(CUSPARSE_MATRIX_TYPE_SYMMETRIC, CUSPARSE_FILL_MODE_UPPER, 0, 0);
    CU(API(Dcsrmm)(cu, PLAIN, 2, 1, 2, 3, &one, descr, d.values, both, d.columns, b, 2, &zero, (double*)both, 2));
    CHECK_EQUAL(F64, both, ((number[]){12, 31}), 2);
}

CU_TEST_UNTIL(10, csrmm_and_csrmm2_take_every_operation_and_type) {
    FOR_PRECISIONS(p) FOR_OPS(op) FOR_TYPES(type) {
        job j = new_job(p, op, type, random_below(4), 3);
        CU(CU_CALL(p, csrmm, cu, op, M, j.n, j.a.n, MATRIX(j), j.b, LD, j.beta, j.c, LD));
        check(&j);
        FOR_OPS(op_b) {
            int ld = op_b == PLAIN ? LD : 4;
            number* b = cu_apply_dense(op_b, j.host_b, M, j.n, LD, ld);
            void* stored = upload(p, b, ld * (op_b == PLAIN ? j.n : M));
            CU(CU_CALL(p, csrmm2, cu, op, op_b, M, j.n, j.a.n, MATRIX(j), stored, ld, j.beta, j.c,
                       LD));
            check(&j);
        }
    }
}

#define TYPED(j, alg, scalars, data, execution)                                                    \
    cu, alg, PLAIN, M, K, j.a.nnz, j.alpha, scalars, j.descr, j.d.values, data, j.d.offsets,       \
        j.d.columns, j.b, data, j.beta, scalars, j.c, data, execution

CU_TEST_UNTIL(11, csrmv_ex_takes_both_numbers_of_merge_path_and_halves) {
    for (precision p = F32; p <= HALF; p++) for (int alg = 0; alg <= 1; alg++) {
        job j = new_job(p, PLAIN, CUSPARSE_MATRIX_TYPE_GENERAL, 0, 1);
        cudaDataType type = cu_type(p), scalars = type, execution = p == HALF ? CUDA_R_32F : type;
        if (p == HALF && alg == 1) {
            j.alpha = scalar(F32, scalar_value(HALF, j.alpha));
            j.beta = scalar(F32, scalar_value(HALF, j.beta));
            scalars = CUDA_R_32F;
        }
        size_t size = SIZE_MAX;
        CU(API(CsrmvEx_bufferSize)(TYPED(j, alg, scalars, type, execution), &size));
        CU_EXPECT(INVALID_VALUE, API(CsrmvEx_bufferSize)(TYPED(j, 2, type, type, type), &size));
        CU_EXPECT(INVALID_VALUE, API(CsrmvEx)(TYPED(j, alg, type, type, CUDA_R_32I), NULL));
        CU(API(CsrmvEx)(TYPED(j, alg, scalars, type, execution), device_memory(size)));
        check(&j);
    }
}

CU_TEST_UNTIL(11, gemmi_multiplies_by_a_csc_matrix) {
    FOR_PRECISIONS(p) for (int m = 1; m <= 6; m += 5) {
        enum { ROWS = 7 };
        matrix b = random_matrix(p, K, M, 9);
        device_matrix d = upload_matrix(p, cu_apply(CUSPARSE_OPERATION_TRANSPOSE, b), 0);
        number *a = random_numbers(p, ROWS * K), *c = random_numbers(p, ROWS * M);
        number alpha = random_number(p), beta = random_number(p);
        void *da = upload(p, a, ROWS * K), *dc = upload(p, c, ROWS * M), *one = scalar(p, 1);
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, gemmi, cu, m, M, K, b.nnz, one, da, m - 1, ARRAYS(d), one, dc, ROWS));
        CU(CU_CALL(p, gemmi, cu, m, M, K, b.nnz, scalar(p, alpha), da, ROWS, ARRAYS(d),
                   scalar(p, beta), dc, ROWS));
        for (int i = 0; i < m; i++) {
            for (int j = 0; j < M; j++) c[j * ROWS + i] *= beta;
            for (int k = 0; k < b.nnz; k++)
                c[b.columns[k] * ROWS + i] += alpha * a[b.rows[k] * ROWS + i] * b.values[k];
        }
        CHECK_EQUAL(p, dc, c, ROWS * M);
    }
}

CU_TEST_UNTIL(11, constrained_gemm_samples_a_dense_product) {
    enum { INNER = 5 };
    FOR_PRECISIONS(p) {
        matrix c = random_matrix(p, M, K, 6);
        number *a = random_numbers(p, M * INNER), *b = random_numbers(p, K * INNER);
        cusparseSpMatDescr_t mat_c = cu_matrix(p, c, CUSPARSE_FORMAT_CSR, 1);
        cusparseDnMatDescr_t mat_a, mat_b;
        cudaDataType type = cu_type(p);
        CU(API(CreateDnMat)(&mat_a, M, INNER, M, upload(p, a, M * INNER), type,
                            CUSPARSE_ORDER_COL));
        CU(API(CreateDnMat)(&mat_b, K, INNER, K, upload(p, b, K * INNER), type,
                            CUSPARSE_ORDER_COL));
#define SAMPLE(op_b) cu, PLAIN, op_b, scalar(p, 2), mat_a, mat_b, scalar(p, -1), mat_c, type
        size_t size = SIZE_MAX;
        CU_EXPECT(INVALID_VALUE, API(ConstrainedGeMM_bufferSize)(SAMPLE(PLAIN), &size));
        CU_EXPECT(INVALID_VALUE, API(ConstrainedGeMM)(SAMPLE(PLAIN), NULL));
        CU(API(ConstrainedGeMM_bufferSize)(SAMPLE(CUSPARSE_OPERATION_TRANSPOSE), &size));
        CU(API(ConstrainedGeMM)(SAMPLE(CUSPARSE_OPERATION_TRANSPOSE), device_memory(size)));
        CU(API(DestroyDnMat)(mat_a));
        CU(API(DestroyDnMat)(mat_b));

        for (int k = 0; k < c.nnz; k++) {
            c.values[k] *= -1;
            for (int l = 0; l < INNER; l++)
                c.values[k] += 2 * a[l * M + c.rows[k]] * b[l * K + c.columns[k]];
        }
        void* values;
        CU(API(SpMatGetValues)(mat_c, &values));
        CHECK_EQUAL(p, values, c.values, c.nnz);
    }
}

CU_TEST_UNTIL(10, products_refuse_bad_arguments_and_leave_the_result) {
    FOR_PRECISIONS(p) {
        job j = new_job(p, PLAIN, CUSPARSE_MATRIX_TYPE_GENERAL, 0, 2);
        void *b = j.b, *beta = j.beta, *c = j.c;
        CU_EXPECT(NOT_INITIALIZED, CU_CALL(p, csrmv, NULL, PLAIN, M, K, MATRIX(j), b, beta, c));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csrmv, cu, 3, M, K, MATRIX(j), b, beta, c));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csrmv_mp, cu, PLAIN, M, K, MATRIX(j), NULL, beta, c));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csrmm, cu, PLAIN, M, 2, K, MATRIX(j), b, K - 1, beta, c, LD));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csrmm2, cu, PLAIN, PLAIN, M, 2, K, MATRIX(j), b, LD, beta, c, M - 1));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, hybmv, cu, PLAIN, j.alpha, j.descr, cu_empty_hyb(), b, beta, c));
        cusparseHybMat_t other = cu_hyb(p == F32 ? F64 : F32, j.a, 0);
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, hybmv, cu, PLAIN, j.alpha, j.descr, other, b, beta, c));
        /* It is not square. */
        CU(API(SetMatType)(j.descr, CUSPARSE_MATRIX_TYPE_SYMMETRIC));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csrmv, cu, PLAIN, M, K, MATRIX(j), b, beta, c));
        CHECK_EQUAL(p, c, j.host_c, LD * 2);
    }
}
