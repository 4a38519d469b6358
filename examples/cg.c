/*
 * Solves A x = b by conjugate gradients, with every vector staying on the device.
 *
 *     cg [FILE.mtx]
 *
 * A is the symmetric positive definite matrix in the file, or else a 3-D Poisson problem.
 * The same program runs on any back end: set ROCSPARSE_BACKEND to hip, cuda or cpu.
 */
#define _POSIX_C_SOURCE 200809L

#include "matrix.h"

#include <rocsparse/rocsparse.h>
#include <rocsparse/rocsparse-ext.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { POISSON_SIDE = 64, MAX_ITERATIONS = 100000 };
static const double TOLERANCE = 1e-8; /* of |b - A x| / |b| */

#define REAL rocsparse_datatype_f64_r
#define INDEX rocsparse_indextype_i32
#define BASE rocsparse_index_base_zero

#define CHECK(call)                                 \
    do {                                            \
        if ((call) != rocsparse_status_success)     \
            fail("%s", rocsparse_ext_last_error()); \
    } while (0)

static rocsparse_handle handle;

/* Device memory, with a copy of `data` unless that is NULL. */
static void *device_array(const void *data, size_t bytes)
{
    void *array;
    CHECK(rocsparse_ext_malloc(handle, &array, bytes));
    if (data)
        CHECK(rocsparse_ext_memcpy(handle, array, data, bytes, rocsparse_ext_host_to_device));
    return array;
}

/* Level 1 pairs a sparse vector with a dense one, so each array is described as both. */
typedef struct {
    void *values;
    rocsparse_dnvec_descr dense;
    rocsparse_spvec_descr sparse; /* with the indices 0, 1, ..., n - 1 */
} Vector;

static Vector vector_create(int32_t n, const double *data, void *indices)
{
    Vector v = {.values = device_array(data, n * sizeof *data)};
    CHECK(rocsparse_create_dnvec_descr(&v.dense, n, v.values, REAL));
    CHECK(rocsparse_create_spvec_descr(&v.sparse, n, n, indices, v.values, INDEX, BASE, REAL));
    return v;
}

static void vector_destroy(Vector v)
{
    CHECK(rocsparse_destroy_spvec_descr(v.sparse));
    CHECK(rocsparse_destroy_dnvec_descr(v.dense));
    CHECK(rocsparse_ext_free(handle, v.values));
}

typedef struct {
    void *buffer;
    size_t bytes;
} Workspace;

/* y = alpha x + beta y */
static void axpby(double alpha, Vector x, double beta, Vector y)
{
    CHECK(rocsparse_axpby(handle, &alpha, x.sparse, &beta, y.dense));
}

/* x . y; without a buffer, it only sets the size of one. */
static double dot(Vector x, Vector y, Workspace *work)
{
    double result = 0;
    CHECK(rocsparse_spvv(handle, rocsparse_operation_none, x.sparse, y.dense, &result, REAL,
                         &work->bytes, work->buffer));
    return result;
}

/* One stage of y = A x */
static void spmv(rocsparse_spmv_stage stage, rocsparse_spmat_descr A, Vector x, Vector y,
                 Workspace *work)
{
    const double alpha = 1, beta = 0;
    CHECK(rocsparse_spmv_ex(handle, rocsparse_operation_none, &alpha, A, x.dense, &beta, y.dense,
                            REAL, rocsparse_spmv_alg_default, stage, &work->bytes, work->buffer));
}

/* Starts from x = 0 and r = p = b, with q as scratch. Returns the number of iterations. */
static int conjugate_gradients(rocsparse_spmat_descr A, Vector x, Vector r, Vector p, Vector q)
{
    Workspace for_dot = {0}, for_spmv = {0};
    dot(r, r, &for_dot);
    for_dot.buffer = device_array(NULL, for_dot.bytes);
    spmv(rocsparse_spmv_stage_buffer_size, A, p, q, &for_spmv);
    for_spmv.buffer = device_array(NULL, for_spmv.bytes);
    spmv(rocsparse_spmv_stage_preprocess, A, p, q, &for_spmv);

    double rr = dot(r, r, &for_dot);
    /* Half the tolerance, because r drifts from the true residual. */
    const double goal = TOLERANCE / 2 * sqrt(rr);
    int k = 0;
    for (; sqrt(rr) > goal && k < MAX_ITERATIONS; k++) {
        spmv(rocsparse_spmv_stage_compute, A, p, q, &for_spmv);
        const double pq = dot(p, q, &for_dot);
        if (!(pq > 0))
            fail("the matrix is not positive definite: p'Ap = %g in iteration %d", pq, k + 1);
        axpby(rr / pq, p, 1, x);
        axpby(-rr / pq, q, 1, r);
        const double rr_old = rr;
        rr = dot(r, r, &for_dot);
        axpby(1, r, rr / rr_old, p);
    }

    CHECK(rocsparse_ext_free(handle, for_spmv.buffer));
    CHECK(rocsparse_ext_free(handle, for_dot.buffer));
    return k;
}

