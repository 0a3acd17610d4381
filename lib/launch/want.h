/* A want is a set of sizes that a site has been asked for and that is not yet in its table: their
 * plan, and how far the variant has got. Wants that hold nothing of value are recycled, so that any
 * number of sizes takes bounded memory. */
#ifndef VK_LAUNCH_WANT_H
#define VK_LAUNCH_WANT_H

#include "kernel/plan.h"
#include "launch/handles.h"

enum vk_want_state {
    VK_NEW,       /* not looked for */
    VK_MISSING,   /* not stored */
    VK_COMPILING, /* its job has been submitted */
    VK_FOUND,     /* in `entry` */
    VK_LOADING,
    VK_LOADED,    /* in `code` */
    VK_PUBLISHED, /* and in the table */
    VK_FAILED     /* for good, because of `failure` */
};

struct vk_want {
    struct vk_job job; /* first, for its callbacks. Its priority counts the launches. */
    struct vk_site *site;
    struct vk_plan plan; /* its values start with the sizes; an unmodified kernel has only those */

    /* The site's lock guards the rest. */
    struct vk_want *next;
    int users;
    enum vk_want_state state;
    struct vk_query query;
    struct vk_entry entry;
    int origin;
    struct vk_code *code;
    char *failure;
    uint64_t next_load; /* after a load ran out of memory, the launch that tries again */
};

/* Finds or makes a want, counts a launch, and keeps the want from being recycled until it is
 * released. Fails for sizes that no build could run. */
int vk_want_acquire(struct vk_site *site, const int *sizes, struct vk_want **want);
/* With `publish`, later launches find its code in the table. */
void vk_want_release(struct vk_want *want, bool publish);
void vk_wants_free(struct vk_site *site);

struct vk_label vk_site_label(const struct vk_site *site, const int *sizes);
/* Fails with NO_BUILD, giving the need and the limit. */
int vk_too_much_shared(const struct vk_site *site, const int *sizes, uint64_t need);

#endif
