#include "square_blocks.h"

#include <math.h>

matrix definite_matrix(precision p, int mb, int dim) {
    int m = mb * dim;
    number *blocks = to_dense(random_matrix(p, mb, mb, 5)), *dense = NEW(number, m * m);
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < i; j++) {
            if (i / dim != j / dim && blocks[i / dim * mb + j / dim] == 0) continue;
            dense[i * m + j] = random_number(p);
            dense[j * m + i] = conj(dense[i * m + j]);
        }
    }
    for (int i = 0; i < m; i++) {
        double sum = 1;
        for (int j = 0; j < m; j++) sum += cabs(dense[i * m + j]);
        dense[i * m + i] = ceil(sum);
    }
    return from_dense(m, m, dense);
}

matrix triangle_of(matrix a, bool upper, bool unit) {
    number* dense = NEW(number, a.m * a.n);
    for (int k = 0; k < a.nnz; k++) {
        int i = a.rows[k], j = a.columns[k];
        if (upper ? j >= i : j <= i) dense[i * a.n + j] = unit && i == j ? 1 : a.values[k];
    }
    return from_dense(a.m, a.n, dense);
}

square_blocks in_square_blocks(precision p, matrix a, int dim, bool by_columns, int base) {
    int mb = a.m / dim, nb = a.n / dim, area = dim * dim;
    number* used = NEW(number, mb * nb);
    for (int k = 0; k < a.nnz; k++) used[a.rows[k] / dim * nb + a.columns[k] / dim] = 1;
    matrix pattern = from_dense(mb, nb, used);

    square_blocks b = {mb, nb, pattern.nnz, NEW(int, a.nnz), upload_matrix(p, pattern, base)};
    number* values = NEW(number, pattern.nnz * area);
    for (int k = 0; k < a.nnz; k++) {
        int block = pattern.offsets[a.rows[k] / dim], i = a.rows[k] % dim, j = a.columns[k] % dim;
        while (pattern.columns[block] != a.columns[k] / dim) block++;
        b.places[k] = block * area + (by_columns ? j * dim + i : i * dim + j);
        values[b.places[k]] = a.values[k];
    }
    b.d.values = upload(p, values, pattern.nnz * area);
    return b;
}
