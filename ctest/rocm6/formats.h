/* A reference matrix in any format of the generic API. */
#ifndef FORMATS_H
#define FORMATS_H

#include "conversions.h"

#define I32 rocsparse_indextype_i32
#define I64 rocsparse_indextype_i64

typedef struct {
    rocsparse_format format;
    rocsparse_indextype offset, index;
    int base;
    precision p;
    /* For BSR. */
    block shape;
} layout;

/* Zero-based arrays on the host, as the format has them. */
typedef struct {
    /* As the descriptor counts: BSR in blocks, and for ELL `room` is the width. */
    int m, n, room;
    /* Offsets, or row indices, or none. */
    int *major, major_count;
    int *minor, minor_count;
    number* values;
    int value_count;
} stored;

typedef struct {
    void *major, *minor, *values;
} arrays;

stored store_as(layout as, matrix a);
arrays upload_arrays(layout as, stored a);
/* Arrays of junk, each followed by bytes that `check_arrays` finds untouched. */
arrays guarded_arrays(layout as, stored a);
void check_arrays(layout as, arrays got, stored expected);

/* Destroyed when the test ends. */
rocsparse_spmat_descr describe(layout as, stored a, arrays on_device);
rocsparse_spmat_descr describe_matrix(layout as, matrix a);
/* The sizes of A without its entries, as the target of a conversion starts. */
rocsparse_spmat_descr describe_outline(layout as, stored a);
void point_at(rocsparse_spmat_descr descr, layout as, arrays on_device);
void set_attribute(rocsparse_spmat_descr descr, rocsparse_spmat_attribute attribute, int value);

/* A with each row backwards. */
matrix reversed_rows(matrix a);

#endif
