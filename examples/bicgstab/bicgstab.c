/*
 * Solves A x = b by BiCGStab with an ILU0 preconditioner, and prints the time to solution. It calls
 * only the cuSPARSE API, so one binary runs on NVIDIA's library and on this one.
 *
 *     nvcc bicgstab.c ../matrix.c ../matrix_market.c -lcusparse -o bicgstab
 *     ./bicgstab [SIDE | FILE.mtx]
 *     LD_PRELOAD=$PREFIX/lib/rocsparse/libcusparse.so.12 ./bicgstab [SIDE | FILE.mtx]
 *
 * A is the matrix in the file, or else the Poisson problem on a cube of SIDE^3 points. Without CUDA,
 * `make demo-bicgstab` builds it with -DHOST_MEMORY, for this library's CPU back end.
 */
#define _POSIX_C_SOURCE 200809L

#include "../matrix.h"

#include <cusparse.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DEFAULT_SIDE = 64, MAX_SIDE = 512, MAX_ITERATIONS = 10000 };
static const double TOLERANCE = 1e-8; /* of |b - A x| / |b| */
static const double ONE = 1, ZERO = 0;

#define REAL CUDA_R_64F
#define INDEX CUSPARSE_INDEX_32I
#define BASE CUSPARSE_INDEX_BASE_ZERO
#define PLAIN CUSPARSE_OPERATION_NON_TRANSPOSE

