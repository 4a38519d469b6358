/* What mocks/cuda.c has seen, and how a test steers it. */
#ifndef MOCK_CUDA_H
#define MOCK_CUDA_H

#include <stddef.h>

typedef struct {
    /* The start of the last module: text, unless a real NVRTC made it. */
    char code[8192];
    /* Queries of contexts and streams, and launches that may begin before earlier work ends. */
    int queries, dependent_launches;
    size_t live_bytes;
    int pools;
    /* Launches that shared scratch with another stream's, in no order, and early frees. */
    int races;
    /* Launches of a kernel, or with memory, that a reset has destroyed. */
    int stale;
} driver_log;

#endif
