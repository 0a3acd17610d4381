/* Where the two builds give one thing two types, overloads and traits can tell. Whether a kernel's
 * do is left to the compiler: it builds twins of the generic build, one with each type, and those
 * are compared. They never run, and the attempt stays as it was. */
#ifndef VK_WORKER_TWINS_H
#define VK_WORKER_TWINS_H

#include "kernel/shape.h"
#include "worker/attempt.h"

/* Compiles attempt->program only for its vk_ptx_fingerprint(). */
int vk_fingerprint_aside(struct vk_attempt *attempt, struct vk_hash *hash);

/* Whether the kernel means the same with sizes that are classes as with ints. */
int vk_twins_of_sizes(struct vk_attempt *attempt, bool *same);

/* Whether it means the same with the generic build's arrays as with real ones. */
int vk_twins_of_arrays(struct vk_attempt *attempt, const struct vk_shape *shape, bool *same);

#endif
