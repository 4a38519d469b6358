// Asks for global memory ahead of its use. AMD's GPUs have no such instruction.
#pragma once

// What one call brings.
constexpr int PREFETCH_BYTES = 32;

DEVICE void prefetch(const void* address) {
#if ON_NVIDIA
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}
