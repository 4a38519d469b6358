#include "harness.h"

TEST(a_pentadiagonal_system_may_have_three_or_four_rows) {
    /* 5 on the diagonal and 1 beside it, with x = (1, 2, ...). */
    number ones[] = {1, 1, 1, 1}, fives[] = {5, 5, 5, 5}, b[][4] = {{10, 14, 18}, {10, 18, 22, 25}};
    FOR_PRECISIONS(p) for (int m = 3; m <= 4; m++) {
        void *side = upload(p, ones, m), *middle = upload(p, fives, m), *x = upload(p, b[m - 3], m);
        size_t bytes;
        OK(CALL(p, gpsv_interleaved_batch_buffer_size, handle, 0, m, side, side, middle, side, side, x, 1, 1, &bytes));
        OK(CALL(p, gpsv_interleaved_batch, handle, 0, m, side, side, middle, side, side, x, 1, 1, workspace(bytes)));
        CHECK_NEAR(p, x, ((number[]){1, 2, 3, 4}), m, 16);
    }
}
