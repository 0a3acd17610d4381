/* Infinity and NaN as constants. NVRTC has no literal for them, and no bit cast before 12.3. */
#pragma once

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203
#define VALKERN_INF_ __builtin_bit_cast(float, 0x7f800000)
#define VALKERN_NAN_ __builtin_bit_cast(float, 0x7fc00000)
#elif defined __cpp_constexpr
#pragma nv_diagnostic push
#pragma nv_diag_suppress 39, 222 /* division by zero */
__device__ constexpr float __valkern_inf()
{
    return 1.f / 0.f;
}
__device__ constexpr float __valkern_nan()
{
    return -(0.f / 0.f);
}
#pragma nv_diagnostic pop
#define VALKERN_INF_ __valkern_inf()
#define VALKERN_NAN_ __valkern_nan()
#else
#define VALKERN_INF_ __int_as_float(0x7f800000)
#define VALKERN_NAN_ __int_as_float(0x7fc00000)
#endif
