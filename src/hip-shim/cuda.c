/* A libamdhip64 that forwards memory, stream and graph calls to the CUDA driver, so that AMD's
 * test programs drive the CUDA back end. A hipStream_t is a CUstream, and device 0's primary
 * context is made current on every thread that calls.
 *
 * The driver's allocator is slow and a case makes dozens of allocations, so freed blocks are
 * kept for reuse. HIP_ON_CUDA_EXACT=1 turns that off, for a memory checker. */
#define _XOPEN_SOURCE 700
#include "runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Exported names, version suffix included. A CUdeviceptr is passed like a pointer on LP64. */
#define DRIVER_CALLS(X)                                                                            \
    X(cuInit, (unsigned flags))                                                                    \
    X(cuDeviceGet, (int *device, int ordinal))                                                     \
    X(cuDeviceGetName, (char *name, int length, int device))                                       \
    X(cuDeviceTotalMem_v2, (size_t * bytes, int device))                                           \
    X(cuDevicePrimaryCtxRetain, (void **context, int device))                                      \
    X(cuCtxSetCurrent, (void *context))                                                            \
    X(cuCtxSynchronize, (void))                                                                    \
    X(cuMemAlloc_v2, (void **memory, size_t size))                                                 \
    X(cuMemAllocManaged, (void **memory, size_t size, unsigned flags))                             \
    X(cuMemHostAlloc, (void **memory, size_t size, unsigned flags))                                \
    X(cuMemFree_v2, (void *memory))                                                                \
    X(cuMemFreeHost, (void *memory))                                                               \
    X(cuMemcpy, (void *to, const void *from, size_t size))                                         \
    X(cuMemcpyAsync, (void *to, const void *from, size_t size, void *stream))                      \
    X(cuMemsetD8_v2, (void *to, unsigned char byte, size_t size))                                  \
    X(cuStreamCreate, (void **stream, unsigned flags))                                             \
    X(cuStreamDestroy_v2, (void *stream))                                                          \
    X(cuStreamSynchronize, (void *stream))                                                         \
    X(cuStreamBeginCapture_v2, (void *stream, int mode))                                           \
    X(cuStreamEndCapture, (void *stream, void **graph))                                            \
    X(cuGraphInstantiateWithFlags, (void **exec, void *graph, unsigned long long flags))           \
    X(cuGraphLaunch, (void *exec, void *stream))                                                   \
    X(cuGraphDestroy, (void *graph))                                                               \
    X(cuGraphExecDestroy, (void *exec))

#define DECLARE(name, parameters) int(*name) parameters;
static struct {
    DRIVER_CALLS(DECLARE)
} driver;

static struct device gpu = {.wave = 32};
static void *context;
static int exact;

static void die(const char *what, int status)
{
    fflush(stdout);
    fprintf(stderr, "HIP on CUDA: %s (status %d)\n", what, status);
    _exit(EXIT_FAILURE);
}

static void require(int status, const char *what)
{
    if (status != OK) die(what, status);
}

static void look_up(void *library, const char *name, void *slot)
{
    void *address = library ? dlsym(library, name) : NULL;
    if (!address) die(dlerror(), NOT_SUPPORTED);
    memcpy(slot, &address, sizeof address);
}

