/* Creating kernels. */
#include <stdlib.h>

#include "base/fields.h"
#include "base/os.h"
#include "base/text.h"
#include "expr/pattern.h"
#include "launch/generic.h"
#include "launch/want.h"
#include "store/explain.h"

static int not_found(valkern_cache *cache, const struct vk_definition *wanted)
{
    struct vk_buf known = {0};
    struct vk_store *store = &cache->base.store;
    if (!vk_explain_miss(store, VALKERN_FROM_PACK, &(struct vk_query){.definition = wanted},
                         &known)) {
        vk_list_kernels(store, VALKERN_FROM_PACK, &known);
        vk_list_builtins(&known);
        vk_set_error("no kernel named %s is in the packs or built in; there are: %s", wanted->name,
                     vk_buf_text(&known));
    } else {
        vk_set_error("%s is not in the packs with these options: %s", wanted->name,
                     vk_buf_text(&known));
    }
    vk_buf_free(&known);
    return VALKERN_ERROR_NOT_FOUND;
}

static int load_definition(valkern_cache *cache, const valkern_spec *spec, enum vk_form form,
                           struct vk_definition *definition)
{
    bool check_bounds = cache->base.settings.check_bounds;
    int status = vk_definition_load(definition, spec, form, check_bounds);
    if (status || spec->path || spec->text)
        return status;
    struct vk_definition wanted = *definition;
    *definition = (struct vk_definition){0};
    /* Headers would be part of a built-in kernel's source, which a search by name passes over. */
    status =
        spec->headers && *spec->headers
            ? VK_ABSENT
            : vk_store_find_definition(&cache->base.store, VALKERN_FROM_PACK, &wanted, definition);
    if (status == VK_ABSENT && form == VK_DIALECT)
        status = vk_load_builtin(definition, spec, check_bounds);
    if (status == VK_ABSENT)
        status = not_found(cache, &wanted);
    definition->options.target = wanted.options.target;
    vk_definition_free(&wanted);
    return status;
}

static int take_size_names(valkern_kernel *kernel, const char *const *names)
{
    struct vk_definition *definition = &kernel->definition;
    for (; *names; names++) {
        struct vk_span name = vk_span_of(*names);
        if (kernel->size_count == VALKERN_MAX_SIZES)
            return vk_fail(VALKERN_ERROR_ARGUMENT, "a kernel may have at most %d sizes",
                           VALKERN_MAX_SIZES);
        if (!vk_is_name(name) || vk_name_index(kernel->size_names, kernel->size_count, name) >= 0)
            return vk_fail(VALKERN_ERROR_ARGUMENT,
                           "the size '%s' is not a name, or is listed twice", *names);
        if (!(kernel->size_names[kernel->size_count++] = vk_arena_copy(&definition->arena, name)))
            return vk_no_memory();
    }
    int status = vk_definition_check_patterns(
        definition, &(struct vk_scope){.names = kernel->size_names, .count = kernel->size_count},
        NULL);
    return status == VALKERN_ERROR_SOURCE ? VALKERN_ERROR_ARGUMENT : status;
}

static int load_fallback(valkern_kernel *kernel, const valkern_spec *spec)
{
    valkern_spec fallback = vk_fallback_spec(spec);
    struct vk_scope scope = {.names = kernel->size_names, .count = kernel->size_count};
    kernel->fallback_takes_sizes = spec->fallback_takes_sizes != 0;
    if (vk_is_pattern(spec->fallback))
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "the fallback %s serves all sizes, so its name can have none",
                       spec->fallback);
    int status = spec->fallback_shared
                     ? vk_expr_parse(&kernel->definition.arena, spec->fallback_shared, &scope,
                                     &kernel->fallback_shared)
                     : VALKERN_OK;
    if (status)
        return vk_fail(status == VALKERN_ERROR_SOURCE ? VALKERN_ERROR_ARGUMENT : status,
                       "in fallback_shared: %s", valkern_error());
    return load_definition(kernel->cache, &fallback, VK_FALLBACK, &kernel->fallback);
}

struct sample {
    const valkern_kernel *kernel;
    struct vk_entry entry;
};

static int take_sample(void *context, struct vk_entry *entry)
{
    struct sample *sample = context;
    if (!sample->entry.bytes.size &&
        vk_span_equal(entry->identity, sample->kernel->definition.identity)) {
        sample->entry = *entry;
        *entry = (struct vk_entry){0};
    }
    return sample->entry.bytes.size ? VK_ABSENT : VALKERN_OK;
}

/* A fallback with other parameters would give wrong results until the first variant showed it. So
 * it is compared with any stored variant now, or else with one for made-up sizes, if that compiles.
 */
