/* One list of awkward matrices, which the shapes_*.c files put through every family. They use one
 * precision, because the simulated GPU compiles each instantiation anew. */
#ifndef SHAPES_H
#define SHAPES_H

#include "conversions.h"
#include "dense.h"
#include "product.h"

/* What a routine allows within a row. Each level includes those before it. */
typedef enum { SORTED, UNSORTED, DUPLICATES } disorder;

typedef struct {
    /* Unlike other reference matrices, its rows are only as orderly as `rows` says. */
    matrix a;
    disorder rows;
    int base, visited;
    /* A on the device, and a general descriptor, both in that base. */
    device_matrix d;
    rocsparse_mat_descr descr;
} shape;

/* Every shape that is no worse than `allowed`, in both bases. */
#define FOR_SHAPES(s, allowed) for (shape s = {.visited = 0}; next_shape(&s, allowed, false);)
/* The same, made square with empty rows or columns. The order is even. */
#define FOR_SQUARES(s, allowed) for (shape s = {.visited = 0}; next_shape(&s, allowed, true);)
bool next_shape(shape* s, disorder allowed, bool square);

/* With a zero beta, the output starts as NaN. */
#define FOR_BETAS(beta) for (double beta = 0; beta <= 0.5; beta += 0.5)

/* A matrix's arrays, in the order of most routines. */
#define ARRAYS(d) (d).values, (d).offsets, (d).columns

/* The same matrix, with each row in a random order. */
matrix shuffled(matrix a);

/* Each base goes with one order of a block's elements. */
rocsparse_direction direction_for(shape s);
/* A random block for each entry of the shape. */
blocked blocks_for(shape s, int height, int width);

/* A random dense operand with padding. The second has NaN for its elements on the device. */
dense_batch padded(rocsparse_operation op, int m, int n, layout l);
dense_batch padded_nan(int m, int n, layout l);
/* Makes the device's copy that of the host. */
void send_dense(dense_batch x);
/* The device's copy is that of the host, padding included. */
#define CHECK_DENSE(x) CHECK_EQUAL(F64, (x).device, (x).host, (x).size)

/* Junk for results. */
int* room_for_ints(int count);
double* room_for_values(int count);

#endif