/* Copies the problem to the device and the solution back. `solution` starts as zeros. */
static int solve(const Matrix *a, const double *b, double *solution)
{
    const int32_t n = a->n;
    void *offsets = device_array(a->offsets, (n + 1) * sizeof *a->offsets);
    void *columns = device_array(a->columns, a->nnz * sizeof *a->columns);
    void *values = device_array(a->values, a->nnz * sizeof *a->values);
    rocsparse_spmat_descr A;
    CHECK(rocsparse_create_csr_descr(&A, n, n, a->nnz, offsets, columns, values, INDEX, INDEX,
                                     BASE, REAL));

    int32_t *identity = allocate(n, sizeof *identity);
    for (int32_t i = 0; i < n; i++)
        identity[i] = i;
    void *indices = device_array(identity, n * sizeof *identity);
    free(identity);
    const Vector x = vector_create(n, solution, indices), r = vector_create(n, b, indices);
    const Vector p = vector_create(n, b, indices), q = vector_create(n, NULL, indices);

    const int iterations = conjugate_gradients(A, x, r, p, q);
    CHECK(rocsparse_ext_memcpy(handle, solution, x.values, n * sizeof *solution,
                               rocsparse_ext_device_to_host));

    vector_destroy(q);
    vector_destroy(p);
    vector_destroy(r);
    vector_destroy(x);
    CHECK(rocsparse_destroy_spmat_descr(A));
    CHECK(rocsparse_ext_free(handle, indices));
    CHECK(rocsparse_ext_free(handle, values));
    CHECK(rocsparse_ext_free(handle, columns));
    CHECK(rocsparse_ext_free(handle, offsets));
    return iterations;
}

/* |b - A x| / |b|, computed without the library. */
static double true_residual(const Matrix *a, const double *b, const double *x)
{
    double *ax = allocate(a->n, sizeof *ax);
    matrix_multiply(a, x, ax);
    double r_norm = 0, b_norm = 0;
    for (int32_t i = 0; i < a->n; i++) {
        r_norm = hypot(r_norm, b[i] - ax[i]);
        b_norm = hypot(b_norm, b[i]);
    }
    free(ax);
    return r_norm / b_norm;
}

/* b = A (1, 2, 3, 1, 2, 3, ...), so that the solution is of modest size for any A. */
static double *right_hand_side(const Matrix *a)
{
    double *x = allocate(a->n, sizeof *x), *b = allocate(a->n, sizeof *b);
    for (int32_t i = 0; i < a->n; i++)
        x[i] = 1 + i % 3;
    matrix_multiply(a, x, b);
    free(x);
    return b;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && argv[1][0] == '-'))
        fail("usage: %s [FILE.mtx | FILE.mtx.gz | FILE.mtx.xz]", argv[0]);
    Matrix a = argc == 2 ? matrix_read(argv[1]) : matrix_poisson(POISSON_SIDE);
    double *b = right_hand_side(&a), *x = allocate(a.n, sizeof *x);

    rocsparse_ext_backend backend;
    char device[256];
    CHECK(rocsparse_create_handle(&handle));
    CHECK(rocsparse_ext_get_backend(handle, &backend));
    CHECK(rocsparse_ext_get_device_name(handle, device, sizeof device));
    printf("back end       %s (%s)\n", rocsparse_ext_backend_name(backend), device);
    printf("matrix         %s, %ld rows, %ld entries\n", argc == 2 ? argv[1] : "3-D Poisson",
           (long)a.n, (long)a.nnz);

    const double start = seconds();
    const int iterations = solve(&a, b, x);
    const double elapsed = seconds() - start;
    const double residual = true_residual(&a, b, x);
    printf("iterations     %d\n", iterations);
    printf("true residual  %.2e\n", residual);
    printf("time           %.3f s, with set-up and copies\n", elapsed);

    CHECK(rocsparse_destroy_handle(handle));
    free(x);
    free(b);
    matrix_free(&a);
    if (!(residual <= TOLERANCE))
        fail("no convergence to %g; is the matrix symmetric and positive definite?", TOLERANCE);
    return EXIT_SUCCESS;
}
