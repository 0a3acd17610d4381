/* Writing through liblmdb. Only the worker and the command line link this. */
#ifndef VK_STORE_WRITER_H
#define VK_STORE_WRITER_H

#include "store/entry.h"

enum vk_file_type {
    VK_CACHE,
    VK_PACK, /* values are cut into pieces that fill the pages, and can never be replaced */
    VK_OLD_CACHE
};

struct vk_writer {
    struct MDB_env *env;
    struct MDB_txn *txn;
    const char *path; /* for messages */
    bool fresh, dense;
    bool sorted; /* entries come in key order */
    size_t room; /* bytes that the open transaction can still take */
};

/* Each of these initializes the writer, which vk_writer_finish() must end. The file is `name` in
 * the open folder. */

/* A new file, to be given entries in key order. The same entries give the same bytes. */
int vk_writer_create(struct vk_writer *writer, int folder, const char *name, const char *path,
                     enum vk_file_type type);
/* An existing file, whose pages the caller has checked, for one transaction of `room` bytes. */
int vk_writer_open(struct vk_writer *writer, int folder, const char *name, const char *path,
                   size_t room);

int vk_writer_put(struct vk_writer *writer, const struct vk_entry *entry);
/* Brings a new cache file to the disk. From then on it takes entries in any order. */
int vk_writer_flush(struct vk_writer *writer);
/* Commits unless `status` is a failure, closes, and returns the first failure. */
int vk_writer_finish(struct vk_writer *writer, int status);

#endif
