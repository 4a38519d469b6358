#include "cusparse_removed.h"
#include "factorable.h"

#define GENERAL CUSPARSE_MATRIX_TYPE_GENERAL
#define TRIANGULAR CUSPARSE_MATRIX_TYPE_TRIANGULAR
#define LOWER CUSPARSE_FILL_MODE_LOWER
#define UPPER CUSPARSE_FILL_MODE_UPPER
#define POLICY CUSPARSE_SOLVE_POLICY_USE_LEVEL

enum { M = 45, LD = 47, SIDES = 3 };

/* In epsilons. Only the divisions by the dominant diagonal can round. */
static const double BOUND = 16;

/* op(T) X = 2 B, for a triangle T of a matrix that stores both. */
typedef struct {
    matrix a;
    device_matrix d;
    cusparseMatDescr_t descr;
    number *b, *x;
    void* alpha;
} job;

static job new_job(precision p, cusparseOperation_t op, cusparseMatrixType_t type, int variant) {
    int fill = variant & 1, diagonal = variant >> 1, base = random_below(2);
    job j = {.a = dominant_matrix(p, M, 5, false)};
    j.descr = cu_descr_of(type, fill, diagonal, base);
    j.d = upload_matrix(p, j.a, base);
    j.x = random_numbers(p, LD * SIDES);
    matrix t = cu_apply(op, cu_meant(j.a, TRIANGULAR, fill, diagonal));
    j.b = cu_product(0.5, t, j.x, LD, SIDES, 0, j.x, LD);
    j.alpha = scalar(p, 2);
    context("precision %d, operation %d, variant %d", p, op, variant);
    return j;
}

#define MATRIX(j) j.descr, ARRAYS(j.d)

CU_TEST_UNTIL(10, csrsv_csrsm_and_hybsv_solve_with_each_triangle) {
    cusparseSolveAnalysisInfo_t info = cu_solve_info();
    FOR_PRECISIONS(p) FOR_OPS(op) for (int variant = 0; variant < 4; variant++) {
        cu_set_pointer_mode(random_below(2));
        job j = new_job(p, op, variant % 3 ? TRIANGULAR : GENERAL, variant);
        void *b = upload(p, j.b, LD * SIDES), *x = device_memory(M * size_of(p));
        CU(CU_CALL(p, csrsv_analysis, cu, op, M, j.a.nnz, MATRIX(j), info));
        CU(CU_CALL(p, csrsv_solve, cu, op, M, j.alpha, MATRIX(j), info, b, x));
        CHECK_NEAR(p, x, j.x, M, BOUND);
        if (variant != (int)(p + op) % 4) continue;

        cusparseHybMat_t hyb = cu_hyb(p, j.a, 1);
        x = device_memory(M * size_of(p));
        CU(CU_CALL(p, hybsv_analysis, cu, op, j.descr, hyb, info));
        CU(CU_CALL(p, hybsv_solve, cu, op, j.alpha, j.descr, hyb, info, b, x));
        CHECK_NEAR(p, x, j.x, M, BOUND);

        CU(CU_CALL(p, csrsm_analysis, cu, op, M, j.a.nnz, MATRIX(j), info));
        CU(CU_CALL(p, csrsm_solve, cu, op, M, SIDES, j.alpha, MATRIX(j), info, b, LD, b, LD));
        CHECK_NEAR(p, b, j.x, LD * SIDES, BOUND);
    }
}

static void destroy_csrsv2(void* info) { CU(API(DestroyCsrsv2Info)(info)); }
static void destroy_csrsm2(void* info) { CU(API(DestroyCsrsm2Info)(info)); }

static csrsv2Info_t new_csrsv2(void) {
    csrsv2Info_t info;
    CU(API(CreateCsrsv2Info)(&info));
    defer(destroy_csrsv2, info);
    return info;
}

static csrsm2Info_t new_csrsm2(void) {
    csrsm2Info_t info;
    CU(API(CreateCsrsm2Info)(&info));
    defer(destroy_csrsm2, info);
    return info;
}

static void csrsv2(precision p, cusparseOperation_t op, job j, csrsv2Info_t info, void* x) {
    int size = -1, m = j.a.m, nnz = j.a.nnz;
    CU(CU_CALL(p, csrsv2_bufferSize, cu, op, m, nnz, MATRIX(j), info, &size));
    CU(CU_CALL(p, csrsv2_analysis, cu, op, m, nnz, MATRIX(j), info, POLICY, device_memory(size)));
    CU(CU_CALL(p, csrsv2_solve, cu, op, m, nnz, j.alpha, MATRIX(j), info, upload(p, j.b, m), x,
               POLICY, device_memory(size)));
}

