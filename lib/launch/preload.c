/* Doing ahead of time all that could make a launch wait, and forbidding such waits afterwards. */
#include <stdlib.h>

#include "base/os.h"
#include "launch/choose.h"
#include "launch/prime.h"

/* Sets of sizes, each VALKERN_MAX_SIZES ints long, in the order of a key. */
struct sets {
    const struct vk_site *site;
    struct vk_buf sizes;
};

static int note_stored(void *context, struct vk_entry *entry)
{
    struct sets *sets = context;
    if (vk_span_equal(entry->identity, sets->site->kernel->definition.identity) &&
        entry->constants.count == sets->site->size_count &&
        vk_arch_suits(entry->arch, sets->site->target->arch)) {
        int set[VALKERN_MAX_SIZES] = {0};
        vk_constants_to_ints(&entry->constants, set);
        vk_buf_add(&sets->sizes, set, sizeof set);
    }
    return vk_buf_status(&sets->sizes);
}

static int gather(struct sets *sets, const int *sizes, size_t count)
{
    const struct vk_site *site = sets->site;
    valkern_kernel *kernel = site->kernel;
    struct vk_key key = vk_key_of_variants(kernel->definition.hash);
    int status = VALKERN_OK;
    for (int origin = VALKERN_FROM_PACK; !sizes && !status && origin <= VALKERN_FROM_CACHE;
         origin++)
        status = vk_store_each(&kernel->cache->base.store, origin, &key, VK_KEY_KERNEL, note_stored,
                               sets);
    for (; sizes && count; count--, sizes += kernel->size_count) {
        int set[VALKERN_MAX_SIZES] = {0};
        for (int i = 0; i < site->size_count; i++)
            set[i] = sizes[site->shape ? i : site->size_from[i]];
        vk_buf_add(&sets->sizes, set, sizeof set);
    }
    return status ? status : vk_buf_status(&sets->sizes);
}

/* The first pass only starts compiles, so that they run side by side. */
static int preload_one(struct vk_site *site, const int *sizes, bool first_pass)
{
    static const valkern_config config = VALKERN_CONFIG_INIT;
    struct vk_want *want;
    struct vk_choice choice = {0};
    int status = vk_want_acquire(site, sizes, &want);
    if (status)
        return status;
    status = first_pass ? vk_variant_get(want, VK_START, &choice.code, &choice.reason)
                        : vk_choose(want, &(struct vk_demand){.config = &config, .preload = true},
                                    &choice);
    vk_want_release(want, !first_pass && !status && !choice.generic);
    return status;
}

static int preload_generic(struct vk_site *site)
{
    const valkern_cache *cache = site->kernel->cache;
    if (cache->base.settings.policy == VK_WAIT || !site->target->entry.bytes.size || cache->held)
        return VALKERN_OK;
    int status = vk_generic_get(site);
    if (!status)
        return vk_stack_raise(site->context, site->generic->resources.local_bytes);
    return status == VALKERN_ERROR_NO_BUILD ? VALKERN_OK : status; /* it has been warned of */
}

static int preload_at(struct vk_site *site, const int *sizes, size_t count)
{
    struct sets sets = {.site = site};
    struct vk_buf first_error = {0};
    int status = gather(&sets, sizes, count), first = VALKERN_OK;
    const int *all = (const void *)sets.sizes.data;
    size_t total = sets.sizes.size / sizeof(int);
    for (size_t at = 0; !status && at < total && vk_policy_compiles(site->kernel->cache);
         at += VALKERN_MAX_SIZES)
        preload_one(site, all + at, true);
    if (!status)
        status = preload_generic(site);
    for (size_t at = 0; !status && at < total; at += VALKERN_MAX_SIZES) {
        int outcome = preload_one(site, all + at, false);
        /* What is merely stored may be for a GPU with more shared memory. */
        if (outcome && !first && (sizes || outcome == VALKERN_ERROR_MEMORY)) {
            first = outcome;
            vk_buf_puts(&first_error, valkern_error());
        }
    }
    if (!status && !site->kernel->cache->held && vk_prime(site->context))
        vk_warn(&site->kernel->cache->base.log, "preload", "prime",
                "the first launch of a kernel with printf, assert or malloc may still wait: %s",
                valkern_error());
    if (first)
        status = vk_fail(first, "%s", first_error.size ? first_error.data : "out of memory");
    vk_buf_free(&first_error);
    vk_buf_free(&sets.sizes);
    return status;
}

int valkern_preload(valkern_kernel *kernel, const int *sizes, size_t count)
{
    struct vk_site *site;
    bool pushed;
    if (!kernel)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "the kernel is NULL");
    if (!sizes && count)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "the sizes are missing, or are not whole sets");
    int status = vk_site_enter(kernel, NULL, &site, &pushed);
    if (!status)
        status = preload_at(site, sizes, count);
    vk_context_leave(pushed);
    return status;
}

int valkern_hold(valkern_cache *cache, int on)
{
    if (!cache)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "the cache is NULL");
    cache->held = on != 0;
    return VALKERN_OK;
}

int valkern_wait(valkern_cache *cache, int timeout_ms)
{
    if (!cache)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "the cache is NULL");
    if (vk_queue_wait(&cache->base.queue, NULL, timeout_ms * VK_MILLISECOND))
        return VALKERN_OK;
    return vk_fail(VALKERN_ERROR_TIMEOUT, "compiles are still pending after %d ms", timeout_ms);
}
