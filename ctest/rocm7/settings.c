#include "settings.h"

number* plain_product(rocsparse_operation op, number alpha, matrix a, const number* x, number beta,
                      const number* y) {
    a = apply_operation(op, a);
    number* z = NEW(number, a.m);
    for (int i = 0; i < a.m; i++) z[i] = beta * y[i];
    for (int k = 0; k < a.nnz; k++) z[a.rows[k]] += alpha * a.values[k] * x[a.columns[k]];
    return z;
}

rocsparse_dnvec_descr upload_vector(precision p, const number* values, int count) {
    return new_dnvec(p, count, upload(p, values, count));
}

rocsparse_dnmat_descr describe_dense(precision p, int m, int n, void* values,
                                     rocsparse_order order) {
    rocsparse_dnmat_descr descr;
    int ld = order == rocsparse_order_row ? n : m;
    OK(rocsparse_create_dnmat_descr(&descr, m, n, ld, values, datatype(p), order));
    defer(destroy_dnmat, descr);
    return descr;
}

void* values_of(rocsparse_dnvec_descr x) {
    void* values;
    OK(rocsparse_dnvec_get_values(x, &values));
    return values;
}

void* values_in(rocsparse_spmat_descr a) {
    void* values;
    OK(rocsparse_spmat_get_values(a, &values));
    return values;
}

rocsparse_spmat_descr describe_batch(layout as, stored a, const number* values, int count) {
    arrays d = upload_arrays(as, a);
    d.values = upload(as.p, values, (size_t)count * a.value_count);
    rocsparse_spmat_descr descr = describe(as, a, d);
    OK(rocsparse_csr_set_strided_batch(descr, count, 0, a.value_count));
    return descr;
}

static bool is_host_mode(void) {
    rocsparse_pointer_mode mode;
    OK(rocsparse_get_pointer_mode(handle, &mode));
    return mode == rocsparse_pointer_mode_host;
}

void* result_place(size_t bytes) {
    return is_host_mode() ? host_memory(bytes) : device_memory(bytes);
}
void* result(void* place, size_t bytes) {
    return is_host_mode() ? place : download_bytes(place, bytes);
}
