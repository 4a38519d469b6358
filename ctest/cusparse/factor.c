#include "cusparse_harness.h"
#include "factorable.h"
#include "square_blocks.h"

typedef enum { CSRILU, CSRIC, BSRILU, BSRIC } routine;

static void destroy_csrilu(void* info) { API(DestroyCsrilu02Info)(info); }
static void destroy_csric(void* info) { API(DestroyCsric02Info)(info); }
static void destroy_bsrilu(void* info) { API(DestroyBsrilu02Info)(info); }
static void destroy_bsric(void* info) { API(DestroyBsric02Info)(info); }

/* A matrix on the device, with an info object for each routine. */
typedef struct {
    routine r;
    precision p;
    int dim, dir;
    square_blocks a;
    cusparseMatDescr_t descr;
    csrilu02Info_t csrilu02;
    csric02Info_t csric02;
    bsrilu02Info_t bsrilu02;
    bsric02Info_t bsric02;
} job;

static job new_job(routine r, precision p, matrix a, int dim, int dir, int base) {
    job j = {.r = r, .p = p, .dim = r >= BSRILU ? dim : 1, .dir = dir, .descr = cu_descr(base)};
    j.a = in_square_blocks(p, a, j.dim, dir, base);
    CU(API(CreateCsrilu02Info)(&j.csrilu02));
    defer(destroy_csrilu, j.csrilu02);
    CU(API(CreateCsric02Info)(&j.csric02));
    defer(destroy_csric, j.csric02);
    CU(API(CreateBsrilu02Info)(&j.bsrilu02));
    defer(destroy_bsrilu, j.bsrilu02);
    CU(API(CreateBsric02Info)(&j.bsric02));
    defer(destroy_bsric, j.bsric02);
    return j;
}

