/* Choosing between the variant and the generic build. */
#include "launch/choose.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "launch/generic.h"
#include "store/explain.h"

static int add_site(valkern_kernel *kernel, struct vk_context *context, struct vk_site **added)
{
    const valkern_cache *cache = kernel->cache;
    const struct vk_target *target;
    int status = vk_target_get(kernel, context->arch,
                               cache->base.settings.policy != VK_CACHED && !cache->held, &target);
    if (status)
        return status == VALKERN_ERROR_COMPILER ? VALKERN_ERROR_NO_BUILD : status;
    struct vk_site *site = calloc(1, sizeof *site);
    if (!site)
        return vk_no_memory();
    pthread_mutex_init(&site->lock, NULL);
    site->kernel = kernel;
    site->context = context;
    site->context_id = context->id;
    site->target = target;
    site->shape = kernel->definition.form == VK_DIALECT ? &target->shape : NULL;
    site->size_count = site->shape ? site->shape->size_count : kernel->definition.size_count;
    for (int i = 0; i < site->size_count; i++)
        site->size_from[i] =
            site->shape
                ? site->shape->size_params[i]
                : (unsigned char)vk_name_index(kernel->size_names, kernel->size_count,
                                               vk_span_of(kernel->definition.size_names[i]));
    site->next = kernel->sites;
    kernel->sites = *added = site;
    return VALKERN_OK;
}

int vk_site_enter(valkern_kernel *kernel, vk_cu_stream stream, struct vk_site **site, bool *pushed)
{
    struct vk_context *context;
    int status = vk_context_enter(&kernel->cache->contexts, stream, &context, pushed);
    if (status || (*site = vk_site_find(kernel, context->id)))
        return status;
    pthread_mutex_lock(&kernel->lock);
    if (!(*site = vk_site_find(kernel, context->id)))
        status = add_site(kernel, context, site);
    pthread_mutex_unlock(&kernel->lock);
    return status;
}

static int check_fit(const struct vk_want *want, const struct vk_demand *demand,
                     const struct vk_choice *choice)
{
    const struct vk_code *code = choice->code;
    uint64_t threads = vk_block_threads(demand->config);
    if (choice->dynamic_bytes > code->dynamic_limit)
        return vk_too_much_shared(want->site, want->plan.values,
                                  choice->dynamic_bytes + code->resources.static_bytes);
    if (threads > (uint64_t)code->max_threads)
        return vk_fail(VALKERN_ERROR_NO_BUILD,
                       "%s cannot run a block of %" PRIu64 " threads: with %u registers for "
                       "each and its launch bounds, the most is %d",
                       vk_site_label(want->site, want->plan.values).text, threads,
                       code->resources.registers, code->max_threads);
    return VALKERN_OK;
}

/* The driver grows the stack for a fixed frame at its first launch, which waits; for the generic
 * build's run-time arrays it does not, and the context would die. */
static int secure_stack(const struct vk_want *want, uint64_t need, bool raise)
{
    struct vk_site *site = want->site;
    bool held = site->kernel->cache->held;
    if (!need || (!raise && !held))
        return VALKERN_OK;
    size_t limit = vk_stack_limit();
    if (need <= limit)
        return VALKERN_OK;
    if (held ? vk_fail(1, "valkern_hold() forbids raising it")
             : vk_stack_raise(site->context, need))
        return vk_fail(VALKERN_ERROR_NO_BUILD,
                       "%s needs %s bytes of stack for each thread, and the limit is %s; %s",
                       vk_site_label(site, want->plan.values).text, vk_digits(need).text,
                       vk_digits(limit).text, valkern_error());
    vk_log(&site->kernel->cache->base.log, VALKERN_LOG_INFO,
           "raised the stack limit to %s bytes for %s", vk_digits(need).text,
           vk_site_label(site, want->plan.values).text);
    return VALKERN_OK;
}

/* Returns VK_ABSENT, with choice->reason, if there is no variant. */
static int try_variant(struct vk_want *want, const struct vk_demand *demand, bool needed,
                       struct vk_choice *choice)
{
    int status =
        vk_variant_get(want, needed ? VK_WAIT_FOR : VK_IF_READY, &choice->code, &choice->reason);
    if (status == VALKERN_ERROR_MEMORY)
        choice->reason = VK_NO_MEMORY_FOR_VARIANT;
    if (status || !choice->code)
        return status ? status : VK_ABSENT;
    const struct vk_resources *resources = &choice->code->resources;
    choice->dynamic_bytes = vk_dynamic_bytes(demand->config->shared_bytes, resources->pool_bytes,
                                             resources->pool_align);
    if (!(status = check_fit(want, demand, choice)))
        status = secure_stack(want, resources->local_bytes, demand->preload);
    choice->reason = status ? "the variant cannot run this block, shared memory or stack" : NULL;
    return status;
}

