// Kernels that between them use every form of the dialect. t/250-gpu-dialect.c has their
// references.
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <valkern/kernel.cuh>

struct counted {
    int value = 5;
};

__device__ int sum_row(const int *row, auto count)
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += row[i] * (i + 1);
    return sum;
}

__device__ int corner(auto plane, int rows, int columns)
{
    return plane[rows - 1][columns - 1];
}

VAL_KERNEL(forms, VAL(a), const int *in, VAL(b), int *out, unsigned long long blocks)
{
    VAL_REQUIRE(a >= 1);
    VAL_REQUIRE(b >= 1);
    VAL_LET(c, (a + b) % 3 + 1);
    VAL_LET(cells, val::max(a * b * c * 2, val::pow(2, 1)));
    VAL_BLOCK(8, 4);
    VAL_GRID(blocks);
    VAL_SHARED(int, one, cells);
    VAL_SHARED(int, two, a, b);
    VAL_SHARED(int, three, a, b, c);
    VAL_SHARED(int, four, 2, a, b, c);
    if (blocks == 0) {
        VAL_SHARED(double, never, val::round_up(a, 4));
        never[0] = 1;
    }
    const int thread = threadIdx.x + 8 * threadIdx.y;
    for (int i = thread; i < cells; i += 32) {
        const int x = i / c / b % a, y = i / c % b, z = i % c;
        one[i] = in[i + blockIdx.x];
        four[i / c / b / a][x][y][z] = 3 * in[i + blockIdx.x];
        if (i < cells / 2)
            three[x][y][z] = 5 * in[i + blockIdx.x];
        if (i < a * b)
            two[i / b][i % b] = 7 * in[i + blockIdx.x];
    }
    __syncthreads();

    int total = sum_row(one, cells) + sum_row(two[thread % a], b) +
                corner(three[thread % a], b, c) + sum_row(&four[1][0][0][0], cells / 2) +
                ((const int *)three)[thread % (cells / 2)];
    VAL_UNROLL
    for (int round = 0; round < 3; round++) {
        VAL_LOCAL(int, line, b);
        VAL_LOCAL(counted, cube, 2, c, 2, a);
        for (int i = 0; i < b; i++)
            line[i] = one[i] + round;
        cube[1][c - 1][0][thread % a].value += thread;
        total += line[thread % b] + cube[1][c - 1][0][a - 1].value + cube[0][0][1][0].value;
    }
    out[blockIdx.x * 32 + thread] = total;
}

struct alignas(128) wide {
    unsigned char bytes[128];
};

#ifndef OWN_ALIGN
#define OWN_ALIGN 1
#endif

// Fills each array with its own mark, then counts misplaced arrays and overwritten bytes.
VAL_KERNEL(aligned, VAL(n), int extra, int *faults)
{
    __shared__ unsigned char fixed[3];
    extern __shared__ __align__(OWN_ALIGN) unsigned char own[];
    VAL_SHARED(char, letters, n);
    VAL_SHARED(double, numbers, n);
    VAL_SHARED(wide, lines, n);
    VAL_SHARED(short, last, n, 3);
    VAL_LOCAL(char, few, n);
    VAL_LOCAL(wide, heavy, 2);
    const struct {
        void *start;
        int bytes, align;
    } all[] = {{fixed, 3, 1},
               {own, extra, OWN_ALIGN},
               {&letters[0], n, 16},
               {&numbers[0], 8 * n, 16},
               {&lines[0], 128 * n, 128},
               {&last[0][0], 6 * n, 16},
               {&few[0], n, 16},
               {&heavy[0], 256, 128}};
    *faults = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < 8; i++) {
            volatile unsigned char *volatile start = (unsigned char *)all[i].start;
            *faults += (size_t)start % all[i].align != 0;
            for (int at = 0; at < all[i].bytes; at++)
                if (pass)
                    *faults += start[at] != i + 1;
                else
                    start[at] = i + 1;
        }
}

VAL_KERNEL(bytes, VAL(n), unsigned *out)
{
    VAL_BLOCK(128);
    VAL_GRID(1);
    VAL_SHARED(unsigned char, store, n);
#ifdef BESIDE
    __shared__ volatile unsigned beside[BESIDE / 4];
    if (threadIdx.x < BESIDE / 4)
        beside[threadIdx.x] = 0;
#endif
    for (int i = threadIdx.x; i < n; i += 128)
        store[i] = i % 251;
    __syncthreads();
    unsigned sum = 0;
    for (int i = threadIdx.x; i < n; i += 128)
        sum += store[n - 1 - i];
#ifdef BESIDE
    sum += beside[threadIdx.x % (BESIDE / 4)];
#endif
    out[threadIdx.x] = sum;
}

// With no VAL_BLOCK, a variant may take as many registers as it likes.
VAL_KERNEL(hungry, VAL(n), const int *in, int *out, int rounds)
{
    VAL_LOCAL(unsigned, held, n);
    VAL_UNROLL
    for (int i = 0; i < n; i++)
        held[i] = in[i] + threadIdx.x;
    for (int round = 0; round < rounds; round++) {
        VAL_UNROLL
        for (int i = 0; i < n; i++)
            held[i] += 3 * held[(i + 1) % n];
    }
    out[threadIdx.x] = held[0];
}

VAL_KERNEL(deep, VAL(n), const int *in, int *out)
{
    VAL_BLOCK(32);
    VAL_GRID(1);
    VAL_LOCAL(int, stack, n);
    for (int i = 0; i < n; i++)
        stack[i] = in[i] + threadIdx.x;
    out[threadIdx.x] = stack[in[threadIdx.x] % n] + stack[n - 1];
}

// Each level keeps values across its call, so that the frames add up to most of the default stack.
__device__ __noinline__ int descend(const int *in, int level)
{
    if (!level)
        return 1;
    const int below = descend(in, level - 1);
    return in[below % 64] + (in[level] > 9 ? descend(in, level - 1) * below : below);
}

VAL_KERNEL(recursive, VAL(n), const int *in, int *out, int levels)
{
    VAL_BLOCK(1);
    VAL_GRID(1);
    VAL_LOCAL(int, kept, n);
    VAL_UNROLL
    for (int i = 0; i < n; i++)
        kept[i] = in[i];
    int rises = 0;
    VAL_UNROLL
    for (int i = 1; i < n; i++)
        rises += kept[i] > kept[i - 1];
    *out = descend(in, levels) + 1000 * rises;
}

VAL_KERNEL(constants, VAL(n), double *out)
{
    VAL_BLOCK(1);
    VAL_GRID(1);
    const uint64_t all = UINT64_MAX;
    const double values[] = {
        INFINITY, FLT_EPSILON,         DBL_MAX,           INT_MIN,
        M_PI,     (double)(all >> 60), offsetof(int2, y), 1.0 * isnan(NAN) * n};
    for (int i = 0; i < 8; i++)
        out[i] = values[i];
}

// The first launch ends only when a later one, on another stream, sets the flag.
VAL_KERNEL(meet, VAL(n), volatile int *flag, int set)
{
    VAL_BLOCK(1);
    VAL_GRID(1);
    VAL_SHARED(int, scratch, n);
    scratch[n - 1] = set;
#ifdef HEAP
    if (n > 1) {
        volatile int *cell = new int(set);
        scratch[n - 1] = *cell;
        delete cell;
    }
#endif
    if (set)
        flag[0] = scratch[n - 1];
    const long long start = clock64();
    while (!flag[0] && clock64() - start < 8000000000)
        continue;
    if (!set)
        flag[1] = flag[0];
}
