#define _GNU_SOURCE
#include "gpu.h"

#include <dlfcn.h>

static rocsparse_ext_backend backend(void) {
    rocsparse_ext_backend backend;
    OK(rocsparse_ext_get_backend(handle, &backend));
    return backend;
}

bool has_gpu(void) { return backend() != rocsparse_ext_backend_cpu; }
bool has_cuda(void) { return backend() == rocsparse_ext_backend_cuda; }

void (*gpu_function(const char* hip, const char* cuda))(void) {
    static const char* const runtimes[] = {"libcuda.so.1", "libamdhip64.so.7", "libamdhip64.so.6",
                                           "libamdhip64.so.5"};
    bool is_cuda = has_cuda();
    void* runtime = NULL;
    for (size_t k = is_cuda ? 0 : 1; k < COUNT(runtimes) && !runtime; k++)
        runtime = dlopen(runtimes[k], RTLD_LAZY | RTLD_NOLOAD);
    CHECK(runtime);
    void (*function)(void);
    *(void**)&function = dlsym(runtime, is_cuda ? cuda : hip);
    if (!function) fail(__FILE__, __LINE__, "%s", dlerror());
    return function;
}

static void destroy_stream(void* stream) {
    rocsparse_set_stream(handle, NULL);
    GPU(hipStreamDestroy, cuStreamDestroy_v2)(stream);
}

void* gpu_stream(void) {
    enum { NON_BLOCKING = 1 };
    void* stream;
    CHECK(!GPU(hipStreamCreateWithFlags, cuStreamCreate)(&stream, NON_BLOCKING));
    defer(destroy_stream, stream);
    return stream;
}

void gpu_wait(void* stream) { CHECK(!GPU(hipStreamSynchronize, cuStreamSynchronize)(stream)); }

void gpu_begin_capture(void* stream) {
    enum { GLOBAL = 0 };
    CHECK(!GPU(hipStreamBeginCapture, cuStreamBeginCapture_v2)(stream, GLOBAL));
}

void* gpu_end_capture(void* stream) {
    void *graph, *executable;
    CHECK(!GPU(hipStreamEndCapture, cuStreamEndCapture)(stream, &graph));
    CHECK(!GPU(hipGraphInstantiate, cuGraphInstantiate_v2)(&executable, graph, NULL, NULL, 0L));
    CHECK(!GPU(hipGraphDestroy, cuGraphDestroy)(graph));
    return executable;
}

void gpu_launch(void* graph, void* stream) {
    CHECK(!GPU(hipGraphLaunch, cuGraphLaunch)(graph, stream));
}

void gpu_destroy_graph(void* graph) { CHECK(!GPU(hipGraphExecDestroy, cuGraphExecDestroy)(graph)); }
