/* A kernel's generic build, or an unmodified kernel's fallback: finding it, and loading it. */
#ifndef VK_LAUNCH_GENERIC_H
#define VK_LAUNCH_GENERIC_H

#include "launch/handles.h"

/* Finds or adds the target for a GPU; 0 stands for any. Call it with the kernel's lock. */
int vk_target_get(valkern_kernel *kernel, vk_arch gpu, bool may_compile,
                  const struct vk_target **target);
void vk_target_free(struct vk_target *target);

/* Loads site->generic, with the context's `stop` held. A failure is remembered. */
int vk_generic_load(struct vk_site *site);

/* Fails with ARGUMENT unless the fallback takes the parameters that this variant does. */
int vk_fallback_check(const valkern_kernel *kernel, const struct vk_entry *fallback,
                      const struct vk_entry *variant);

/* Warns if the packs hold a kernel of this name that does not answer the query, and says so. */
bool vk_warn_of_pack_miss(valkern_cache *cache, const struct vk_query *query, const char *label);

#endif
