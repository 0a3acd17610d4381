// VAL_CONST: a value that stays a constant expression in a helper's `auto` parameter. Only a class
// can do that. It is one in the generic build too, so that overloads and traits choose alike. Part
// of kernel.cuh.

namespace val
{

// FNV-1a, as vk_statement_id() on the host.
__device__ constexpr unsigned long long id(const char *text)
{
    unsigned long long hash = 0xcbf29ce484222325;
    while (*text)
        hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
    return hash;
}

// Keeps a helper's T(x) and T{} from compiling: they could not give another value.
struct made {
};

// `c ? value : narrow` would convert a class to the narrow type, where an int widens the other arm.
// With a conversion each way, even a deleted one, it does not compile.
template <class Narrow, class T>
concept narrows =
    !__is_class(Narrow) && !__is_enum(Narrow) && !among<Narrow, decltype(true ? Narrow() : T())>;

// `Text` stands for the expression, so that equal values do not make two of these one type in a
// variant alone.
#if VAL_FIXED
template <auto V> class fixed
{
    decltype(V) passed; // so that it has the value's bytes, for a launch and for printf()

  public:
    VAL_INLINE_ explicit constexpr fixed(made) : passed(V)
    {
    }
    template <narrows<decltype(V)> Narrow> fixed(Narrow) = delete;
    VAL_INLINE_ constexpr operator decltype(V)() const
    {
        return V;
    }
    using val_type = decltype(V);
};
template <auto V, unsigned long long Text> struct constant : fixed<V> {
    VAL_INLINE_ explicit constexpr constant(made) : fixed<V>(made())
    {
    }
    template <narrows<decltype(V)> Narrow> constant(Narrow) = delete;
};
#else
template <class T, unsigned long long Text> class varying
{
    T value;

  public:
    VAL_INLINE_ constexpr varying(made, T given) : value(given)
    {
    }
    template <narrows<T> Narrow> varying(Narrow) = delete;
    VAL_INLINE_ constexpr operator T() const
    {
        return value;
    }
    using val_type = T;
};
#endif

// The type that a VAL_CONST stands for, or else the argument's own. Only for decltype.
template <class T> __device__ T plain(T, ...);
template <class T> __device__ typename T::val_type plain(T, int);

} // namespace val

#define VAL_TYPE_(...) decltype(val::plain((__VA_ARGS__), 0))
#if VAL_FIXED
#define VAL_CONST(...) \
    (val::constant<VAL_TYPE_(__VA_ARGS__)(__VA_ARGS__), val::id(#__VA_ARGS__)>(val::made()))
#else
#define VAL_CONST(...) \
    (val::varying<VAL_TYPE_(__VA_ARGS__), val::id(#__VA_ARGS__)>(val::made(), (__VA_ARGS__)))
#endif
