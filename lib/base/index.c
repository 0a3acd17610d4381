/* Chaining. If there is no memory to grow, the chains only get longer. */
#include "base/index.h"

#include <stdlib.h>

static struct vk_link **bucket_for(struct vk_index *index, uint64_t hash)
{
    return index->buckets ? &index->buckets[hash & index->mask] : &index->only_bucket;
}

static void insert(struct vk_index *index, struct vk_link *link)
{
    struct vk_link **bucket = bucket_for(index, link->hash);
    link->next = *bucket;
    *bucket = link;
    index->count++;
}

struct vk_link *vk_index_drain(struct vk_index *index)
{
    struct vk_link *all = NULL;
    for (size_t i = 0; i <= index->mask; i++)
        for (struct vk_link **bucket = bucket_for(index, i), *link; (link = *bucket); all = link) {
            *bucket = link->next;
            link->next = all;
        }
    free(index->buckets);
    *index = (struct vk_index){0};
    return all;
}

void vk_index_add(struct vk_index *index, struct vk_link *link, uint64_t hash)
{
    size_t size = 4 * (index->mask + 1);
    struct vk_link **grown = 2 * index->count >= size ? calloc(size, sizeof(void *)) : NULL;
    if (grown) {
        struct vk_link *all = vk_index_drain(index);
        *index = (struct vk_index){.buckets = grown, .mask = size - 1};
        for (struct vk_link *next; all; all = next) {
            next = all->next;
            insert(index, all);
        }
    }
    link->hash = hash;
    insert(index, link);
}

void vk_index_remove(struct vk_index *index, struct vk_link *link)
{
    struct vk_link **at = bucket_for(index, link->hash);
    while (*at != link)
        at = &(*at)->next;
    *at = link->next;
    index->count--;
}

struct vk_link *vk_index_find(struct vk_index *index, uint64_t hash, struct vk_link *after)
{
    struct vk_link *link = after ? after->next : *bucket_for(index, hash);
    while (link && link->hash != hash)
        link = link->next;
    return link;
}

struct vk_link *vk_index_next(struct vk_index *index, struct vk_link *after)
{
    struct vk_link *link = after ? after->next : NULL;
    for (size_t i = after ? (after->hash & index->mask) + 1 : 0; !link && i <= index->mask; i++)
        link = *bucket_for(index, i);
    return link;
}
