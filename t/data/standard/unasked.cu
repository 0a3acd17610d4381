// What nvcc gives with no #include, or by way of another header. Valid from C++11 on.
#include <iostream>
#include <sys/time.h>
#include <vector>

#include "check.h"

__host__ inline int host_helper(int n)
{
    return 2 * n;
}
__host__ __device__ int both(int n)
{
    return 3 * n;
}

extern "C" __global__ void check(int *line)
{
    int one = start(line);
    uint four = 4 * one;
    float x = 2.5f * one;
    CHECK(both(one) == 3 && ushort(65537 * one) == 1 && int64_t(INT_MAX) + one == 2147483648);
    CHECK(M_PI > 3.14159 && M_PIf == 3.14159274f && -INFINITY < x);

    SAME(double, sqrt(four));
    SAME(double, std::sqrt(one));
    SAME(float, std::sqrt(x));
    SAME(double, std::pow(x, 2.));
    SAME(double, std::ldexp(one, 2));
    SAME(long, std::lround(one));
    CHECK(sqrt(four) == 2 && std::fmax(x, 3.) == 3 && std::fma(one, 2, four) == 6);
    CHECK(std::fabs(pow(2 * one, 10) - 1024) < 1e-9 && std::ldexp(one, 3) == 8 && !std::isnan(one));

    CHECK(std::fpclassify(x) == FP_NORMAL && std::fpclassify(0 * one) == FP_ZERO);
    CHECK(std::fpclassify(1e-40f * one) == FP_SUBNORMAL && fpclassify(1e-40 * one) == FP_NORMAL);
    CHECK(std::fpclassify(x * INFINITY) == FP_INFINITE && std::fpclassify(x * NAN) == FP_NAN);
    CHECK(std::isnormal(x) && !isnormal(0. * one) && std::isgreater(x, 2) && !std::isless(x, NAN));
    CHECK(std::isunordered(x, NAN) && std::islessgreater(x, 3.) && !std::islessgreater(x, x));
    CHECK(std::nexttoward(x, 2.5 + 1e-12) > x && std::nexttoward(x, 2.5) == x);
    CHECK(std::nullptr_t() == nullptr);
#if __cplusplus >= 201703L
    SAME(float, std::hypot(x, x, x));
    CHECK(std::fabs(std::hypot(2 * one, 3, 6) - 7) < 1e-12);
    CHECK(std::to_integer<int>((std::byte(one) << 3 | std::byte(1)) & ~std::byte(2)) == 9);
#endif
#if __cplusplus >= 202002L
    CHECK(std::lerp(x, 4.5f, .5f) == 3.5f && std::lerp(-one, 3, 1) == 3 && std::lerp(1, x, 2) == 4);
#endif
}
