/* The rest of <math.h> and <cmath>. The worker includes this when a source lacks one of its names,
 * since kernels written for NVRTC may have given them meanings of their own. */
#pragma once
#include "math.h"

/* Only for its type: what <math.h> computes an argument in. */
__device__ float __valkern_real(float);
template <class _Tp> __device__ double __valkern_real(_Tp);

typedef float float_t;
typedef double double_t;

template <class _Tp> __device__ inline int fpclassify(_Tp __x)
{
    double __size = fabs(double(__x));
    double __least =
        sizeof(__valkern_real(__x)) == 4 ? 1.1754943508222875e-38 : 2.2250738585072014e-308;
    return isnan(__size)       ? FP_NAN
           : isinf(__size)     ? FP_INFINITE
           : __size >= __least ? FP_NORMAL
           : __size > 0        ? FP_SUBNORMAL
                               : FP_ZERO;
}
template <class _Tp> __device__ inline bool isnormal(_Tp __x)
{
    return ::fpclassify(__x) == FP_NORMAL;
}

#define VALKERN_COMPARE_(_Name, _Test)                                  \
    __device__ inline bool _Name(double __x, double __y)                \
    {                                                                   \
        return _Test;                                                   \
    }                                                                   \
    template <class _Tp> __device__ inline bool _Name(_Tp __x, _Tp __y) \
    {                                                                   \
        return _Test;                                                   \
    }
VALKERN_COMPARE_(isgreater, __x > __y)
VALKERN_COMPARE_(isgreaterequal, __x >= __y)
VALKERN_COMPARE_(isless, __x < __y)
VALKERN_COMPARE_(islessequal, __x <= __y)
VALKERN_COMPARE_(islessgreater, (__x < __y) || (__x > __y))
VALKERN_COMPARE_(isunordered, __x != __x || __y != __y)

/* On a GPU a long double is a double. */
template <class _Tp> __device__ inline double nexttoward(_Tp __x, double __to)
{
    return nextafter(double(__x), __to);
}
__device__ inline float nexttoward(float __x, double __to)
{
    return nextafterf(__x, __to > __x ? INFINITY : __to < __x ? -INFINITY : float(__to));
}
__device__ inline float nexttowardf(float __x, double __to)
{
    return nexttoward(__x, __to);
}

#define M_Ef float(M_E)
#define M_LOG2Ef float(M_LOG2E)
#define M_LOG10Ef float(M_LOG10E)
#define M_LN2f float(M_LN2)
#define M_LN10f float(M_LN10)
#define M_PIf float(M_PI)
#define M_PI_2f float(M_PI_2)
#define M_PI_4f float(M_PI_4)
#define M_1_PIf float(M_1_PI)
#define M_2_PIf float(M_2_PI)
#define M_2_SQRTPIf float(M_2_SQRTPI)
#define M_SQRT2f float(M_SQRT2)
#define M_SQRT1_2f float(M_SQRT1_2)

namespace std
{
using ::double_t;
using ::float_t;
using ::fpclassify;
using ::isgreater;
using ::isgreaterequal;
using ::isless;
using ::islessequal;
using ::islessgreater;
using ::isnormal;
using ::isunordered;
using ::nexttoward;
using ::nexttowardf;

#if __cplusplus >= 201703L
template <class _Tp, class _Up, class _Vp> __device__ inline auto hypot(_Tp __x, _Up __y, _Vp __z)
{
    if constexpr (sizeof(__valkern_real(__x) + __valkern_real(__y) + __valkern_real(__z)) == 4)
        return norm3df(__x, __y, __z);
    else
        return norm3d(__x, __y, __z);
}
#endif

#if __cplusplus >= 202002L
template <class _Tp, class _Up, class _Vp>
__device__ constexpr auto lerp(_Tp __from, _Up __to, _Vp __at)
{
    using _Real = decltype(__valkern_real(__from) + __valkern_real(__to) + __valkern_real(__at));
    _Real __a = __from, __b = __to, __t = __at, __x = __a + __t * (__b - __a);
    if ((__a <= 0 && __b >= 0) || (__a >= 0 && __b <= 0))
        return __t * __b + (1 - __t) * __a;
    /* It is exact at 1, and rounding must not take it past that. */
    return __t == 1                   ? __b
           : (__t > 1) == (__b > __a) ? (__b < __x ? __x : __b)
           : __x < __b                ? __x
                                      : __b;
}
#endif
} // namespace std
