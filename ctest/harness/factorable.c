#include "factorable.h"

#include <math.h>

static bool is_hub(int i, int m) { return i == 0 || i == m / 2 || i == m - 1; }

matrix dominant_matrix(precision p, int m, int longest, bool hubs) {
    number* dense = to_dense(random_matrix(p, m, m, longest));
    for (int i = 0; i < m; i++) {
        double sum = 1;
        for (int j = 0; j < m; j++) {
            if (hubs && (is_hub(i, m) || is_hub(j, m))) dense[i * m + j] = random_number(p);
            sum += cabs(dense[i * m + j]);
        }
        dense[i * m + i] = ceil(sum);
    }
    return from_dense(m, m, dense);
}

number* incomplete_lu(matrix a) {
    int m = a.m;
    number *original = to_dense(a), *lu = to_dense(a), *values = NEW(number, a.nnz);
    for (int k = 0; k < m; k++) {
        for (int i = k + 1; i < m; i++) {
            if (original[i * m + k] == 0) continue;
            lu[i * m + k] /= lu[k * m + k];
            for (int j = k + 1; j < m; j++)
                if (original[i * m + j] != 0) lu[i * m + j] -= lu[i * m + k] * lu[k * m + j];
        }
    }
    for (int k = 0; k < a.nnz; k++) values[k] = lu[a.rows[k] * m + a.columns[k]];
    return values;
}

/* A sum has at most a row's number of terms, and no partial sum is far above the pivot. */
double factor_bound(matrix a) {
    double bound = 0;
    for (int k = 0; k < a.nnz; k++) {
        int length = a.offsets[a.rows[k] + 1] - a.offsets[a.rows[k]];
        bound = fmax(bound, (length + 4) * cabs(a.values[k]));
    }
    return bound;
}
