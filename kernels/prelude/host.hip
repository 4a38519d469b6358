// Writes to the host's memory. Only NVIDIA's GPUs make them.
#pragma once
#include "prelude.hip"

// The host that sees this also sees the results of earlier kernels.
DEVICE void store_to_host(u64* to, u64 value) {
    __threadfence_system();
    *(volatile u64*)to = value;
}
