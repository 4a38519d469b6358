/* A product and a dot product that use the handle's scratch, and whose results tell them apart. */
#ifndef SUMS_H
#define SUMS_H

#include "matrix.h"

/* A is one row of n ones, and x is all `factor`, so both results are n * factor exactly. */
typedef struct {
    int n, factor;
    rocsparse_mat_descr descr;
    int *offsets, *columns;
    double *ones, *x, *results;
} sums;

sums new_sums(int n, int factor);
/* Adds A x to the first result and stores the dot product in the second. `on` must be in device
 * pointer mode. It checks nothing, so any thread may call it. */
rocsparse_status queue_sums(rocsparse_handle on, const sums* s);
void check_sums(const sums* s, int rounds);

#endif
