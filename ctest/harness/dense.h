/* Batches of dense matrices with gaps between their lines, on the host and on the device. */
#ifndef DENSE_H
#define DENSE_H

#include "random.h"

#define N rocsparse_operation_none
#define T rocsparse_operation_transpose
#define H rocsparse_operation_conjugate_transpose
#define I32 rocsparse_indextype_i32
#define I64 rocsparse_indextype_i64
#define CSR rocsparse_format_csr
#define CSC rocsparse_format_csc
#define COO rocsparse_format_coo

typedef struct {
    rocsparse_order order;
    /* The elements between lines and between members, and those before the first. */
    int gap, lead;
} layout;

/* With rows of a multiple of four elements, PACKED_ROWS lets a GPU use its widest loads. */
#define PACKED_ROWS ((layout){rocsparse_order_row, 4, 0})
#define ODD_ROWS ((layout){rocsparse_order_row, 3, 1})
#define ODD_COLUMNS ((layout){rocsparse_order_column, 3, 1})

typedef struct {
    precision p;
    rocsparse_operation op;
    rocsparse_order order;
    int ld, stride, members, size;
    /* `size` elements each, gaps included. */
    number* host;
    void* device;
    rocsparse_dnmat_descr descr;
} dense_batch;

/* Random matrices X for which op(X) is m by n. */
dense_batch random_dense(precision p, rocsparse_operation op, int m, int n, layout l, int members);

/* Where op(X)(i, j) is stored on the host. A batch of one stands for every member. */
number* dense_place(dense_batch x, int member, int i, int j);
/* op(X)(i, j). */
number dense_value(dense_batch x, int member, int i, int j);

#endif
