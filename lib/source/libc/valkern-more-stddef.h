/* The rest of <cstddef>. The worker includes this when a source lacks one of its names, since
 * kernels written for NVRTC may have a byte of their own. */
#pragma once

namespace std
{
#if __cplusplus >= 201103L
typedef decltype(nullptr) nullptr_t;
struct alignas(16) max_align_t {
    char __bytes[32];
};
#endif

#if __cplusplus >= 201703L
enum class byte : unsigned char {};

template <class _Int> __device__ constexpr _Int to_integer(byte __b)
{
    return _Int(__b);
}
__device__ constexpr byte operator~(byte __b)
{
    return byte(~unsigned(__b));
}

#define VALKERN_BYTE_(_Op, _Right)                                    \
    __device__ constexpr byte operator _Op(byte __a, _Right __b)      \
    {                                                                 \
        return byte(unsigned(__a) _Op unsigned(__b));                 \
    }                                                                 \
    __device__ constexpr byte &operator _Op##=(byte &__a, _Right __b) \
    {                                                                 \
        return __a = __a _Op __b;                                     \
    }
VALKERN_BYTE_(|, byte)
VALKERN_BYTE_(&, byte)
VALKERN_BYTE_(^, byte)
VALKERN_BYTE_(<<, unsigned)
VALKERN_BYTE_(>>, unsigned)
#endif
} // namespace std
