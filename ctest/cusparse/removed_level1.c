#include "cusparse_removed.h"

enum { SIZE = 300, NNZ = 70 };

/* x and y on the host, for a test to turn into what it expects, and on the device. */
typedef struct {
    int *at, *indices;
    number *x, *y;
    void *values, *dense;
} vectors;

static vectors random_vectors(precision p, int base) {
    vectors v = {.at = random_subset(NNZ, SIZE)};
    v.x = random_numbers(p, NNZ);
    v.y = random_numbers(p, SIZE);
    v.indices = upload_ints(v.at, NNZ, base);
    v.values = upload(p, v.x, NNZ);
    v.dense = upload(p, v.y, SIZE);
    return v;
}

static void check_both(precision p, vectors v) {
    CHECK_EQUAL(p, v.values, v.x, NNZ);
    CHECK_EQUAL(p, v.dense, v.y, SIZE);
}

#define ROTI(p, ...) (p == F32 ? API(Sroti)(__VA_ARGS__) : API(Droti)(__VA_ARGS__))
#define DOTCI(p, ...) (p == C32 ? API(Cdotci)(__VA_ARGS__) : API(Zdotci)(__VA_ARGS__))

CU_TEST_UNTIL(11, axpyi_and_roti_change_only_the_named_elements) {
    FOR_PRECISIONS(p) FOR_BASES(base) CU_FOR_POINTER_MODES(mode) {
        vectors v = random_vectors(p, base);
        number alpha = random_number(p);
        CU(CU_CALL(p, axpyi, cu, NNZ, scalar(p, alpha), v.values, v.indices, v.dense, base));
        for (int k = 0; k < NNZ; k++) v.y[v.at[k]] += alpha * v.x[k];
        check_both(p, v);
        if (is_complex(p)) continue;

        CU(ROTI(p, cu, NNZ, v.values, v.indices, v.dense, scalar(p, 0.5), scalar(p, 0.75), base));
        for (int k = 0; k < NNZ; k++) {
            number x = v.x[k], y = v.y[v.at[k]];
            v.x[k] = 0.5 * x + 0.75 * y;
            v.y[v.at[k]] = 0.5 * y - 0.75 * x;
        }
        check_both(p, v);
    }
}

CU_TEST_UNTIL(11, gthr_gthrz_and_sctr_move_elements) {
    FOR_PRECISIONS(p) FOR_BASES(base) {
        vectors v = random_vectors(p, base);
        CU(CU_CALL(p, sctr, cu, NNZ, v.values, v.indices, v.dense, base));
        for (int k = 0; k < NNZ; k++) v.y[v.at[k]] = v.x[k];
        check_both(p, v);

        v = random_vectors(p, base);
        CU(CU_CALL(p, gthr, cu, NNZ, v.dense, v.values, v.indices, base));
        for (int k = 0; k < NNZ; k++) v.x[k] = v.y[v.at[k]];
        check_both(p, v);

        v.values = device_memory(NNZ * size_of(p));
        CU(CU_CALL(p, gthrz, cu, NNZ, v.dense, v.values, v.indices, base));
        for (int k = 0; k < NNZ; k++) v.y[v.at[k]] = 0;
        check_both(p, v);
    }
}

CU_TEST_UNTIL(10, doti_and_dotci_sum_products) {
    FOR_PRECISIONS(p) FOR_BASES(base) CU_FOR_POINTER_MODES(mode) {
        vectors v = random_vectors(p, base);
        number plain = 0, conjugated = 0;
        for (int k = 0; k < NNZ; k++) {
            plain += v.x[k] * v.y[v.at[k]];
            conjugated += conj(v.x[k]) * v.y[v.at[k]];
        }
        void* result = scalar(p, 99);
        CU(CU_CALL(p, doti, cu, 0, NULL, NULL, NULL, result, base));
        CHECK(scalar_value(p, result) == 0);
        CU(CU_CALL(p, doti, cu, NNZ, v.values, v.indices, v.dense, result, base));
        CHECK(scalar_value(p, result) == plain);
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, doti, cu, NNZ, v.values, v.indices, v.dense, NULL, 0));
        if (!is_complex(p)) continue;

        CU(DOTCI(p, cu, NNZ, v.values, v.indices, v.dense, result, base));
        CHECK(scalar_value(p, result) == conjugated);
        CU_EXPECT(INVALID_VALUE, DOTCI(p, cu, -1, v.values, v.indices, v.dense, result, base));
    }
}

CU_TEST_UNTIL(11, level_1_takes_empty_vectors_and_refuses_bad_ones) {
    FOR_PRECISIONS(p) {
        vectors v = random_vectors(p, 0);
        void *x = v.values, *y = v.dense, *one = scalar(p, 1);
        CU(CU_CALL(p, axpyi, cu, 0, NULL, NULL, NULL, NULL, 0));
        CU(CU_CALL(p, gthr, cu, 0, NULL, NULL, NULL, 0));
        CU(CU_CALL(p, gthrz, cu, 0, NULL, NULL, NULL, 0));
        CU(CU_CALL(p, sctr, cu, 0, NULL, NULL, NULL, 0));
        CU_EXPECT(NOT_INITIALIZED, CU_CALL(p, axpyi, NULL, NNZ, one, x, v.indices, y, 0));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, axpyi, cu, 0, one, x, v.indices, y, 2));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, gthr, cu, -1, y, x, v.indices, 0));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, gthrz, cu, NNZ, NULL, x, v.indices, 0));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, sctr, cu, NNZ, x, NULL, y, 0));
        if (!is_complex(p))
            CU_EXPECT(INVALID_VALUE, ROTI(p, cu, NNZ, x, v.indices, y, one, NULL, 0));
        check_both(p, v);
    }
}
