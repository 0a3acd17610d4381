/* From a spec to a definition, also where the spec has only a name. Each function initializes the
 * definition, which must be freed also after a failure. */
#ifndef VK_BUILD_NAMING_H
#define VK_BUILD_NAMING_H

#include "build/builder.h"

/* Reads the spec's source or, if it has none, looks in the packs and then at the built-in kernels.
 */
int vk_load_or_find(struct vk_builder *builder, const valkern_spec *spec, enum vk_form form,
                    struct vk_definition *definition);

/* Loads the built-in kernel that spec->name names, or returns VK_ABSENT. */
int vk_load_builtin(struct vk_definition *definition, const valkern_spec *spec, bool check_bounds);
/* Adds the built-in kernels' names, after commas. */
void vk_list_builtins(struct vk_buf *out);

#endif
