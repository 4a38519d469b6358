#include "cusparse_products.h"

#include <string.h>

const types MIXED[8] = {{HALF, HALF, F32},     {BFLOAT, BFLOAT, F32},   {HALF, F32, F32},
                        {BFLOAT, F32, F32},    {CHALF, CHALF, C32},     {CBFLOAT, CBFLOAT, C32},
                        {INT8, INT32, INT32},  {INT8, F32, F32}};

static void destroy_dense(void* descr) { API(DestroyDnMat)(descr); }

cu_dense cu_random_dense(precision p, cusparseOperation_t op, int m, int n, cusparseOrder_t order,
                         int members) {
    int rows = op ? n : m, columns = op ? m : n;
    bool by_rows = order == CUSPARSE_ORDER_ROW;
    cu_dense x = {.op = op, .order = order, .members = members};
    x.ld = (by_rows ? columns : rows) + 8;
    x.stride = x.ld * (by_rows ? rows : columns);
    x.size = x.stride * members;
    x.host = random_numbers(p, x.size);
    x.device = upload(p, x.host, x.size);
    CU(API(CreateDnMat)(&x.descr, rows, columns, x.ld, x.device, cu_type(p), order));
    defer(destroy_dense, x.descr);
    if (members > 1) CU(API(DnMatSetStridedBatch)(x.descr, members, x.stride));
    return x;
}

number* cu_place(cu_dense x, int member, int i, int j) {
    bool along = (x.order == CUSPARSE_ORDER_ROW) == !x.op;
    return x.host + member % x.members * x.stride + (along ? i * x.ld + j : j * x.ld + i);
}

number cu_value(cu_dense x, int member, int i, int j) {
    number value = *cu_place(x, member, i, j);
    return x.op == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE ? conj(value) : value;
}

cu_entry cu_entry_of(cu_sparse a, cusparseOperation_t op, int member, int k) {
    k += member % a.members * a.len;
    if (a.columns[k] < 0) return (cu_entry){0, 0, 0};
    if (!op) return (cu_entry){a.rows[k], a.columns[k], a.values[k]};
    bool plain = op == CUSPARSE_OPERATION_TRANSPOSE;
    return (cu_entry){a.columns[k], a.rows[k], plain ? a.values[k] : conj(a.values[k])};
}

/* Random values, whose places are yet to be filled in. */
static cu_sparse with_values(precision p, int m, int n, int len, int members) {
    int all = len * members;
    cu_sparse a = {m,    n,   len, members, NEW(int, all), NEW(int, all), random_numbers(p, all),
                   NULL, NULL};
    a.device = upload(p, a.values, all);
    return a;
}

/* Patterns with equally many entries, one after another. */
static matrix patterns(int m, int n, int members) {
    int* lengths = NEW(int, m + members);
    for (int i = 0; i < m + members; i++)
        lengths[i] = i < m ? random_below(n / 2 + 2) : lengths[i % m];
    matrix all = {.m = m, .n = n, .offsets = NEW(int, members * (m + 1))};
    for (int i = 0; i < m; i++) all.nnz += lengths[i];
    all.rows = NEW(int, members * all.nnz);
    all.columns = NEW(int, members * all.nnz);
    for (int b = 0; b < members; b++) {
        /* NVIDIA's SDDMM on BSR reads the first member's offsets for every member. */
        matrix a = with_row_lengths(F32, m, n, on_peer ? lengths : lengths + b);
        memcpy(all.offsets + b * (m + 1), a.offsets, (m + 1) * sizeof(int));
        memcpy(all.rows + b * a.nnz, a.rows, a.nnz * sizeof(int));
        memcpy(all.columns + b * a.nnz, a.columns, a.nnz * sizeof(int));
    }
    return all;
}

