// No C++ class can refuse sizeof or take part in reinterpret_cast, and both would see a val::view
// where a variant has an array. So in builds that use views, the compile worker
// respells the two keywords in the user's files as the names below.
#ifndef VALKERN_GUARDS_CUH
#define VALKERN_GUARDS_CUH

namespace val
{

template <class T>
concept is_view = requires(T v)
{
    v.val_elements();
};

// The operand of sizeof is a type or an expression, and NVRTC has no typeof. So a view is known by
// a size and an alignment that no real type has together. Its padding is optimized away.
enum : unsigned { view_align = 256, view_size = 3 * view_align };

template <decltype(sizeof 0) Size, decltype(sizeof 0) Align> struct measured {
    static_assert(Size != view_size || Align != view_align,
                  "sizeof of a VAL_SHARED or VAL_LOCAL array would differ between the builds: "
                  "multiply its extents instead");
    char bytes[Size];
};

// What an operand of reinterpret_cast<To> is first converted to. Only a view changes: into the run
// of its elements.
template <class T> __device__ T decayed(T);
template <class T> __device__ T &&any();
template <class To, class From> struct operand {
    using type = decltype(val::decayed(val::any<From>()));
};
template <class To, class From>
requires(!is_view<From>) struct operand<To &, From> {
    using type = From;
};
template <class To, class From>
requires(!is_view<From>) struct operand<To &&, From> {
    using type = From;
};
template <class To, is_view From> struct operand<To, From> {
    using type = decltype(val::any<From>().val_elements());
};

} // namespace val

#define val_sizeof(...) sizeof(val::measured<sizeof(__VA_ARGS__), __alignof__(__VA_ARGS__)>)

// For `reinterpret_cast<To>(operand)`. It calls no function, so it can initialize a __constant__.
#define val_cast(To, ...)          \
    reinterpret_cast<VAL_ALL_ To>( \
        static_cast<val_operand<VAL_ALL_ To, decltype((__VA_ARGS__))>>(__VA_ARGS__))
template <class To, class From> using val_operand = typename val::operand<To, From>::type;

// For the keyword alone, where a macro hides its type or its operand.
template <class To, class From> __device__ __forceinline__ To val_reinterpret_cast(From &&from)
{
    return val_cast((To), static_cast<From &&>(from));
}

#endif
