/* The CUDA types that cusparse.h uses: the toolkit's own if it is there, else ones that match. */

#ifndef CUSPARSE_CUDA_H
#define CUSPARSE_CUDA_H

#if __has_include(<cuda_runtime_api.h>)

#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>

#else

typedef struct CUstream_st* cudaStream_t;

typedef enum cudaDataType_t {
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_R_8I = 3,
    CUDA_C_32F = 4,
    CUDA_C_64F = 5,
    CUDA_R_8U = 8,
    CUDA_R_32I = 10,
    CUDA_R_32U = 12
} cudaDataType;

typedef enum libraryPropertyType_t { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL } libraryPropertyType;

#endif

#endif /* CUSPARSE_CUDA_H */
