// Sends a small result straight to the host's memory, where the host is waiting for it.
#include "prelude/host.hip"

// Each of the `len` words goes with the stamp, in one store.
template <int THREADS> KERNEL(THREADS) post(i64 len, const u32* from, i64 stamp, u64* to) {
    if (threadIdx.x < len) store_to_host(to + threadIdx.x, u64(stamp) << 32 | from[threadIdx.x]);
}
