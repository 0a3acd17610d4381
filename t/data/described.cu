// Parameters and variables of every kind, for t/121-descriptions.c.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum class edge : unsigned char { wrap, clamp };
struct opaque;
template <class A, class B> struct pair {
    A a;
    B b;
};

__constant__ int table[16];
__constant__ short filled[2] = {1, 2};
__device__ long long counter;
static __device__ int hidden;
template <class T> __device__ T instance;
namespace fd
{
__constant__ float weights[8];
namespace
{
__device__ char unnamed[3];
}
} // namespace fd

__device__ float use_all(int i, float x)
{
    static int calls;
    printf("%d", i);
    return table[i] + filled[i] + counter++ + hidden++ + instance<int> ++ +fd::weights[i] +
           fd::unnamed[i]++ + calls++ + sinf(x);
}

#define PARAMETERS(T)                                                                           \
    bool flag, size_t count, T scale, const T *__restrict__ in, __half *half,                   \
        const volatile __nv_bfloat16 *brain, pair<int, T> both, void *any, const int(*rows)[4], \
        T *const *list, edge how, opaque *handle, float4 *vectors

#ifdef VAL_KERNEL
VAL_KERNEL(dialect, VAL(n), PARAMETERS(double))
{
    VAL_SHARED(float, tile, n, 2);
    vectors->x = tile[0][n - 1] = use_all(n, scale);
}
#endif

template <class T, int N> __global__ void unmodified(int n, PARAMETERS(T))
{
}
