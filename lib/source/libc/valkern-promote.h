/* The overloads of <math.h> that take integers and mixed types as double. The worker includes this
 * when a call is ambiguous without them. A call that NVRTC's own overloads settle stays theirs, so
 * that no expression's type depends on whether this is here. */
#pragma once

#if __cplusplus >= 201103L
namespace __valkern
{
template <class _Tp> __device__ _Tp __value();
template <bool, class _Tp> struct __when {
};
template <class _Tp> struct __when<true, _Tp> {
    typedef _Tp __type;
};

/* An argument's type after promotion. Classes have none, and bring their own overloads. */
template <class _Tp> struct __promoted : __when<!__is_class(_Tp), double> {
};
template <class _Tp> struct __promoted<_Tp *> {
    typedef _Tp *__type;
};
} // namespace __valkern

/* The alias of the function's first overloads keeps the new one from calling itself. */
#define VALKERN_PROMOTE_(_Name)                                                                  \
    namespace __valkern                                                                          \
    {                                                                                            \
    using ::_Name;                                                                               \
    template <class... _Tp>                                                                      \
    __device__ auto __try_##_Name(int) -> decltype(__valkern::_Name(__value<_Tp>()...), char()); \
    template <class...> __device__ long __try_##_Name(long);                                     \
    }                                                                                            \
    template <class... _Tp, class = typename __valkern::__when<                                  \
                                sizeof(__valkern::__try_##_Name<_Tp...>(0)) != 1, int>::__type>  \
    __device__ inline auto _Name(_Tp... __x)                                                     \
        ->decltype(__valkern::_Name(typename __valkern::__promoted<_Tp>::__type(__x)...))        \
    {                                                                                            \
        return __valkern::_Name(typename __valkern::__promoted<_Tp>::__type(__x)...);            \
    }

#define VALKERN_PROMOTE_SCALING_(_Name, _Exponent)         \
    template <class _Tp, class = decltype(_Tp() % 1)>      \
    __device__ inline double _Name(_Tp __x, _Exponent __n) \
    {                                                      \
        return _Name(double(__x), __n);                    \
    }

/* clang-format off */
VALKERN_PROMOTE_(acos) VALKERN_PROMOTE_(acosh) VALKERN_PROMOTE_(asin) VALKERN_PROMOTE_(asinh)
VALKERN_PROMOTE_(atan) VALKERN_PROMOTE_(atan2) VALKERN_PROMOTE_(atanh) VALKERN_PROMOTE_(cbrt)
VALKERN_PROMOTE_(ceil) VALKERN_PROMOTE_(copysign) VALKERN_PROMOTE_(cos) VALKERN_PROMOTE_(cosh)
VALKERN_PROMOTE_(erf) VALKERN_PROMOTE_(erfc) VALKERN_PROMOTE_(exp) VALKERN_PROMOTE_(exp2)
VALKERN_PROMOTE_(expm1) VALKERN_PROMOTE_(fabs) VALKERN_PROMOTE_(fdim) VALKERN_PROMOTE_(floor)
VALKERN_PROMOTE_(fma) VALKERN_PROMOTE_(fmax) VALKERN_PROMOTE_(fmin) VALKERN_PROMOTE_(fmod)
VALKERN_PROMOTE_(frexp) VALKERN_PROMOTE_(hypot) VALKERN_PROMOTE_(ilogb) VALKERN_PROMOTE_(isfinite)
VALKERN_PROMOTE_(isinf) VALKERN_PROMOTE_(isnan) VALKERN_PROMOTE_(lgamma) VALKERN_PROMOTE_(llrint)
VALKERN_PROMOTE_(llround) VALKERN_PROMOTE_(log) VALKERN_PROMOTE_(log10) VALKERN_PROMOTE_(log1p)
VALKERN_PROMOTE_(log2) VALKERN_PROMOTE_(logb) VALKERN_PROMOTE_(lrint) VALKERN_PROMOTE_(lround)
VALKERN_PROMOTE_(nearbyint) VALKERN_PROMOTE_(nextafter) VALKERN_PROMOTE_(pow)
VALKERN_PROMOTE_(remainder) VALKERN_PROMOTE_(remquo) VALKERN_PROMOTE_(rint) VALKERN_PROMOTE_(round)
VALKERN_PROMOTE_(signbit) VALKERN_PROMOTE_(sin) VALKERN_PROMOTE_(sinh) VALKERN_PROMOTE_(sqrt)
VALKERN_PROMOTE_(tan) VALKERN_PROMOTE_(tanh) VALKERN_PROMOTE_(tgamma) VALKERN_PROMOTE_(trunc)
VALKERN_PROMOTE_SCALING_(ldexp, int)
VALKERN_PROMOTE_SCALING_(scalbn, int)
VALKERN_PROMOTE_SCALING_(scalbln, long)
/* clang-format on */
#endif