static void csrsm2(precision p, cusparseOperation_t op, cusparseOperation_t op_b, job j, int sides,
                   csrsm2Info_t info, void* b, int ld) {
    size_t size = SIZE_MAX;
#define SM2 cu, 1, op, op_b, j.a.m, sides, j.a.nnz, j.alpha, MATRIX(j), b, ld, info, POLICY
    CU(CU_CALL(p, csrsm2_bufferSizeExt, SM2, &size));
    CU(CU_CALL(p, csrsm2_analysis, SM2, device_memory(size)));
    CU(CU_CALL(p, csrsm2_solve, SM2, device_memory(size)));
}

CU_TEST_UNTIL(11, csrsv2_and_csrsm2_solve_with_each_operation) {
    FOR_PRECISIONS(p) FOR_OPS(op) FOR_OPS(op_b) {
        job j = new_job(p, op, GENERAL, (p + op + op_b) % 4);
        void* x = device_memory(M * size_of(p));
        csrsv2(p, op, j, new_csrsv2(), x);
        CHECK_NEAR(p, x, j.x, M, BOUND);

        int ld = op_b == PLAIN ? LD : SIDES + 1, len = ld * (op_b == PLAIN ? SIDES : M);
        void* b = upload(p, cu_apply_dense(op_b, j.b, M, SIDES, LD, ld), len);
        csrsm2(p, op, op_b, j, SIDES, new_csrsm2(), b, ld);
        CHECK_NEAR(p, b, cu_apply_dense(op_b, j.x, M, SIDES, LD, ld), len, BOUND);
    }
}

CU_TEST_UNTIL(11, csrsv2_and_csrsm2_report_the_first_zero_pivot) {
    FOR_BASES(base) for (int singular = 0; singular <= 1; singular++) {
        number dense[] = {2, 0, 0, 1, 4, 0, 1, 1, 8}, b[] = {1, 1, 1};
        job j = {.a = from_dense(3, 3, dense), .descr = cu_descr(base), .b = b};
        if (singular) j.a.values[2] = 0;
        j.d = upload_matrix(F64, j.a, base);
        j.alpha = scalar(F64, 1);
        csrsv2Info_t vector = new_csrsv2();
        csrsm2Info_t several = new_csrsm2();
        csrsv2(F64, PLAIN, j, vector, device_memory(3 * sizeof(double)));
        csrsm2(F64, PLAIN, PLAIN, j, 1, several, upload(F64, b, 3), 3);
        int first = 9, second = 9;
        if (singular) {
            CU_EXPECT(ZERO_PIVOT, API(Xcsrsv2_zeroPivot)(cu, vector, &first));
            CU_EXPECT(ZERO_PIVOT, API(Xcsrsm2_zeroPivot)(cu, several, &second));
        } else {
            CU(API(Xcsrsv2_zeroPivot)(cu, vector, &first));
            CU(API(Xcsrsm2_zeroPivot)(cu, several, &second));
        }
        CHECK(first == (singular ? 1 + base : -1) && second == first);
    }
}

CU_TEST_UNTIL(10, level_info_lists_the_rows_by_their_longest_chain) {
    enum { ROWS = 300 };
    cusparseSolveAnalysisInfo_t info = cu_solve_info();
    for (int variant = 0; variant < 4; variant++) {
        int fill = variant & 1, op = variant >> 1, base = variant % 3 == 0;
        matrix a = dominant_matrix(F32, ROWS, 3, variant == 0);
        device_matrix d = upload_matrix(F32, a, base);
        cusparseMatDescr_t descr = cu_descr_of(TRIANGULAR, fill, 0, base);
        CU(API(Scsrsv_analysis)(cu, op, ROWS, a.nnz, descr, ARRAYS(d), info));
        int count, *offsets, *rows;
        CU_EXPECT(INVALID_VALUE, API(GetLevelInfo)(cu, info, &count, NULL, &rows));
        CU(API(GetLevelInfo)(cu, info, &count, &offsets, &rows));

        /* No chain is longer than the number of rows, so that many rounds settle them all. */
        matrix t = cu_apply(op, cu_meant(a, TRIANGULAR, fill, 0));
        int *level = NEW(int, ROWS), *order = NEW(int, ROWS), *starts = NEW(int, ROWS + 1);
        for (int round = 0; round < ROWS; round++)
            for (int k = 0; k < t.nnz; k++)
                if (t.rows[k] != t.columns[k] && level[t.rows[k]] <= level[t.columns[k]])
                    level[t.rows[k]] = level[t.columns[k]] + 1;
        int levels = 0;
        for (int placed = 0; placed < ROWS; starts[++levels] = placed)
            for (int i = 0; i < ROWS; i++)
                if (level[i] == levels) order[placed++] = i;
        CHECK(count == levels && levels > 2);
        CHECK_INTS(offsets, starts, levels + 1, base);
        CHECK_INTS(rows, order, ROWS, base);
    }
}

