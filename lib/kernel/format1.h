/* The release that wrote format 1 had sizes that were classes, and arrays whose casts read their
 * first element. Most of its builds are right all the same, and must serve with no compiler to
 * check them. So a build is refused only where the kernel's text shows the fault plainly. */
#ifndef VK_KERNEL_FORMAT1_H
#define VK_KERNEL_FORMAT1_H

#include "kernel/definition.h"

/* For a build of format 1: a variant with these sizes, or with NULL the generic build. Fails with
 * NOT_FOUND, and a message that goes after "is not in the packs: ". */
int vk_format1_check_build(const struct vk_definition *definition,
                           const struct vk_constants *sizes);

#endif
