#include "dense.h"

dense_batch random_dense(precision p, rocsparse_operation op, int m, int n, layout l, int members) {
    bool plain = op == rocsparse_operation_none, by_rows = l.order == rocsparse_order_row;
    int rows = plain ? m : n, columns = plain ? n : m;
    dense_batch x = {.p = p, .op = op, .order = l.order, .members = members};
    x.ld = (by_rows ? columns : rows) + l.gap;
    x.stride = x.ld * (by_rows ? rows : columns) + l.gap;
    x.size = x.stride * members;

    number* all = random_numbers(p, l.lead + x.size);
    x.host = all + l.lead;
    x.device = (char*)upload(p, all, l.lead + x.size) + l.lead * size_of(p);
    OK(rocsparse_create_dnmat_descr(&x.descr, rows, columns, x.ld, x.device, datatype(p), l.order));
    defer(destroy_dnmat, x.descr);
    OK(rocsparse_dnmat_set_strided_batch(x.descr, members, x.stride));
    return x;
}

number* dense_place(dense_batch x, int member, int i, int j) {
    bool along = (x.order == rocsparse_order_row) == (x.op == rocsparse_operation_none);
    return x.host + member % x.members * x.stride + (along ? i * x.ld + j : j * x.ld + i);
}

number dense_value(dense_batch x, int member, int i, int j) {
    number value = *dense_place(x, member, i, j);
    return x.op == rocsparse_operation_conjugate_transpose ? conj(value) : value;
}
