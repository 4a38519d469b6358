// Atomics, cache hints, and the ordered accesses through which blocks talk to one another.
#pragma once

// Unordered read-modify-writes, on global or shared memory. Each returns the old value.
DEVICE i32 atomic_add(i32* to, i32 value) { return atomicAdd(to, value); }
DEVICE u32 atomic_add(u32* to, u32 value) { return atomicAdd(to, value); }
DEVICE i64 atomic_add(i64* to, i64 value) { return i64(atomicAdd((u64*)to, u64(value))); }
DEVICE f32 atomic_add(f32* to, f32 value) { return atomicAdd(to, value); }
DEVICE f64 atomic_add(f64* to, f64 value) { return atomicAdd(to, value); }

// The two parts are added separately.
template <class R> DEVICE Complex<R> atomic_add(Complex<R>* to, Complex<R> value) {
    return {atomic_add(&to->re, value.re), atomic_add(&to->im, value.im)};
}

DEVICE i32 atomic_exchange(i32* to, i32 value) { return atomicExch(to, value); }
DEVICE i64 atomic_exchange(i64* to, i64 value) { return i64(atomicExch((u64*)to, u64(value))); }

DEVICE i32 atomic_cas(i32* to, i32 expected, i32 value) { return atomicCAS(to, expected, value); }
DEVICE i64 atomic_cas(i64* to, i64 expected, i64 value) {
    return i64(atomicCAS((u64*)to, u64(expected), u64(value)));
}

// Between blocks, data is published by `store_release` (or an ordered add) on a flag, and read only
// after `load_acquire` saw that flag. A word that is its own flag needs only the relaxed forms.
// All of these are for 4- and 8-byte words in global memory.
#if ON_NVIDIA

template <class I> DEVICE I atomic_min(I* to, I value) { return atomicMin(to, value); }
template <class I> DEVICE I atomic_max(I* to, I value) { return atomicMax(to, value); }

#define ORDERED_ACCESS(load, store, load_order, store_order)                                       \
    template <class T> DEVICE T load(const T* from) {                                              \
        if constexpr (sizeof(T) == 4) {                                                            \
            u32 bits;                                                                              \
            asm volatile("ld." load_order ".gpu.b32 %0, [%1];" : "=r"(bits) : "l"(from) : "memory"); \
            return bit_cast<T>(bits);                                                              \
        } else {                                                                                   \
            u64 bits;                                                                              \
            asm volatile("ld." load_order ".gpu.b64 %0, [%1];" : "=l"(bits) : "l"(from) : "memory"); \
            return bit_cast<T>(bits);                                                              \
        }                                                                                          \
    }                                                                                              \
    template <class T> DEVICE void store(T* to, T value) {                                         \
        if constexpr (sizeof(T) == 4)                                                              \
            asm volatile("st." store_order ".gpu.b32 [%0], %1;" ::"l"(to), "r"(bit_cast<u32>(value)) \
                         : "memory");                                                              \
        else                                                                                       \
            asm volatile("st." store_order ".gpu.b64 [%0], %1;" ::"l"(to), "l"(bit_cast<u64>(value)) \
                         : "memory");                                                              \
    }
ORDERED_ACCESS(load_acquire, store_release, "acquire", "release")
ORDERED_ACCESS(load_relaxed, store_relaxed, "relaxed", "relaxed")
#undef ORDERED_ACCESS

template <class I> DEVICE I add_ordered(I* to, I value) {
    __threadfence();
    I old = atomic_add(to, value);
    __threadfence();
    return old;
}

// The release half of `add_ordered`. An acquire would also empty the processor's first cache.
DEVICE i32 add_release(i32* to, i32 value) {
    i32 old;
    asm volatile("atom.release.gpu.add.s32 %0, [%1], %2;" : "=r"(old) : "l"(to), "r"(value) : "memory");
    return old;
}

// Called once in every round of a polling loop.
DEVICE void back_off() { __nanosleep(20); }

#else

