/* Finding NVRTC and the toolkit's headers, and naming their builds without loading NVRTC. */
#ifndef VK_COMPILE_TOOLCHAIN_H
#define VK_COMPILE_TOOLCHAIN_H

#include <limits.h>

#include "base/buf.h"

struct vk_toolchain {
    char nvrtc[PATH_MAX];
    char include[PATH_MAX];   /* the toolkit's headers, or empty */
    unsigned include_version; /* as CUDART_VERSION, or 0 if they do not say */
    unsigned id; /* of NVRTC's build, those headers' release and the dialect's revision; never 0 */
};

/* `setting` is the library or a folder that holds it, "none", or NULL to search. A search prefers
 * an NVRTC whose cubins a driver of this version (or 0) can load. Fails with COMPILER. */
int vk_toolchain_find(struct vk_toolchain *toolchain, const char *setting, int driver_version);

#endif
