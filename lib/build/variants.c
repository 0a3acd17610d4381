/* A target's table of variants, and the queue through which they are forgotten. */
#include <stdlib.h>

#include "build/variant.h"

enum { MOST_QUEUED = 512, SWEEP = 8 };

static void free_variant(struct vk_variant *variant)
{
    vk_job_clear(&variant->job);
    vk_build_release(variant->build);
    free(variant->failure);
    free(variant->setback);
    free(variant);
}

static void enqueue(struct vk_target *target, struct vk_variant *variant)
{
    variant->next_queued = NULL;
    *(target->queued++ ? &target->newest->next_queued : &target->oldest) = variant;
    target->newest = variant;
}

/* A compile is not repeated, and callers may hold a failure's text. */
static bool is_precious(const struct vk_variant *variant)
{
    return variant->job.state == VK_DONE || variant->failure || variant->setback;
}

/* A variant survives a pass through the queue for each doubling of its launches. */
static void sweep(struct vk_target *target)
{
    for (int i = 0; i < SWEEP && target->queued >= MOST_QUEUED; i++) {
        struct vk_variant *variant = target->oldest;
        target->oldest = variant->next_queued;
        target->queued--;
        if (is_precious(variant))
            continue;
        bool busy = variant->users || variant->job.state != VK_IDLE;
        if (!busy)
            variant->job.priority = variant->job.priority / 2;
        if (busy || variant->job.priority > 0) {
            enqueue(target, variant);
        } else {
            vk_history_put(&target->history, (uint32_t)variant->link.hash, variant->launches);
            vk_index_remove(&target->variants, &variant->link);
            free_variant(variant);
        }
    }
}

static int make(struct vk_target *target, const struct vk_constants *constants,
                struct vk_shared_limit limit, struct vk_variant **made)
{
    uint32_t hash = vk_constants_mix(constants);
    struct vk_variant *variant = calloc(1, sizeof *variant);
    int status = variant ? vk_interface_plan(&target->interface, constants, limit, &variant->plan)
                         : vk_no_memory();
    if (status) {
        free(variant);
        return status;
    }
    struct vk_query query = vk_target_query(target, constants, NULL);
    vk_job_describe(&variant->job, &query, target->first ? &target->first->entry : NULL);
    variant->target = target;
    unsigned launches = vk_history_get(&target->history, hash);
    variant->launches = launches;
    variant->job.priority = launches;
    sweep(target);
    vk_index_add(&target->variants, &variant->link, hash);
    enqueue(target, *made = variant);
    return VALKERN_OK;
}

static struct vk_variant *find(struct vk_target *target, const struct vk_constants *constants)
{
    uint32_t hash = vk_constants_mix(constants);
    for (struct vk_link *link = NULL; (link = vk_index_find(&target->variants, hash, link));) {
        struct vk_variant *variant = VK_OWNER(struct vk_variant, link, link);
        if (vk_constants_equal(&variant->job.constants, constants))
            return variant;
    }
    return NULL;
}

int vk_variant_acquire(struct vk_target *target, const struct vk_constants *constants,
                       struct vk_shared_limit limit, struct vk_variant **variant, bool *made)
{
    pthread_mutex_lock(&target->lock);
    *made = !(*variant = find(target, constants));
    int status = *made ? make(target, constants, limit, variant) : VALKERN_OK;
    if (!status) {
        (*variant)->users++;
        (*variant)->job.priority++;
        (*variant)->launches += (*variant)->launches < UINT32_MAX / 2;
    }
    pthread_mutex_unlock(&target->lock);
    return status;
}

void vk_variant_release(struct vk_variant *variant)
{
    struct vk_target *target = variant->target;
    pthread_mutex_lock(&target->lock);
    variant->users--;
    pthread_mutex_unlock(&target->lock);
}

bool vk_variants_cancel(struct vk_target *target)
{
    bool idle = true;
    for (struct vk_link *link = NULL; (link = vk_index_next(&target->variants, link));) {
        struct vk_variant *variant = VK_OWNER(struct vk_variant, link, link);
        if (variant->state == VK_COMPILING)
            idle &= vk_queue_cancel(&target->kernel->builder->queue, &variant->job);
    }
    return idle;
}

void vk_variants_free(struct vk_target *target)
{
    for (struct vk_link *link = vk_index_drain(&target->variants), *next; link; link = next) {
        next = link->next;
        free_variant(VK_OWNER(struct vk_variant, link, link));
    }
    vk_history_free(&target->history);
}
