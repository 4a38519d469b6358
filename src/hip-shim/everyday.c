/* The calls that ordinary programs make beyond those of the test programs, in terms of the
 * stand-in's own. `rocsparse-run --hip` supplies a runtime that has them. */
#define _XOPEN_SOURCE 700
#include "runtime.h"

#include <stdlib.h>
#include <time.h>

int hipMemcpy(void *to, const void *from, size_t size, int kind);
int hipMemset(void *to, int byte, size_t size);
int hipStreamCreate(void **stream);
int hipStreamSynchronize(void *stream);
const char *hipGetErrorString(int error);

int hipInit(unsigned flags) { return current_device(), OK; }
const char *hipGetErrorName(int error) { return hipGetErrorString(error); }

/* Programs ask these about kernel launches, and there are none. Each call returns its own error. */
int hipGetLastError(void) { return OK; }
int hipPeekAtLastError(void) { return OK; }

/* hipcc has a program register its device code, even if that is empty. */
void **__hipRegisterFatBinary(const void *code)
{
    static void *module;
    return &module;
}

void __hipUnregisterFatBinary(void **module) {}

/* ---- Memory and streams ---- */

enum { TO_DEVICE = 1, TO_HOST = 2, WITHIN_DEVICE = 3 };

int hipMemcpyHtoD(void *to, void *from, size_t size) { return hipMemcpy(to, from, size, TO_DEVICE); }
int hipMemcpyDtoH(void *to, void *from, size_t size) { return hipMemcpy(to, from, size, TO_HOST); }

int hipMemcpyDtoD(void *to, void *from, size_t size)
{
    return hipMemcpy(to, from, size, WITHIN_DEVICE);
}

/* Every stream is ordered with the null stream, whatever the flags ask. So work that is put there
 * is in order on any stream. */
int hipStreamCreateWithFlags(void **stream, unsigned flags) { return hipStreamCreate(stream); }
int hipMemsetAsync(void *to, int byte, size_t size, void *stream) { return hipMemset(to, byte, size); }
int hipStreamQuery(void *stream) { return hipStreamSynchronize(stream); }

/* ---- Events ---- */

/* Recording waits for the stream and reads the clock, so a recorded event is always complete. */
typedef struct timespec *event;

int hipEventCreate(event *out)
{
    if (!out) return INVALID_VALUE;
    return (*out = calloc(1, sizeof **out)) ? OK : OUT_OF_MEMORY;
}

int hipEventCreateWithFlags(event *out, unsigned flags) { return hipEventCreate(out); }
int hipEventDestroy(event when) { return when ? (free(when), OK) : INVALID_VALUE; }
int hipEventQuery(event when) { return when ? OK : INVALID_VALUE; }
int hipEventSynchronize(event when) { return hipEventQuery(when); }
int hipStreamWaitEvent(void *stream, event when, unsigned flags) { return hipEventQuery(when); }

int hipEventRecord(event when, void *stream)
{
    int error = when ? hipStreamSynchronize(stream) : INVALID_VALUE;
    if (!error) clock_gettime(CLOCK_MONOTONIC, when);
    return error;
}

int hipEventElapsedTime(float *milliseconds, event start, event stop)
{
    if (!start || !stop) return INVALID_VALUE;
    return STORE(milliseconds,
                 (stop->tv_sec - start->tv_sec) * 1e3 + (stop->tv_nsec - start->tv_nsec) * 1e-6);
}
