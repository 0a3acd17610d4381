/* The __constant__ and __device__ variables that a user's source defines, as a cubin lists them. */
#ifndef VK_KERNEL_GLOBALS_H
#define VK_KERNEL_GLOBALS_H

#include "base/arena.h"

/* A cubin does not say which are const: NVRTC makes a __device__ variable of a constexpr one. */
struct vk_global {
    const char *name;   /* as in the source, such as "fd::weights"; the same in every build */
    const char *symbol; /* for cuModuleGetGlobal() */
    size_t bytes;
    bool constant;    /* __constant__ */
    bool initialized; /* not all of its bytes start as 0 */
};

/* The list and its names lie in the arena. It leaves out statics of functions, instances of
 * templates, and what belongs to valkern, the compiler or the toolkit's libraries. */
int vk_cubin_globals(struct vk_arena *arena, struct vk_span cubin, struct vk_global **list,
                     int *count);

#endif
