/* What the library and the command line both stand on: settings, log, store and queue. */
#ifndef VK_COMPILE_BASE_H
#define VK_COMPILE_BASE_H

#include "compile/queue.h"

struct vk_base {
    struct vk_settings settings;
    struct vk_log log;
    struct vk_store store;
    struct vk_queue queue;
};

/* `flags` are the command line's settings. A batch uses every core by default. The base must not be
 * moved, and needs closing only after success. */
int vk_base_open(struct vk_base *base, const char *const *code, const char *const *flags,
                 bool batch);
void vk_base_close(struct vk_base *base);

/* Compiles a generic build, or gets it from a worker that finds it in the cache. */
int vk_compile_generic(struct vk_base *base, const struct vk_definition *definition, vk_arch arch,
                       struct vk_entry *entry, bool *compiled);

/* Loads the built-in kernel that spec->name names, or returns VK_ABSENT. `definition` is
 * initialized. */
int vk_load_builtin(struct vk_definition *definition, const valkern_spec *spec, bool check_bounds);
/* Adds the built-in kernels' names, after commas. */
void vk_list_builtins(struct vk_buf *out);

/* The spec of an unmodified kernel's fallback. */
valkern_spec vk_fallback_spec(const valkern_spec *spec);
/* Fails with ARGUMENT unless the fallback takes the variant's parameters, and then `sizes` ints. */
int vk_fallback_compare(const struct vk_entry *fallback, const struct vk_entry *variant, int sizes);

#endif
