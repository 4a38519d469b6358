// What every kernel file starts from. Vendor-specific spellings live under prelude/ and nowhere else.
//
// The compiler defines WAVE, the device's wave size. No system header can be included.
#pragma once

#if defined(__CUDACC_RTC__)
#define ON_NVIDIA 1
#else
#define ON_NVIDIA 0
#endif

// A kernel's parameters are pointers, 8-byte numbers, and structs of those, so that the host packs
// them as plain words. Flags and small counts travel as i64 too.
#define KERNEL(threads) __global__ void __launch_bounds__(threads)
#define DEVICE __device__ __forceinline__

// A KERNEL that may use as many registers as still let `blocks` share a processor. Left alone,
// NVIDIA's compiler saves registers by waiting for one load before it issues the next.
#if ON_NVIDIA
#define RESIDENT_KERNEL(threads, blocks) __global__ void __launch_bounds__(threads, blocks)
#else
#define RESIDENT_KERNEL(threads, blocks) KERNEL(threads)
#endif

// The block size of `Stream::for_each`.
constexpr int BLOCK = 256;

#include "prelude/numbers.hip"

#include "prelude/narrow.hip"

#include "prelude/lanes.hip"
#include "prelude/memory.hip"
#include "prelude/views.hip"
