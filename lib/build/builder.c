/* Opening the builder's parts, and the steps that every search for a build takes. */
#include "build/builder.h"

#include <string.h>

#include "base/os.h"
#include "store/explain.h"

int vk_builder_open(struct vk_builder *builder, const char *const *code, const char *const *flags,
                    bool batch)
{
    int status = vk_settings_load(&builder->settings, code, flags);
    if (status) {
        vk_settings_free(&builder->settings);
        return status;
    }
    /* A program's own threads need most of its cores. */
    int cores = vk_cores(), jobs = builder->settings.jobs ? builder->settings.jobs
                                   : batch                ? cores
                                   : cores < 8            ? (cores + 1) / 2
                                                          : 4;
    builder->compiled = 0;
    builder->owed = 0;
    vk_log_init(&builder->log, builder->settings.log);
    status = vk_store_open(&builder->store, &builder->settings, &builder->log);
    vk_queue_init(&builder->queue, &builder->settings, &builder->store, jobs);
    builder->queue.batch = batch;
    if (status)
        vk_builder_close(builder);
    return status;
}

void vk_builder_close(struct vk_builder *builder)
{
    vk_queue_close(&builder->queue);
    vk_store_close(&builder->store);
    vk_log_destroy(&builder->log);
    vk_settings_free(&builder->settings);
}

/* Whether the code could tell an `a` or `f` target from the plain one. */
static bool tests_target(const struct vk_definition *definition)
{
    static const char *const macros[] = {"__CUDA_ARCH_FEAT_", "__CUDA_ARCH_SPECIFIC__",
                                         "__CUDA_ARCH_FAMILY_SPECIFIC__",
                                         "__CUDA_ARCH_HAS_FEATURE__", "NV_HAS_FEATURE_"};
    for (int i = 0; i < definition->source.count; i++)
        for (size_t j = 0; definition->source.files[i].text.data && j < VK_COUNT(macros); j++)
            if (strstr(definition->source.files[i].text.data, macros[j]))
                return true;
    return false;
}

/* A pack that was warmed for sm_90a is meant for those GPUs, whatever the program asks for. */
static int find_special(struct vk_store *store, struct vk_query query, struct vk_entry *entry)
{
    vk_arch gpu = query.arch;
    int status = VK_ABSENT;
    for (query.arch = 0;
         status == VK_ABSENT && (query.arch = vk_arch_next_special(gpu, query.arch));)
        status = vk_store_find(store, VALKERN_FROM_PACK, &query, entry);
    if (status || !tests_target(query.definition))
        return status;
    vk_entry_free(entry);
    return VK_ABSENT;
}

int vk_builder_find(struct vk_builder *builder, int origin, const struct vk_query *query,
                    bool any_toolchain, struct vk_entry *entry)
{
    struct vk_query asked = *query;
    asked.toolchain = origin == VALKERN_FROM_CACHE ? vk_queue_toolchain(&builder->queue) : 0;
    asked.only_toolchain = asked.toolchain && !any_toolchain;
    int status = vk_store_find(&builder->store, origin, &asked, entry);
    if (status == VK_ABSENT && origin == VALKERN_FROM_PACK && asked.match == VK_RUNS &&
        vk_arch_is_plain(asked.arch))
        return find_special(&builder->store, asked, entry);
    return status;
}

int vk_builder_can_compile(struct vk_builder *builder, const struct vk_definition *definition)
{
    if (!vk_definition_has_text(definition))
        return vk_fail(VALKERN_ERROR_COMPILER, "the pack holds no source for %s", definition->name);
    return vk_queue_toolchain(&builder->queue) ? VALKERN_OK : VALKERN_ERROR_COMPILER;
}

void vk_job_describe(struct vk_job *job, const struct vk_query *query,
                     const struct vk_entry *generic)
{
    job->definition = query->definition;
    job->variant = query->variant;
    job->constants = query->constants;
    job->arch = query->arch;
    job->generic = query->variant && query->definition->form == VK_DIALECT ? generic : NULL;
}

bool vk_warn_of_pack_miss(struct vk_builder *builder, const struct vk_query *query,
                          const char *label)
{
    struct vk_buf why = {0};
    const char *field = vk_explain_miss(&builder->store, VALKERN_FROM_PACK, query, &why);
    if (field)
        vk_warn(&builder->log, query->definition->name, field, "%s is not in the packs: %s", label,
                vk_buf_text(&why));
    vk_buf_free(&why);
    return field != NULL;
}

void vk_warn_of_notes(struct vk_builder *builder, const struct vk_entry *generic)
{
    const char *warning = generic->notes.size ? vk_notes_warning(generic->notes) : NULL;
    if (warning)
        vk_warn(&builder->log, vk_entry_kernel_name(generic), warning, "%s", warning);
}
