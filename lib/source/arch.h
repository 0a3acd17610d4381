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

/* How well a cubin built for `image` suits a GPU: 0 if it cannot run, and more the nearer it is.
 * A suffix on `gpu` asks for that target first. */
unsigned vk_arch_suits(vk_arch image, vk_arch gpu);

#endif
