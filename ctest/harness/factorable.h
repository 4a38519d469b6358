/* Square matrices that can be factorised without pivoting, and their factors by plain loops. */
#ifndef FACTORABLE_H
#define FACTORABLE_H

#include "matrix.h"

/* Every diagonal entry is there, real, and larger than the rest of its row together. Rows have up
 * to `longest` others. With `hubs`, the first, middle and last rows and columns are full. */
matrix dominant_matrix(precision p, int m, int longest, bool hubs);

/* A's values after ILU0, by dense elimination that drops what falls outside the pattern. */
number* incomplete_lu(matrix a);

/* A bound in epsilons for CHECK_NEAR on the factors of such a matrix. */
double factor_bound(matrix a);

#endif
