// A kernel that needs the folders and definitions of the consumer's program.
#include <rule.h>

template <int N> __global__ void ruled(REAL *out)
{
    __shared__ REAL tile[N * POINTS];
    tile[threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    *out = tile[out[1]];
}
