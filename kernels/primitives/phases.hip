// Loops that follow one another within a launch. Their parts go by ticket, so a block waits only for
// blocks that are running or done.
#pragma once
#include "prelude.hip"

// Every block calls `complete` the same number of times, and then `finish`.
struct Phases {
    // A counter of the blocks that have finished, and two for each phase, all left at zero.
    i32* tickets;
    int count = 0;

    // Returns when work(k) has been done for every k below `len`, and its writes can be seen.
    template <class Work> DEVICE void complete(i64 len, Work work) {
        i32 *const taken = &tickets[1 + 2 * count++], *const done = taken + 1;
        const i64 parts = gridDim.x;
        for (i64 part; (part = Block<BLOCK>::once([&] { return atomic_add(taken, 1); })) < parts;) {
            for (i64 k : Steps{part * BLOCK + threadIdx.x, len, parts * BLOCK}) work(k);
            __syncthreads();
            if (threadIdx.x == 0) add_release(done, 1);
        }
        if (threadIdx.x == 0)
            while (load_acquire(done) != parts) back_off();
        __syncthreads();
    }

    DEVICE void finish() const {
        if (threadIdx.x != 0 || add_ordered(tickets, 1) != i32(gridDim.x) - 1) return;
        for (int k = 0; k <= 2 * count; k++) store_relaxed(&tickets[k], 0);
    }
};
