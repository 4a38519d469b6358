#include <math.h>
#include <string.h>

#include "random.h"

/* None, less than a wave, and several blocks with a ragged end. */
static const int LENGTHS[] = {0, 5, 4099};

/* A sparse x and a dense y, on the host and on the device. */
typedef struct {
    precision p;
    int size, nnz, base;
    int* indices;
    number *x, *y;
    void *d_indices, *d_x, *d_y;
    rocsparse_spvec_descr sparse;
    rocsparse_dnvec_descr dense;
} vectors;

static void destroy_spvec(void* descr) { rocsparse_destroy_spvec_descr(descr); }

static vectors random_vectors(precision p, int nnz, int base, rocsparse_indextype index) {
    vectors v = {.p = p, .size = 2 * nnz + 3, .nnz = nnz, .base = base};
    v.indices = random_subset(nnz, v.size);
    v.x = random_numbers(p, nnz);
    v.y = random_numbers(p, v.size);
    v.d_indices = upload_indices(index, v.indices, nnz, base);
    v.d_x = upload(p, v.x, nnz);
    v.d_y = upload(p, v.y, v.size);
    OK(rocsparse_create_spvec_descr(&v.sparse, v.size, nnz, v.d_indices, v.d_x, index, base,
                                    datatype(p)));
    defer(destroy_spvec, v.sparse);
    v.dense = new_dnvec(p, v.size, v.d_y);
    return v;
}

/* `step` calls the library and does the same to the host's vectors. Then the two must agree. */
static void sweep(void (*step)(vectors v), precision last, rocsparse_indextype index) {
    for (precision p = F32; p <= last; p++) FOR_BASES(base) FOR_POINTER_MODES {
        for (size_t k = 0; k < COUNT(LENGTHS); k++) {
            context("nnz %d, base %d", LENGTHS[k], base);
            vectors v = random_vectors(p, LENGTHS[k], base, index);
            step(v);
            CHECK_EQUAL(p, v.d_x, v.x, v.nnz);
            CHECK_EQUAL(p, v.d_y, v.y, v.size);
        }
    }
}

static void sweep_legacy(void (*step)(vectors v)) { sweep(step, C64, rocsparse_indextype_i32); }

static void sweep_generic(void (*step)(vectors v)) {
    sweep(step, C64, rocsparse_indextype_i32);
    sweep(step, C64, rocsparse_indextype_i64);
}

static void host_axpby(vectors v, number alpha, number beta) {
    for (int i = 0; i < v.size; i++) v.y[i] *= beta;
    for (int k = 0; k < v.nnz; k++) v.y[v.indices[k]] += alpha * v.x[k];
}

static number host_dot(vectors v, bool conjugate) {
    number sum = 0;
    for (int k = 0; k < v.nnz; k++) sum += (conjugate ? conj(v.x[k]) : v.x[k]) * v.y[v.indices[k]];
    return sum;
}

static void host_gather(vectors v) {
    for (int k = 0; k < v.nnz; k++) v.x[k] = v.y[v.indices[k]];
}

static void host_scatter(vectors v) {
    for (int k = 0; k < v.nnz; k++) v.y[v.indices[k]] = v.x[k];
}

static void host_rotate(vectors v, number c, number s) {
    for (int k = 0; k < v.nnz; k++) {
        number x = v.x[k], y = v.y[v.indices[k]];
        v.x[k] = c * x + s * y;
        v.y[v.indices[k]] = c * y - s * x;
    }
}

static void axpyi(vectors v) {
    number alpha = random_number(v.p);
    OK(CALL(v.p, axpyi, handle, v.nnz, scalar(v.p, alpha), v.d_x, v.d_indices, v.d_y, v.base));
    host_axpby(v, alpha, 1);
}

static void doti(vectors v) {
    void* result = scalar(v.p, NAN);
    OK(CALL(v.p, doti, handle, v.nnz, v.d_x, v.d_indices, v.d_y, result, v.base));
    CHECK(scalar_value(v.p, result) == host_dot(v, false));
    if (!is_complex(v.p)) return;
    OK(v.p == C32 ? rocsparse_cdotci(handle, v.nnz, v.d_x, v.d_indices, v.d_y, result, v.base)
                  : rocsparse_zdotci(handle, v.nnz, v.d_x, v.d_indices, v.d_y, result, v.base));
    CHECK(scalar_value(v.p, result) == host_dot(v, true));
}

static void gthr(vectors v) {
    OK(CALL(v.p, gthr, handle, v.nnz, v.d_y, v.d_x, v.d_indices, v.base));
    host_gather(v);
}

static void gthrz(vectors v) {
    OK(CALL(v.p, gthrz, handle, v.nnz, v.d_y, v.d_x, v.d_indices, v.base));
    host_gather(v);
    for (int k = 0; k < v.nnz; k++) v.y[v.indices[k]] = 0;
}

static void sctr(vectors v) {
    OK(CALL(v.p, sctr, handle, v.nnz, v.d_x, v.d_indices, v.d_y, v.base));
    host_scatter(v);
}

static void roti(vectors v) {
    number c = random_number(v.p), s = random_number(v.p);
    OK(CALL_REAL(v.p, roti, handle, v.nnz, v.d_x, v.d_indices, v.d_y, scalar(v.p, c),
                 scalar(v.p, s), v.base));
    host_rotate(v, c, s);
}

