/* One request to a worker, from its frame to its reply. */
#ifndef VK_WORKER_TASK_H
#define VK_WORKER_TASK_H

#include "compile/toolchain.h"

/* `toolchain` is found from `nvrtc` at the first request, and kept. False if the frame is no
 * request. */
bool vk_task_serve(struct vk_span frame, const char *nvrtc, struct vk_toolchain *toolchain);

#endif
