/* A quick look at a kernel's text, which spares most kernels the compiles of twins.h. */
#ifndef VK_WORKER_SUSPECTS_H
#define VK_WORKER_SUSPECTS_H

#include "kernel/shape.h"

/* What in the files could tell the generic build's arrays from real ones. All are false unless an
 * array or a row is used whole. */
struct vk_suspicion {
    bool choice;              /* overloads with a template among them, or a branch on a trait */
    bool trait;               /* the value of one such as extent or is_array */
    bool trait_of_expression; /* the same, applied to a decltype */
};

struct vk_suspicion vk_suspect_arrays(const struct vk_source *source, const struct vk_shape *shape);

/* Whether anything in the files could tell a class from an enum. */
bool vk_may_see_classes(const struct vk_source *source);

#endif
