/* References for the tests of both libraries' conversions. */
#ifndef CONVERSIONS_H
#define CONVERSIONS_H

#include "matrix.h"

/* CSR is the case of 1 by 1. */
typedef struct {
    int height, width;
    rocsparse_direction direction;
} block;

/* A block matrix on the host: its pattern counts blocks, and its values fill them. */
typedef struct {
    matrix blocks;
    block shape;
} blocked;

int block_area(block shape);
/* Element (i, j) of block k. */
number* block_element(blocked a, int k, int i, int j);

blocked with_blocks(matrix a, block shape);
/* A's values must not be zero. */
matrix without_blocks(blocked a);
blocked random_blocked(precision p, int mb, int nb, int longest, block shape);
device_matrix upload_blocked(precision p, blocked a, int base);

/* CSR arrays full of junk, with `area` values for each entry. Without entries, two are null. */
device_matrix room_for(precision p, matrix a, int area);
void check_stored(precision p, device_matrix got, matrix expected, int area, int base);

/* The entries of A whose magnitude is above the threshold. */
matrix above(matrix a, double threshold);
/* The magnitude that stands at ceil(count * percentage / 100) in ascending order. */
double percentile(const number* values, int count, double percentage);

/* The pattern of A + A^T, with a diagonal. */
matrix random_symmetric(int m, int longest);

#endif
