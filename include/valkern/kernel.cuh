// The kernel dialect; doc/dialect.md is its manual. valkern compiles this header with NVRTC, with
// VAL_FIXED set to 1 for a variant and to 0 for the generic build.
//
// A kernel is a template, so only the one asked for is instantiated. Its first template argument
// is val::generic or val::variant. The latter is a struct that the compile worker appends to the
// source, which holds what the host computed for these sizes.
//
// The worker includes this before the user's source and -D macros, so those cannot clash with it.
//
// NVRTC emits every constexpr variable into the cubin, and a cubin with data loads more slowly. So
// these headers use functions, enumerators and concepts instead.
#ifndef VALKERN_KERNEL_CUH
#define VALKERN_KERNEL_CUH

#ifndef VAL_FIXED
#error "valkern compiles this file: use valkern_kernel_from_file() or `valkern warm`, not nvcc"
#endif

#define VAL_INLINE_ __device__ __forceinline__

namespace val
{

// Unary plus turns a VAL_CONST into an int. A copy of one would not be a constant, hence the
// references.
template <class A, class B> VAL_INLINE_ constexpr auto min(const A &a, const B &b)
{
    return +b < +a ? +b : +a;
}
template <class A, class B> VAL_INLINE_ constexpr auto max(const A &a, const B &b)
{
    return +a < +b ? +b : +a;
}
template <class A, class B> VAL_INLINE_ constexpr auto ceil_div(const A &a, const B &b)
{
    return a / b + (a % b != 0 && (a > 0) == (b > 0));
}
template <class A, class B> VAL_INLINE_ constexpr auto round_up(const A &a, const B &b)
{
    return val::ceil_div(a, b) * b;
}
template <class A> VAL_INLINE_ constexpr auto pow(const A &base, int exponent)
{
    decltype(+base) result = 1;
    for (int i = 0; i < exponent; i++)
        result *= base;
    return result;
}

template <class A, class B> struct equal {
    enum { value = 0 };
};
template <class A> struct equal<A, A> {
    enum { value = 1 };
};
template <class T, class... List>
concept among = ((int(equal<T, List>::value) + ...) > 0);

template <class T> using same = T;
template <class T> VAL_INLINE_ constexpr unsigned alignment()
{
    return alignof(T) > 16 ? alignof(T) : 16;
}

// Dynamic shared memory, counted back from its end: its start belongs to the kernel's own
// `extern __shared__` array. Each such array starts at its own alignment, and only the strictest
// starts where the launch's bytes do. So the worker makes VAL_POOL_ALIGN the strictest in the
// kernel.
template <unsigned Align> VAL_INLINE_ void *pool(unsigned back)
{
    static_assert(Align <= 1024, "a VAL_SHARED type may be aligned to at most 1024 bytes");
    extern __shared__ __align__(VAL_POOL_ALIGN) unsigned char val_pool[];
    unsigned size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    // Adding to the pointer itself would leave 64-bit arithmetic in the kernel's loops.
    const unsigned address = unsigned(__cvta_generic_to_shared(val_pool)) + size - back;
    return __builtin_assume_aligned(__cvta_shared_to_generic(address), Align);
}

} // namespace val

#define VAL_ALL_(...) __VA_ARGS__
#define VAL_TEXT_(...) VAL_QUOTE_(__VA_ARGS__)
#define VAL_QUOTE_(...) #__VA_ARGS__

// The host cannot evaluate sizeof, so this gives it as a plain number, for a -D element type.
#define VAL_SIZEOF(T) VAL_SIZEOF_(T)
#define VAL_SIZEOF_(T) VAL_SIZEOF_##T
#define VAL_SIZEOF_char 1
#define VAL_SIZEOF_short 2
#define VAL_SIZEOF_int 4
#define VAL_SIZEOF_unsigned 4
#define VAL_SIZEOF_long 8
#define VAL_SIZEOF_float 4
#define VAL_SIZEOF_double 8
#define VAL_SIZEOF_half 2
#define VAL_SIZEOF_float2 8
#define VAL_SIZEOF_float4 16
#define VAL_SIZEOF_double2 16

#include <valkern/constant.cuh>
#if !VAL_FIXED || VAL_CHECK_BOUNDS
#include <valkern/view.cuh>
#endif
#if VAL_FIXED
#include <valkern/variant.cuh>
#else
#include <valkern/generic.cuh>
#endif
#if VAL_OUTLINE || VAL_TWIN
#include <valkern/twin.cuh>
#endif

#define VAL_REQUIRE(...) VAL_STATEMENT_("require " VAL_TEXT_(__VA_ARGS__))
#define VAL_BLOCK(...) VAL_STATEMENT_("block " VAL_TEXT_(__VA_ARGS__))
#define VAL_GRID(...) VAL_STATEMENT_("grid " VAL_TEXT_(__VA_ARGS__))
#define VAL_SHARED(T, name, ...) \
    VAL_SHARED_("shared " #name " " VAL_TEXT_(__VA_ARGS__), val::same<T>, name, __VA_ARGS__)
#define VAL_LOCAL(T, name, ...) \
    VAL_LOCAL_("local " #name " " VAL_TEXT_(__VA_ARGS__), val::same<T>, name, __VA_ARGS__)
#define VAL_LET(name, ...)                                   \
    VAL_STATEMENT_("let " #name " " VAL_TEXT_(__VA_ARGS__)); \
    [[maybe_unused]] VAL_CONSTANT_ int name = (__VA_ARGS__)

#endif
