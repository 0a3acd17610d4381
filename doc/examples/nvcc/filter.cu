// A box filter as many codes have it: a template kernel, and a switch over the radii that were
// compiled in. It knows nothing of valkern.
#include <cuda_runtime.h>
#include <stdexcept>
#include <string>

constexpr int block_size = 256;

template <class T, int Radius> __global__ void box_filter(const T *in, T *out, int count)
{
    __shared__ T tile[block_size + 2 * Radius];
    const int first = blockIdx.x * block_size - Radius;
    for (int i = threadIdx.x; i < block_size + 2 * Radius; i += block_size)
        tile[i] = in[min(max(first + i, 0), count - 1)];
    __syncthreads();
    T sum = 0;
#pragma unroll
    for (int i = 0; i <= 2 * Radius; i++)
        sum += tile[threadIdx.x + i];
    if (first + Radius + int(threadIdx.x) < count)
        out[first + Radius + threadIdx.x] = sum / (2 * Radius + 1);
}

template <int Radius> static void launch(const float *in, float *out, int count)
{
    box_filter<float, Radius>
        <<<(count + block_size - 1) / block_size, block_size>>>(in, out, count);
}

void filter(int radius, const float *in, float *out, int count)
{
    switch (radius) {
    case 2:
        return launch<2>(in, out, count);
    case 8:
        return launch<8>(in, out, count);
    case 32:
        return launch<32>(in, out, count);
    default:
        throw std::invalid_argument("no filter was compiled for radius " + std::to_string(radius));
    }
}
