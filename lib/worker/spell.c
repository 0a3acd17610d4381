/* What the worker writes before and after a dialect kernel's source. */
#include "worker/spell.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "worker/nvrtc.h"
#include "worker/respell.h"

#define GENERIC "<val_generic, int>"

/* The last cap that the options put on registers, for NVRTC or for ptxas; or 0. */
static unsigned long register_cap(const struct vk_options *options)
{
    static const char word[] = "-maxrregcount";
    unsigned long cap = 0;
    for (int i = 0; i < options->count; i++) {
        const char *at = options->list[i][1] == '-' ? strstr(options->list[i], word) : NULL;
        if (at && at[sizeof word - 1])
            cap = strtoul(at + sizeof word, NULL, 10);
    }
    return cap;
}

/* The launch bounds for a block, or 0 for none. Bounds make ptxas ignore the option's cap, so they
 * go if that is the lower one. Each quarter of a multiprocessor has 16,384 registers for its share
 * of the warps, and deals them out in eights. */
static unsigned launch_bounds(const struct vk_definition *definition, unsigned threads)
{
    unsigned long cap = register_cap(&definition->options);
    return threads && cap && cap < 16384 / (32 * ((threads + 127) / 128)) / 8 * 8 ? 0 : threads;
}

static struct vk_draft begin(struct vk_attempt *attempt, const struct vk_spelling *spelling,
                             bool fixed)
{
    const struct vk_definition *definition = attempt->definition;
    bool checked = definition->check_bounds, opens = fixed && !spelling->classes;
    struct vk_draft draft = {.arena = &attempt->arena, .definition = definition};
    if (!fixed || checked)
        draft.respell = opens ? vk_respell_both : vk_respell_guards;
    else if (opens)
        draft.respell = vk_respell_kernels;
    vk_draft_add_option(&draft, "--std=c++20");
    vk_buf_printf(&draft.source,
                  "#define VAL_FIXED %d\n#define VAL_CHECK_BOUNDS %d\n#define VAL_POOL_ALIGN %u\n"
                  "#define VAL_SIZES_ARE_CLASSES %d\n#define VAL_OUTLINE %d\n#define VAL_TWIN %d\n"
                  "#define VAL_KERNEL_NAME \"%s\"\n",
                  fixed, checked, spelling->align, spelling->classes, spelling->outline,
                  (int)spelling->twin, definition->name);
    if (!fixed)
        vk_buf_printf(&draft.source, "#define VAL_MOST_THREADS %u\n",
                      launch_bounds(definition, VK_BLOCK_LIMIT));
    if (spelling->layout) {
        vk_buf_puts(&draft.source, "#define VAL_TWIN_EXTENTS");
        for (int i = 0; i < 4 * VK_MAX_ARRAYS; i++)
            vk_buf_printf(&draft.source, " %d,", spelling->layout->slots[i / 4].extent[i % 4]);
        vk_buf_puts(&draft.source, "\n");
    }
    vk_buf_puts(&draft.source, "#include <valkern/kernel.cuh>\n");
    for (int i = 0; i < definition->options.count; i++)
        if (strncmp(definition->options.list[i], "--std=", 6) != 0)
            vk_draft_add_user_option(&draft, definition->options.list[i]);
    vk_draft_include_source(&draft);
    return draft;
}

int vk_spell_generic(struct vk_attempt *attempt, const struct vk_spelling *spelling)
{
    struct vk_draft draft = begin(attempt, spelling, false);
    const char *name = attempt->definition->name, *colon = strrchr(name, ':'),
               *last = colon ? colon + 1 : name;

    /* This saves a fifth of the time. A source that needs what it leaves out gets the whole build.
     */
    if (spelling->outline && vk_nvrtc_version() >= 12040)
        vk_draft_add_option(&draft, "--minimal");
    if (spelling->twin >= VK_TWIN_OF_VIEWS)
        vk_draft_add_option(&draft, "--device-debug");
    if (spelling->outline || spelling->twin)
        vk_buf_printf(&draft.name, "val_enter<&%s" GENERIC ">(&%s" GENERIC ")", name, name);
    else
        vk_buf_printf(&draft.name, "%s" GENERIC, name);
    vk_buf_printf(&draft.source,
                  "__device__ auto val_parameters = %.*sval_parameters_%s;\n"
                  "__device__ val::widths<decltype(%s" GENERIC ")> val_widths{};\n"
                  "__device__ val_types_of<decltype(%s" GENERIC ")> val_types{};\n",
                  (int)(last - name), name, last, name, name);
    return vk_draft_finish(&draft, &attempt->program);
}

static void add_statement(struct vk_buf *out, const struct vk_statement *statement,
                          const struct vk_plan *plan)
{
    vk_buf_printf(out, "        if (val_id == %" PRIu64 "ull) return {true",
                  vk_statement_id(statement));
    if (vk_is_array(statement)) {
        const struct vk_slot *slot = &plan->layout.slots[statement->slot];
        vk_buf_printf(out, ", %u, %u, {%d, %d, %d, %d}", slot->back, statement->element,
                      slot->extent[0], slot->extent[1], slot->extent[2], slot->extent[3]);
    }
    vk_buf_puts(out, "};\n");
}

int vk_spell_variant(struct vk_attempt *attempt, const struct vk_spelling *spelling,
                     const struct vk_shape *shape, const struct vk_plan *plan)
{
    struct vk_draft draft = begin(attempt, spelling, true);
    unsigned threads =
        launch_bounds(attempt->definition, plan->block[0] * plan->block[1] * plan->block[2]);
    vk_buf_printf(&draft.name, "%s<val::variant", attempt->definition->name);
    for (int i = 0; i < shape->size_count; i++)
        vk_buf_printf(&draft.name, ", val::fixed<int(%d)>", plan->values[i]);
    vk_buf_puts(&draft.name, ">");
    vk_buf_printf(
        &draft.source,
        "struct val::variant {\n    enum : int { threads = %u, pooled = %d };\n"
        "    __device__ static constexpr val::statement find(unsigned long long val_id) {\n",
        threads, spelling->pooled);
    for (int i = 0; i < shape->statement_count; i++)
        add_statement(&draft.source, &shape->statements[i], plan);
    vk_buf_puts(&draft.source, "        return {};\n    }\n};\n");
    int status = vk_draft_finish(&draft, &attempt->program);
    attempt->program.prefix =
        vk_program_prefix(attempt->definition) * (spelling->align + (spelling->classes ? 3 : 1));
    return status;
}
