// Sends a small result straight to the host's memory, where the host is waiting for it.
#include "prelude.hip"

// Each of the `len` words goes with the stamp, in one store. The host that sees it also sees the
// results of earlier kernels.
template <int THREADS> KERNEL(THREADS) post(i64 len, const u32* from, i64 stamp, u64* to) {
    if (threadIdx.x >= len) return;
    const u64 letter = u64(stamp) << 32 | from[threadIdx.x];
    __threadfence_system();
    *(volatile u64*)(to + threadIdx.x) = letter;
}
