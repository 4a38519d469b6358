/* A libamdhip64 whose "device" memory is the heap and whose calls are all synchronous, for the
 * CPU back end. It cannot notice a host pointer passed as a device pointer, a missing
 * synchronisation or a call that is illegal during capture: the simulated GPU does that. */
#define _XOPEN_SOURCE 700
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

const struct device *current_device(void)
{
    static const struct device host = {"host memory", (size_t)8 << 30, 64};
    return &host;
}

int hipDeviceSynchronize(void) { return OK; }

/* Like HIP: 256-byte alignment, and a null pointer for zero bytes. */
int hipMalloc(void **out, size_t size)
{
    void *memory;
    if (!out) return INVALID_VALUE;
    *out = NULL;
    if (size == 0) return OK;
    if (size > current_device()->memory || posix_memalign(&memory, 256, size)) return OUT_OF_MEMORY;
    if (remember(memory, size) == OK) return STORE(out, memory);
    free(memory);
    return OUT_OF_MEMORY;
}

int hipFree(void *memory)
{
    if (memory && !forget(memory)) return INVALID_VALUE;
    free(memory);
    return OK;
}

int hipHostMalloc(void **out, size_t size, unsigned flags) { return hipMalloc(out, size); }
int hipMallocManaged(void **out, size_t size, unsigned flags) { return hipMalloc(out, size); }
int hipHostFree(void *memory) { return hipFree(memory); }

int hipMemcpy(void *to, const void *from, size_t size, int kind)
{
    if (size == 0) return OK;
    if (!to || !from) return INVALID_VALUE;
    memmove(to, from, size);
    return OK;
}

int hipMemcpyAsync(void *to, const void *from, size_t size, int kind, void *stream)
{
    return hipMemcpy(to, from, size, kind);
}

int hipMemset(void *to, int byte, size_t size)
{
    if (size == 0) return OK;
    if (!to) return INVALID_VALUE;
    memset(to, byte, size);
    return OK;
}

/* Work runs at once even during capture, so a graph's first launch has nothing left to do.
 * A second launch cannot be replayed and is refused. */
struct object {
    int flag; /* a stream is capturing; an executable graph was launched */
};

static int create(struct object **out)
{
    void *memory;
    if (!out) return INVALID_VALUE;
    int error = hipMalloc(&memory, sizeof **out);
    *out = memory;
    if (!error) (*out)->flag = 0;
    return error;
}

static int flip(struct object *object, int to, int error)
{
    if (!object) return INVALID_VALUE;
    if (object->flag == to) return error;
    object->flag = to;
    return OK;
}

int hipStreamCreate(struct object **stream) { return create(stream); }
int hipStreamDestroy(struct object *stream) { return hipFree(stream); }
int hipStreamSynchronize(struct object *stream) { return OK; }

int hipStreamBeginCapture(struct object *stream, int mode)
{
    return flip(stream, 1, ILLEGAL_STATE);
}

int hipStreamEndCapture(struct object *stream, struct object **graph)
{
    int error = flip(stream, 0, ILLEGAL_STATE);
    return error ? error : create(graph);
}

int hipGraphInstantiate(struct object **exec, void *graph, void *node, char *log, size_t size)
{
    return graph ? create(exec) : INVALID_VALUE;
}

int hipGraphLaunch(struct object *exec, void *stream) { return flip(exec, 1, NOT_SUPPORTED); }
int hipGraphDestroy(struct object *graph) { return hipFree(graph); }
int hipGraphExecDestroy(struct object *exec) { return hipFree(exec); }
