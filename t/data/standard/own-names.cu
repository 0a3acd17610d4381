// A kernel written for bare NVRTC, with its own meanings for names that nvcc would have taken.
#include <cmath>
#include <cstddef>
#include <cstdio>

#include "check.h"

typedef unsigned short uint;
typedef unsigned long uint64_t;
typedef double float_t;
typedef unsigned char byte;
#ifndef INT_MAX
#define INT_MAX 7
#endif

template <class T> __device__ T round(T x)
{
    return x + 1;
}
template <class T> __device__ bool isnormal(T)
{
    return false;
}
namespace std
{
template <class T> struct numeric_limits {
    enum { digits = 5 };
};
__device__ inline long lround(float)
{
    return 42;
}
} // namespace std
using namespace std;

static_assert(sizeof(uint) + sizeof(float_t) + sizeof(byte) + INT_MAX == 18, "");

extern "C" __global__ void check(int *line)
{
    int one = start(line);
    CHECK(round(one) == 2 && !isnormal(1.f) && std::lround(1.f) == 42);
    CHECK(numeric_limits<uint64_t>::digits == 5);
}
