/* A handle's kernels. Equal ones are one object, with a count of references. */
#ifndef VK_API_REGISTRY_H
#define VK_API_REGISTRY_H

#include "launch/handles.h"

struct vk_member {
    valkern_kernel kernel; /* first, so that a handle is its member */

    /* With the kernel's turn. */
    valkern_parameter *parameters; /* in the definition's arena; NULL until asked for */
    size_t parameter_count;

    /* The registry's lock guards the rest. */
    size_t references;
    uint64_t number; /* in the order of enrolment */
    struct vk_link link;
    struct vk_member *next, **previous;
    struct vk_spelling *spellings;
};

static inline struct vk_member *vk_member_of(valkern_kernel *kernel)
{
    return (struct vk_member *)kernel;
}

struct vk_registry {
    pthread_mutex_t lock;
    struct vk_index by_identity, by_spelling;
    uint64_t enrolled;
    struct vk_member *members;
    struct vk_member *leaving; /* released, but a worker still compiles for them */
    valkern_counters released; /* the sums of those that have been freed */
};

/* NULL if memory ran out. */
struct vk_registry *vk_registry_make(void);
/* Frees every kernel too. The queue has stopped. */
void vk_registry_free(struct vk_registry *registry);

/* Gives a reference to the kernel that the spec describes, which may have no target yet. */
int vk_registry_take(valkern_cache *cache, const valkern_spec *spec, valkern_kernel **kernel);
void vk_registry_release(valkern_kernel *kernel);

#endif
