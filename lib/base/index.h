/* A hash table whose items carry their own links, so that adding one cannot fail and removing one
 * is quick. It knows only hashes: the caller compares the items. */
#ifndef VK_BASE_INDEX_H
#define VK_BASE_INDEX_H

#include <stddef.h>
#include <stdint.h>

struct vk_link {
    struct vk_link *next;
    uint64_t hash;
};

/* The struct that has `pointer` as its `member`. */
#define VK_OWNER(type, member, pointer) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Zero-initialized, it is empty. It does not own the items. */
struct vk_index {
    struct vk_link **buckets, *only_bucket;
    size_t mask, count;
};

void vk_index_add(struct vk_index *index, struct vk_link *link, uint64_t hash);
void vk_index_remove(struct vk_index *index, struct vk_link *link);
/* The first item with this hash, or with `after` the next one. */
struct vk_link *vk_index_find(struct vk_index *index, uint64_t hash, struct vk_link *after);
/* Steps through all items, from NULL until NULL. */
struct vk_link *vk_index_next(struct vk_index *index, struct vk_link *after);
/* Frees the table, and returns all its items as one list. */
struct vk_link *vk_index_drain(struct vk_index *index);

#endif
