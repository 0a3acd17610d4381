/* What finds and compiles builds, for the library and the command line alike. It needs no driver.
 */
#ifndef VK_BUILD_BUILDER_H
#define VK_BUILD_BUILDER_H

#include "compile/queue.h"
#include "kernel/interface.h"

struct vk_builder {
    struct vk_settings settings;
    struct vk_log log;
    struct vk_store store;
    struct vk_queue queue;
    atomic_ullong compiled; /* variants so far, for those who take them up */
    atomic_int owed;        /* generic builds whose outlines have been used */
};

/* `flags` are the command line's settings. A batch uses every core by default. The builder must not
 * be moved, and needs closing only after success. */
int vk_builder_open(struct vk_builder *builder, const char *const *code, const char *const *flags,
                    bool batch);
void vk_builder_close(struct vk_builder *builder);

/* Looks in the packs or the cache. In the cache the current toolchain's build goes first, and
 * another's counts only with `any_toolchain` or if there is no compiler. */
int vk_builder_find(struct vk_builder *builder, int origin, const struct vk_query *query,
                    bool any_toolchain, struct vk_entry *entry);

/* Fails with COMPILER and the reason, if there is no source or no compiler. */
int vk_builder_can_compile(struct vk_builder *builder, const struct vk_definition *definition);

/* Makes an idle job that of the query's build. A variant needs its kernel's generic build. */
void vk_job_describe(struct vk_job *job, const struct vk_query *query,
                     const struct vk_entry *generic);

/* Warns if the packs hold a kernel of this name that does not answer the query, and says so. */
bool vk_warn_of_pack_miss(struct vk_builder *builder, const struct vk_query *query,
                          const char *label);

/* Gives the warning that a generic build or a fallback carries, if it has one. */
void vk_warn_of_notes(struct vk_builder *builder, const struct vk_entry *generic);

static inline struct vk_outline vk_outline_of(const struct vk_entry *generic)
{
    return (struct vk_outline){generic->notes, generic->params, generic->resources.static_bytes};
}

#endif
