/* Matrices of square blocks, for cuSPARSE's solves, factorisations and legacy products. */
#ifndef SQUARE_BLOCKS_H
#define SQUARE_BLOCKS_H

#include "matrix.h"

/* Hermitian and diagonally dominant, with mb by mb blocks that are each full or empty. */
matrix definite_matrix(precision p, int mb, int dim);

/* A's lower or upper triangle. With `unit`, its stored diagonal entries become one. */
matrix triangle_of(matrix a, bool upper, bool unit);

/* A in BSR on the device. `places[k]` is where entry k of A lies among the values. */
typedef struct {
    int mb, nb, nnzb, *places;
    device_matrix d;
} square_blocks;

square_blocks in_square_blocks(precision p, matrix a, int dim, bool by_columns, int base);

#endif
