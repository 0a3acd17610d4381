/* The table in which a launch finds a variant's module, by open addressing. Readers take no lock: a
 * slot is written once, and a table that has been outgrown stays, which at most doubles the memory.
 */
#ifndef VK_LAUNCH_TABLE_H
#define VK_LAUNCH_TABLE_H

#include "cuda/module.h"

struct vk_table {
    struct vk_table *outgrown;
    size_t mask, count;
    struct vk_module *_Atomic slots[];
};

/* `hash` is the constants' vk_constants_mix(). */
static inline struct vk_module *vk_table_probe(const struct vk_table *table,
                                               const struct vk_constants *constants, uint32_t hash)
{
    for (size_t at = hash; table; at++) {
        struct vk_module *module =
            atomic_load_explicit(&table->slots[at & table->mask], memory_order_acquire);
        uint64_t differ = 0;
        for (int i = 0; module && i < constants->count; i++)
            differ |= module->constants.bits[i] ^ constants->bits[i];
        if (!differ)
            return module;
    }
    return NULL;
}

static inline struct vk_module *vk_table_find(const struct vk_table *table,
                                              const struct vk_constants *constants)
{
    return vk_table_probe(table, constants, vk_constants_mix(constants));
}

/* One writer at a time. Returns false if memory ran out. */
bool vk_table_add(struct vk_table *_Atomic *table, struct vk_module *module);
/* The modules are not its own. */
void vk_table_free(struct vk_table *table);

#endif
