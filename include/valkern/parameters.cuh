// What the generic build tells the host of a kernel's parameters. Part of kernel.cuh.

struct __half;
struct __nv_bfloat16;

namespace val
{

template <int N> struct parameters {
    char text[N];
};

// The bytes of an integer, negative if it is signed; or 0.
template <class T> __device__ constexpr signed char width()
{
    if constexpr (among<T, signed char, short, int, long, long long> ||
                  (among<T, char> && '\xff' < 0))
        return -int(sizeof(T));
    else if constexpr (among<T, bool, char, unsigned char, unsigned short, unsigned, unsigned long,
                             unsigned long long>)
        return int(sizeof(T));
    else
        return 0;
}

// As enum valkern_kind.
enum class kind : unsigned {
    unknown,
    boolean,
    signed_integer,
    unsigned_integer,
    floating,
    bfloat,
    pointer,
    structure,
    nothing
};

// A type without its qualifiers.
template <class T> struct bare {
    using type = T;
};
template <class T> struct bare<const volatile T> : bare<T> {
};
template <class T> struct bare<const T> : bare<T> {
};
template <class T> struct bare<volatile T> : bare<T> {
};

template <class T> __device__ constexpr kind kind_of()
{
    if constexpr (__is_enum(T))
        return kind_of<__underlying_type(T)>();
    else if constexpr (among<T, bool>)
        return kind::boolean;
    else if constexpr (width<T>() != 0)
        return width<T>() < 0 ? kind::signed_integer : kind::unsigned_integer;
    else if constexpr (among<T, float, double, ::__half>)
        return kind::floating;
    else if constexpr (among<T, ::__nv_bfloat16>)
        return kind::bfloat;
    else if constexpr (among<T, void>)
        return kind::nothing;
    else if constexpr (__is_class(T) || __is_union(T))
        return kind::structure;
    else
        return kind::unknown;
}

// As the numbers of VK_NOTE_TYPES.
struct type {
    kind own, element;
    unsigned element_bytes, is_const;
};

template <class T> struct describe {
    __device__ static constexpr type get()
    {
        return {kind_of<T>()};
    }
};
template <class T> struct describe<T *> {
    __device__ static constexpr type get()
    {
        using element = typename bare<T>::type;
        type found = {kind::pointer, describe<element>::get().own, 0,
                      unsigned(equal<T, const T>::value)};
        if constexpr (requires { sizeof(element[1]); })
            found.element_bytes = sizeof(element);
        return found;
    }
};
// A pointer to rows points at their elements.
template <class T, decltype(sizeof 0) N> struct describe<T (*)[N]> : describe<T *> {
};

template <class Kernel> struct widths;
template <class... Parameters> struct widths<void(Parameters...)> {
    signed char of[sizeof...(Parameters)] = {width<Parameters>()...};
};
template <class Kernel> struct types;
template <class... Parameters> struct types<void(Parameters...)> {
    type of[sizeof...(Parameters)] = {describe<Parameters>::get()...};
};

} // namespace val
