// A kernel here runs its CHECKs in one thread, and leaves the line of the first that fails, or 1.

// Returns 1, which the compiler cannot know.
__device__ inline int start(int *line)
{
    *line = 1;
    return blockDim.x;
}

#define CHECK(...)                    \
    if (!(__VA_ARGS__) && *line == 1) \
    *line = __LINE__
#define SAME(a, ...) static_assert(sizeof(same<a>(__VA_ARGS__)) == 1, #__VA_ARGS__)

template <class A, class B> struct is {
};
template <class A> struct is<A, A> {
    typedef char type;
};
template <class A, class B> __device__ typename is<A, B>::type same(B);
