// z[i] = spmvop_epilogue(i, z[i]), for CUDA only.
#include "prelude.hip"

// The caller defines one of them.
extern __device__ float spmvop_epilogue(int, float);
extern __device__ double spmvop_epilogue(int, double);

template <class T> KERNEL(BLOCK) apply(i64 m, T* z) {
    for (i64 row : my_share(m)) z[row] = spmvop_epilogue(int(row), z[row]);
}
