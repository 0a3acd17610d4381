/* One cache file or pack, as a sorted list of entries.
 *
 * A reader takes no lock, so no writer can stall it. It may then see pages that a writer is
 * reusing, so searches and walks start again wherever the file has moved on. */
#ifndef VK_STORE_DB_H
#define VK_STORE_DB_H

#include <sys/stat.h>

#include "store/entry.h"

struct vk_db {
    int folder; /* `name` is relative to this; the db does not own it */
    const char *name;
    struct vk_tree tree;
    struct vk_cursor cursor;
    struct stat seen;
    bool usable;
    bool indexed;  /* it has an index of names */
    bool borrowed; /* the descriptor is someone else's to close */

    struct vk_key key; /* the current one */
    struct vk_key prefix;
    size_t prefix_size;
};

/* Opens nothing yet. `path` must outlive the db, which must not be moved. With a `folder` other
 * than AT_FDCWD, the file is looked for there, and must be one that strangers cannot write. */
void vk_db_init(struct vk_db *db, int folder, const char *path);
void vk_db_close(struct vk_db *db);
/* Closes the file until the next refresh, and keeps the pages in case it is unchanged then. */
void vk_db_rest(struct vk_db *db);

/* Takes up the file as it is now. VK_ABSENT if there is none. */
int vk_db_refresh(struct vk_db *db);

/* Steps through the keys that start with `size` bytes of `prefix`, until VK_ABSENT. The steps can
 * go on after VK_DAMAGED. They are only for a file that no one is writing. */
int vk_db_first(struct vk_db *db, const struct vk_key *prefix, size_t size);
int vk_db_next(struct vk_db *db);
/* Reads the current entry, at most once, and checks it against its key. */
int vk_db_read(struct vk_db *db, struct vk_entry *entry);

/* Calls `visit` for each such entry, until that returns other than VALKERN_OK. It may take the
 * entry over and leave it empty. Damage is passed over, and reported at the end. Beside a writer,
 * it still visits once each entry that was there at the start. With no prefix it passes over kinds
 * above VK_VARIANT_ENTRY. */
typedef int vk_visit(void *context, struct vk_entry *entry);
int vk_db_each(struct vk_db *db, const struct vk_key *prefix, size_t size, vk_visit *visit,
               void *context);

/* The same for every entry of every kind, for those who copy the file. */
int vk_db_all(struct vk_db *db, vk_visit *visit, void *context);

enum vk_match {
    VK_RUNS,  /* a cubin that this GPU can run, the nearest first */
    VK_EXACT, /* a cubin for just this architecture */
    VK_PTX,   /* the newest PTX that is not above it */
    VK_ANY_ARCH
};

struct vk_query {
    const struct vk_definition *definition;
    bool variant; /* or else the generic build, which has no constants */
    struct vk_constants constants;
    vk_arch arch;
    enum vk_match match;
    unsigned toolchain; /* preferred */
    bool only_toolchain;
    const char *toolkit; /* that toolchain's headers; vk_store_find() sets this and the next */
    int (*driver_version)(void); /* optional: code that is too new for it comes last */
    uint64_t rejected[8];        /* the checksums of entries to pass over */
    int rejected_count;
};

/* Refreshes, and finds the best entry whose fields equal the query's. */
int vk_db_find(struct vk_db *db, const struct vk_query *query, struct vk_entry *entry);

#endif
