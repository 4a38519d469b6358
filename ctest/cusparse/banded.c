#include "cusparse_harness.h"

typedef enum { GTSV, NO_PIVOT, STRIDED, INTERLEAVED, PENTADIAGONAL } routine;

/* `count` systems of m rows. A tridiagonal routine uses the middle three diagonals. */
typedef struct {
    routine r;
    precision p;
    int algo, m, count, ld;
    void *d[5], *x;
} systems;

#define THREE(s) s.d[1], s.d[2], s.d[3]
#define ROUTINE(s, phase, last)                                                                    \
    (s.r == GTSV ? CU_CALL(s.p, gtsv2##phase, cu, s.m, s.count, THREE(s), s.x, s.ld, last)         \
     : s.r == NO_PIVOT                                                                             \
         ? CU_CALL(s.p, gtsv2_nopivot##phase, cu, s.m, s.count, THREE(s), s.x, s.ld, last)         \
     : s.r == STRIDED                                                                              \
         ? CU_CALL(s.p, gtsv2StridedBatch##phase, cu, s.m, THREE(s), s.x, s.count, s.ld, last)     \
     : s.r == INTERLEAVED                                                                          \
         ? CU_CALL(s.p, gtsvInterleavedBatch##phase, cu, s.algo, s.m, THREE(s), s.x, s.count,      \
                   last)                                                                           \
         : CU_CALL(s.p, gpsvInterleavedBatch##phase, cu, s.algo, s.m, s.d[0], THREE(s), s.d[4],    \
                   s.x, s.count, last))

static cusparseStatus_t query(systems s, size_t* size) { return ROUTINE(s, _bufferSizeExt, size); }
static cusparseStatus_t solve(systems s, void* buffer) { return ROUTINE(s, , buffer); }

/* Solves diagonally dominant systems for a known x. The size query gets null arrays. */
static void check(routine r, precision p, int algo, int m, int count) {
    context("routine %d, precision %d, algorithm %d, m %d, count %d", r, p, algo, m, count);
    bool interleaved = r >= INTERLEAVED;
    systems s = {r, p, algo, m, count, m + 1, {NULL}, NULL};
    size_t size;
    CU(query(s, &size));

    int reach = r == PENTADIAGONAL ? 2 : 1, len = (interleaved ? m : s.ld) * count;
    int down = interleaved ? count : 1, across = interleaved ? 1 : s.ld;
    number *x = random_numbers(p, len), *b = NEW(number, len), *diagonals[5];
    for (int at = 0; at < len; at++) b[at] = x[at];
    for (int k = 0; k < 5; k++) diagonals[k] = random_numbers(p, len);
    for (int row = 0; row < m * count; row++) {
        int i = row % m, at = i * down + row / m * across, entry = r <= NO_PIVOT ? i : at;
        diagonals[2][entry] = 12;
        b[at] = 0;
        for (int k = -reach; k <= reach; k++) {
            if (i + k >= 0 && i + k < m)
                b[at] += diagonals[2 + k][entry] * x[at + k * down];
            else
                diagonals[2 + k][entry] = 0;
        }
    }
    for (int k = 0; k < 5; k++) s.d[k] = upload(p, diagonals[k], len);
    s.x = upload(p, b, len);
    CU(solve(s, device_memory(size)));
    CHECK_NEAR(p, s.x, x, len, 32);
}

CU_TEST(gtsv2_solves) { FOR_PRECISIONS(p) check(GTSV, p, 0, 131, 3); }
CU_TEST(gtsv2_nopivot_solves) { FOR_PRECISIONS(p) check(NO_PIVOT, p, 0, 131, 3); }
CU_TEST(a_strided_batch_is_solved) { FOR_PRECISIONS(p) check(STRIDED, p, 0, 17, 11); }
CU_TEST(a_pentadiagonal_batch_is_solved) { FOR_PRECISIONS(p) check(PENTADIAGONAL, p, 0, 17, 11); }

CU_TEST(an_interleaved_batch_is_solved_by_every_algorithm) {
    FOR_PRECISIONS(p) for (int algo = 0; algo < 3; algo++) check(INTERLEAVED, p, algo, 17, 11);
}

CU_TEST_BEYOND(banded_systems_may_be_tiny_or_none) {
    for (routine r = GTSV; r <= PENTADIAGONAL; r++) {
        for (int m = 0; m < 5; m++) check(r, F64, 0, m, 3);
        check(r, F64, 0, 4, 0);
    }
}

CU_TEST(banded_solvers_refuse_bad_arguments) {
    void* a = device_memory(256);
    size_t size;
    FOR_PRECISIONS(p) for (routine r = GTSV; r <= PENTADIAGONAL; r++) {
        systems s = {r, p, 0, -1, 1, 4, {a, a, a, a, a}, a};
        CU_EXPECT(INVALID_VALUE, solve(s, a));
        if (r == STRIDED)
            CU_EXPECT(INVALID_VALUE, query(s, &size));
        else
            CU_DIFFERS(INVALID_VALUE, SUCCESS, query(s, &size));
    }
    CU_EXPECT(NOT_INITIALIZED, API(Dgtsv2)(NULL, 4, 1, a, a, a, a, 4, a));
    CU_EXPECT(INVALID_VALUE, API(Dgtsv2)(cu, 4, 1, a, a, a, a, 3, a));
    CU_EXPECT(INVALID_VALUE, API(DgtsvInterleavedBatch)(cu, 3, 4, a, a, a, a, 1, a));
    CU_DIFFERS(SUCCESS, INVALID_VALUE, API(Dgtsv2StridedBatch)(cu, 4, a, a, a, a, 0, 4, a));
}
