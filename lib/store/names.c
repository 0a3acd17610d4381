/* The index of names. Its entries are empty: each one's key leads to a kernel's. */
#include "store/names.h"

#include <string.h>

struct vk_key vk_name_key(const struct vk_definition *definition)
{
    struct vk_key key =
        vk_key_start(VK_NAME_ENTRY, vk_hash128(vk_span_of(definition->name)), NULL, 0);
    uint64_t options = 0;
    for (int i = 0; i < definition->options.count; i++)
        options += vk_hash64(vk_span_of(definition->options.list[i]));
    memcpy(key.sizes, &options, sizeof key.sizes);
    key.hash = definition->hash;
    return key;
}

struct search {
    const struct vk_name_query *query;
    vk_visit *visit;
    void *context;
    struct vk_buf kernels; /* the hashes that the index gave */
};

static int note_kernel(void *context, struct vk_entry *entry)
{
    struct search *search = context;
    vk_buf_add(&search->kernels, &entry->key.hash, sizeof entry->key.hash);
    return search->kernels.size == search->query->most * sizeof entry->key.hash &&
                   search->query->most
               ? VK_ABSENT
               : vk_buf_status(&search->kernels);
}

static int visit_if_named(void *context, struct vk_entry *entry)
{
    const struct search *search = context;
    return strcmp(vk_entry_kernel_name(entry), search->query->like->name) == 0
               ? search->visit(search->context, entry)
               : VALKERN_OK;
}

int vk_db_each_named(struct vk_db *db, const struct vk_name_query *query, vk_visit *visit,
                     void *context)
{
    struct search search = {query, visit, context, {0}};
    struct vk_key key = vk_name_key(query->like);
    int status = db->indexed
                     ? vk_db_each(db, &key, query->same_options ? VK_KEY_SIZES : VK_KEY_KERNEL,
                                  note_kernel, &search)
                     : VK_DAMAGED;
    const struct vk_hash *kernels = (const void *)search.kernels.data;
    /* A scan also stands in for an index that is damaged. */
    if (status == VK_DAMAGED) {
        status = vk_db_each(db, &(struct vk_key){.kind = VK_KERNEL_ENTRY}, VK_KEY_KIND,
                            visit_if_named, &search);
    } else {
        for (size_t i = 0; !status && i < search.kernels.size / sizeof *kernels; i++) {
            key = vk_key_start(VK_KERNEL_ENTRY, kernels[i], NULL, 0);
            status = vk_db_each(db, &key, VK_KEY_KERNEL, visit_if_named, &search);
        }
    }
    vk_buf_free(&search.kernels);
    return status;
}
