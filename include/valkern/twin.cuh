// Forms of the generic build that never run: its outline, which has the notes and no code, and the
// twins of lib/worker/twins.h. Part of kernel.cuh.

// The values of VAL_TWIN, as enum vk_twin.
#define VAL_TWIN_OF_ENUMS 2
#define VAL_TWIN_OF_CLASSES 3
#define VAL_TWIN_OF_VIEWS 4
#define VAL_TWIN_OF_ARRAYS 5

namespace val
{

// A size that is a class still arrives as an int, so that nothing else changes the code.
template <class T> struct passed {
    using type = T;
    VAL_INLINE_ static T &get(T &argument)
    {
        return argument;
    }
};
template <class T, unsigned long long Text> struct passed<varying<T, Text>> {
    using type = T;
    VAL_INLINE_ static varying<T, Text> get(T argument)
    {
        return {made(), argument};
    }
};

// An outline names the body in dead code: so it is instantiated, but never optimized.
template <auto Body, class... Parameters>
__global__ void entry(typename passed<Parameters>::type... arguments)
{
    if (VAL_TWIN || sizeof...(Parameters) == 0)
        Body(passed<Parameters>::get(arguments)...);
}

} // namespace val

template <auto Body, class... Parameters>
__device__ constexpr auto val_enter(void (*)(Parameters...))
{
    return &val::entry<Body, Parameters...>;
}

// Whether a helper has one instance or two must not change a twin's code, and an instance for an
// array's type must show in a twin that is not optimized.
#if VAL_TWIN
#undef __noinline__
#define __noinline__
#endif
#if VAL_TWIN == VAL_TWIN_OF_VIEWS || VAL_TWIN == VAL_TWIN_OF_ARRAYS
#undef __forceinline__
#define __forceinline__ inline
#endif

#if VAL_TWIN == VAL_TWIN_OF_CLASSES
#undef VAL
#define VAL(n) const val::varying<val_build, val::id(#n)> n

#elif VAL_TWIN == VAL_TWIN_OF_ENUMS
namespace val
{
template <class T, unsigned long long Text> struct distinct {
    enum type : T {};
};
} // namespace val
template <class T, unsigned long long Text> using val_enum = typename val::distinct<T, Text>::type;

#undef VAL
#define VAL(n) const val_enum<val_build, val::id(#n)> n

#elif VAL_TWIN == VAL_TWIN_OF_ARRAYS
namespace val
{
__device__ constexpr int made_up(int slot, int axis)
{
    const int extents[] = {VAL_TWIN_EXTENTS};
    return axis < 4 ? extents[4 * slot + axis] : 0;
}

template <class T, int Slot, int Axis = 0, int Extent = made_up(Slot, Axis)> struct bounded {
    using type = typename bounded<T, Slot, Axis + 1>::type[Extent];
};
template <class T, int Slot, int Axis> struct bounded<T, Slot, Axis, 0> {
    using type = T;
};
} // namespace val
template <class T, int Slot> using val_array = typename val::bounded<T, Slot>::type;

#undef VAL_VIEW_
#define VAL_VIEW_(T, name, start, ...) \
    [[maybe_unused]] auto &name = *(val_array<T, val_slot_##name> *)start
#endif
