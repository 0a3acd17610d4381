/* The wants of a site, in a chained hash table that a clock hand keeps small. */
#include "launch/want.h"

#include <stdlib.h>

#include "base/text.h"

enum { SWEEP_BUCKETS = 8 };

struct vk_label vk_site_label(const struct vk_site *site, const int *sizes)
{
    const struct vk_definition *definition = &site->kernel->definition;
    struct vk_constants constants = vk_constants_of_ints(sizes, site->size_count);
    return vk_label(definition->name, site->shape ? site->shape->names : definition->size_names,
                    &constants);
}

int vk_too_much_shared(const struct vk_site *site, const int *sizes, uint64_t need)
{
    return vk_fail(VALKERN_ERROR_NO_BUILD, "%s needs %s bytes of shared memory; this GPU allows %s",
                   vk_site_label(site, sizes).text, vk_digits(need).text,
                   vk_digits(site->context->shared_limit).text);
}

static void drop(struct vk_site *site, struct vk_want **link)
{
    struct vk_want *want = *link;
    *link = want->next;
    site->want_count--;
    vk_job_clear(&want->job);
    vk_entry_free(&want->entry);
    free(want->failure);
    free(want);
}

static bool recyclable(const struct vk_want *want)
{
    return !want->users && !want->failure &&
           (want->state <= VK_MISSING ||
            (want->state == VK_COMPILING && want->job.state == VK_IDLE) ||
            (want->state == VK_FOUND && want->origin != VALKERN_FROM_COMPILER));
}

/* A want survives a pass of the hand for each doubling of its launches. */
static void sweep(struct vk_site *site)
{
    for (int i = 0; i < SWEEP_BUCKETS && site->want_count >= VK_WANT_BUCKETS; i++)
        for (struct vk_want **link = &site->wants[site->hand++ % VK_WANT_BUCKETS]; *link;) {
            uint64_t half = (*link)->job.priority / 2;
            bool spare = recyclable(*link);
            if (spare)
                (*link)->job.priority = half;
            if (spare && !half)
                drop(site, link);
            else
                link = &(*link)->next;
        }
}

static struct vk_want **link_to(struct vk_site *site, const int *sizes)
{
    struct vk_want **link = &site->wants[vk_hash_sizes(sizes, site->size_count) % VK_WANT_BUCKETS];
    while (*link &&
           memcmp((*link)->plan.values, sizes, (size_t)site->size_count * sizeof *sizes) != 0)
        link = &(*link)->next;
    return link;
}

static int plan(struct vk_site *site, const int *sizes, struct vk_plan *plan)
{
    struct vk_constants constants = vk_constants_of_ints(sizes, site->size_count);
    if (!site->shape) {
        memcpy(plan->values, sizes, (size_t)site->size_count * sizeof *sizes);
        plan->pool_align = 1;
        return vk_definition_check_sizes(&site->kernel->definition, &constants);
    }
    int status = vk_plan_make(plan, site->shape, &constants);
    uint64_t need = plan->pool_bytes + site->target->entry.resources.static_bytes;
    return status || need <= site->context->shared_limit ? status
                                                         : vk_too_much_shared(site, sizes, need);
}

static int create(struct vk_site *site, const int *sizes, struct vk_want **made)
{
    valkern_kernel *kernel = site->kernel;
    struct vk_want *want = calloc(1, sizeof *want);
    int status = want ? plan(site, sizes, &want->plan) : vk_no_memory();
    if (status) {
        free(want);
        return status;
    }
    want->site = site;
    want->query = (struct vk_query){.definition = &kernel->definition,
                                    .variant = true,
                                    .constants = vk_constants_of_ints(sizes, site->size_count),
                                    .arch = site->target->arch};
    if ((want->code = vk_table_find(site->table, sizes, site->size_count)))
        want->state = VK_PUBLISHED;
    sweep(site);
    site->want_count++;
    *made = *link_to(site, sizes) = want;
    vk_record_launch(&kernel->cache->recorder, &kernel->recorded,
                     site->shape ? site->shape->names : kernel->definition.size_names, sizes,
                     site->size_count);
    return VALKERN_OK;
}

int vk_want_acquire(struct vk_site *site, const int *sizes, struct vk_want **want)
{
    pthread_mutex_lock(&site->lock);
    int status = (*want = *link_to(site, sizes)) ? VALKERN_OK : create(site, sizes, want);
    if (!status) {
        (*want)->users++;
        (*want)->job.priority++;
    }
    pthread_mutex_unlock(&site->lock);
    return status;
}

void vk_want_release(struct vk_want *want, bool publish)
{
    struct vk_site *site = want->site;
    pthread_mutex_lock(&site->lock);
    if (publish && want->state == VK_LOADED &&
        vk_table_add(&site->table, want->code, site->size_count))
        want->state = VK_PUBLISHED;
    struct vk_want **link = link_to(site, want->plan.values);
    if (!--want->users && want->state == VK_PUBLISHED && *link)
        drop(site, link);
    pthread_mutex_unlock(&site->lock);
}

void vk_wants_free(struct vk_site *site)
{
    for (size_t i = 0; i < VK_WANT_BUCKETS; i++)
        while (site->wants[i])
            drop(site, &site->wants[i]);
}
