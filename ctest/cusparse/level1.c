#include "cusparse_products.h"

typedef struct {
    int size, nnz, *indices;
    number *x, *y;
    void *d_x, *d_y;
    cusparseSpVecDescr_t X;
    cusparseDnVecDescr_t Y;
} vectors;

static void destroy_sparse(void* descr) { API(DestroySpVec)(descr); }

static vectors random_vectors(precision p, int size, int base) {
    vectors v = {.size = size, .nnz = size / 3, .y = random_numbers(p, size)};
    v.indices = random_subset(v.nnz, size);
    v.x = random_numbers(p, v.nnz);
    v.d_x = upload(p, v.x, v.nnz);
    v.d_y = upload(p, v.y, size);
    CU(API(CreateSpVec)(&v.X, size, v.nnz, upload_ints(v.indices, v.nnz, base), v.d_x, I32, base,
                        cu_type(p)));
    defer(destroy_sparse, v.X);
    v.Y = cu_vector(p, size, v.d_y);
    return v;
}

static precision wide(precision p) { return p <= C64 ? p : is_complex(p) ? C32 : F32; }

static void check_axpby(precision p, int size, int base, number beta) {
    vectors v = random_vectors(p, size, base);
    number alpha = random_number(wide(p));
    CU(API(Axpby)(cu, scalar(wide(p), alpha), v.X, scalar(wide(p), beta), v.Y));
    for (int i = 0; i < size; i++) v.y[i] *= beta;
    for (int k = 0; k < v.nnz; k++) v.y[v.indices[k]] += alpha * v.x[k];
    CHECK_EQUAL(p, v.d_y, v.y, size);
}

CU_TEST(axpby_scales_and_adds) {
    CU_FOR_POINTER_MODES(mode)
        for (precision p = F32; p <= CBFLOAT; p++) check_axpby(p, 300, mode, -0.5);
}

/* beta y alone does not fit in 16 bits. The second size does not fit in the handle's scratch. */
CU_TEST_BEYOND(axpby_rounds_a_narrow_result_once) {
    check_axpby(HALF, 300, 0, 1 + 37 / 4096.0);
    check_axpby(CBFLOAT, 200000, 0, 1 + 37 / 4096.0);
}

CU_TEST(gather_and_scatter_move_values) {
    for (precision p = F32; p <= CBFLOAT; p++) {
        vectors from = random_vectors(p, 300, p % 2), to = random_vectors(p, 300, 0);
        CU(API(Gather)(cu, from.Y, from.X));
        CU(API(Scatter)(cu, from.X, to.Y));
        for (int k = 0; k < from.nnz; k++)
            to.y[from.indices[k]] = from.x[k] = from.y[from.indices[k]];
        CHECK_EQUAL(p, from.d_x, from.x, from.nnz);
        CHECK_EQUAL(p, to.d_y, to.y, to.size);
    }
}

CU_TEST(rot_turns_both_vectors) {
    CU_FOR_POINTER_MODES(mode) for (precision p = F32; p <= CBFLOAT; p++) {
        vectors v = random_vectors(p, 300, mode);
        number c = 0.625, s = -0.375;
        CU(API(Rot)(cu, scalar(wide(p), c), scalar(wide(p), s), v.X, v.Y));
        for (int k = 0; k < v.nnz; k++) {
            number x = v.x[k], y = v.y[v.indices[k]];
            v.x[k] = c * x + s * y;
            v.y[v.indices[k]] = c * y - s * x;
        }
        CHECK_EQUAL(p, v.d_x, v.x, v.nnz);
        CHECK_EQUAL(p, v.d_y, v.y, v.size);
    }
}

static void check_spvv(precision p, precision sum, cusparseOperation_t op) {
    vectors v = random_vectors(p, 3000, 0);
    void* result = scalar(sum, 77);
    size_t size;
    CU(API(SpVV_bufferSize)(cu, op, v.X, v.Y, result, cu_type(sum), &size));
    CU(API(SpVV)(cu, op, v.X, v.Y, result, cu_type(sum), size ? device_memory(size) : NULL));
    /* Reading from the device waits for a result that is on its way to the host. */
    CHECK_EQUAL(p, v.d_x, v.x, v.nnz);
    number expected = 0;
    for (int k = 0; k < v.nnz; k++) expected += (op ? conj(v.x[k]) : v.x[k]) * v.y[v.indices[k]];
    CHECK(scalar_value(sum, result) == expected);
}

CU_TEST(spvv_sums_in_the_compute_type) {
    CU_FOR_POINTER_MODES(mode) {
        for (precision p = F32; p <= CBFLOAT; p++)
            check_spvv(p, wide(p), is_complex(p) ? 2 * mode : 0);
        check_spvv(INT8, INT32, 0);
        check_spvv(INT8, F32, 0);
    }
}

CU_TEST(level1_refuses_what_does_not_fit_and_changes_nothing) {
    vectors v = random_vectors(F32, 30, 0);
    double one[] = {1};
    size_t size;
    CU_EXPECT(INVALID_VALUE, API(Axpby)(cu, NULL, v.X, one, v.Y));
    CU_EXPECT(INVALID_VALUE, API(Gather)(cu, NULL, v.X));
    CU_EXPECT(INVALID_VALUE, API(Scatter)(cu, NULL, v.Y));
    CU_EXPECT(INVALID_VALUE, API(Rot)(NULL, one, one, v.X, v.Y));
    CU_EXPECT(INVALID_VALUE, API(SpVV)(cu, 0, v.X, NULL, one, CUDA_R_32F, NULL));
    CU_EXPECT(NOT_SUPPORTED, API(SpVV_bufferSize)(cu, 0, v.X, v.Y, one, CUDA_R_64F, &size));
    CHECK_EQUAL(F32, v.d_y, v.y, v.size);
}

CU_TEST_BEYOND(level1_refuses_a_short_y) {
    vectors v = random_vectors(F32, 30, 0);
    CU_EXPECT(INVALID_VALUE, API(Scatter)(cu, v.X, cu_vector(F32, 29, v.d_y)));
}
