/* From a request to an entry: compiling, and checking what came out. */
#ifndef VK_WORKER_BUILD_H
#define VK_WORKER_BUILD_H

#include "compile/protocol.h"

/* `warnings` gets what the compiler said of a build that succeeded. */
int vk_build(const struct vk_request *request, const struct vk_definition *definition,
             unsigned toolchain, struct vk_entry *entry, struct vk_buf *warnings);

#endif
