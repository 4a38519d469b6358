/* Configuring the routines that have a descriptor of their own. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include "formats.h"

#define NONE rocsparse_operation_none
#define CSR(p, base) ((layout){rocsparse_format_csr, I32, I32, base, p, {1, 1, 0}})

/* SET(spmv, descr, alg, ...) sets rocsparse_spmv_input_alg to an enum's member or an int. */
#define TRY_SET(routine, descr, input, value)                                                      \
    rocsparse_##routine##_set_input(handle, descr, rocsparse_##routine##_input_##input,            \
                                    &(int){value}, sizeof(int), NULL)
#define SET(routine, descr, input, value) OK(TRY_SET(routine, descr, input, value))
#define SET_ADDRESS(routine, descr, input, address)                                                \
    OK(rocsparse_##routine##_set_input(handle, descr, rocsparse_##routine##_input_##input,         \
                                       address, sizeof(void*), NULL))

/* Declares NAME_new(p), and NAME_run(descr, A, P), which makes both stages. */
#define FACTORISATION(name)                                                                        \
    static void name##_destroy(void* descr) {                                                      \
        rocsparse_##name##_descr_destroy(handle, descr, NULL);                                     \
    }                                                                                              \
    static rocsparse_##name##_descr name##_new(precision p) {                                      \
        rocsparse_##name##_descr descr;                                                            \
        OK(rocsparse_##name##_descr_create(handle, &descr, NULL));                                 \
        defer(name##_destroy, descr);                                                              \
        SET(name, descr, alg, 0), SET(name, descr, compute_datatype, datatype(p));                 \
        SET(name, descr, analysis_policy, rocsparse_analysis_policy_force);                        \
        return descr;                                                                              \
    }                                                                                              \
    static void name##_run(rocsparse_##name##_descr descr, rocsparse_const_spmat_descr a,          \
                           rocsparse_spmat_descr p) {                                              \
        for (int stage = 0; stage < 2; stage++) {                                                  \
            size_t bytes;                                                                          \
            OK(rocsparse_##name##_buffer_size(handle, descr, a, p, stage, &bytes, NULL));          \
            OK(rocsparse_##name(handle, descr, a, p, stage, bytes, workspace(bytes), NULL));       \
        }                                                                                          \
    }

/* alpha op(A) x + beta y, by a plain loop. */
number* plain_product(rocsparse_operation op, number alpha, matrix a, const number* x, number beta,
                      const number* y);

/* Destroyed when the test ends. */
rocsparse_dnvec_descr upload_vector(precision p, const number* values, int count);
rocsparse_dnmat_descr describe_dense(precision p, int m, int n, void* values,
                                     rocsparse_order order);
void* values_of(rocsparse_dnvec_descr x);
void* values_in(rocsparse_spmat_descr a);

/* A descriptor of A's pattern, whose members have these values, one member after another. */
rocsparse_spmat_descr describe_batch(layout as, stored a, const number* values, int count);

/* Room for a getter's result where the pointer mode wants it, and that result on the host. */
void* result_place(size_t bytes);
void* result(void* place, size_t bytes);

#endif
