/* The search for a generic build. It can be resumed, since the driver may reject what was found. */
#include "launch/generic.h"

#include <stdlib.h>

#include "base/fields.h"
#include "base/os.h"
#include "store/explain.h"

static const struct {
    int origin;
    enum vk_match match;
    bool only_toolchain;
} steps[] = {{VALKERN_FROM_PACK, VK_RUNS, false},  {VALKERN_FROM_CACHE, VK_RUNS, true},
             {VALKERN_FROM_PACK, VK_PTX, false},   {VALKERN_FROM_COMPILER, VK_RUNS, true},
             {VALKERN_FROM_CACHE, VK_RUNS, false}, {VALKERN_FROM_CACHE, VK_PTX, false}};

struct search {
    valkern_kernel *kernel;
    struct vk_query query;
    bool may_compile;
    int step;
    struct vk_buf why; /* the last failure */
};

static const struct vk_definition *definition_of(const valkern_kernel *kernel)
{
    return kernel->definition.form == VK_DIALECT ? &kernel->definition
           : kernel->fallback.name               ? &kernel->fallback
                                                 : NULL;
}

bool vk_warn_of_pack_miss(valkern_cache *cache, const struct vk_query *query, const char *label)
{
    struct vk_buf why = {0};
    const char *field = vk_explain_miss(&cache->base.store, VALKERN_FROM_PACK, query, &why);
    if (field)
        vk_warn(&cache->base.log, query->definition->name, field, "%s is not in the packs: %s",
                label, vk_buf_text(&why));
    vk_buf_free(&why);
    return field != NULL;
}

static int compile(struct search *search, struct vk_entry *entry)
{
    valkern_kernel *kernel = search->kernel;
    struct vk_base *base = &kernel->cache->base;
    bool compiled = false;
    int64_t start = vk_now();
    /* With no GPU in sight, any architecture gives the shape. Every supported NVRTC has this one.
     */
    vk_arch arch = search->query.arch ? search->query.arch : vk_arch_make(75);
    int status = !search->may_compile ? vk_fail(VALKERN_ERROR_COMPILER,
                                                "the policy or valkern_hold() forbids compiling it")
                 : !vk_queue_toolchain(&base->queue)
                     ? VALKERN_ERROR_COMPILER
                     : vk_compile_generic(base, search->query.definition, arch, entry, &compiled);
    kernel->wait_ns += (uint64_t)(vk_now() - start);
    kernel->generic_compiles += compiled;
    if (status != VALKERN_ERROR_COMPILER)
        return status;
    vk_buf_truncate(&search->why, 0);
    vk_buf_puts(&search->why, valkern_error());
    return VK_ABSENT;
}

static void next_step(struct search *search)
{
    search->step++;
    search->query.rejected_count = 0;
}

/* Leaves search->step at the step that found the entry. */
static int search_on(struct search *search, struct vk_entry *entry)
{
    struct vk_base *base = &search->kernel->cache->base;
    struct vk_query *query = &search->query;
    for (; search->step < (int)VK_COUNT(steps); next_step(search)) {
        int origin = steps[search->step].origin;
        query->match = query->arch ? steps[search->step].match : VK_ANY_ARCH;
        query->only_toolchain = steps[search->step].only_toolchain;
        query->toolchain = origin == VALKERN_FROM_CACHE ? vk_queue_toolchain(&base->queue) : 0;
        int status = origin == VALKERN_FROM_COMPILER
                         ? compile(search, entry)
                         : vk_store_find(&base->store, origin, query, entry);
        if (status != VK_ABSENT)
            return status;
    }
    return VK_ABSENT;
}

static int find_target(valkern_kernel *kernel, bool may_compile, struct vk_target *target)
{
    const struct vk_definition *definition = definition_of(kernel);
    struct search search = {.kernel = kernel,
                            .query = {.definition = definition, .arch = target->arch},
                            .may_compile = may_compile};
    struct vk_label label = vk_label(definition->name, NULL, NULL);
    int status = search_on(&search, &target->entry);
    if (status == VK_ABSENT) {
        struct vk_buf miss = {0};
        vk_explain_miss(&kernel->cache->base.store, VALKERN_FROM_PACK, &search.query, &miss);
        status = vk_fail(VALKERN_ERROR_COMPILER, "%s is not stored, and cannot be compiled: %s%s%s",
                         label.text, vk_buf_text(&search.why), miss.size ? "\nIn the packs, " : "",
                         vk_buf_text(&miss));
        vk_buf_free(&miss);
    } else if (!status) {
        target->step = search.step;
        target->origin = steps[search.step].origin;
        target->ptx = steps[search.step].match == VK_PTX;
        if (target->origin != VALKERN_FROM_PACK)
            vk_warn_of_pack_miss(kernel->cache, &search.query, label.text);
        if (definition->form == VK_DIALECT)
            status = vk_shape_parse(&target->shape, definition, target->entry.notes);
        vk_field_list(target->entry.params, target->params, (int)VK_COUNT(target->params));
    }
    vk_buf_free(&search.why);
    return status;
}

