// Kernels with a table in constant memory, for the bindings.
#include <valkern/kernel.cuh>

__constant__ int weights[4];

VAL_KERNEL(weigh, VAL(n), const int *in, int *out)
{
    VAL_BLOCK(1);
    VAL_GRID(1);
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += weights[i % 4] * in[i];
    *out = sum;
}

VAL_KERNEL(clear, VAL(n), int *out)
{
    VAL_BLOCK(n);
    VAL_GRID(1);
    out[threadIdx.x] = 0;
}
