#include "conversions.h"

#include <math.h>
#include <stdlib.h>

int block_area(block shape) { return shape.height * shape.width; }
static int ceil_div(int a, int b) { return (a + b - 1) / b; }

number* block_element(blocked a, int k, int i, int j) {
    block s = a.shape;
    int within = s.direction == rocsparse_direction_row ? i * s.width + j : j * s.height + i;
    return &a.blocks.values[k * block_area(s) + within];
}

/* The references go through a dense table of the blocks that are stored. */
blocked with_blocks(matrix a, block shape) {
    int mb = ceil_div(a.m, shape.height), nb = ceil_div(a.n, shape.width);
    number* table = NEW(number, mb * nb);
    for (int k = 0; k < a.nnz; k++)
        table[a.rows[k] / shape.height * nb + a.columns[k] / shape.width] = 1;
    blocked c = {from_dense(mb, nb, table), shape};
    for (int k = 0; k < c.blocks.nnz; k++) table[c.blocks.rows[k] * nb + c.blocks.columns[k]] = k;

    c.blocks.values = NEW(number, c.blocks.nnz * block_area(shape));
    for (int k = 0; k < a.nnz; k++) {
        int i = a.rows[k], j = a.columns[k];
        int at = creal(table[i / shape.height * nb + j / shape.width]);
        *block_element(c, at, i % shape.height, j % shape.width) += a.values[k];
    }
    return c;
}

matrix without_blocks(blocked a) {
    int m = a.blocks.m * a.shape.height, n = a.blocks.n * a.shape.width;
    number* dense = NEW(number, m * n);
    for (int k = 0; k < a.blocks.nnz; k++)
        for (int i = 0; i < a.shape.height; i++)
            for (int j = 0; j < a.shape.width; j++) {
                int row = a.blocks.rows[k] * a.shape.height + i;
                dense[row * n + a.blocks.columns[k] * a.shape.width + j] = *block_element(a, k, i, j);
            }
    return from_dense(m, n, dense);
}

blocked random_blocked(precision p, int mb, int nb, int longest, block shape) {
    blocked a = {random_matrix(p, mb, nb, longest), shape};
    a.blocks.values = random_numbers(p, a.blocks.nnz * block_area(shape));
    return a;
}

device_matrix upload_blocked(precision p, blocked a, int base) {
    device_matrix d = upload_matrix(p, a.blocks, base);
    d.values = upload(p, a.blocks.values, a.blocks.nnz * block_area(a.shape));
    return d;
}

device_matrix room_for(precision p, matrix a, int area) {
    return (device_matrix){.offsets = device_memory((a.m + 1) * sizeof(int)),
                           .columns = a.nnz ? device_memory(a.nnz * sizeof(int)) : NULL,
                           .values = a.nnz ? device_memory(a.nnz * area * size_of(p)) : NULL};
}

void check_stored(precision p, device_matrix got, matrix expected, int area, int base) {
    CHECK_INTS(got.offsets, expected.offsets, expected.m + 1, base);
    CHECK_INTS(got.columns, expected.columns, expected.nnz, base);
    CHECK_EQUAL(p, got.values, expected.values, expected.nnz * area);
}

matrix above(matrix a, double threshold) {
    number* full = to_dense(a);
    for (int k = 0; k < a.m * a.n; k++)
        if (cabs(full[k]) <= threshold) full[k] = 0;
    return from_dense(a.m, a.n, full);
}

static int by_magnitude(const void* a, const void* b) {
    double x = cabs(*(const number*)a), y = cabs(*(const number*)b);
    return (x > y) - (x < y);
}

double percentile(const number* values, int count, double percentage) {
    number* sorted = NEW(number, count + 1);
    for (int k = 0; k < count; k++) sorted[k] = values[k];
    qsort(sorted, count, sizeof *sorted, by_magnitude);
    return cabs(sorted[(int)fmax(ceil(count * percentage / 100) - 1, 0)]);
}

matrix random_symmetric(int m, int longest) {
    number* dense = to_dense(random_matrix(F64, m, m, longest));
    for (int i = 0; i < m; i++)
        for (int j = 0; j <= i; j++)
            dense[i * m + j] = dense[j * m + i] = i == j || dense[i * m + j] || dense[j * m + i];
    return from_dense(m, m, dense);
}
