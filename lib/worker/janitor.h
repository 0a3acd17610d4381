/* The worker's thread for what no program should wait for: evicting from the cache, and the commits
 * that could not be made meanwhile. */
#ifndef VK_WORKER_JANITOR_H
#define VK_WORKER_JANITOR_H

#include "store/cache.h"

/* Has the cache tidied. */
void vk_janitor_tidy(const char *cache, struct vk_commit commit);
/* Has a copy of the build committed, with its kernel, as soon as that can be done. */
int vk_janitor_commit(const char *cache, const struct vk_entry *kernel,
                      const struct vk_entry *build, struct vk_commit commit);
/* Adds the failure, if any, that a janitor of this cache has left since the last call. */
void vk_janitor_complaint(int folder, struct vk_buf *message);
/* Waits until all of it is done. */
void vk_janitor_finish(void);

#endif