cu_sparse cu_random_sparse(precision p, cusparseFormat_t format, int m, int n, int base,
                           int members) {
    bool csc = format == CUSPARSE_FORMAT_CSC;
    matrix s = patterns(csc ? n : m, csc ? m : n, members);
    cu_sparse a = with_values(p, m, n, s.nnz, members);
    a.rows = csc ? s.columns : s.rows;
    a.columns = csc ? s.rows : s.columns;
    int* inner = upload_ints(s.columns, members * s.nnz, base);
    if (format == CUSPARSE_FORMAT_COO) {
        int* rows = upload_ints(s.rows, members * s.nnz, base);
        CU(API(CreateCoo)(&a.descr, m, n, s.nnz, rows, inner, a.device, I32, base, cu_type(p)));
        if (members > 1) CU(API(CooSetStridedBatch)(a.descr, members, s.nnz));
    } else {
        int* offsets = upload_ints(s.offsets, members * (s.m + 1), base);
        CU((csc ? API(CreateCsc) : API(CreateCsr))(&a.descr, m, n, s.nnz, offsets, inner, a.device,
                                                   I32, I32, base, cu_type(p)));
        if (members > 1) CU(API(CsrSetStridedBatch)(a.descr, members, m + 1, s.nnz));
    }
    defer(cu_destroy_matrix, a.descr);
    return a;
}

cu_sparse cu_random_bsr(precision p, int m, int n, int height, int width, cusparseOrder_t order,
                        int base, int members) {
    matrix s = patterns(m, n, members);
    int area = height * width;
    cu_sparse a = with_values(p, m * height, n * width, s.nnz * area, members);
    for (int k = 0; k < a.len * members; k++) {
        int t = k % area;
        bool by_rows = order == CUSPARSE_ORDER_ROW;
        a.rows[k] = s.rows[k / area] * height + (by_rows ? t / width : t % height);
        a.columns[k] = s.columns[k / area] * width + (by_rows ? t % width : t / height);
    }
    CU(API(CreateBsr)(&a.descr, m, n, s.nnz, height, width,
                      upload_ints(s.offsets, members * (m + 1), base),
                      upload_ints(s.columns, members * s.nnz, base), a.device, I32, I32, base,
                      cu_type(p), order));
    defer(cu_destroy_matrix, a.descr);
    if (members > 1) CU(API(BsrSetStridedBatch)(a.descr, members, m + 1, s.nnz, a.len));
    return a;
}

cu_sparse cu_random_blocked_ell(precision p, int m, int n, int size, int slots, bool padded) {
    int width = slots * size, *blocks = NEW(int, m * slots);
    for (int i = 0; i < m; i++) {
        memcpy(blocks + i * slots, random_subset(slots, n), slots * sizeof(int));
        if (padded && i % 2) blocks[(i + 1) * slots - 1] = -1;
    }
    cu_sparse a = with_values(p, m * size, n * size, m * size * width, 1);
    for (int k = 0; k < a.len; k++) {
        a.rows[k] = k / width;
        a.columns[k] = blocks[k / width / size * slots + k % width / size] * size + k % size;
    }
    CU(API(CreateBlockedEll)(&a.descr, a.m, a.n, size, width, upload_ints(blocks, m * slots, 0),
                             a.device, I32, 0, cu_type(p)));
    defer(cu_destroy_matrix, a.descr);
    return a;
}

cu_sparse cu_random_sliced_ell(precision p, int m, int n, int height, int base) {
    matrix s = patterns(m, n, 1);
    int slices = (m + height - 1) / height, *offsets = NEW(int, slices + 1);
    for (int i = 0; i < m; i++) {
        int end = offsets[i / height] + height * (s.offsets[i + 1] - s.offsets[i]);
        if (end > offsets[i / height + 1]) offsets[i / height + 1] = end;
    }
    cu_sparse a = with_values(p, m, n, offsets[slices], 1);
    /* Padding is -1 in either base. */
    for (int k = 0; k < a.len; k++) a.columns[k] = -1 - base;
    for (int k = 0; k < s.nnz; k++) {
        int i = s.rows[k], at = offsets[i / height] + (k - s.offsets[i]) * height + i % height;
        a.rows[at] = i;
        a.columns[at] = s.columns[k];
    }
    CU(API(CreateSlicedEll)(
        &a.descr, m, n, s.nnz, a.len, height, upload_ints(offsets, slices + 1, base),
        upload_ints(a.columns, a.len, base), a.device, I32, I32, base, cu_type(p)));
    defer(cu_destroy_matrix, a.descr);
    return a;
}