CU_TEST_UNTIL(10, csrilu0_stores_the_factors_of_op_a) {
    FOR_PRECISIONS(p) FOR_OPS(op) {
        job j = new_job(p, op, GENERAL, op);
        cusparseSolveAnalysisInfo_t info = cu_solve_info();
        CU(CU_CALL(p, csrsv_analysis, cu, op, M, j.a.nnz, MATRIX(j), info));
        CU(CU_CALL(p, csrilu0, cu, op, M, MATRIX(j), info));
        matrix factors = cu_apply(op, j.a);
        factors.values = incomplete_lu(factors);
        CHECK_NEAR(p, j.d.values, cu_apply(op, factors).values, j.a.nnz, factor_bound(j.a));
    }
}

CU_TEST_UNTIL(10, csric0_recovers_the_factor_from_either_triangle) {
    enum { BAND = 3 };
    FOR_PRECISIONS(p) for (int fill = LOWER; fill <= UPPER; fill++) {
        /* The Cholesky factor of a band has no fill, so the incomplete one is exact. */
        number *l = NEW(number, M * M), *product = NEW(number, M * M);
        for (int i = 0; i < M; i++)
            for (int j = i < BAND ? 0 : i - BAND; j <= i; j++)
                l[i * M + j] = i == j ? 8 : random_number(p);
        matrix factor = from_dense(M, M, l), a = from_dense(M, M, l);
        for (int k = 0; k < a.nnz; k++)
            for (int c = 0; c < M; c++)
                product[k] += l[a.rows[k] * M + c] * conj(l[a.columns[k] * M + c]);
        a.values = product;

        cusparseOperation_t stored = fill == LOWER ? PLAIN : ADJOINT;
        device_matrix d = upload_matrix(p, cu_apply(stored, a), fill);
        int type = is_complex(p) ? CUSPARSE_MATRIX_TYPE_HERMITIAN : CUSPARSE_MATRIX_TYPE_SYMMETRIC;
        cusparseMatDescr_t descr = cu_descr_of(type, fill, 0, fill);
        cusparseSolveAnalysisInfo_t info = cu_solve_info();
        CU(CU_CALL(p, csrsv_analysis, cu, PLAIN, M, a.nnz, descr, ARRAYS(d), info));
        CU(CU_CALL(p, csric0, cu, PLAIN, M, descr, ARRAYS(d), info));
        CHECK_NEAR(p, d.values, cu_apply(stored, factor).values, a.nnz, 8 * (BAND + 4));
    }
}

/* Old preconditioners analyse A once, factorise a copy, and solve with other descriptors. */
CU_TEST_UNTIL(10, one_analysis_serves_the_factorisation_and_both_solves) {
    for (precision p = F32; p <= HALF; p++) {
        /* L = [1 0 0; 2 1 0; 0 -1 1] times U = [2 1 0; 0 4 2; 0 0 1], and A (1, 2, 3). */
        matrix a = from_dense(3, 3, (number[]){2, 1, 0, 4, 6, 2, 0, -4, -1});
        device_matrix d = upload_matrix(p, a, 0);
        void *x = upload(p, (number[]){4, 22, -11}, 3), *lu = upload(p, a.values, a.nnz);
        cudaDataType type = cu_type(p), execution = p == HALF ? CUDA_R_32F : type;
        cusparseMatDescr_t general = cu_descr(0);
        cusparseSolveAnalysisInfo_t info = cu_solve_info();
#define TYPED(descr, values) descr, values, type, d.offsets, d.columns, info
#define SOLVE(descr, sums)                                                                         \
    API(Csrsv_solveEx)(cu, PLAIN, 3, scalar(p, 1), type, TYPED(descr, lu), x, type, x, type, sums)
        CU_EXPECT(INVALID_VALUE,
                  API(Csrsv_analysisEx)(cu, PLAIN, 3, a.nnz, TYPED(general, d.values), CUDA_R_32I));
        CU(API(Csrsv_analysisEx)(cu, PLAIN, 3, a.nnz, TYPED(general, d.values), execution));
        CU_EXPECT(INVALID_VALUE, API(Csrilu0Ex)(cu, PLAIN, 3, TYPED(general, lu), CUDA_R_32I));
        CU(API(Csrilu0Ex)(cu, PLAIN, 3, TYPED(general, lu), execution));
        CHECK_NEAR(p, lu, ((number[]){2, 1, 2, 4, 2, -1, 1}), a.nnz, 0);
        CU_EXPECT(INVALID_VALUE, SOLVE(general, CUDA_R_32I));
        CU(SOLVE(cu_descr_of(GENERAL, LOWER, CUSPARSE_DIAG_TYPE_UNIT, 0), execution));
        CU(SOLVE(cu_descr_of(GENERAL, UPPER, CUSPARSE_DIAG_TYPE_NON_UNIT, 0), execution));
        CHECK_EQUAL(p, x, ((number[]){1, 2, 3}), 3);
    }
}