static int check_fallback(valkern_kernel *kernel, const struct vk_target *target)
{
    struct vk_base *base = &kernel->cache->base;
    struct sample sample = {.kernel = kernel};
    struct vk_key key = vk_key_of_variants(kernel->definition.hash);
    int sizes[VALKERN_MAX_SIZES], status = VALKERN_OK;
    unsigned params[VK_MAX_PARAMS];
    if (vk_field_list(target->entry.params, params, VK_MAX_PARAMS) <
        (kernel->fallback_takes_sizes ? kernel->size_count : 0))
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "the fallback %s has too few parameters for its sizes, or more than %d",
                       kernel->fallback.name, VK_MAX_PARAMS);
    for (int origin = VALKERN_FROM_PACK;
         !status && !sample.entry.bytes.size && origin <= VALKERN_FROM_CACHE; origin++)
        status = vk_store_each(&base->store, origin, &key, VK_KEY_KERNEL, take_sample, &sample);
    for (int i = 0; i < VALKERN_MAX_SIZES; i++)
        sizes[i] = 4;
    struct vk_job probe = {.definition = &kernel->definition,
                           .variant = true,
                           .constants = vk_constants_of_ints(sizes, kernel->definition.size_count),
                           .arch = target->entry.arch,
                           .unsaved = true};
    const struct vk_entry *variant = &sample.entry;
    if (!variant->bytes.size && base->settings.policy == VK_BACKGROUND &&
        vk_queue_toolchain(&base->queue) && !vk_queue_run(&base->queue, &probe))
        variant = &probe.entry;
    if (!status && variant->bytes.size)
        status = vk_fallback_check(kernel, &target->entry, variant);
    vk_entry_free(&sample.entry);
    vk_job_clear(&probe);
    return status;
}

static int initialize(valkern_kernel *kernel, const valkern_spec *spec)
{
    const struct vk_target *target;
    int status = load_definition(kernel->cache, spec, spec->sizes ? VK_UNMODIFIED : VK_DIALECT,
                                 &kernel->definition);
    if (!status && spec->sizes)
        status = take_size_names(kernel, spec->sizes);
    if (!status && spec->fallback)
        status = load_fallback(kernel, spec);
    if (status || (status = vk_target_get(kernel, vk_likely_arch(), true, &target)))
        return status;
    for (; !spec->sizes && kernel->size_count < target->shape.size_count; kernel->size_count++)
        kernel->size_names[kernel->size_count] = target->shape.names[kernel->size_count];
    if (spec->fallback && (status = check_fallback(kernel, target)))
        return status;
    return vk_record_kernel(&kernel->cache->recorder, &kernel->recorded, spec, &kernel->definition,
                            &kernel->fallback);
}

void vk_kernel_free(valkern_kernel *kernel)
{
    for (struct vk_site *site; (site = kernel->sites); free(site)) {
        bool pushed, alive = vk_context_visit(site->context, &pushed);
        unsigned mode = alive ? vk_capture_relax() : 0;
        kernel->sites = site->next;
        for (struct vk_code *code; (code = site->codes); vk_code_free(code, alive))
            site->codes = code->next;
        if (site->generic)
            vk_code_free(site->generic, alive);
        if (alive)
            vk_capture_restore(mode);
        vk_context_unvisit(site->context, pushed);
        vk_wants_free(site);
        vk_table_free(site->table);
        free(site->generic_failure);
        pthread_mutex_destroy(&site->lock);
    }
    for (struct vk_target *target; (target = kernel->targets); vk_target_free(target))
        kernel->targets = target->next;
    vk_buf_free(&kernel->recorded.lines);
    vk_definition_free(&kernel->definition);
    vk_definition_free(&kernel->fallback);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}

int valkern_kernel_create(valkern_cache *cache, const valkern_spec *spec, valkern_kernel **created)
{
    if (created)
        *created = NULL;
    if (!cache || !spec || !created)
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "the cache, the spec or the place for the kernel is NULL");
    if (spec->struct_size != sizeof *spec)
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "the spec's struct_size is wrong: initialize it with VALKERN_SPEC_INIT");
    if (!spec->name)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "the kernel's name is NULL");
    if (spec->fallback && !spec->sizes)
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "a fallback goes with a list of sizes; a dialect kernel needs none");
    valkern_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return vk_no_memory();
    kernel->cache = cache;
    pthread_mutex_init(&kernel->lock, NULL);
    int status = initialize(kernel, spec);
    if (status) {
        vk_kernel_free(kernel);
        return status < 0 ? VALKERN_ERROR_FILE : status;
    }
    kernel->next = cache->kernels;
    while (!atomic_compare_exchange_weak(&cache->kernels, &kernel->next, kernel))
        continue;
    *created = kernel;
    return VALKERN_OK;
}

static int create_from(valkern_cache *cache, valkern_spec spec, const char *missing,
                       valkern_kernel **kernel)
{
    spec.struct_size = sizeof spec;
    if (!missing)
        return valkern_kernel_create(cache, &spec, kernel);
    if (kernel)
        *kernel = NULL;
    return vk_fail(VALKERN_ERROR_ARGUMENT, "the %s is NULL", missing);
}

int valkern_kernel_from_file(valkern_cache *cache, const char *path, const char *name,
                             const char *const *options, valkern_kernel **kernel)
{
    return create_from(cache, (valkern_spec){.name = name, .path = path, .options = options},
                       path ? NULL : "path", kernel);
}

int valkern_kernel_from_string(valkern_cache *cache, const char *text, const char *name,
                               const char *const *options, const char *const *headers,
                               valkern_kernel **kernel)
{
    return create_from(
        cache, (valkern_spec){.name = name, .text = text, .options = options, .headers = headers},
        text ? NULL : "source", kernel);
}

int valkern_kernel_from_name(valkern_cache *cache, const char *name, const char *const *options,
                             valkern_kernel **kernel)
{
    return create_from(cache, (valkern_spec){.name = name, .options = options}, NULL, kernel);
}

const char *const *valkern_kernel_sizes(const valkern_kernel *kernel)
{
    static const char *const none[] = {NULL};
    return kernel ? kernel->size_names : none;
}
