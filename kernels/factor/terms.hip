// The terms of a row are the products that its entries lose.
//
// A row takes a step for each lower entry, with the earlier row of that entry's column. Each other
// column that the two rows share is a term. They depend on the pattern alone, and finding them is
// most of the work.
#pragma once
#include "prelude.hip"

// A row has at most this many entries below the diagonal, or from the diagonal on.
constexpr int LONGEST_SIDE = 128;
static_assert(2 * LONGEST_SIDE <= 256, "a byte holds any place in a row");

// The row's entry `own` has the column of the one that lies `offset` from the earlier row's diagonal:
// after it for LU, and before it for Cholesky, where each step closes with a term of offset 0.
struct Term {
    u32 bytes; // one word, so that a load of it need not be waited for until it is used

    static DEVICE Term of(u32 step, u32 own, u32 offset, bool urgent) {
        return {step | own << 8 | offset << 16 | u32(urgent) << 24};
    }
    DEVICE int step() const { return bytes & 255; }
    DEVICE int own() const { return bytes >> 8 & 255; }
    DEVICE int offset() const { return bytes >> 16 & 255; }
    // Whether the earlier row is among the last that this one waits for.
    DEVICE bool is_urgent() const { return bytes >> 24; }
};

// A row, in the order of levels. Its list has the position of each step's pivot, and then its terms.
struct alignas(16) RowTask {
    i32 row, level, begin, lower, count, terms;
    i64 list;
};
constexpr int TASK_WORDS = 8;
static_assert(sizeof(RowTask) == 4 * TASK_WORDS, "the host allocates by words");
