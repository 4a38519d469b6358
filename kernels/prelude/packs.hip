// Neighbouring elements that one instruction moves.
#pragma once

// The host passes an address for one only if it is aligned (`is_packed` in gpu/operands.rs).
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
    T at[N];
};

// Reads a pack as so many Words.
template <class Word, bool STREAMING, class P> DEVICE P load_words(const P* from) {
    constexpr int COUNT = sizeof(P) / sizeof(Word);
    Pack<Word, COUNT> words;
#pragma unroll
    for (int k = 0; k < COUNT; k++)
        words.at[k] = STREAMING ? load_streaming((const Word*)from + k) : load_cached((const Word*)from + k);
    return bit_cast<P>(words);
}

template <bool STREAMING, class P> DEVICE P load_pack(const P* from) {
#if ON_NVIDIA
    if constexpr (sizeof(P) % 16 == 0) return load_words<uint4, STREAMING>(from);
    else if constexpr (sizeof(P) % 8 == 0) return load_words<uint2, STREAMING>(from);
    else if constexpr (sizeof(P) % 4 == 0) return load_words<u32, STREAMING>(from);
    else
#endif
        return *from;
}

template <class T, int N> DEVICE Pack<T, N> load_cached(const Pack<T, N>* from) { return load_pack<false>(from); }
template <class T, int N> DEVICE Pack<T, N> load_streaming(const Pack<T, N>* from) { return load_pack<true>(from); }

// Reads WIDTH elements, which must be a pack if there are several.
template <int WIDTH, class T> DEVICE Pack<T, WIDTH> load_line(const T* from) {
    if constexpr (WIDTH == 1)
        return {{load_cached(from)}};
    else
        return load_cached((const Pack<T, WIDTH>*)from);
}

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

// `value`, but only once all of `packs` are loaded: see `load_together`. Sums that start from it
// cannot be scheduled between the loads.
template <class T, class P, int N> DEVICE T once_loaded(const P (&packs)[N], T value) {
#if ON_NVIDIA
    if constexpr (sizeof(P) >= 4) {
        u32 all = 0;
#pragma unroll
        for (int k = 0; k < N; k++) all |= bit_cast<Pack<u32, sizeof(P) / 4>>(packs[k]).at[0];
        auto words = bit_cast<Pack<u32, sizeof(T) / 4>>(value);
        words.at[0] ^= all & (gridDim.z - 1);
        return bit_cast<T>(words);
    }
#endif
    return value;
}

// `atomic_add` of each element, in global memory.
template <class T, int N> DEVICE void atomic_add(T* to, Pack<T, N> pack) {
#pragma unroll
    for (int k = 0; k < N; k++) atomic_add(to + k, pack.at[k]);
}

#if ON_NVIDIA && __CUDA_ARCH__ >= 900 && 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1201
DEVICE void atomic_add(f32* to, Pack<f32, 4> pack) {
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "f"(pack.at[0]),
                 "f"(pack.at[1]), "f"(pack.at[2]), "f"(pack.at[3]));
}

DEVICE void atomic_add(c32* to, Pack<c32, 2> pack) { atomic_add(&to->re, bit_cast<Pack<f32, 4>>(pack)); }
#endif
