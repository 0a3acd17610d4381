/* Which of the installed NVRTCs serves an architecture, and with what code. */
#ifndef VK_COMPILE_CHOICE_H
#define VK_COMPILE_CHOICE_H

#include "compile/toolchain.h"
#include "source/arch.h"

struct vk_compiler_choice {
    const struct vk_toolchain *toolchain; /* lasts as long as the process */
    vk_arch arch;                         /* to compile for */
    bool ptx; /* the GPU cannot run a cubin for that, and needs its PTX */
};

/* For the worker alone, since it loads NVRTCs to ask them. `list` is from vk_toolchain_list(), and
 * the same at each call. The choice is the first that has `wanted`, or else the one with the
 * nearest cubin, or else with the newest PTX. With a `wanted` of 0 it is the first. Fails with
 * COMPILER. */
int vk_compiler_choose(const char *list, vk_arch wanted, struct vk_compiler_choice *choice);

#endif