static bool has_generic(const struct vk_site *site)
{
    return site->target->entry.bytes.size && !site->kernel->fallback_differs;
}

static int generic_dynamic_bytes(const struct vk_want *want, const valkern_config *config,
                                 uint64_t *bytes)
{
    const struct vk_expr *expr = want->site->kernel->fallback_shared;
    int64_t extra = 0;
    const char *problem =
        expr && config->sizes ? vk_expr_eval(expr, config->sizes, NULL, &extra) : NULL;
    if (problem || extra < 0)
        return vk_fail(VALKERN_ERROR_SIZES, "%s: the fallback's shared bytes: %s",
                       vk_site_label(want->site, want->plan.values).text,
                       problem ? problem : "below zero");
    *bytes = vk_dynamic_bytes(config->shared_bytes + (uint64_t)extra, want->plan.pool_bytes,
                              want->plan.pool_align);
    return VALKERN_OK;
}

static uint64_t generic_stack(const struct vk_want *want)
{
    const struct vk_code *code = want->site->generic;
    return want->plan.local_bytes +
           (code ? code->resources : want->site->target->entry.resources).local_bytes;
}

/* Whether the generic build could run this at no great cost, as far as is known without loading it.
 */
static bool generic_is_ready(const struct vk_want *want, const struct vk_demand *demand)
{
    const struct vk_site *site = want->site;
    uint64_t dynamic = 0;
    return has_generic(site) && !site->generic_failure &&
           !generic_dynamic_bytes(want, demand->config, &dynamic) &&
           dynamic + site->target->entry.resources.static_bytes <= site->context->shared_limit &&
           (!want->plan.local_bytes || generic_stack(want) <= vk_stack_limit());
}

static int try_generic(struct vk_want *want, const struct vk_demand *demand,
                       struct vk_choice *choice)
{
    struct vk_site *site = want->site;
    if (!has_generic(site))
        return vk_fail(VALKERN_ERROR_NO_BUILD, "the kernel has no fallback that can be used");
    if (!site->generic && site->kernel->cache->held)
        return vk_fail(
            VALKERN_ERROR_NO_BUILD,
            "valkern_hold() forbids loading the generic build; call valkern_preload() first");
    int status = generic_dynamic_bytes(want, demand->config, &choice->dynamic_bytes);
    if (status || (status = vk_generic_get(site)))
        return status;
    choice->code = site->generic;
    choice->generic = true;
    if ((status = check_fit(want, demand, choice)))
        return status;
    return secure_stack(want, generic_stack(want), want->plan.local_bytes || demand->preload);
}

static int no_build(const struct vk_want *want, const char *variant, const char *generic)
{
    struct vk_buf miss = {0};
    struct vk_query query = {.definition = &want->site->kernel->definition,
                             .variant = true,
                             .constants = want->query.constants,
                             .arch = want->site->target->arch};
    struct vk_buf text = {0};
    vk_buf_printf(&text, "no build can run %s: %s\nAs for the generic build: %s",
                  vk_site_label(want->site, want->plan.values).text, variant, generic);
    if (vk_explain_miss(&want->site->kernel->cache->base.store, VALKERN_FROM_PACK, &query, &miss))
        vk_buf_printf(&text, "\nIn the packs, %s", vk_buf_text(&miss));
    int status = text.failed ? vk_no_memory() : vk_fail(VALKERN_ERROR_NO_BUILD, "%s", text.data);
    vk_buf_free(&text);
    vk_buf_free(&miss);
    return status;
}

int vk_choose(struct vk_want *want, const struct vk_demand *demand, struct vk_choice *choice)
{
    int policy = want->site->kernel->cache->base.settings.policy;
    *choice = (struct vk_choice){.reason = "policy=generic"};
    if (policy == VK_GENERIC)
        return try_generic(want, demand, choice);

    /* A graph would keep the generic build for good. */
    bool needed = policy == VK_WAIT || demand->preload || !generic_is_ready(want, demand) ||
                  (policy == VK_BACKGROUND && vk_is_capturing(demand->stream));
    for (;; needed = true) {
        int variant = try_variant(want, demand, needed, choice);
        if (!variant || (variant == VALKERN_ERROR_MEMORY &&
                         (demand->preload || !generic_is_ready(want, demand))))
            return variant;
        if (policy == VK_WAIT || (variant != VK_ABSENT && !has_generic(want->site)))
            return variant == VK_ABSENT
                       ? no_build(want, choice->reason, "policy=wait never runs it")
                       : variant;
        int status = try_generic(want, demand, choice);
        if (status != VALKERN_ERROR_NO_BUILD || variant != VK_ABSENT)
            return status;
        if (needed)
            return no_build(want, choice->reason, valkern_error());
        choice->generic = false;
    }
}
