/* A caller's device functions, as LTO-IR for the CUDA back end. */
#ifndef LTO_H
#define LTO_H

#include "harness.h"

typedef struct {
    void* bytes;
    size_t size;
} code;

code compile_lto(const char* source);

#endif