void vk_target_free(struct vk_target *target)
{
    vk_entry_free(&target->entry);
    vk_shape_free(&target->shape);
    free(target);
}

int vk_target_get(valkern_kernel *kernel, vk_arch gpu, bool may_compile,
                  const struct vk_target **found)
{
    vk_arch asked = kernel->definition.options.target,
            arch = vk_arch_number(asked) == vk_arch_number(gpu) ? asked : gpu;
    for (*found = kernel->targets; *found; *found = (*found)->next)
        if ((*found)->arch == arch)
            return VALKERN_OK;
    struct vk_target *target = calloc(1, sizeof *target);
    if (!target)
        return vk_no_memory();
    target->arch = arch;
    int status = definition_of(kernel) ? find_target(kernel, may_compile, target) : VALKERN_OK;
    if (status) {
        vk_target_free(target);
        return status;
    }
    target->next = kernel->targets;
    *found = kernel->targets = target;
    return VALKERN_OK;
}

/* Another entry will do only if its arrays and parameters are those that the target's plans assume.
 */
static int try_entry(struct vk_site *site, const struct vk_entry *entry, int step,
                     struct vk_code **code)
{
    const struct vk_entry *first = &site->target->entry;
    bool ptx = steps[step].match == VK_PTX;
    if (!vk_span_equal(entry->notes, first->notes) || !vk_span_equal(entry->params, first->params))
        return vk_fail(VALKERN_ERROR_SOURCE, "%s has another shape for %s",
                       vk_entry_label(entry).text, vk_arch_name(entry->arch).text);
    int status = vk_code_load(entry, ptx, site->shape, site->context, code);
    if (status)
        return status;
    (*code)->origin = steps[step].origin;
    if (ptx)
        vk_warn(&site->kernel->cache->base.log, site->kernel->definition.name, "architecture",
                "the architecture differs: no cubin of %s suits this GPU (%s), so its generic "
                "build runs from the PTX for %s; "
                "add --arch %s to `valkern warm`",
                vk_entry_kernel_name(entry), vk_arch_name(site->context->arch).text,
                vk_arch_name(entry->arch).text, vk_arch_name(site->context->arch).text);
    return VALKERN_OK;
}

int vk_generic_load(struct vk_site *site)
{
    valkern_kernel *kernel = site->kernel;
    if (site->generic || site->generic_failure)
        return site->generic ? VALKERN_OK
                             : vk_fail(VALKERN_ERROR_NO_BUILD, "%s", site->generic_failure);
    struct search search = {
        .kernel = kernel,
        .query = {.definition = definition_of(kernel), .arch = site->target->arch},
        .may_compile = kernel->cache->base.settings.policy != VK_CACHED,
        .step = site->target->step};
    struct vk_entry other = {0};
    struct vk_buf failure = {0};
    struct vk_code *code = NULL;
    const struct vk_entry *entry = &site->target->entry;
    int status;
    while ((status = try_entry(site, entry, search.step, &code)) &&
           status != VALKERN_ERROR_MEMORY) {
        if (!failure.size)
            vk_buf_puts(&failure, valkern_error());
        vk_warn(&kernel->cache->base.log, kernel->definition.name, "load", "%s", valkern_error());
        search.query.rejected[search.query.rejected_count++] = entry->checksum;
        if (steps[search.step].origin == VALKERN_FROM_COMPILER ||
            search.query.rejected_count == VK_COUNT(search.query.rejected))
            next_step(&search);
        entry = &other;
        if ((status = search_on(&search, &other)))
            break;
    }
    if (code) {
        kernel->loads++;
        site->generic = code;
    } else if (status != VALKERN_ERROR_MEMORY && !(status = vk_buf_status(&failure))) {
        status = vk_fail(VALKERN_ERROR_NO_BUILD, "%s", failure.data);
        site->generic_failure = failure.data;
        failure = (struct vk_buf){0};
    }
    vk_entry_free(&other);
    vk_buf_free(&failure);
    vk_buf_free(&search.why);
    return status;
}

int vk_fallback_check(const valkern_kernel *kernel, const struct vk_entry *fallback,
                      const struct vk_entry *variant)
{
    return vk_fallback_compare(fallback, variant,
                               kernel->fallback_takes_sizes ? kernel->size_count : 0);
}
