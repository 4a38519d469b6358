/* Sparse matrices on the host, for the examples. On failure these print why, and exit. */
#ifndef EXAMPLES_MATRIX_H
#define EXAMPLES_MATRIX_H

#include <stddef.h>
#include <stdint.h>

/* A square, zero-based CSR matrix with sorted rows. */
typedef struct {
    int32_t n;
    int32_t nnz;
    int32_t *offsets; /* row i holds the entries offsets[i] to offsets[i + 1] - 1 */
    int32_t *columns;
    double *values;
} Matrix;

/* The 7-point Laplacian on a cube of side^3 points. */
Matrix matrix_poisson(int32_t side);

/* A real, square Matrix Market file, in any form that rocsparse-mtx reads. */
Matrix matrix_read(const char *path);

Matrix matrix_allocate(int32_t n, int32_t max_nnz);
void matrix_free(Matrix *a);

/* y = A x */
void matrix_multiply(const Matrix *a, const double *x, double *y);

/* |b - A x| / |b|, computed without the library. */
double true_residual(const Matrix *a, const double *b, const double *x);

/* b = A (1, 2, 3, 1, 2, 3, ...), so that the solution is of modest size for any A. */
double *right_hand_side(const Matrix *a);

/* A zeroed array. */
void *allocate(size_t count, size_t size);

/* Prints a message in the manner of printf, and exits. */
void fail(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

#endif
