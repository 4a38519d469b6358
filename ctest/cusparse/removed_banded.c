#include "cusparse_removed.h"

enum { M = 70, LD = 73, SYSTEMS = 3, LEN = LD * SYSTEMS };

CU_TEST_UNTIL(10, gtsv_solves_without_a_buffer) {
    FOR_PRECISIONS(p) for (int routine = 0; routine < 3; routine++) {
        bool batch = routine == 2;
        number *lower = random_numbers(p, LEN), *middle = random_numbers(p, LEN);
        number *upper = random_numbers(p, LEN), *x = random_numbers(p, LEN), *b = NEW(number, LEN);
        for (int k = 0; k < LEN; k++) middle[k] += 6;
        for (int k = 0; k < LEN; k++) {
            int i = k % LD, row = batch ? k : i;
            b[k] = i >= M ? x[k] : middle[row] * x[k];
            if (i > 0 && i < M) b[k] += lower[row] * x[k - 1];
            if (i < M - 1) b[k] += upper[row] * x[k + 1];
        }
        void *dl = upload(p, lower, LEN), *d = upload(p, middle, LEN), *du = upload(p, upper, LEN);
        void* sides = upload(p, b, LEN);
#define GTSV(ld)                                                                                   \
    (routine == 0   ? CU_CALL(p, gtsv, cu, M, SYSTEMS, dl, d, du, sides, ld)                       \
     : routine == 1 ? CU_CALL(p, gtsv_nopivot, cu, M, SYSTEMS, dl, d, du, sides, ld)               \
                    : CU_CALL(p, gtsvStridedBatch, cu, M, dl, d, du, sides, SYSTEMS, ld))
        CU_EXPECT(INVALID_VALUE, GTSV(M - 1));
        CU(GTSV(LD));
        /* The diagonal is nearly twice the rest of its row, so errors do not grow. */
        CHECK_NEAR(p, sides, x, LEN, 32);
    }
}