CU_TEST_UNTIL(10, solves_need_an_analysis_of_their_size) {
    CU_EXPECT(INVALID_VALUE, API(CreateSolveAnalysisInfo)(NULL));
    FOR_PRECISIONS(p) {
        job j = new_job(p, PLAIN, GENERAL, 0);
        cusparseSolveAnalysisInfo_t info = cu_solve_info();
        void* x = upload(p, j.b, LD);
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csrsv_analysis, cu, PLAIN, -1, 0, MATRIX(j), info));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csrsm_analysis, cu, PLAIN, M, j.a.nnz, MATRIX(j), NULL));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csrsv_solve, cu, PLAIN, M, j.alpha, MATRIX(j), info, x, x));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csrilu0, cu, PLAIN, M, MATRIX(j), info));
        cusparseHybMat_t wide = cu_hyb(p, random_matrix(p, 3, 5, 2), 0);
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, hybsv_analysis, cu, PLAIN, j.descr, wide, info));

        CU(CU_CALL(p, csrsv_analysis, cu, PLAIN, M, j.a.nnz, MATRIX(j), info));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csric0, cu, PLAIN, M - 1, MATRIX(j), info));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, hybsv_solve, cu, PLAIN, j.alpha, j.descr, wide, info, x, x));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csrsm_solve, cu, PLAIN, M, 1, j.alpha, MATRIX(j), info, x, LD, x,
                          M - 1));
        CHECK_EQUAL(p, x, j.b, LD);
        CHECK_EQUAL(p, j.d.values, j.a.values, j.a.nnz);

        /* Without rows there is nothing to do, and there are no levels. */
        int count = -1, *offsets, *rows;
        CU(CU_CALL(p, csrsv_analysis, cu, PLAIN, 0, 0, j.descr, NULL, NULL, NULL, info));
        CU(CU_CALL(p, csrsv_solve, cu, PLAIN, 0, j.alpha, j.descr, NULL, NULL, NULL, info, NULL,
                   NULL));
        CU(API(GetLevelInfo)(cu, info, &count, &offsets, &rows));
        CHECK(count == 0);
    }
}

CU_TEST_UNTIL(11, csrsv2_and_csrsm2_refuse_bad_arguments) {
    CU_EXPECT(INVALID_VALUE, API(CreateCsrsv2Info)(NULL));
    CU_EXPECT(INVALID_VALUE, API(CreateCsrsm2Info)(NULL));
    FOR_PRECISIONS(p) {
        job j = new_job(p, PLAIN, GENERAL, 0);
        csrsv2Info_t vector = new_csrsv2();
        csrsm2Info_t info = new_csrsm2();
        void *b = upload(p, j.b, LD), *buffer = device_memory(4096);
        int nnz = j.a.nnz, size, op = PLAIN, op_b = PLAIN, sides = 1, ld = LD;
        size_t wide_size;
        CU_EXPECT(NOT_INITIALIZED,
                  CU_CALL(p, csrsv2_bufferSize, NULL, op, M, nnz, MATRIX(j), vector, &size));
        /* There is no analysis. */
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csrsv2_solve, cu, op, M, nnz, j.alpha, MATRIX(j),
                                         vector, b, b, POLICY, buffer));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csrsm2_solve, SM2, buffer));
        CU(API(SetMatType)(j.descr, TRIANGULAR));
        CU_EXPECT(MATRIX_TYPE_NOT_SUPPORTED,
                  CU_CALL(p, csrsv2_analysis, cu, op, M, nnz, MATRIX(j), vector, POLICY, buffer));
        CU_EXPECT(MATRIX_TYPE_NOT_SUPPORTED, CU_CALL(p, csrsm2_bufferSizeExt, SM2, &wide_size));
        CU_EXPECT(MATRIX_TYPE_NOT_SUPPORTED, CU_CALL(p, csrsm2_analysis, SM2, buffer));
        CHECK_EQUAL(p, b, j.b, LD);
    }
}
