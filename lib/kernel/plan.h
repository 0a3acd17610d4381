/* A shape evaluated for one set of sizes: the block, the extents and where each array lies. */
#ifndef VK_KERNEL_PLAN_H
#define VK_KERNEL_PLAN_H

#include "kernel/shape.h"

/* The last argument of a generic build, as val::layout. */
struct vk_layout {
    struct vk_slot {
        unsigned back; /* a shared array's distance from the end of dynamic shared memory */
        int extent[4];
    } slots[VK_MAX_ARRAYS];
};

struct vk_plan {
    int values[VK_MAX_VALUES]; /* for the shape's names */
    unsigned block[3];         /* zeros without VAL_BLOCK */
    unsigned pool_align;
    uint64_t pool_bytes;  /* all VAL_SHARED arrays */
    uint64_t local_bytes; /* the stack that the generic build takes for VAL_LOCAL arrays */
    struct vk_layout layout;
};

/* Fails with SIZES, or with NO_BUILD for a block or local arrays that no GPU can run. */
int vk_plan_make(struct vk_plan *plan, const struct vk_shape *shape,
                 const struct vk_constants *sizes);

/* Checks a block's dimensions; fails with `status`. */
int vk_block_check(const unsigned block[3], int status);

#endif