static void axpby(vectors v) {
    number alpha = random_number(v.p), beta = random_number(v.p);
    OK(rocsparse_axpby(handle, scalar(v.p, alpha), v.sparse, scalar(v.p, beta), v.dense));
    host_axpby(v, alpha, beta);
}

static void gather(vectors v) {
    OK(rocsparse_gather(handle, v.dense, v.sparse));
    host_gather(v);
}

static void scatter(vectors v) {
    OK(rocsparse_scatter(handle, v.sparse, v.dense));
    host_scatter(v);
}

static void rot(vectors v) {
    number c = random_number(v.p), s = random_number(v.p);
    OK(rocsparse_rot(handle, scalar(v.p, c), scalar(v.p, s), v.sparse, v.dense));
    host_rotate(v, c, s);
}

static void spvv(vectors v) {
    for (int conjugate = 0; conjugate <= 1; conjugate++) {
        rocsparse_operation op =
            conjugate ? rocsparse_operation_conjugate_transpose : rocsparse_operation_none;
        void* result = scalar(v.p, NAN);
        size_t size = 0;
        OK(rocsparse_spvv(handle, op, v.sparse, v.dense, result, datatype(v.p), &size, NULL));
        OK(rocsparse_spvv(handle, op, v.sparse, v.dense, result, datatype(v.p), &size,
                          workspace(size)));
        CHECK(scalar_value(v.p, result) == host_dot(v, conjugate));
    }
}

TEST(axpyi_adds_a_multiple_of_x) { sweep_legacy(axpyi); }
TEST(doti_and_dotci_sum_products) { sweep_legacy(doti); }
TEST(gthr_copies_from_y) { sweep_legacy(gthr); }
TEST(gthrz_moves_from_y) { sweep_legacy(gthrz); }
TEST(sctr_copies_into_y) { sweep_legacy(sctr); }
TEST(roti_rotates_both_vectors) { sweep(roti, F64, rocsparse_indextype_i32); }
TEST(axpby_scales_all_of_y) { sweep_generic(axpby); }
TEST(gather_copies_from_y) { sweep_generic(gather); }
TEST(scatter_copies_into_y) { sweep_generic(scatter); }
TEST(rot_rotates_both_vectors) { sweep_generic(rot); }
TEST(spvv_sums_products) { sweep_generic(spvv); }

TEST(complex_axpyi_by_hand) {
    /* (1, 2, 3) + i (1 + i, 0, 2) */
    void* y = upload(C64, (number[]){1, 2, 3}, 3);
    OK(rocsparse_zaxpyi(handle, 2, scalar(C64, I), upload(C64, (number[]){1 + I, 2}, 2),
                        upload_ints((int[]){1, 3}, 2, 0), y, rocsparse_index_base_one));
    CHECK_EQUAL(C64, y, ((number[]){I, 2, 3 + 2 * I}), 3);
}

TEST(a_long_dot_product_is_complete) {
    doti(random_vectors(F64, 100003, 0, rocsparse_indextype_i32));
}

TEST(isctr_scatters_integers) {
    int* y = upload_ints((int[]){1, 2, 3}, 3, 0);
    OK(rocsparse_isctr(handle, 2, upload_ints((int[]){-7, 9}, 2, 0),
                       upload_ints((int[]){2, 0}, 2, 0), y, rocsparse_index_base_zero));
    CHECK_INTS(y, ((int[]){9, 2, -7}), 3, 0);
}

TEST(axpby_with_beta_zero_overwrites_nan) {
    FOR_PRECISIONS(p) FOR_POINTER_MODES {
        vectors v = random_vectors(p, 5, 0, rocsparse_indextype_i32);
        void* y = device_memory(v.size * size_of(p));
        OK(rocsparse_axpby(handle, scalar(p, 2), v.sparse, scalar(p, 0), new_dnvec(p, v.size, y)));
        host_axpby(v, 2, 0);
        CHECK_EQUAL(p, y, v.y, v.size);
    }
}

TEST(a_bad_argument_is_named_and_changes_nothing) {
    vectors v = random_vectors(F64, 5, 0, rocsparse_indextype_i32);
    double one = 1;
    EXPECT(invalid_handle, rocsparse_daxpyi(NULL, 5, &one, v.d_x, v.d_indices, v.d_y, 0));
    EXPECT(invalid_size, rocsparse_daxpyi(handle, -1, &one, v.d_x, v.d_indices, v.d_y, 0));
    EXPECT(invalid_value, rocsparse_daxpyi(handle, 5, &one, v.d_x, v.d_indices, v.d_y, 999));
    EXPECT(invalid_pointer, rocsparse_daxpyi(handle, 5, &one, v.d_x, NULL, v.d_y, 0));
    CHECK(strcmp(rocsparse_ext_last_error(), "rocsparse_daxpyi: x_ind is null") == 0);
    EXPECT(not_implemented,
           rocsparse_axpby(handle, &one, v.sparse, &one, new_dnvec(F32, v.size, v.d_y)));
    CHECK_EQUAL(F64, v.d_y, v.y, v.size);
}
