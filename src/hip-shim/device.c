/* Device queries and the table of live allocations. */
#define _XOPEN_SOURCE 700
#include "runtime.h"

#include <pthread.h>
#include <search.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int hipGetDeviceCount(int *count) { return current_device(), STORE(count, 1); }
int hipGetDevice(int *device) { return current_device(), STORE(device, 0); }
int hipSetDevice(int device) { return current_device(), device == 0 ? OK : INVALID_DEVICE; }
int hipDeviceReset(void) { return hipDeviceSynchronize(); }

/* The size of hipDeviceProp_t, which starts with the name, and where it has the other fields that
 * the tests print. */
struct layout {
    size_t size, memory, wave;
};

static int describe(char *properties, int index, struct layout at)
{
    const struct device *device = current_device();
    if (!properties) return INVALID_VALUE;
    if (index != 0) return INVALID_DEVICE;
    memset(properties, 0, at.size);
    memcpy(properties, device->name, sizeof device->name);
    memcpy(properties + at.memory, &device->memory, sizeof device->memory);
    memcpy(properties + at.wave, &device->wave, sizeof device->wave);
    return OK;
}

int hipGetDeviceProperties(char *properties, int index)
{
    return describe(properties, index, (struct layout){792, 256, 276});
}

int hipGetDevicePropertiesR0600(char *properties, int index)
{
    return describe(properties, index, (struct layout){1472, 288, 308});
}

int hipDeviceGetAttribute(int *value, int attribute, int index)
{
    enum { MANAGED_MEMORY = 24 };
    if (index != 0) return INVALID_DEVICE;
    return attribute == MANAGED_MEMORY ? STORE(value, 1) : NOT_SUPPORTED;
}

/* Both numbers are the device's size: what is in use is not counted. */
int hipMemGetInfo(size_t *available, size_t *total)
{
    return available ? STORE(total, *available = current_device()->memory) : INVALID_VALUE;
}

int hipDeviceGetLimit(size_t *value, int limit)
{
    enum { HEAP_SIZE = 2 };
    return limit == HEAP_SIZE ? STORE(value, current_device()->memory) : NOT_SUPPORTED;
}

const char *hipGetErrorString(int error)
{
    static __thread char text[32];
    snprintf(text, sizeof text, "status %d", error);
    return text;
}

struct block {
    void *memory;
    size_t size;
};

static void *live;
static pthread_mutex_t live_lock = PTHREAD_MUTEX_INITIALIZER;

static int compare(const void *a, const void *b)
{
    uintptr_t x = (uintptr_t)((const struct block *)a)->memory;
    uintptr_t y = (uintptr_t)((const struct block *)b)->memory;
    return (x > y) - (x < y);
}

int remember(void *memory, size_t size)
{
    struct block *block = malloc(sizeof *block);
    if (!block) return OUT_OF_MEMORY;
    *block = (struct block){memory, size};
    pthread_mutex_lock(&live_lock);
    void *node = tsearch(block, &live, compare);
    pthread_mutex_unlock(&live_lock);
    if (!node) free(block);
    return node ? OK : OUT_OF_MEMORY;
}

size_t forget(void *memory)
{
    struct block key = {memory, 0};
    pthread_mutex_lock(&live_lock);
    struct block **node = tfind(&key, &live, compare);
    struct block *block = node ? *node : NULL;
    if (block) tdelete(&key, &live, compare);
    pthread_mutex_unlock(&live_lock);
    size_t size = block ? block->size : 0;
    free(block);
    return size;
}
