/* The packs and the cache of one handle, for reading. Trouble with a file is a warning and a miss.
 */
#ifndef VK_STORE_STORE_H
#define VK_STORE_STORE_H

#include "base/settings.h"
#include "store/folder.h"
#include "store/names.h"

enum { VK_CACHE_FILES = 2 }; /* the current format's, then the first one's */

struct vk_store {
    const struct vk_settings *settings;
    struct vk_log *log;
    int (*driver_version)(void); /* optional: for choosing among NVRTCs and their builds */
    struct vk_arena arena;
    int pack_count;

    /* Guards the rest. A search works on a copy of a db, so this is never held across a read, a
     * visitor or a warning. */
    pthread_mutex_t lock;
    struct vk_db *packs; /* and after them the cache's files */
    int *readers;        /* of each of those */
    int folder_fd;       /* once open, it keeps its number */
    bool chosen, refused, checked;
    const char *_Atomic toolkit; /* the queue sets it once it has found the toolchain */
    char folder[PATH_MAX], files[VK_CACHE_FILES][PATH_MAX + 32];
};

/* Touches no file. Close it also after a failure. */
int vk_store_open(struct vk_store *store, const struct vk_settings *settings, struct vk_log *log);
void vk_store_close(struct vk_store *store);

/* The cache folder, or NULL if there is none that may be used. */
const char *vk_store_folder(struct vk_store *store);

/* `origin` is VALKERN_FROM_PACK, for the first pack that has it, or VALKERN_FROM_CACHE. Returns
 * VALKERN_OK, VK_ABSENT or VALKERN_ERROR_MEMORY. */
int vk_store_find(struct vk_store *store, int origin, const struct vk_query *query,
                  struct vk_entry *entry);

/* vk_db_each() and vk_db_each_named() over those files. The visitor ends one file early with
 * VK_ABSENT. */
int vk_store_each(struct vk_store *store, int origin, const struct vk_key *prefix, size_t size,
                  vk_visit *visit, void *context);
int vk_store_each_named(struct vk_store *store, int origin, const struct vk_name_query *query,
                        vk_visit *visit, void *context);

/* Finds the stored kernel that matches `wanted` but for its sources or, if `wanted` has no name,
 * the one with its hash. Returns VK_ABSENT, or NOT_FOUND if there are several. `definition` is
 * initialized. */
int vk_store_find_definition(struct vk_store *store, int origin, const struct vk_definition *wanted,
                             struct vk_definition *definition);

#endif
