/* These would otherwise come to light only at a launch, on another machine. */
#include "cli/advice.h"

#include <string.h>

#include "base/os.h"
#include "base/text.h"
#include "cli/gpus.h"

static int name_sizes(struct vk_arena *arena, const char *list, const char **names, int *count)
{
    struct vk_span name;
    for (*count = 0; *count < VK_MAX_CONSTANTS && vk_next_item(&list, ',', &name); ++*count)
        if (!(names[*count] = vk_arena_copy(arena, name)))
            return vk_no_memory();
    return VALKERN_OK;
}

/* Stops counting once the block is beyond any GPU. */
static int count_threads(const struct vk_entry *variant, const char *block, int64_t *threads)
{
    const char *names[VK_MAX_CONSTANTS], *problem;
    const struct vk_expr *extents[3];
    struct vk_scope scope = {.names = names};
    struct vk_arena arena = {0};
    int values[VK_MAX_CONSTANTS], count = 0;
    vk_constants_to_ints(&variant->constants, values);
    int status = name_sizes(&arena, variant->size_names, names, &scope.count);
    if (!status)
        status = vk_expr_parse_list(&arena, block, &scope, extents, 3, &count);
    *threads = 1;
    for (int i = 0; i < count && !status && *threads <= VK_BLOCK_LIMIT; i++) {
        int64_t extent = 0;
        if ((problem = vk_expr_eval(extents[i], values, NULL, &extent)) || extent < 1)
            status = vk_fail(VALKERN_ERROR_SIZES, "%s at %s",
                             problem ? problem : "an extent below 1", vk_entry_label(variant).text);
        *threads *= extent;
    }
    vk_arena_free(&arena);
    return status
               ? vk_fail(VALKERN_ERROR_ARGUMENT, "in --block '%.200s': %s", block, valkern_error())
               : VALKERN_OK;
}

static void warn_of_block(struct vk_log *log, const struct vk_entry *variant, int64_t threads)
{
    unsigned registers = variant->resources.registers, most = vk_register_limit(registers);
    struct vk_label label = vk_entry_label(variant);
    struct vk_arch_name arch = vk_arch_name(variant->arch);
    if (threads > VK_BLOCK_LIMIT)
        vk_warn(log, label.text, "block", "%s needs a block of more than %s threads, the limit",
                label.text, vk_digits(VK_BLOCK_LIMIT).text);
    else if (threads > most)
        vk_warn(log, label.text, arch.text,
                "%s cannot run its block of %s threads on %s: with %u registers for each, the "
                "most is %u; give it __launch_bounds__ or --maxrregcount",
                label.text, vk_digits((uint64_t)threads).text, arch.text, registers, most);
}

static void warn_of_substitute(struct vk_log *log, const struct vk_entry *variant)
{
    struct vk_arch_name wanted = vk_arch_name(variant->arch);
    vk_warn(log, wanted.text, "substitute",
            "NVRTC %u.%u cannot compile for %s, which gets the %s for %s; a newer NVRTC would give "
            "it its own code",
            variant->nvrtc_version / 1000, variant->nvrtc_version % 1000 / 10, wanted.text,
            vk_arch_suits(variant->built_for, variant->arch) ? "cubins" : "PTX",
            vk_arch_name(variant->built_for).text);
}

int vk_advise(struct vk_log *log, const struct vk_entry *variant, const char *block)
{
    const unsigned *own = variant->resources.block;
    int64_t threads = (int64_t)own[0] * own[1] * own[2];
    int status = threads || !block ? VALKERN_OK : count_threads(variant, block, &threads);
    if (!status)
        warn_of_block(log, variant, threads);
    if (variant->built_for)
        warn_of_substitute(log, variant);
    return status;
}
