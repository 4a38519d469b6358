// Puts keys, and additions to one sum, in order within a team.
#pragma once
#include "primitives/teams.hip"

// The bitonic network whose comparisons all point the same way, and so needs no padding. It calls
// order(low, high) for each of them.
template <int LANES, class Len, class Order> DEVICE void sorting_network(Len count, Order order) {
    for (Len run = 1; run < count; run *= 2) {
        for (Len stride = run; stride > 0; stride /= 2) {
            for (Len pair = Team<LANES>::lane();; pair += LANES) {
                const Len low = 2 * pair - (pair & (stride - 1));
                const Len high = low ^ (stride == run ? 2 * run - 1 : stride);
                if (low >= count) break;
                if (high < count) order(low, high);
            }
            Team<LANES>::sync();
        }
    }
}

template <int LANES, class J, class Len> DEVICE void sort_keys(J* keys, Len count) {
    sorting_network<LANES>(count, [=](Len low, Len high) {
        const J x = keys[low], y = keys[high];
        keys[low] = smaller(x, y);
        keys[high] = larger(x, y);
    });
}

// Adds terms to sums in the order of their lanes, which makes every sum round as a serial loop's.
// In each round the lowest lane that wants a sum has it. Sums that share a claim only take longer.
template <int LANES, int CLAIMS> struct Turns {
    using Members = Team<LANES>;
    static constexpr i32 FREE = LANES;

    i32 claims[CLAIMS];

    DEVICE void clear() {
        for (i64 k : Members::share(0, CLAIMS)) claims[k] = FREE;
    }

    // The lanes that are `waiting` call update(), which changes sum `at`.
    template <class Update> DEVICE void take(bool waiting, i64 at, Update update) {
        const i32 lane = Members::lane();
        i32* claim = &claims[u32(at) % CLAIMS];
        do {
            if (waiting) atomic_min(claim, lane);
            Members::sync();
            if (waiting && atomic_cas(claim, lane, FREE) == lane) {
                update();
                waiting = false;
            }
        } while (Members::sync_any(waiting));
    }
};
