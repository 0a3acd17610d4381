/* Changing the cache. Entries are only ever added or replaced in place. Evicting, pruning and
 * healing all copy what stays into a new file and rename that, so a running reader never sees them
 * half done. The live file keeps to two thirds of max_size and the copy to one third. */
#ifndef VK_STORE_CACHE_H
#define VK_STORE_CACHE_H

#include "store/db.h"
#include "store/folder.h"

struct vk_cache_file {
    char folder[PATH_MAX], path[PATH_MAX + 32];
    struct vk_db db;  /* its `folder` is the locked descriptor */
    int64_t patience; /* for the lock */
};

/* Close it also after a failure. VK_ABSENT if the folder does not exist and is not created. */
int vk_cache_file_open(struct vk_cache_file *file, const char *folder, bool create);
void vk_cache_file_close(struct vk_cache_file *file);

struct vk_commit {
    uint64_t max_size;
    uint64_t keep_since; /* fail rather than evict what was written since then; 0 for never */
    bool heal;           /* the caller has met damage */
    bool rewrote;        /* set if entries may have been lost */
};

/* Stores the entry, if any, and the kernel's own, which thereby becomes its latest revision. */
int vk_cache_commit(struct vk_cache_file *file, const struct vk_definition *definition,
                    struct vk_entry *entry, struct vk_commit *commit);

struct vk_prune {
    uint64_t size;              /* the most that the new file may take */
    uint64_t not_before;        /* a stamp */
    const char *const *kernels; /* if any, only these names are dropped, whole */
    size_t kept, dropped;
};

int vk_cache_prune(struct vk_cache_file *file, struct vk_prune *prune);

#endif
