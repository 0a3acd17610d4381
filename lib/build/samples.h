/* What can be learnt of a kernel from whichever of its builds are at hand: an unmodified kernel has
 * no other account of its parameters, and no kernel has one of its variables. */
#ifndef VK_BUILD_SAMPLES_H
#define VK_BUILD_SAMPLES_H

#include "build/target.h"

/* Adds a struct vk_constants for each variant in the packs and the cache that the GPU might run, up
 * to `most`. One may be there twice. */
int vk_stored_constants(const struct vk_target *target, size_t most, struct vk_buf *list);

/* Calls `visit` for a few of the target's variants, until that returns other than VK_ABSENT: those
 * in memory, those that are stored, and those for made-up sizes, of which it may compile `probes`.
 * The caller has the kernel's turn, and the visitor retains what it keeps. */
typedef int vk_sample_visit(void *context, struct vk_build *build);
int vk_each_sample(struct vk_target *target, int probes, vk_sample_visit *visit, void *context);

/* Fails with ARGUMENT unless the fallback takes the variants' parameters, as far as can be told. */
int vk_check_fallback(struct vk_target *target);

/* Each of these needs the kernel's turn. */

/* The list is in the arena. Fails with NO_BUILD if no build is there to tell. */
int vk_describe_parameters(struct vk_target *target, bool may_compile, struct vk_arena *arena,
                           valkern_parameter **list, size_t *count);

/* Finds that the kernel has, or may have, such a variable. `build` is then one that has it, which
 * the caller releases, or NULL if its size differs with the constants. Fails with ARGUMENT and a
 * list of the variables. */
int vk_find_global(struct vk_target *target, bool may_compile, const char *name, size_t bytes,
                   struct vk_build **build);

#endif
