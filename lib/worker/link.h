/* Linking relocatable code with nvJitLink, which is found at run time. */
#ifndef VK_WORKER_LINK_H
#define VK_WORKER_LINK_H

#include "worker/compiler.h"

/* Makes the output's cubin one that the driver can load, if it is not. Fails with SOURCE, and then
 * the log names what is missing, or with COMPILER. `major` is CUDA's. */
int vk_link(const struct vk_toolchain *toolchain, unsigned major, vk_arch arch,
            struct vk_output *output);

#endif
