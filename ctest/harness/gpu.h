/* Streams and graphs of the handle's GPU, for tests that are written once for both vendors. */
#ifndef GPU_H
#define GPU_H

#include "harness.h"

bool has_gpu(void);
bool has_cuda(void);

/* A function of the runtime that the library has loaded, by AMD's name or by NVIDIA's. */
#define GPU(hip, cuda) ((int (*)())gpu_function(#hip, #cuda))
void (*gpu_function(const char* hip, const char* cuda))(void);

/* It does not wait for the null stream, and is destroyed when the test ends. */
void* gpu_stream(void);
void gpu_wait(void* stream);

/* In the strictest mode, which forbids allocating and waiting. */
void gpu_begin_capture(void* stream);
/* The executable graph. */
void* gpu_end_capture(void* stream);
void gpu_launch(void* graph, void* stream);
void gpu_destroy_graph(void* graph);

#endif