/* Success is zero in both cuSPARSE and the CUDA runtime. */
#define CHECK(call)                                      \
    do {                                                 \
        const int status = (call);                       \
        if (status)                                      \
            fail("status %d from %s", status, #call);    \
    } while (0)

#ifdef HOST_MEMORY
#define cudaMalloc(place, bytes) (*(place) = allocate(bytes, 1), 0)
#define cudaMemcpy(to, from, bytes, kind) (memcpy(to, from, bytes), 0)
#define cudaFree(array) (free(array), 0)
#define cudaDeviceSynchronize() 0
#else
#include <cuda_runtime_api.h>
#endif

static cusparseHandle_t handle;

/* Device memory, with a copy of `data` unless that is NULL. */
static void *device_array(const void *data, size_t bytes)
{
    void *array;
    CHECK(cudaMalloc(&array, bytes ? bytes : 1));
    if (data)
        CHECK(cudaMemcpy(array, data, bytes, cudaMemcpyDefault));
    return array;
}

/* The time once the device has finished its work. */
static double milliseconds(void)
{
    struct timespec now;
    CHECK(cudaDeviceSynchronize());
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * now.tv_sec + 1e-6 * now.tv_nsec;
}

/* Level 1 pairs a sparse vector with a dense one, so each array is described as both. */
typedef struct {
    void *values;
    cusparseDnVecDescr_t dense;
    cusparseSpVecDescr_t sparse; /* with the indices 0, 1, ..., n - 1 */
} Vector;

/* X is the solution, R its residual, and Y and Z are the results of the two triangular solves. */
enum { X, R, SHADOW, P, V, T, Y, Z, VECTORS };

typedef struct {
    cusparseSpMatDescr_t matrix;
    cusparseSpSVDescr_t analysis;
    void *buffer;
} Triangle;

/* Everything that is on the device. */
typedef struct {
    Matrix a;
    double *factors;
    int32_t *identity;
    cusparseSpMatDescr_t matrix;
    Triangle lower, upper;
    void *for_product, *for_dot;
    Vector v[VECTORS];
} Solver;

static cusparseSpMatDescr_t describe(const Matrix *a, double *values)
{
    cusparseSpMatDescr_t matrix;
    CHECK(cusparseCreateCsr(&matrix, a->n, a->n, a->nnz, a->offsets, a->columns, values, INDEX,
                            INDEX, BASE, REAL));
    return matrix;
}

/* Copies the problem to the device, with x = 0. */
static Solver solver_create(const Matrix *a, const double *b)
{
    const int32_t n = a->n;
    double *zeros = allocate(n, sizeof *zeros);
    int32_t *identity = allocate(n, sizeof *identity);
    for (int32_t i = 0; i < n; i++)
        identity[i] = i;
    Solver s = {.a = {n, a->nnz, device_array(a->offsets, (n + 1) * sizeof *a->offsets),
                      device_array(a->columns, a->nnz * sizeof *a->columns),
                      device_array(a->values, a->nnz * sizeof *a->values)},
                .factors = device_array(a->values, a->nnz * sizeof *a->values),
                .identity = device_array(identity, n * sizeof *identity)};
    s.matrix = describe(&s.a, s.a.values);
    for (int k = 0; k < VECTORS; k++) {
        Vector *v = &s.v[k];
        v->values = device_array(k == R || k == SHADOW ? b : zeros, n * sizeof *b);
        CHECK(cusparseCreateDnVec(&v->dense, n, v->values, REAL));
        CHECK(cusparseCreateSpVec(&v->sparse, n, n, s.identity, v->values, INDEX, BASE, REAL));
    }
    free(identity);
    free(zeros);
    return s;
}

static void triangle_destroy(Triangle t)
{
    CHECK(cusparseSpSV_destroyDescr(t.analysis));
    CHECK(cusparseDestroySpMat(t.matrix));
    CHECK(cudaFree(t.buffer));
}

static void solver_destroy(Solver *s)
{
    triangle_destroy(s->lower);
    triangle_destroy(s->upper);
    CHECK(cusparseDestroySpMat(s->matrix));
    for (int k = 0; k < VECTORS; k++) {
        CHECK(cusparseDestroySpVec(s->v[k].sparse));
        CHECK(cusparseDestroyDnVec(s->v[k].dense));
        CHECK(cudaFree(s->v[k].values));
    }
    void *arrays[] = {s->a.offsets, s->a.columns,   s->a.values, s->factors,
                      s->identity,  s->for_product, s->for_dot};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        CHECK(cudaFree(arrays[k]));
}

/* Replaces `factors`, a copy of A's values, by L and U. */
static void factorise(const Matrix *a, double *factors)
{
    cusparseMatDescr_t descr;
    csrilu02Info_t info;
    int bytes, row;
    CHECK(cusparseCreateMatDescr(&descr));
    CHECK(cusparseCreateCsrilu02Info(&info));
#define ILU0 handle, a->n, a->nnz, descr, factors, a->offsets, a->columns, info
    CHECK(cusparseDcsrilu02_bufferSize(ILU0, &bytes));
    void *buffer = device_array(NULL, bytes);
    CHECK(cusparseDcsrilu02_analysis(ILU0, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer));
    CHECK(cusparseDcsrilu02(ILU0, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer));
    if (cusparseXcsrilu02_zeroPivot(handle, info, &row) == CUSPARSE_STATUS_ZERO_PIVOT)
        fail("ILU0 breaks down: the pivot of row %d is missing or zero", row + 1);
    CHECK(cudaFree(buffer));
    CHECK(cusparseDestroyCsrilu02Info(info));
    CHECK(cusparseDestroyMatDescr(descr));
}

#define SPSV(t, b, x) \
    handle, PLAIN, &ONE, (t).matrix, (b).dense, (x).dense, REAL, CUSPARSE_SPSV_ALG_DEFAULT, (t).analysis
#define SPMV(s, x, y) \
    handle, PLAIN, &ONE, (s)->matrix, (x).dense, &ZERO, (y).dense, REAL, CUSPARSE_SPMV_ALG_DEFAULT

static Triangle triangle_create(Solver *s, cusparseFillMode_t fill, cusparseDiagType_t diagonal)
{
    Triangle t = {.matrix = describe(&s->a, s->factors)};
    size_t bytes;
    CHECK(cusparseSpMatSetAttribute(t.matrix, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof fill));
    CHECK(cusparseSpMatSetAttribute(t.matrix, CUSPARSE_SPMAT_DIAG_TYPE, &diagonal, sizeof diagonal));
    CHECK(cusparseSpSV_createDescr(&t.analysis));
    CHECK(cusparseSpSV_bufferSize(SPSV(t, s->v[Y], s->v[Z]), &bytes));
    t.buffer = device_array(NULL, bytes);
    CHECK(cusparseSpSV_analysis(SPSV(t, s->v[Y], s->v[Z]), t.buffer));
    return t;
}

static void set_up(Solver *s)
{
    factorise(&s->a, s->factors);
    s->lower = triangle_create(s, CUSPARSE_FILL_MODE_LOWER, CUSPARSE_DIAG_TYPE_UNIT);
    s->upper = triangle_create(s, CUSPARSE_FILL_MODE_UPPER, CUSPARSE_DIAG_TYPE_NON_UNIT);
    size_t bytes;
    double result;
    CHECK(cusparseSpMV_bufferSize(SPMV(s, s->v[Z], s->v[V]), &bytes));
    s->for_product = device_array(NULL, bytes);
    CHECK(cusparseSpMV_preprocess(SPMV(s, s->v[Z], s->v[V]), s->for_product));
    CHECK(cusparseSpVV_bufferSize(handle, PLAIN, s->v[R].sparse, s->v[R].dense, &result, REAL, &bytes));
    s->for_dot = device_array(NULL, bytes);
}

static double dot(const Solver *s, int x, int y)
{
    double result;
    CHECK(cusparseSpVV(handle, PLAIN, s->v[x].sparse, s->v[y].dense, &result, REAL, s->for_dot));
    return result;
}

/* y = alpha x + beta y */
static void axpby(const Solver *s, double alpha, int x, double beta, int y)
{
    CHECK(cusparseAxpby(handle, &alpha, s->v[x].sparse, &beta, s->v[y].dense));
}

/* z = (L U)^-1 direction, and image = A z */
static void precondition_and_multiply(const Solver *s, int direction, int image)
{
    CHECK(cusparseSpSV_solve(SPSV(s->lower, s->v[direction], s->v[Y])));
    CHECK(cusparseSpSV_solve(SPSV(s->upper, s->v[Y], s->v[Z])));
    CHECK(cusparseSpMV(SPMV(s, s->v[Z], s->v[image]), s->for_product));
}

/* Moves x along z, and r along its image. Returns the new |r|. */
static double step(const Solver *s, double length, int image)
{
    axpby(s, length, Z, 1, X);
    axpby(s, -length, image, 1, R);
    return sqrt(dot(s, R, R));
}

/* Van der Vorst's method, preconditioned from the right. Returns the number of iterations. */
static int iterate(const Solver *s)
{
    double norm = sqrt(dot(s, R, R)), rho = 1, alpha = 1, omega = 1;
    /* Half the tolerance, because r drifts from the true residual. A NaN ends the loop too. */
    const double goal = TOLERANCE / 2 * norm;
    int k = 0;
    for (; norm > goal && k < MAX_ITERATIONS; k++) {
        const double rho_old = rho;
        rho = dot(s, SHADOW, R);
        axpby(s, -omega, V, 1, P);
        axpby(s, 1, R, rho / rho_old * alpha / omega, P);
        precondition_and_multiply(s, P, V);
        alpha = rho / dot(s, SHADOW, V);
        if (step(s, alpha, V) <= goal)
            return k + 1;
        precondition_and_multiply(s, R, T);
        omega = dot(s, T, R) / dot(s, T, T);
        norm = step(s, omega, T);
    }
    return k;
}

/* Prints one line of results. Copies to and from the device are not timed. */
static void solve(const char *title, const Matrix *a, const double *b)
{
    Solver s = solver_create(a, b);
    const double start = milliseconds();
    set_up(&s);
    const double ready = milliseconds();
    const int iterations = iterate(&s);
    const double end = milliseconds();

    double *x = allocate(a->n, sizeof *x);
    CHECK(cudaMemcpy(x, s.v[X].values, a->n * sizeof *x, cudaMemcpyDefault));
    const double residual = true_residual(a, b, x);
    printf("%-6s %9.2f ms = %.2f to set up + %.2f for %d iterations; true residual %.1e\n", title,
           end - start, ready - start, end - ready, iterations, residual);
    if (!(residual <= TOLERANCE))
        fail("no convergence to %g", TOLERANCE);
    free(x);
    solver_destroy(&s);
}

int main(int argc, char **argv)
{
    char *rest = "";
    const long side = argc == 2 ? strtol(argv[1], &rest, 10) : DEFAULT_SIDE;
    if (argc > 2 || *rest == '-' || (!*rest && (side < 1 || side > MAX_SIDE)))
        fail("usage: %s [SIDE | FILE.mtx], with a SIDE from 1 to %d", argv[0], MAX_SIDE);
    Matrix a = *rest ? matrix_read(argv[1]) : matrix_poisson((int32_t)side);
    double *b = right_hand_side(&a);
    printf("matrix %s, %ld rows, %ld entries\n", *rest ? argv[1] : "3-D Poisson", (long)a.n,
           (long)a.nnz);

    CHECK(cusparseCreate(&handle));
    /* The first solution also pays for loading the kernels. */
    solve("first", &a, b);
    solve("second", &a, b);
    CHECK(cusparseDestroy(handle));
    free(b);
    matrix_free(&a);
    return EXIT_SUCCESS;
}
