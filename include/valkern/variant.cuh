// The dialect in a variant: sizes are constants and arrays are real arrays. Part of kernel.cuh.

#include <valkern/each.cuh>

namespace val
{

// A kernel's template arguments are a fixed<V> for each size, which shows V to profilers.
template <class Fixed> __device__ constexpr auto value_of()
{
    return typename Fixed::val_type(Fixed(made()));
}

// Defined after the user's source, with `threads`, `pooled` and `find(id)`.
struct variant;

// What the host knows of a statement, from the generic build.
struct statement {
    bool known;
    unsigned back, element;
    int extent[4];
};

__device__ constexpr bool agrees(statement host, unsigned element, int a, int b = 1, int c = 1,
                                 int d = 1)
{
    return host.element == element && host.extent[0] == a && host.extent[1] == b &&
           host.extent[2] == c && host.extent[3] == d;
}

// Raw bytes, since the generic build runs no constructor on shared memory either.
template <class Array, bool Pooled, unsigned Back> VAL_INLINE_ void *shared()
{
    if constexpr (Pooled) {
        return pool<alignment<Array>()>(Back);
    } else {
        alignas(alignment<Array>()) __shared__ unsigned char bytes[sizeof(Array)];
        return bytes;
    }
}

// In an array with several extents, NVRTC 13.0 runs a constexpr constructor on only some elements.
template <class T, class Array, bool = __is_trivially_constructible(Array)> struct local {
    using type = Array;
};
template <class T, class Array> struct local<T, Array, false> {
    using type = T[sizeof(Array) / sizeof(T)];
};

} // namespace val

#define VAL_FIFTH_(a, b, c, d, chosen, ...) chosen
#define VAL_DIMS1_(a) [a]
#define VAL_DIMS2_(a, b) [a][b]
#define VAL_DIMS3_(a, b, c) [a][b][c]
#define VAL_DIMS4_(a, b, c, d) [a][b][c][d]
#define VAL_DIMS_(...) \
    VAL_FIFTH_(__VA_ARGS__, VAL_DIMS4_, VAL_DIMS3_, VAL_DIMS2_, VAL_DIMS1_, )(__VA_ARGS__)

#define VAL_HEAD_(name, constants, ...)           \
    template <class val_build VAL_ALL_ constants> \
    __global__ __launch_bounds__(val_build::threads) void name(__VA_ARGS__)

#if VAL_SIZES_ARE_CLASSES
// The second try, for a kernel that gives a size to an `auto` parameter without VAL_CONST and needs
// a constant there.
#define VAL(n) const auto n
#define VAL_KERNEL(name, ...) VAL_HEAD_(name, (), __VA_ARGS__)
#else
// A size leaves a parameter without a name, and after it a mark that says how to declare it.
#define VAL(n) const int, (int, n)
#define VAL_PARAMETERS_(...) VAL_APPLY_(VAL_REST_, VAL_EACH_(VAL_PARAMETER_, __VA_ARGS__))

// The worker puts this in place of VAL_KERNEL and the body's opening brace. So a size is a const
// variable, as in the generic build, for decltype, references, captures and inner declarations.
#define VAL_OPENED_(name, ...)                                                           \
    VAL_HEAD_(name, (VAL_EACH_(VAL_HIDDEN_, __VA_ARGS__)), VAL_PARAMETERS_(__VA_ARGS__)) \
    {                                                                                    \
        VAL_EACH_(VAL_DECLARE_, __VA_ARGS__)

// Where a user's macro parts the two, a size is a further parameter of the template.
// An inner name may hide it, and the generic build warns of any hiding that is the user's own.
#pragma nv_diag_suppress 497
#define VAL_KERNEL(name, ...)                                                                 \
    VAL_HEAD_(name, (VAL_EACH_(VAL_HIDDEN_, __VA_ARGS__) VAL_EACH_(VAL_NAMED_, __VA_ARGS__)), \
              VAL_PARAMETERS_(__VA_ARGS__))

#define VAL_PARAMETER_OTHER(...) __VA_OPT__(, __VA_ARGS__)
#define VAL_PARAMETER_MARK(T, n)
#define VAL_HIDDEN_OTHER(...)
#define VAL_HIDDEN_MARK(T, n) , class val_size_##n
#define VAL_DECLARE_OTHER(...)
#define VAL_DECLARE_MARK(T, n) [[maybe_unused]] constexpr auto n = val::value_of<val_size_##n>();
#define VAL_NAMED_OTHER(...)
#define VAL_NAMED_MARK(T, n) , auto n = val::value_of<val_size_##n>()
#endif

#define VAL_CONSTANT_ constexpr
#define VAL_UNROLL _Pragma("unroll")

#define VAL_STATEMENT_(text)                            \
    static_assert(val_build::find(val::id(text)).known, \
                  "the generic build has no such statement; both builds need the same: " text)
#define VAL_ARRAY_(text, T, name, ...)                                                \
    constexpr val::statement val_host_##name = val_build::find(val::id(text));        \
    static_assert(val::agrees(val_host_##name, sizeof(T), __VA_ARGS__),               \
                  "the host computed other extents; is a name shadowed, or does the " \
                  "statement differ between the builds? " text)
#define VAL_SHARED_STORE_(T, name, ...) \
    (val::shared<T VAL_DIMS_(__VA_ARGS__), val_build::pooled, val_host_##name.back>())

#define VAL_LOCAL_STORE_(T, name, ...) \
    alignas(val::alignment<T>())       \
        typename val::local<T, T VAL_DIMS_(__VA_ARGS__)>::type val_store_##name

#if VAL_CHECK_BOUNDS
#define VAL_NAME_(T, name, start, ...) VAL_VIEW_(T, name, (void *)start, __VA_ARGS__)
#else
#define VAL_NAME_(T, name, start, ...) \
    [[maybe_unused]] auto &name = *(T(*) VAL_DIMS_(__VA_ARGS__))start
#endif

#define VAL_SHARED_(text, T, name, ...)     \
    VAL_ARRAY_(text, T, name, __VA_ARGS__); \
    VAL_NAME_(T, name, VAL_SHARED_STORE_(T, name, __VA_ARGS__), __VA_ARGS__)
#define VAL_LOCAL_(text, T, name, ...)      \
    VAL_ARRAY_(text, T, name, __VA_ARGS__); \
    VAL_LOCAL_STORE_(T, name, __VA_ARGS__); \
    VAL_NAME_(T, name, val_store_##name, __VA_ARGS__)
