/* One request to a worker, from its frame to its reply. */
#ifndef VK_WORKER_TASK_H
#define VK_WORKER_TASK_H

#include "compile/toolchain.h"

/* `compilers` is from vk_toolchain_list(), and `toolchain` keeps the first of them. False if the
 * frame is no request. */
bool vk_task_serve(struct vk_span frame, const char *compilers, struct vk_toolchain *toolchain);
/* Does what is left once the program has gone: the backlog, and what the cache has put off. */
void vk_task_finish(const char *compilers, struct vk_toolchain *toolchain);

#endif