static void start(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define BIND(name, parameters) look_up(library, #name, &driver.name);
    DRIVER_CALLS(BIND)

    int device;
    require(driver.cuInit(0), "cuInit failed");
    require(driver.cuDeviceGet(&device, 0), "no device");
    require(driver.cuDeviceGetName(gpu.name, sizeof gpu.name, device), "no device name");
    require(driver.cuDeviceTotalMem_v2(&gpu.memory, device), "no memory size");
    require(driver.cuDevicePrimaryCtxRetain(&context, device), "no primary context");
    exact = getenv("HIP_ON_CUDA_EXACT") != NULL;
}

const struct device *current_device(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static __thread int entered;
    if (!entered) {
        pthread_once(&once, start);
        require(driver.cuCtxSetCurrent(context), "cannot make the context current");
        entered = 1;
    }
    return &gpu;
}

/* After a fault in a kernel the context fails every call. End the process, so that the runner
 * blames this case alone and starts another for the rest. */
static int survive(int status)
{
    enum { ILLEGAL_ADDRESS = 700, TIMEOUT = 702, ASSERT = 710, STACK = 714, LAUNCH_FAILED = 719 };
    if (status == ILLEGAL_ADDRESS || status == TIMEOUT || status == ASSERT ||
        (status >= STACK && status <= LAUNCH_FAILED))
        die("a kernel faulted", status);
    return status;
}

#define FORWARD(call) (current_device(), survive(driver.call))

int hipDeviceSynchronize(void) { return FORWARD(cuCtxSynchronize()); }

/* ---- Memory ---- */

/* Shelf k of a pool holds free blocks of SMALLEST << k bytes. */
enum { SMALLEST = 512, SHELVES = 16, SHELF_LENGTH = 32 };
enum pool { DEVICE, PINNED };
static struct shelf {
    void *blocks[SHELF_LENGTH];
    int count;
} shelves[2][SHELVES];
static pthread_mutex_t shelf_lock = PTHREAD_MUTEX_INITIALIZER;

static int shelf_for(size_t size)
{
    for (int k = 0; k < SHELVES && !exact; k++)
        if (size <= (size_t)SMALLEST << k) return k;
    return -1;
}

static int driver_allocate(enum pool pool, void **out, size_t size)
{
    if (pool == PINNED) return FORWARD(cuMemHostAlloc(out, size, 0));
    return FORWARD(cuMemAlloc_v2(out, size));
}

static int driver_free(enum pool pool, void *memory)
{
    return pool == PINNED ? FORWARD(cuMemFreeHost(memory)) : FORWARD(cuMemFree_v2(memory));
}

/* Unlike the driver, HIP answers a request for zero bytes with a null pointer. */
static int allocate(enum pool pool, void **out, size_t size)
{
    current_device();
    if (!out) return INVALID_VALUE;
    *out = NULL;
    if (size == 0) return OK;
    int k = shelf_for(size);
    if (k < 0) return driver_allocate(pool, out, size);

    struct shelf *shelf = &shelves[pool][k];
    pthread_mutex_lock(&shelf_lock);
    if (shelf->count > 0) *out = shelf->blocks[--shelf->count];
    pthread_mutex_unlock(&shelf_lock);
    int status = *out ? OK : driver_allocate(pool, out, (size_t)SMALLEST << k);
    return status ? status : remember(*out, size);
}

static int release(enum pool pool, void *memory)
{
    if (!memory) return OK;
    size_t size = forget(memory);
    /* Freeing waits for the work that may still use the block. */
    if (size == 0 || hipDeviceSynchronize() != OK) return driver_free(pool, memory);

    struct shelf *shelf = &shelves[pool][shelf_for(size)];
    pthread_mutex_lock(&shelf_lock);
    int kept = shelf->count < SHELF_LENGTH;
    if (kept) shelf->blocks[shelf->count++] = memory;
    pthread_mutex_unlock(&shelf_lock);
    return kept ? OK : driver_free(pool, memory);
}

int hipMalloc(void **out, size_t size) { return allocate(DEVICE, out, size); }
int hipHostMalloc(void **out, size_t size, unsigned flags) { return allocate(PINNED, out, size); }
int hipFree(void *memory) { return release(DEVICE, memory); }
int hipHostFree(void *memory) { return release(PINNED, memory); }

int hipMallocManaged(void **out, size_t size, unsigned flags)
{
    enum { ATTACH_GLOBAL = 1 };
    return size ? FORWARD(cuMemAllocManaged(out, size, ATTACH_GLOBAL)) : STORE(out, NULL);
}

/* With unified addressing the driver infers the direction, as HIP does. */
int hipMemcpy(void *to, const void *from, size_t size, int kind)
{
    if (size == 0) return OK;
    return to && from ? FORWARD(cuMemcpy(to, from, size)) : INVALID_VALUE;
}

int hipMemcpyAsync(void *to, const void *from, size_t size, int kind, void *stream)
{
    if (size == 0) return OK;
    return to && from ? FORWARD(cuMemcpyAsync(to, from, size, stream)) : INVALID_VALUE;
}

int hipMemset(void *to, int byte, size_t size)
{
    return size ? FORWARD(cuMemsetD8_v2(to, (unsigned char)byte, size)) : OK;
}

/* ---- Streams and graphs ---- */

/* Flags of 0 order the stream with the null stream, on which the copies above run. */
int hipStreamCreate(void **stream) { return FORWARD(cuStreamCreate(stream, 0)); }
int hipStreamDestroy(void *stream) { return FORWARD(cuStreamDestroy_v2(stream)); }
int hipStreamSynchronize(void *stream) { return FORWARD(cuStreamSynchronize(stream)); }

/* The capture modes have the same numbers in both. */
int hipStreamBeginCapture(void *stream, int mode)
{
    return FORWARD(cuStreamBeginCapture_v2(stream, mode));
}

int hipStreamEndCapture(void *stream, void **graph)
{
    return FORWARD(cuStreamEndCapture(stream, graph));
}

int hipGraphInstantiate(void **exec, void *graph, void *node, char *log, size_t size)
{
    return FORWARD(cuGraphInstantiateWithFlags(exec, graph, 0));
}

int hipGraphLaunch(void *exec, void *stream) { return FORWARD(cuGraphLaunch(exec, stream)); }
int hipGraphDestroy(void *graph) { return FORWARD(cuGraphDestroy(graph)); }
int hipGraphExecDestroy(void *exec) { return FORWARD(cuGraphExecDestroy(exec)); }