#define ARRAYS(j) j.a.mb, j.a.nnzb, j.descr, j.a.d.values, j.a.d.offsets, j.a.d.columns
/* One phase of the job's routine, with the arguments that follow `info`. */
#define PHASE(j, phase, ...)                                                                       \
    (j.r == CSRILU  ? CU_CALL(j.p, csrilu02##phase, cu, ARRAYS(j), j.csrilu02, __VA_ARGS__)        \
     : j.r == CSRIC ? CU_CALL(j.p, csric02##phase, cu, ARRAYS(j), j.csric02, __VA_ARGS__)          \
     : j.r == BSRILU                                                                               \
         ? CU_CALL(j.p, bsrilu02##phase, cu, j.dir, ARRAYS(j), j.dim, j.bsrilu02, __VA_ARGS__)     \
         : CU_CALL(j.p, bsric02##phase, cu, j.dir, ARRAYS(j), j.dim, j.bsric02, __VA_ARGS__))

static cusparseStatus_t zero_pivot(cusparseHandle_t h, job j, int* position) {
    return j.r == CSRILU   ? API(Xcsrilu02_zeroPivot)(h, j.csrilu02, position)
           : j.r == CSRIC  ? API(Xcsric02_zeroPivot)(h, j.csric02, position)
           : j.r == BSRILU ? API(Xbsrilu02_zeroPivot)(h, j.bsrilu02, position)
                           : API(Xbsric02_zeroPivot)(h, j.bsric02, position);
}

static cusparseStatus_t boost(cusparseHandle_t h, job j, int on, double* tolerance, void* value) {
    return j.r == CSRILU ? CU_CALL(j.p, csrilu02_numericBoost, h, j.csrilu02, on, tolerance, value)
                         : CU_CALL(j.p, bsrilu02_numericBoost, h, j.bsrilu02, on, tolerance, value);
}

/* Returns the buffer. */
static void* analyse(job j) {
    int size;
    CU(PHASE(j, _bufferSize, &size));
    void* buffer = device_memory(size);
    CU(PHASE(j, _analysis, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer));
    return buffer;
}

static void factorise(job j, void* buffer) {
    CU(PHASE(j, , CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer));
}

/* For a Hermitian matrix, U = D Lᴴ, so the Cholesky factor is the conjugate of U over sqrt(D). */
static number* incomplete_cholesky(matrix a) {
    matrix lu = a;
    lu.values = incomplete_lu(a);
    number *u = to_dense(lu), *values = NEW(number, a.nnz);
    for (int k = 0; k < a.nnz; k++) {
        int i = a.rows[k], j = a.columns[k];
        values[k] = conj(u[j * a.m + i]) / csqrt(u[j * a.m + j]);
    }
    return values;
}

static void check_routine(routine r) {
    bool cholesky = r == CSRIC || r == BSRIC;
    FOR_PRECISIONS(p) FOR_BASES(base) {
        context("precision %d, base %d", p, base);
        cu_set_pointer_mode(base);
        matrix a = definite_matrix(p, 12, 3);
        job j = new_job(r, p, a, 3, (p + base) % 2, base);
        factorise(j, analyse(j));
        int* position = int_scalar(7);
        CU(zero_pivot(cu, j, position));
        CHECK(int_scalar_value(position) == -1);

        number* expected = cholesky ? incomplete_cholesky(a) : incomplete_lu(a);
        number* got = download(p, j.a.d.values, a.nnz);
        double bound = factor_bound(a);
        for (int k = 0; k < a.nnz; k++)
            if (!cholesky || a.columns[k] <= a.rows[k])
                check_values(__FILE__, __LINE__, p, &got[j.a.places[k]], &expected[k], 1, bound);
    }
}

CU_TEST(csrilu02_factorises) { check_routine(CSRILU); }
CU_TEST(csric02_factorises) { check_routine(CSRIC); }
CU_TEST(bsrilu02_factorises) { check_routine(BSRILU); }
CU_TEST(bsric02_factorises) { check_routine(BSRIC); }

/* The last pivot is 1 - 1 * 1. */
static matrix singular(void) {
    return from_dense(4, 4, (number[]){4, 2, 0, 0, 2, 2, 0, 0, 0, 0, 1, 1, 0, 0, 1, 1});
}

CU_TEST(a_zero_pivot_is_reported_by_the_factorisation) {
    for (routine r = CSRILU; r <= BSRIC; r++) FOR_BASES(base) {
        context("routine %d, base %d", r, base);
        job j = new_job(r, F64, singular(), 2, 0, base);
        factorise(j, analyse(j));
        int row;
        CU_EXPECT(ZERO_PIVOT, zero_pivot(cu, j, &row));
        CHECK(row == 3 / j.dim + base);
    }
}

CU_TEST(a_missing_diagonal_is_reported_by_the_analysis) {
    matrix a = from_dense(4, 4, (number[]){1, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0});
    for (routine r = CSRILU; r <= BSRIC; r++) {
        job j = new_job(r, F64, a, 2, 0, 0);
        analyse(j);
        int row;
        CU_EXPECT(ZERO_PIVOT, zero_pivot(cu, j, &row));
        CHECK(row == 2 / j.dim);
    }
}

CU_TEST(a_boost_replaces_a_small_pivot) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) for (routine r = CSRILU; r <= BSRILU; r += 2) {
        context("routine %d, precision %d, pointer mode %d", r, p, mode);
        job j = new_job(r, p, singular(), 2, 0, 0);
        CU(boost(cu, j, 1, scalar(F64, 0.125), scalar(p, 3)));
        factorise(j, analyse(j));
        CHECK_NEAR(p, j.a.d.values, ((number[]){4, 2, 0.5, 1, 1, 1, 1, 3}), 8, 4);
    }
}

CU_TEST_BEYOND(a_boost_is_read_when_it_is_set_and_can_be_turned_off) {
    for (int on = 0; on < 2; on++) {
        job j = new_job(CSRILU, F64, singular(), 1, 0, 0);
        double tolerance = 0.125, value = 3;
        CU(boost(cu, j, 1, &tolerance, &value));
        tolerance = value = 9;
        if (!on) CU(boost(cu, j, 0, NULL, NULL));
        cu_set_pointer_mode(1);
        analyse(j);
        /* The analysis lives in the info object, so any buffer serves. */
        int size;
        CU(PHASE(j, _bufferSize, &size));
        factorise(j, workspace(size));
        cu_set_pointer_mode(0);
        CHECK_EQUAL(F64, j.a.d.values, ((number[]){4, 2, 0.5, 1, 1, 1, 1, on ? 3 : 0}), 8);
    }
}

CU_TEST(factorisations_refuse_bad_arguments) {
    void *buffer = device_memory(256), *one = scalar(C64, 1);
    int n;
    FOR_PRECISIONS(p) for (routine r = CSRILU; r <= BSRIC; r++) {
        job j = new_job(r, p, singular(), 2, 0, 0);
        j.a.mb = -1;
        CU_EXPECT(INVALID_VALUE, PHASE(j, _bufferSize, &n));
        CU_EXPECT(INVALID_VALUE, PHASE(j, _analysis, 0, buffer));
        CU_EXPECT(INVALID_VALUE, PHASE(j, , 0, buffer));
        CU_EXPECT(NOT_INITIALIZED, zero_pivot(NULL, j, &n));
        CU_EXPECT(NOT_INITIALIZED, boost(NULL, j, 1, one, one));
        j.a.mb = j.a.nnzb = 0;
        CU_DIFFERS(SUCCESS, INVALID_VALUE, PHASE(j, _analysis, 0, buffer));
        CU_DIFFERS(SUCCESS, INVALID_VALUE, PHASE(j, , 0, buffer));
    }
}