template <class I> DEVICE I atomic_min(I* to, I value) {
    return __hip_atomic_fetch_min(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
template <class I> DEVICE I atomic_max(I* to, I value) {
    return __hip_atomic_fetch_max(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

// On CDNA 3 and 4 a release must wait for its write-back of the L2 cache, but LLVM drops that wait
// if it sees no load or store in flight (llvm-project pull request 178316). So there a release is a
// fence, a wait that is spelled out, and then a write whose order has no release in it.
#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__)
constexpr int STORE_ORDER = __ATOMIC_RELAXED, UPDATE_ORDER = __ATOMIC_ACQUIRE;
DEVICE void before_release() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
    asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
}
#else
constexpr int STORE_ORDER = __ATOMIC_RELEASE, UPDATE_ORDER = __ATOMIC_ACQ_REL;
DEVICE void before_release() {}
#endif

template <class T> DEVICE T load_relaxed(const T* from) {
    return __hip_atomic_load(from, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
template <class T> DEVICE T load_acquire(const T* from) {
    return __hip_atomic_load(from, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT);
}
template <class T> DEVICE void store_relaxed(T* to, T value) {
    __hip_atomic_store(to, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
template <class T> DEVICE void store_release(T* to, T value) {
    before_release();
    __hip_atomic_store(to, value, STORE_ORDER, __HIP_MEMORY_SCOPE_AGENT);
}
template <class I> DEVICE I add_ordered(I* to, I value) {
    before_release();
    return __hip_atomic_fetch_add(to, value, UPDATE_ORDER, __HIP_MEMORY_SCOPE_AGENT);
}

DEVICE i32 add_release(i32* to, i32 value) {
    before_release();
    return __hip_atomic_fetch_add(to, value, STORE_ORDER, __HIP_MEMORY_SCOPE_AGENT);
}

DEVICE void back_off() { __builtin_amdgcn_s_sleep(1); }

#endif

// A read of data that the kernel never writes, and will want again.
template <class T> DEVICE T load_cached(const T* from) {
#if ON_NVIDIA
    return __ldg(from);
#else
    return *from;
#endif
}

// A read of data that will not be wanted again, and so should be the first to leave the cache.
template <class T> DEVICE T load_streaming(const T* from) {
#if ON_NVIDIA
    return __ldcs(from);
#else
    return __builtin_nontemporal_load(from);
#endif
}

DEVICE f16 load_cached(const f16* from) { return bit_cast<f16>(load_cached(&from->bits)); }
DEVICE f16 load_streaming(const f16* from) { return bit_cast<f16>(load_streaming(&from->bits)); }
DEVICE bf16 load_cached(const bf16* from) { return bit_cast<bf16>(load_cached(&from->bits)); }
DEVICE bf16 load_streaming(const bf16* from) { return bit_cast<bf16>(load_streaming(&from->bits)); }

template <class R> DEVICE Complex<R> load_cached(const Complex<R>* from) {
    return {load_cached(&from->re), load_cached(&from->im)};
}
template <class R> DEVICE Complex<R> load_streaming(const Complex<R>* from) {
    return {load_streaming(&from->re), load_streaming(&from->im)};
}

template <class R> DEVICE NarrowComplex<R> load_cached(const NarrowComplex<R>* from) {
    NarrowComplex<R> z;
    z.re = load_cached(&from->re), z.im = load_cached(&from->im);
    return z;
}
template <class R> DEVICE NarrowComplex<R> load_streaming(const NarrowComplex<R>* from) {
    NarrowComplex<R> z;
    z.re = load_streaming(&from->re), z.im = load_streaming(&from->im);
    return z;
}

// What `from` points to, unless it is null. AMD's compiler would merge the two reads into one from
// either address, and copy `otherwise` to scratch memory for it. The fence is no instruction.
template <class T> DEVICE T load_or(const T* from, const T& otherwise) {
#if ON_NVIDIA
    return from ? *from : otherwise;
#else
    if (!from) return otherwise;
    T value = *from;
    __atomic_signal_fence(__ATOMIC_ACQUIRE);
    return value;
#endif
}

// A pointer to global memory that is worked out once. NVIDIA's compiler would otherwise redo its
// 64-bit arithmetic at every conditional access.
template <class T> DEVICE T* precomputed(T* pointer) {
#if ON_NVIDIA
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
}

// Has all of `values` loaded before the first is used. Short of registers, NVIDIA's compiler would
// wait for one load before it issues the next. Grids are one-dimensional, so no bit changes.
template <class T, int N> DEVICE void load_together(T (&values)[N]) {
#if ON_NVIDIA
    if constexpr (sizeof(T) >= 4) {
        struct Words {
            u32 at[sizeof(T) / 4];
        };
        Words first = bit_cast<Words>(values[0]);
        u32 others = 0;
#pragma unroll
        for (int k = 1; k < N; k++) others |= bit_cast<Words>(values[k]).at[0];
        first.at[0] ^= others & (gridDim.z - 1);
        values[0] = bit_cast<T>(first);
    }
#endif
}
