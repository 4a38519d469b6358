/* A HIP runtime without a compiler, whose device is $MOCK_ARCHITECTURE and runs nothing. */
#include <stdlib.h>
#include <string.h>

#define SUCCEEDS(name)                                                                             \
    int name(void) { return 0; }

SUCCEEDS(hipInit)
SUCCEEDS(hipDeviceSynchronize)
SUCCEEDS(hipStreamSynchronize)
SUCCEEDS(hipStreamIsCapturing)
SUCCEEDS(hipMemcpyHtoDAsync)
SUCCEEDS(hipMemcpyDtoHAsync)
SUCCEEDS(hipMemcpyDtoDAsync)
SUCCEEDS(hipMemsetD8Async)
SUCCEEDS(hipModuleGetFunction)
SUCCEEDS(hipModuleLaunchKernel)

/* 6.3, unless a test wants a release whose compiler cannot be on this machine. */
int hipRuntimeGetVersion(int* version) {
    const char* major = getenv("MOCK_RELEASE");
    return *version = major ? atoi(major) * 10000000 : 60300000, 0;
}

int hipGetDeviceCount(int* count) { return *count = 1, 0; }
int hipDeviceTotalMem(size_t* bytes) { return *bytes = 1 << 30, 0; }
int hipGetDevice(int* device) { return *device = 0, 0; }
int hipMalloc(void** start, size_t bytes) { return (*start = malloc(bytes)) ? 0 : 2; }
int hipFree(void* start) { return free(start), 0; }
const char* hipGetErrorString(int status) { return status ? "failure" : "success"; }

/* Wave size, processors and the rest. */
int hipDeviceGetAttribute(int* value) { return *value = 32, 0; }

int hipGetDevicePropertiesR0600(char* properties) {
    strcpy(properties, "Mock GPU");
    strcpy(properties + 1160, getenv("MOCK_ARCHITECTURE"));
    return 0;
}

/* Takes only a code object that names this device. */
int hipModuleLoadData(void** module, const char* code) {
    enum { INVALID_IMAGE = 200, SECTIONS_AT = 40 };
    const char* architecture = getenv("MOCK_ARCHITECTURE");
    size_t end;
    memcpy(&end, code + SECTIONS_AT, sizeof end);
    for (size_t k = 0; memcmp(code, "\177ELF", 4) == 0 && k < end; k++)
        if (strncmp(code + k, architecture, strlen(architecture)) == 0) return *module = NULL, 0;
    return INVALID_IMAGE;
}
