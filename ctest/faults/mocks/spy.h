/* What the mock runtimes have seen, and how a test steers them. */
#ifndef SPY_H
#define SPY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int launches, waits, compilations, allocations;
    /* What is allocated now. */
    size_t live_bytes;
    int live_pools, from_default_pool, from_own_pool;
    unsigned long long pool_threshold;
    /* Pools give nothing. Plain allocations fail until a pool is trimmed. */
    bool pools_fail, needs_trim;
    /* Launches of another device's kernel, or with another device's memory. */
    int strays;
    /* From now on every call fails, as after the runtime's own exit handlers. */
    bool shut_down;
    /* The addresses that launches were given in blocks allocated while `watching`. */
    bool watching;
    char* watched[256];
    size_t watched_count;
} spy;

/* Hooks of mocks/starve.c, if it is in the process. */
bool starve_refuses(void) __attribute__((weak));
void starve_count(int blocks) __attribute__((weak));

#endif
