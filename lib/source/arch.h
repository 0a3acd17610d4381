/* GPU architectures: their names, and which one's code a GPU can run. */
#ifndef VK_SOURCE_ARCH_H
#define VK_SOURCE_ARCH_H

#include <stdbool.h>

/* Four times the number in the name, plus 1 for an `a` target or 2 for an `f` target; 0 is none. */
typedef unsigned vk_arch;

static inline vk_arch vk_arch_make(int number)
{
    return 4 * (unsigned)number;
}

static inline int vk_arch_number(vk_arch arch)
{
    return (int)(arch / 4);
}

static inline bool vk_arch_is_plain(vk_arch arch)
{
    return arch % 4 == 0;
}

struct vk_arch_name {
    char text[16];
};
struct vk_arch_name vk_arch_name(vk_arch arch);

/* Takes sm_90, sm_90a, compute_90, 90 or 9.0. Returns 0 for anything else. */
vk_arch vk_arch_parse(const char *text);

/* The target that a kernel with the option -arch=`asked` is built for on this GPU: an `a` target on
 * its own GPU, an `f` target on its whole family, and otherwise the GPU's. */
vk_arch vk_arch_wanted(vk_arch asked, vk_arch gpu);

/* How well a cubin built for `image` serves where that target is wanted: 0 if not at all, and more
 * the nearer it is. The source can test for an `a` or `f` target, so such code is another program,
 * and neither serves for the other. */
unsigned vk_arch_suits(vk_arch image, vk_arch wanted);

/* Steps through the `a` and `f` targets that a GPU can run, the nearest first, from 0 until 0. */
vk_arch vk_arch_next_special(vk_arch gpu, vk_arch after);

#endif
