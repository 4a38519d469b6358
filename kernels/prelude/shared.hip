// Addresses in shared memory.
#pragma once
#include "prelude.hip"

// The same pointer, kept in a register. For sm_90 NVIDIA's assembler would work it out again at each
// use, from a special register that is slow to read. Every lane of the wave makes this call.
template <class T> DEVICE T* held_shared(T* pointer) {
#if ON_NVIDIA
    u32 address = Wave::shuffle(u32(__cvta_generic_to_shared(pointer)), Wave::lane());
    return static_cast<T*>(__cvta_shared_to_generic(address));
#else
    return pointer;
#endif
}
