/* Replacing a cache file by a copy of what is to stay, so that a reader never sees that half done.
 * Entries behind a damaged page are lost, and those of unknown kinds are carried over. */
#ifndef VK_STORE_REWRITE_H
#define VK_STORE_REWRITE_H

#include "store/cache.h"

/* A file of up to this size is copied in about the time of a commit. */
enum { VK_SMALL_CACHE = 4 << 20 };

/* Upper bounds on the room that a value takes, and that a commit takes beyond its values. */
uint64_t vk_cache_cost(size_t size);
uint64_t vk_cache_spare(void);
/* Fails, and says that max_size is too low. */
int vk_cache_too_small(const struct vk_cache_file *file);

/* Rewrites file->db or file->old. The caller has the folder's lock, which is given up meanwhile if
 * that is file->db and it is not small. VK_BUSY if someone else is rewriting it. It fails rather
 * than drop what was written since `keep_since`, unless that is 0. */
int vk_cache_rewrite(struct vk_cache_file *file, struct vk_db *db, struct vk_prune *prune,
                     uint64_t keep_since);

#endif
