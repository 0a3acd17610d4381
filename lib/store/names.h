/* Finding kernels by name. A pack has an index for that, so that the cost does not grow with the
 * number of kernels in it. A cache, and a pack of format 1, are scanned. */
#ifndef VK_STORE_NAMES_H
#define VK_STORE_NAMES_H

#include "store/db.h"

/* The key of a kernel's entry in the index. */
struct vk_key vk_name_key(const struct vk_definition *definition);

struct vk_name_query {
    const struct vk_definition *like;
    bool same_options; /* a hint: kernels with other options may be left out */
    size_t most;       /* a hint too, unless 0 */
};

/* As vk_db_each(), for the kernel entries with that name. */
int vk_db_each_named(struct vk_db *db, const struct vk_name_query *query, vk_visit *visit,
                     void *context);

#endif
