#include "product.h"

#include <math.h>

number* host_product(rocsparse_operation op, matrix a, number alpha, const number* x,
                     number beta, const number* y) {
    int m = op == NONE ? a.m : a.n;
    number* result = NEW(number, m);
    for (int i = 0; i < m; i++) result[i] = beta * y[i];
    for (int k = 0; k < a.nnz; k++) {
        number value =
            op == rocsparse_operation_conjugate_transpose ? conj(a.values[k]) : a.values[k];
        if (op == NONE)
            result[a.rows[k]] += alpha * value * x[a.columns[k]];
        else
            result[a.columns[k]] += alpha * value * x[a.rows[k]];
    }
    return result;
}

number* all_nan(int count) {
    number* values = NEW(number, count);
    for (int i = 0; i < count; i++) values[i] = NAN;
    return values;
}

product random_product(precision p, rocsparse_operation op, matrix a, number beta) {
    product v = {.p = p, .op = op, .m = op == NONE ? a.m : a.n, .n = op == NONE ? a.n : a.m};
    number alpha = rounded(p, -2 + 1 * I), *x = random_numbers(p, v.n), *y = random_numbers(p, v.m);
    v.alpha = scalar(p, alpha);
    v.beta = scalar(p, beta);
    v.x = upload(p, x, v.n);
    v.y = upload(p, beta == 0 ? all_nan(v.m) : y, v.m);
    v.expected = host_product(op, a, alpha, x, rounded(p, beta), y);
    return v;
}

void check_product(product v) { CHECK_EQUAL(v.p, v.y, v.expected, v.m); }

rocsparse_status spmv(product v, rocsparse_spmat_descr a, rocsparse_spmv_stage stage) {
    size_t size;
    return rocsparse_spmv_ex(handle, v.op, v.alpha, a, new_dnvec(v.p, v.n, v.x), v.beta,
                             new_dnvec(v.p, v.m, v.y), datatype(v.p), rocsparse_spmv_alg_default,
                             stage, &size, NULL);
}
