#include "lto.h"

#include <dlfcn.h>

/* From the NVRTC that a handle on CUDA has loaded. */
static int (*nvrtc(const char* name))() {
    void* library = dlopen("libnvrtc.so.13", RTLD_NOW | RTLD_NOLOAD);
    if (!library) library = dlopen("libnvrtc.so.12", RTLD_NOW | RTLD_NOLOAD);
    CHECK(library != NULL);
    int (*function)();
    *(void**)&function = dlsym(library, name);
    CHECK(function != NULL);
    return function;
}

code compile_lto(const char* source) {
    const char* options[] = {"-dlto", "-rdc=true"};
    void* program;
    code ir;
    CHECK(!nvrtc("nvrtcCreateProgram")(&program, source, "operator.cu", 0, NULL, NULL));
    CHECK(!nvrtc("nvrtcCompileProgram")(program, 2, options));
    CHECK(!nvrtc("nvrtcGetLTOIRSize")(program, &ir.size));
    CHECK(!nvrtc("nvrtcGetLTOIR")(program, ir.bytes = host_memory(ir.size)));
    CHECK(!nvrtc("nvrtcDestroyProgram")(&program));
    return ir;
}
