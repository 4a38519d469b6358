/*
 * Solves A x = b by conjugate gradients, with every vector staying on the device.
 *
 *     cg [FILE.mtx]
 *
 * A is the symmetric positive definite matrix in the file, or else a 3-D Poisson problem.
 * Reading a file needs rocsparse-mtx on PATH.
 * The same program runs on any back end: set ROCSPARSE_BACKEND to hip, cuda or cpu.
 */
#define _POSIX_C_SOURCE 200809L

#include "device.h"
#include "matrix.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { POISSON_SIDE = 64, MAX_ITERATIONS = 100000 };
static const double TOLERANCE = 1e-8; /* of |b - A x| / |b| */

/* Starts from x = 0 and r = p = b, with q as scratch. Returns the number of iterations. */
static int conjugate_gradients(rocsparse_spmat_descr A, Vector x, Vector r, Vector p, Vector q)
{
    Workspace for_dot = dot_prepare(r), for_spmv = spmv_prepare(A, p, q);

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
    const DeviceMatrix A = device_matrix_create(a, n);
    void *indices = device_indices(n);
    const Vector x = vector_create(n, solution, indices), r = vector_create(n, b, indices);
    const Vector p = vector_create(n, b, indices), q = vector_create(n, NULL, indices);

    const int iterations = conjugate_gradients(A.descr, x, r, p, q);
    CHECK(rocsparse_ext_memcpy(handle, solution, x.values, n * sizeof *solution,
                               rocsparse_ext_device_to_host));

    vector_destroy(q);
    vector_destroy(p);
    vector_destroy(r);
    vector_destroy(x);
    CHECK(rocsparse_ext_free(handle, indices));
    device_matrix_destroy(A);
    return iterations;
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
        fail("usage: %s [FILE.mtx | FILE.mtx.gz | FILE.mtx.xz | FILE.tar.gz]", argv[0]);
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
