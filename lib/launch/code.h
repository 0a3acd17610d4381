/* A build that is loaded in a context, and the table in which a launch finds a variant. */
#ifndef VK_LAUNCH_CODE_H
#define VK_LAUNCH_CODE_H

#include <stdatomic.h>
#include <string.h>

#include "kernel/shape.h"
#include "launch/context.h"
#include "store/entry.h"

/* Never changed once it is in use, but for `large`; never freed before close. */
struct vk_code {
    vk_cu_function function;
    struct vk_quotient quick_grid; /* if the grid has one dimension, of this form */
    int max_threads;
    unsigned dynamic_limit;
    atomic_bool large; /* the driver has been told to allow dynamic_limit */
    struct vk_resources resources;
    int sizes[VALKERN_MAX_SIZES];
    const struct vk_expr *grid[3];
    int grid_count;

    unsigned *params; /* each one's size */
    int param_count;
    vk_cu_module module;
    int origin;
    struct vk_arena arena;
    struct vk_code *next;
};

/* Loads an entry's cubin or PTX into the current context, which waits for its running kernels; the
 * caller holds its `stop`. A variant's grid is read against `shape`, if there is one. */
int vk_code_load(const struct vk_entry *entry, bool ptx, const struct vk_shape *shape,
                 struct vk_context *context, struct vk_code **code);
void vk_code_free(struct vk_code *code, bool unload);

/* Lets the function take all the shared memory there is. Setting it once, to the most, means that
 * no thread can lower it under another's launch. */
int vk_code_allow_large(struct vk_code *code);

/* Open addressing. Readers take no lock: a slot is written once, and a table that has been outgrown
 * stays until close, which at most doubles the memory. */
struct vk_table {
    struct vk_table *outgrown;
    size_t mask, count;
    struct vk_code *_Atomic slots[];
};

static inline size_t vk_hash_sizes(const int *sizes, int count)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++)
        hash = (hash ^ hash >> 29 ^ (unsigned)sizes[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash >> 32;
}

static inline struct vk_code *vk_table_find(const struct vk_table *table, const int *sizes,
                                            int count)
{
    for (size_t at = vk_hash_sizes(sizes, count); table; at++) {
        struct vk_code *code =
            atomic_load_explicit(&table->slots[at & table->mask], memory_order_acquire);
        int same = 0;
        while (code && same < count && code->sizes[same] == sizes[same])
            same++;
        if (!code || same == count)
            return code;
    }
    return NULL;
}

/* One writer at a time. Returns false if memory ran out. */
bool vk_table_add(struct vk_table *_Atomic *table, struct vk_code *code, int count);
void vk_table_free(struct vk_table *table);

#endif
