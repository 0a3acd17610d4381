/* Requests whose programs ended before a core was free. They wait as files in the cache folder, and
 * not as one process each, until a worker that has outlived its program gets to them. */
#ifndef VK_WORKER_BACKLOG_H
#define VK_WORKER_BACKLOG_H

#include "compile/protocol.h"

/* Leaves a request's frame for a worker with this toolchain, unless the backlog is full. */
void vk_backlog_add(int folder, unsigned toolchain, struct vk_hash build, struct vk_span frame,
                    uint64_t max_size);

/* Calls `serve` for each request that is left, unless enough others are doing that. */
void vk_backlog_drain(const char *cache, unsigned toolchain,
                      void (*serve)(void *context, struct vk_span frame), void *context);

#endif
