/* A layer over the simulated GPU that counts calls, fails allocations, and shows two devices.
 *
 * It is built as libamdhip64.so.7, which the library tries first. What it does not define is found
 * in the simulated GPU, on which it depends.
 */
#define _GNU_SOURCE
#include "spy.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { OUT_OF_MEMORY = 2, DEINITIALIZED = 4, INVALID_DEVICE = 101, DEVICES = 2 };

#define NEXT(name) ((int (*)())dlsym(RTLD_NEXT, #name))
#define COUNT(what) __atomic_fetch_add(&the_spy.what, 1, __ATOMIC_RELAXED)

/* An allocation, or a loaded kernel. */
typedef struct block {
    char* start;
    size_t bytes;
    int device;
    bool watched;
    struct block* next;
} block;

spy the_spy;
static block* blocks;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread int current;

static void remember(void* start, size_t bytes) {
    block* new = malloc(sizeof *new);
    if (!new) abort();
    pthread_mutex_lock(&lock);
    *new = (block){start, bytes, current, the_spy.watching && bytes > 1, blocks};
    blocks = new;
    the_spy.live_bytes += bytes > 1 ? bytes : 0;
    pthread_mutex_unlock(&lock);
}

/* The link that leads to the block with this address, or the last one. */
static block** find(char* address) {
    block** link = &blocks;
    while (*link && (size_t)(address - (*link)->start) >= (*link)->bytes) link = &(*link)->next;
    return link;
}

static void inspect(char* address) {
    pthread_mutex_lock(&lock);
    const block* owner = *find(address);
    the_spy.strays += owner && owner->device != current;
    if (owner && owner->watched && the_spy.watched_count < sizeof the_spy.watched / sizeof address)
        the_spy.watched[the_spy.watched_count++] = address;
    pthread_mutex_unlock(&lock);
}

static int allocate(int (*next)(), void** start, size_t bytes, void* pool, void* stream) {
    if (starve_refuses && starve_refuses()) return OUT_OF_MEMORY;
    int status = next(start, bytes, pool, stream);
    if (status != 0 || bytes == 0) return status;
    remember(*start, bytes);
    COUNT(allocations);
    if (starve_count) starve_count(1);
    return 0;
}

static int release(int (*next)(), void* start, void* stream) {
    if (the_spy.shut_down) return DEINITIALIZED;
    pthread_mutex_lock(&lock);
    block **link = find(start), *old = *link;
    if (old) *link = old->next, the_spy.live_bytes -= old->bytes > 1 ? old->bytes : 0;
    pthread_mutex_unlock(&lock);
    if (old && starve_count) starve_count(-1);
    free(old);
    return next(start, stream);
}

int hipMalloc(void** start, size_t bytes) {
    return the_spy.needs_trim ? OUT_OF_MEMORY : allocate(NEXT(hipMalloc), start, bytes, NULL, NULL);
}

int hipMallocAsync(void** start, size_t bytes, void* stream) {
    COUNT(from_default_pool);
    return the_spy.pools_fail ? OUT_OF_MEMORY : NEXT(hipMallocAsync)(start, bytes, stream);
}

int hipMallocFromPoolAsync(void** start, size_t bytes, void* pool, void* stream) {
    COUNT(from_own_pool);
    if (the_spy.pools_fail) return OUT_OF_MEMORY;
    return allocate(NEXT(hipMallocFromPoolAsync), start, bytes, pool, stream);
}

int hipMemPoolCreate(void** pool, const void* description) {
    return COUNT(live_pools), NEXT(hipMemPoolCreate)(pool, description);
}

int hipMemPoolDestroy(void* pool) { return the_spy.live_pools--, NEXT(hipMemPoolDestroy)(pool); }

int hipMemPoolSetAttribute(void* pool, int which, unsigned long long* value) {
    enum { RELEASE_THRESHOLD = 4 };
    if (which == RELEASE_THRESHOLD) the_spy.pool_threshold = *value;
    return NEXT(hipMemPoolSetAttribute)(pool, which, value);
}

int hipMemPoolTrimTo(void* pool, size_t kept) {
    return the_spy.needs_trim &= kept > 0, NEXT(hipMemPoolTrimTo)(pool, kept);
}

int hipFree(void* start) {
    COUNT(waits);
    return release(NEXT(hipFree), start, NULL);
}

int hipFreeAsync(void* start, void* stream) { return release(NEXT(hipFreeAsync), start, stream); }

int hipRuntimeGetVersion(int* version) {
    const char* other = getenv("MOCK_VERSION");
    return other ? (*version = atoi(other), 0) : NEXT(hipRuntimeGetVersion)(version);
}

int hipDeviceTotalMem(size_t* bytes) { return NEXT(hipDeviceTotalMem)(bytes, 0); }

int hipGetDeviceCount(int* count) { return *count = DEVICES, 0; }

int hipGetDevice(int* device) { return the_spy.shut_down ? DEINITIALIZED : (*device = current, 0); }

int hipSetDevice(int device) {
    return device >= 0 && device < DEVICES ? (current = device, 0) : INVALID_DEVICE;
}

int hipGetDevicePropertiesR0600(void* properties) {
    return NEXT(hipGetDevicePropertiesR0600)(properties, 0);
}

int hipDeviceGetAttribute(int* value, int which) {
    return NEXT(hipDeviceGetAttribute)(value, which, 0);
}

int hipStreamSynchronize(void* stream) {
    return COUNT(waits), NEXT(hipStreamSynchronize)(stream);
}

int hipDeviceSynchronize(void) { return COUNT(waits), NEXT(hipDeviceSynchronize)(); }

int hipMemsetD8Async(void* to, unsigned char byte, size_t bytes, void* stream) {
    COUNT(launches);
    inspect(to);
    return NEXT(hipMemsetD8Async)(to, byte, bytes, stream);
}

int hiprtcCompileProgram(void* program, int count, const char** options) {
    return COUNT(compilations), NEXT(hiprtcCompileProgram)(program, count, options);
}

int hipModuleGetFunction(void** function, void* module, const char* name) {
    int status = NEXT(hipModuleGetFunction)(function, module, name);
    if (status == 0) remember(*function, 1);
    return status;
}

/* The library's arguments are all 8-byte words, in the buffer that `extra` describes. */
int hipModuleLaunchKernel(void* function, unsigned x, unsigned y, unsigned z, unsigned width,
                          unsigned height, unsigned depth, unsigned shared, void* stream,
                          void** arguments, void** extra) {
    COUNT(launches);
    inspect(function);
    for (size_t k = 0; k < *(size_t*)extra[3] / 8; k++) inspect(((char**)extra[1])[k]);
    return NEXT(hipModuleLaunchKernel)(function, x, y, z, width, height, depth, shared, stream,
                                       arguments, extra);
}
