/* A build: a kernel's code for one architecture and one set of constants, or its generic build. It
 * never changes, so any number of contexts can load it at once. */
#ifndef VK_BUILD_BUILD_H
#define VK_BUILD_BUILD_H

#include <stdatomic.h>

#include "kernel/globals.h"
#include "store/entry.h"

struct vk_build {
    atomic_int references;
    struct vk_entry entry;
    int origin;
    bool ptx;              /* it is to be loaded from that, and not from its cubin */
    struct vk_build *next; /* for its owner's list */
};

/* Takes the entry over, and gives the caller one reference. Returns NULL if memory ran out. */
struct vk_build *vk_build_make(struct vk_entry *entry, int origin, bool ptx);
struct vk_build *vk_build_retain(struct vk_build *build);
/* Safe with NULL. */
void vk_build_release(struct vk_build *build);

/* The __constant__ and __device__ variables of one build. */
struct vk_globals {
    struct vk_global *list;
    int count;
};
/* Reads them into the arena. */
int vk_build_globals(const struct vk_build *build, struct vk_arena *arena,
                     struct vk_globals *globals);
/* NULL if there is none of that name. */
const struct vk_global *vk_globals_find(const struct vk_globals *globals, const char *name);

#endif
