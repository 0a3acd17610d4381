// The C headers, which need no cuda/std. Valid from C++03 on.
#include <cassert>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "check.h"

#if __cplusplus >= 201103L
static_assert(INFINITY > FLT_MAX && -HUGE_VAL < -DBL_MAX && NAN != NAN, "constants");
__device__ float table[] = {-INFINITY, NAN};
#endif

extern "C" __global__ void check(int *line)
{
    int one = start(line);
    float x = 2.5f * one, whole;
    int exponent;
    CHECK(__float_as_int(INFINITY) == 0x7f800000 && __float_as_int(NAN) == 0x7fc00000);
    CHECK(__float_as_int(FLT_MAX) == 0x7f7fffff && __float_as_int(FLT_MIN) == 0x00800000);
    CHECK(__float_as_int(FLT_TRUE_MIN) == 1 && __double_as_longlong(DBL_TRUE_MIN) == 1);
    CHECK(__double_as_longlong(1 + DBL_EPSILON) == 0x3ff0000000000001);
    CHECK(std::lround(x) == 3 && std::lrint(x) == 2 && std::llround(-x) == -3);
    CHECK(std::nearbyint(x) == 2 && std::fdim(x, 1.f) == 1.5f && std::remainder(x, 1.f) == .5f);
    CHECK(std::nextafter(1.f * one, 2.f) == 1 + FLT_EPSILON && std::ilogb(x) == 1);
    CHECK(std::modf(x, &whole) == .5f && whole == 2 && std::scalbn(x, 2) == 10);
    CHECK(std::frexp(x, &exponent) == .625f && exponent == 2 && std::sqrtf(4.f * one) == 2);
    CHECK(std::abs(-one) == 1 && std::abs(-x) == x && std::labs(-2L * one) == 2);

    std::uint_least16_t from[2] = {1, 2}, to[2];
    std::memset(to, 0, sizeof to);
    std::memcpy(to, from, sizeof *from);
    CHECK(to[0] == 1 && to[1] == 0 && RAND_MAX == INT_MAX);
    if (!one)
        std::printf("%" PRId64 " %ld\n", std::int64_t(1), long(std::clock()));
}
