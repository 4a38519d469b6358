// Neighbouring elements that one instruction moves.
#pragma once

// The host passes an address for one only if it is aligned (`is_packed` in gpu/operands.rs).
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
    T at[N];
};

// A write to global memory that will not be read again, and so should be first to leave the cache.
template <class T, int N> DEVICE void store_streaming(Pack<T, N>* to, Pack<T, N> pack) {
#if ON_NVIDIA
    if constexpr (sizeof(pack) == 16) {
        Pack<u32, 4> words = bit_cast<Pack<u32, 4>>(pack);
        asm volatile("st.global.cs.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words.at[0]),
                     "r"(words.at[1]), "r"(words.at[2]), "r"(words.at[3])
                     : "memory");
        return;
    }
#endif
    *to = pack;
}
