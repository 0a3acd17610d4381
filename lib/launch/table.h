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

static inline struct vk_module *vk_table_find(const struct vk_table *table,
                                              const struct vk_constants *constants)
{
    for (size_t at = vk_constants_mix(constants); table; at++) {
        struct vk_module *module =
            atomic_load_explicit(&table->slots[at & table->mask], memory_order_acquire);
        int same = 0;
        while (module && same < constants->count &&
               module->constants.bits[same] == constants->bits[same])
            same++;
        if (!module || same == constants->count)
            return module;
    }
    return NULL;
}

/* One writer at a time. Returns false if memory ran out. */
bool vk_table_add(struct vk_table *_Atomic *table, struct vk_module *module);
/* The modules are not its own. */
void vk_table_free(struct vk_table *table);

#endif
