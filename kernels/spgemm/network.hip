// A bitonic sort of N keys for each lane, in registers. Key k has the place N lane + k.
#pragma once
#include "spgemm/products.hip"

// Sorts within each group of `width` lanes. across(lanes, bits, others) gets key k ^ bits of
// lane ^ lanes, for lanes of another team.
template <int N, class Key, class Across>
DEVICE void sort_in_registers(Key (&keys)[N], int width, Across across) {
    auto within = [&](int bits) {
#pragma unroll
        for (int k = 0; k < N; k++) {
            if (k > (k ^ bits)) continue;
            const Key least = smaller(keys[k], keys[k ^ bits]);
            keys[k ^ bits] = larger(keys[k], keys[k ^ bits]);
            keys[k] = least;
        }
    };
    auto exchange = [&](int lanes, int bit, int bits) {
        Key others[N];
        if (bit < TEAM) {
#pragma unroll
            for (int k = 0; k < N; k++) others[k] = Lanes::shuffle_xor(keys[k ^ bits], lanes);
        } else {
            across(lanes, bits, others);
        }
        const bool keeps_low = (threadIdx.x & bit) == 0;
#pragma unroll
        for (int k = 0; k < N; k++)
            keys[k] = keeps_low ? smaller(keys[k], others[k]) : larger(keys[k], others[k]);
    };
#pragma unroll
    for (int run = 1; run < N; run *= 2) {
        within(2 * run - 1);
#pragma unroll
        for (int bit = run / 2; bit > 0; bit /= 2) within(bit);
    }
    for (int run = 1; run < width; run *= 2) {
        exchange(2 * run - 1, run, N - 1);
        for (int bit = run / 2; bit > 0; bit /= 2) exchange(bit, bit, 0);
#pragma unroll
        for (int bit = N / 2; bit > 0; bit /= 2) within(bit);
    }
}

// Where item p stands in shared memory, so that neither neighbouring items nor lanes share a bank.
DEVICE int padded(int p) { return p + u32(p) / 8; }
