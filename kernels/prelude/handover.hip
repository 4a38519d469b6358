// Shared memory through which the waves of one block hand numbers to one another.
#pragma once

#if ON_NVIDIA

// A place in shared memory. Between a wait and the next hand-over every instruction counts, and
// NVIDIA's compiler would work a plain pointer out again there.
template <class T> struct Shared {
    u32 address;

    // The whole wave must give the same.
    static DEVICE Shared at(T* first) {
        return {Wave::shuffle(u32(__cvta_generic_to_shared(first)), 0)};
    }

    DEVICE Shared operator+(int k) const {
        u32 sum = address + k * u32(sizeof(T));
        asm volatile("" : "+r"(sum));
        return {sum};
    }

    DEVICE T& operator[](int k) const { return ((T*)__cvta_shared_to_generic(address))[k]; }

    DEVICE i32 acquire() const {
        i32 word;
        asm volatile("ld.acquire.cta.shared.b32 %0, [%1];" : "=r"(word) : "r"(address) : "memory");
        return word;
    }
    DEVICE void release(i32 word) const {
        asm volatile("st.release.cta.shared.b32 [%0], %1;" ::"r"(address), "r"(word) : "memory");
    }
};

// Has a number worked out here, and not where it is used.
DEVICE void settle(i32& number) { asm volatile("" : "+r"(number)); }

// Leaves the processor to other waves for about this long.
DEVICE void doze(int nanoseconds) { __nanosleep(nanoseconds); }
// Called in every round of a wait that is about to end.
DEVICE void spin() {}

#else

template <class T> struct Shared {
    T* address;

    static DEVICE Shared at(T* first) { return {first}; }
    DEVICE Shared operator+(int k) const { return {address + k}; }
    DEVICE T& operator[](int k) const { return address[k]; }

    DEVICE i32 acquire() const {
        return __hip_atomic_load(address, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP);
    }
    DEVICE void release(i32 word) const {
        __hip_atomic_store(address, word, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_WORKGROUP);
    }
};

DEVICE void settle(i32&) {}
DEVICE void doze(int) { __builtin_amdgcn_s_sleep(2); }
DEVICE void spin() { __builtin_amdgcn_s_sleep(0); }

#endif
