/* Finding NVRTC and the rest of its toolkit, and naming their builds without loading NVRTC. */
#ifndef VK_COMPILE_TOOLCHAIN_H
#define VK_COMPILE_TOOLCHAIN_H

#include <limits.h>

#include "base/buf.h"

enum { VK_MAX_TOOLKIT_FOLDERS = 4 };

struct vk_toolchain {
    char nvrtc[PATH_MAX];

    /* The toolkit's header folders, in the order of search. The first is the runtime's, or empty.
     */
    char folders[VK_MAX_TOOLKIT_FOLDERS][PATH_MAX];
    int folder_count;
    unsigned include_version; /* as CUDART_VERSION, or 0 if they do not say */
    unsigned id; /* of NVRTC's build, those headers' release and the dialect's revision; never 0 */
};

/* `setting` is the library or a folder that holds it, "none", or NULL to search. A search prefers
 * an NVRTC whose cubins a driver of this version (or 0) can load. Fails with COMPILER. */
int vk_toolchain_find(struct vk_toolchain *toolchain, const char *setting, int driver_version);

/* Adds the toolchain's NVRTC, then every other that the same setting and driver allow, each with a
 * newline after it. Those may have architectures that the first lacks. */
void vk_toolchain_list(const struct vk_toolchain *toolchain, const char *setting,
                       int driver_version, struct vk_buf *list);

/* Looks for a file of the toolkit, such as bin/nvcc, lib/libnvJitLink.so.13 or lib/libcudadevrt.a:
 * first in the toolchain's own installation, if that is not NULL, and then in the usual places. */
bool vk_toolkit_file(const struct vk_toolchain *toolchain, const char *name, char path[PATH_MAX]);

#endif
