// A wave's sums of the rows in a sequence of tiles, each of DEPTH * WAVE terms.
//
// Neighbouring lanes fetch neighbouring terms, so that they share requests to memory. The terms pass
// through shared memory, so that each lane can add up DEPTH in a row, and a segmented scan joins the lanes.
#pragma once
#include "spmv/operands.hip"

template <class T, int DEPTH> struct Segments {
    // A gap after each round of the banks lets lanes read either neighbouring terms, or DEPTH each.
    static constexpr u32 ROUND = 128 / sizeof(T), GAP = 16 / sizeof(T), TILE = DEPTH * WAVE;
    static DEVICE u32 place(u32 k) { return k + k / ROUND * GAP; }

    struct alignas(16) Stage {
        T at[TILE + TILE / ROUND * GAP];
    };

    Stage& stage;
    // The sum so far of the row that has not ended, in parts over the lanes.
    T open = T(0);
    // Otherwise the first lane has all of it.
    bool is_spread = false;

    // A lane's `terms` are WAVE apart, and bit u of its `ends` tells whether a row ends with term
    // lane * DEPTH + u. Returns how many do, and leaves their sums at the start of the stage.
    DEVICE u32 add(const T (&terms)[DEPTH], u32 ends) {
        const u32 lane = Whole::lane();
        if (!Whole::any(ends != 0)) {
#pragma unroll
            for (int u = 0; u < DEPTH; u++) open += terms[u];
            return is_spread = true, 0;
        }
        T sum = rest();
        const u32 count = __popc(ends);
        // Votes on each bit of the counts do not wait for one another, as a scan's shuffles would.
        u32 earlier = 0, total = 0;
#pragma unroll
        for (u32 bit = 1; bit <= DEPTH; bit *= 2) {
            const u64 votes = Whole::ballot(count & bit);
            earlier += bit * Whole::rank(votes), total += bit * __popcll(votes);
        }
        Whole::sync();
#pragma unroll
        for (int u = 0; u < DEPTH; u++) stage.at[place(lane) + place(u * WAVE)] = terms[u];
        Whole::sync();
        const Pack<T, DEPTH> mine = *(const Pack<T, DEPTH>*)(stage.at + place(lane * DEPTH));
        Whole::sync();
        T* const sums = stage.at + earlier;
        T* next = sums;
#pragma unroll
        for (int u = 0; u < DEPTH; u++) {
            sum += mine.at[u];
            if (ends >> u & 1) *next++ = sum, sum = T(0);
        }
        // The first lane gets what the last leaves open.
        const T before = Whole::shuffle(segmented_scan(sum, ends != 0), (lane + WAVE - 1) % WAVE);
        if (lane && ends) *sums += before;
        open = lane ? T(0) : before;
        Whole::sync();
        return total;
    }

    // The open row's sum on the first lane, and zero on the others.
    DEVICE T rest() {
        if (is_spread) open = Whole::sum(open), is_spread = false;
        return Whole::lane() ? T(0) : open;
    }
};
