/* What the headers that stand on cuda/std have in common. */
#pragma once
#pragma nv_diag_suppress 47 /* cuda/std defines the macros of the C headers in other words */
#include "cstddef"
#include "valkern-std.h"

#if !__has_include(<cuda/std/version>)
#error "this header needs the toolkit's cuda/std headers (CCCL), which were not found beside NVRTC"
#endif

/* The worker answers this message: see valkern-raised.h. CCCL 3 is the first with <numbers>. */
#if !defined VALKERN_OWN_STD_ && __cplusplus < (__has_include(<cuda/std/numbers>) ? 201703L : 201103L)
#error "cuda/std needs a later C++"
#endif

/* An NVRTC 12 with no headers of its own may be given CUDA 13's, whose 8-bit floats it cannot read.
 */
#if __CUDACC_VER_MAJOR__ < 13 && __has_include(<cuda/std/numbers>)
#define CCCL_DISABLE_NVFP8_SUPPORT
#endif
#ifndef CCCL_IGNORE_DEPRECATED_CPP_DIALECT
#define CCCL_IGNORE_DEPRECATED_CPP_DIALECT
#endif
#include <cuda/std/cstddef>
#include <cuda/std/version>

/* That of older releases is no constant. */
#undef offsetof
#define offsetof(_Tp, __member) VALKERN_OFFSETOF_(_Tp, __member)

#define VALKERN_CCCL_ _LIBCUDACXX_CUDA_API_VERSION
#if __cpp_constexpr >= 201304L
#define VALKERN_CONSTEXPR14_ __device__ constexpr
#else
#define VALKERN_CONSTEXPR14_ __device__ inline
#endif

namespace std
{
namespace __cccl = ::cuda::std;
}
