/* What the public handles hold.
 *
 * A cache has kernels. A kernel has a target for each architecture and a site for each context. The
 * lists only grow until close, and are read without a lock.
 *
 * Locks are taken in this order: a kernel's, a context's `stop`, a site's, the queue's, the
 * store's. None of the last three is held while the driver or a compile is waited for. */
#ifndef VK_LAUNCH_HANDLES_H
#define VK_LAUNCH_HANDLES_H

#include "compile/base.h"
#include "launch/code.h"
#include "launch/record.h"

struct valkern_cache {
    struct vk_base base;
    struct vk_contexts contexts;
    struct vk_recorder recorder;
    valkern_kernel *_Atomic kernels;
    atomic_bool held;
};

/* A kernel's generic build for one architecture, not yet loaded, and what its notes say. */
struct vk_target {
    struct vk_target *next;
    vk_arch arch;
    struct vk_entry entry; /* empty for an unmodified kernel with no fallback */
    int origin;
    bool ptx;
    int step; /* where the search for it stopped */
    struct vk_shape shape;
    unsigned params[VK_MAX_PARAMS + 1]; /* with a shape, each parameter's size */
};

enum { VK_WANT_BUCKETS = 1024 };

/* A kernel in one context. */
struct vk_site {
    struct vk_site *next;
    unsigned long long context_id;
    struct vk_table *_Atomic table;
    const struct vk_shape *shape;               /* NULL for an unmodified kernel */
    int size_count;                             /* in a key */
    unsigned char size_from[VALKERN_MAX_SIZES]; /* which argument, or which of the config's sizes */

    valkern_kernel *kernel;
    struct vk_context *context;
    const struct vk_target *target;
    struct vk_code *_Atomic generic;
    char *_Atomic generic_failure;
    atomic_bool finished; /* a compile has ended since the last load */

    pthread_mutex_t lock; /* guards the rest */
    struct vk_code *codes;
    struct vk_want *wants[VK_WANT_BUCKETS];
    size_t want_count, hand;
    bool explained;
};

/* Threads count their launches on different cache lines. */
enum { VK_STRIPES = 16 };
struct vk_stripe {
    atomic_ullong variant, generic;
    char apart[112];
};

struct valkern_kernel {
    struct vk_site *_Atomic sites;
    valkern_cache *cache;
    valkern_kernel *next;
    struct vk_definition definition;
    const char *size_names[VALKERN_MAX_SIZES + 1]; /* in the caller's order */
    int size_count;

    struct vk_definition fallback;
    const struct vk_expr *fallback_shared;
    bool fallback_takes_sizes;
    atomic_bool fallback_differs;

    pthread_mutex_t lock; /* for adding targets and sites */
    struct vk_target *targets;
    struct vk_recorded recorded;

    atomic_int started; /* compiles, against max_variants */
    atomic_ullong pack_hits, cache_hits, compiles, generic_compiles, failures, loads, wait_ns,
        load_ns;
    char apart[128];
    struct vk_stripe stripes[VK_STRIPES];
};

void vk_kernel_free(valkern_kernel *kernel);
/* Prints the counters as a table, if the log asks for that. */
void vk_log_counters(valkern_cache *cache);

static inline bool vk_policy_compiles(const valkern_cache *cache)
{
    return cache->base.settings.policy == VK_BACKGROUND || cache->base.settings.policy == VK_WAIT;
}

static inline struct vk_site *vk_site_find(const valkern_kernel *kernel,
                                           unsigned long long context_id)
{
    struct vk_site *site = atomic_load_explicit(&kernel->sites, memory_order_acquire);
    while (site && site->context_id != context_id)
        site = site->next;
    return site;
}

#endif
