/* Prints what the examples' reader makes of a file: a line each of offsets, columns and values. */
#include <stdio.h>

#include "matrix.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        fail("usage: %s FILE", argv[0]);
    Matrix a = matrix_read(argv[1]);
    for (int32_t i = 0; i <= a.n; i++)
        printf("%ld ", (long)a.offsets[i]);
    puts("");
    for (int32_t k = 0; k < a.nnz; k++)
        printf("%ld ", (long)a.columns[k]);
    puts("");
    for (int32_t k = 0; k < a.nnz; k++)
        printf("%.17g ", a.values[k]);
    matrix_free(&a);
    return 0;
}
