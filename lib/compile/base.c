/* Opening the shared parts, and the steps that the library and the command line take alike. */
#include "compile/base.h"

#include "base/fields.h"
#include "base/limits.h"
#include "base/os.h"
#include "source/embedded.h"
#include "source/scan.h"

int vk_base_open(struct vk_base *base, const char *const *code, const char *const *flags,
                 bool batch)
{
    int status = vk_settings_load(&base->settings, code, flags);
    if (status) {
        vk_settings_free(&base->settings);
        return status;
    }
    /* A program's own threads need most of its cores. */
    int cores = vk_cores(), jobs = base->settings.jobs ? base->settings.jobs
                                   : batch             ? cores
                                   : cores < 8         ? (cores + 1) / 2
                                                       : 4;
    vk_log_init(&base->log, base->settings.log);
    status = vk_store_open(&base->store, &base->settings, &base->log);
    vk_queue_init(&base->queue, &base->settings, &base->store, jobs);
    base->queue.batch = batch;
    if (status)
        vk_base_close(base);
    return status;
}

void vk_base_close(struct vk_base *base)
{
    vk_queue_close(&base->queue);
    vk_store_close(&base->store);
    vk_log_destroy(&base->log);
    vk_settings_free(&base->settings);
}

int vk_compile_generic(struct vk_base *base, const struct vk_definition *definition, vk_arch arch,
                       struct vk_entry *entry, bool *compiled)
{
    struct vk_job job = {.definition = definition, .arch = arch};
    if (!vk_definition_has_text(definition))
        return vk_fail(VALKERN_ERROR_COMPILER, "the pack holds no source for %s", definition->name);
    int status = vk_queue_run(&base->queue, &job);
    if (!status) {
        if (job.message && *job.message)
            vk_log(&base->log, VALKERN_LOG_INFO, "compiling %s:\n%s", definition->name,
                   job.message);
        vk_entry_free(entry);
        *entry = job.entry;
        job.entry = (struct vk_entry){0};
    }
    *compiled = job.compiled;
    vk_job_clear(&job);
    return status;
}

int vk_load_builtin(struct vk_definition *definition, const valkern_spec *spec, bool check_bounds)
{
    const struct vk_embedded *found = NULL;
    struct vk_buf headers = {0};
    *definition = (struct vk_definition){0};
    for (const struct vk_embedded *file = vk_embedded_kernels; file->name; file++) {
        if (vk_scan_kernels(file->text.data, true, vk_span_of(spec->name), NULL))
            found = file;
        vk_buf_add(&headers, (const char *[]){file->name, file->text.data}, 2 * sizeof(char *));
    }
    for (const char *const *pair = spec->headers; pair && pair[0] && pair[1]; pair += 2)
        vk_buf_add(&headers, pair, 2 * sizeof *pair);
    vk_buf_add(&headers, &(const char *){NULL}, sizeof(char *));
    int status = found ? vk_buf_status(&headers) : VK_ABSENT;
    if (!status)
        status = vk_definition_load(definition,
                                    &(valkern_spec){.name = spec->name,
                                                    .path = found->name,
                                                    .text = found->text.data,
                                                    .options = spec->options,
                                                    .headers = (const void *)headers.data},
                                    VK_DIALECT, check_bounds);
    vk_buf_free(&headers);
    return status;
}

void vk_list_builtins(struct vk_buf *out)
{
    for (const struct vk_embedded *file = vk_embedded_kernels; file->name; file++)
        vk_scan_kernels(file->text.data, true, vk_span_of(""), out);
}

valkern_spec vk_fallback_spec(const valkern_spec *spec)
{
    valkern_spec fallback = *spec;
    fallback.name = spec->fallback;
    if (spec->fallback_path) {
        fallback.path = spec->fallback_path;
        fallback.text = NULL;
    }
    return fallback;
}

int vk_fallback_compare(const struct vk_entry *fallback, const struct vk_entry *variant, int sizes)
{
    unsigned has[VK_MAX_PARAMS], needs[VK_MAX_PARAMS + VALKERN_MAX_SIZES];
    int count = vk_field_list(fallback->params, has, VK_MAX_PARAMS),
        wanted = vk_field_list(variant->params, needs, VK_MAX_PARAMS);
    if (count < 0 || wanted < 0)
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "a kernel with a fallback may have at most %d parameters", VK_MAX_PARAMS);
    for (int i = 0; i < sizes; i++)
        needs[wanted++] = sizeof(int);
    if (count != wanted)
        return vk_fail(VALKERN_ERROR_ARGUMENT,
                       "the fallback %s has %d parameters, but needs %d: those of %s%s",
                       vk_entry_kernel_name(fallback), count, wanted, vk_entry_kernel_name(variant),
                       sizes ? " and then an int for each size" : "");
    for (int i = 0; i < count; i++)
        if (has[i] != needs[i])
            return vk_fail(VALKERN_ERROR_ARGUMENT,
                           "parameter %d of the fallback %s has %u bytes, but needs %u to match %s",
                           i + 1, vk_entry_kernel_name(fallback), has[i], needs[i],
                           vk_entry_kernel_name(variant));
    return VALKERN_OK;
}
