/* Reading an LMDB 0.9 file with pread(), checking every page before it is followed. liblmdb maps
 * the file and trusts it, so a damaged or shortened one would kill the program. */
#ifndef VK_STORE_TREE_H
#define VK_STORE_TREE_H

#include <stdint.h>

#include "base/buf.h"

/* What the store's functions return beside a valkern_status. */
enum {
    VK_ABSENT = -1,
    VK_DAMAGED = -2,      /* with an error message, */
    VK_LATER_FORMAT = -3, /* as this has */
    VK_BUSY = -4          /* the cache must be rewritten first, or is being rewritten */
};

#define VK_LMDB_MAGIC 0xbeefc0de

/* As in the file, on a 64-bit little-endian machine. */
struct vk_tree_root {
    uint32_t page_size;
    uint16_t flags, depth;
    uint64_t branch_pages, leaf_pages, overflow_pages, entries, page;
};
struct vk_tree_meta {
    uint64_t number;
    uint16_t pad, flags;
    uint32_t bounds, magic, version;
    uint64_t address, map_size;
    struct vk_tree_root free, main;
    uint64_t last_page, transaction;
};

struct vk_tree {
    int fd;
    const char *path; /* for messages */
    struct vk_tree_meta both[2], meta;
    size_t page_size;
    unsigned char *used; /* if set, a bit for each page that is read */
};

/* Reads the two header pages. *changed says whether they differ from the last time. */
int vk_tree_load(struct vk_tree *tree, bool *changed);
/* Whether they differ now, which means that a writer may have reused any page. */
bool vk_tree_moved(const struct vk_tree *tree);

/* Zero-initialized but for `tree`, it is ready for a seek. It keeps the pages of its path, so call
 * vk_cursor_forget() when the file changes. */
struct vk_cursor {
    struct vk_tree *tree;
    bool free_list;
    int height; /* how many levels are in place */
    struct vk_cursor_level {
        char *page;
        uint64_t number;
        unsigned index, count;
        struct vk_span low, high; /* the keys that its parents allow it */
    } levels[16];
    struct vk_span key;
};

/* Goes to the first key that is not below `key`, or to the next key. VK_ABSENT is the end. After
 * VK_DAMAGED, vk_cursor_next() goes on behind the damaged part. */
int vk_cursor_seek(struct vk_cursor *cursor, struct vk_span key);
int vk_cursor_next(struct vk_cursor *cursor);
/* Adds the current value to `out`. */
int vk_cursor_value(struct vk_cursor *cursor, struct vk_buf *out);
void vk_cursor_forget(struct vk_cursor *cursor);

/* Starts noting in tree->used which pages are read. */
int vk_tree_track(struct vk_tree *tree);
void vk_tree_untrack(struct vk_tree *tree);
/* Checks the list of free pages, against those noted too, and stops noting. Once this holds,
 * liblmdb can safely put the keys that were sought and read since vk_tree_track(). */
int vk_tree_check_free_list(struct vk_tree *tree);

#endif
