#include "sums.h"

sums new_sums(int n, int factor) {
    int* columns = NEW(int, n);
    double *ones = NEW(double, n), *x = NEW(double, n);
    for (int k = 0; k < n; k++) columns[k] = k, ones[k] = 1, x[k] = factor;
    return (sums){.n = n,
                  .factor = factor,
                  .descr = new_descr(0),
                  .offsets = upload_ints((int[]){0, n}, 2, 0),
                  .columns = upload_ints(columns, n, 0),
                  .ones = upload_bytes(ones, n * sizeof *ones),
                  .x = upload_bytes(x, n * sizeof *x),
                  .results = upload(F64, (number[]){0, 0}, 2)};
}

rocsparse_status queue_sums(rocsparse_handle on, const sums* s) {
    rocsparse_status status =
        rocsparse_dcsrmv(on, rocsparse_operation_none, 1, s->n, s->n, s->ones, s->descr, s->ones,
                         s->offsets, s->columns, NULL, s->x, s->ones, s->results);
    if (status != rocsparse_status_success) return status;
    return rocsparse_ddoti(on, s->n, s->ones, s->columns, s->x, s->results + 1, 0);
}

void check_sums(const sums* s, int rounds) {
    double sum = (double)s->n * s->factor;
    CHECK_EQUAL(F64, s->results, ((number[]){rounds * sum, sum}), 2);
}
