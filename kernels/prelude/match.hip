// Finds the lanes of a wave that hold the same small number.
#pragma once

// Bit i is set if the low BITS of lane i's `number` are this lane's. The whole wave must call it.
template <int BITS> DEVICE u64 match_any(int number) {
    u64 peers = ~0ull >> (64 - WAVE);
#pragma unroll
    for (int bit = 0; bit < BITS; bit++) {
#if ON_NVIDIA
        // The compiler would spend five instructions on what takes three. The inputs are read
        // before the output is written, so it needs no "=&r", which NVRTC before 12.1 refuses.
        u32 same;
        asm volatile("{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
                     "vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
                     : "=r"(same)
                     : "r"(number), "r"(1 << bit));
        peers &= same;
#else
        const bool set = number >> bit & 1;
        const u64 votes = Wave::ballot(set);
        peers &= set ? votes : ~votes;
#endif
    }
    return peers;
}
