/* For toolkits whose cuda/std has no <algorithm>: the part of it that is constexpr in C++17. */
#pragma once

namespace std
{
struct __less_than {
    template <class _Tp> __device__ constexpr bool operator()(const _Tp &__a, const _Tp &__b) const
    {
        return __a < __b;
    }
};

template <class _Tp, class _Less = __less_than>
__device__ constexpr const _Tp &min(const _Tp &__a, const _Tp &__b, _Less __less = _Less())
{
    return __less(__b, __a) ? __b : __a;
}
template <class _Tp, class _Less = __less_than>
__device__ constexpr const _Tp &max(const _Tp &__a, const _Tp &__b, _Less __less = _Less())
{
    return __less(__a, __b) ? __b : __a;
}
template <class _Tp, class _Less = __less_than>
VALKERN_CONSTEXPR14_ pair<const _Tp &, const _Tp &> minmax(const _Tp &__a, const _Tp &__b,
                                                           _Less __less = _Less())
{
    return {std::min(__a, __b, __less), __less(__b, __a) ? __a : __b};
}
#if __cplusplus >= 201703L
template <class _Tp, class _Less = __less_than>
__device__ constexpr const _Tp &clamp(const _Tp &__x, const _Tp &__low, const _Tp &__high,
                                      _Less __less = _Less())
{
    return __less(__x, __low) ? __low : __less(__high, __x) ? __high : __x;
}
#endif

template <class _It, class _Less = __less_than>
VALKERN_CONSTEXPR14_ _It max_element(_It __first, _It __last, _Less __less = _Less())
{
    for (_It __at = __first; __at != __last; ++__at)
        if (__less(*__first, *__at))
            __first = __at;
    return __first;
}
/* Of equal elements, these are the first of the least and the last of the greatest. */
template <class _It, class _Less = __less_than>
VALKERN_CONSTEXPR14_ pair<_It, _It> minmax_element(_It __at, _It __last, _Less __less = _Less())
{
    _It __least = __at, __most = __at;
    for (; __at != __last; ++__at) {
        if (__less(*__at, *__least))
            __least = __at;
        if (!__less(*__at, *__most))
            __most = __at;
    }
    return {__least, __most};
}
template <class _It, class _Less = __less_than>
VALKERN_CONSTEXPR14_ _It min_element(_It __first, _It __last, _Less __less = _Less())
{
    return std::minmax_element(__first, __last, __less).first;
}

template <class _Tp, class _Less = __less_than>
VALKERN_CONSTEXPR14_ _Tp min(initializer_list<_Tp> __list, _Less __less = _Less())
{
    return *std::min_element(__list.begin(), __list.end(), __less);
}
template <class _Tp, class _Less = __less_than>
VALKERN_CONSTEXPR14_ _Tp max(initializer_list<_Tp> __list, _Less __less = _Less())
{
    return *std::max_element(__list.begin(), __list.end(), __less);
}
template <class _Tp, class _Less = __less_than>
VALKERN_CONSTEXPR14_ pair<_Tp, _Tp> minmax(initializer_list<_Tp> __list, _Less __less = _Less())
{
    auto __both = std::minmax_element(__list.begin(), __list.end(), __less);
    return {*__both.first, *__both.second};
}
} // namespace std
