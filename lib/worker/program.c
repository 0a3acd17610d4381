/* Putting the user's options and source into a main source. */
#include "worker/program.h"

#include <string.h>

#include "source/embedded.h"
#include "source/scan.h"
#include "worker/mirror.h"
#include "worker/view.h"

void vk_draft_add_option(struct vk_draft *draft, const char *option)
{
    vk_buf_add(&draft->options, &option, sizeof option);
}

/* NVRTC's own prelude, and ours, use names such as T: so a user's -D becomes a #define after those.
 */
void vk_draft_add_user_option(struct vk_draft *draft, const char *option)
{
    if (strchr("DU", option[1]) && option[1] && !vk_is_toolkit_macro(option)) {
        vk_add_directive(&draft->source, option);
        vk_buf_add(&draft->macros, &option, sizeof option);
    } else if (!strncmp(option, VK_PRE_INCLUDE, strlen(VK_PRE_INCLUDE))) {
        const struct vk_finder *finder = draft->definition->source.finder;
        if (vk_options_want_nvcc(&draft->definition->options))
            vk_mirror_include_early(&draft->source, finder, draft->pre_includes++);
        else
            vk_view_include_early(&draft->source, finder, draft->pre_includes++,
                                  option + strlen(VK_PRE_INCLUDE));
    } else {
        vk_draft_add_option(draft, option);
    }
}

/* NVRTC names static symbols after the first external function, and with none, after its process
 * id. The empty function keeps cubins reproducible. */
void vk_draft_include_source(struct vk_draft *draft)
{
    if (vk_options_want_nvcc(&draft->definition->options))
        vk_mirror_include_main(&draft->source, draft->definition->source.finder);
    else
        vk_view_include_main(&draft->source);
    vk_buf_puts(&draft->source, "extern \"C\" __device__ void valkern_anchor() {}\n");
}

int vk_draft_finish(struct vk_draft *draft, struct vk_compilation *program)
{
    *program = (struct vk_compilation){.definition = draft->definition,
                                       .option_count = vk_list_count(&draft->options),
                                       .macro_count = vk_list_count(&draft->macros),
                                       .respell = draft->respell};
    program->source = vk_arena_take(draft->arena, &draft->source);
    program->name = vk_arena_take(draft->arena, &draft->name);
    program->options = (const void *)vk_arena_take(draft->arena, &draft->options);
    program->macros = (const void *)vk_arena_take(draft->arena, &draft->macros);
    return program->source && program->name && program->options && program->macros ? VALKERN_OK
                                                                                   : vk_no_memory();
}

/* The toolkit's C++ libraries take a second or more to parse, and some stand-ins include them. */
static bool includes_heavy(const char *text, int depth)
{
    static const char *const heavy[] = {"cuda/", "cub/", "thrust/", "cooperative_groups"};
    for (const char *at = text; depth && (at = strstr(at, "include"));) {
        char name[64];
        struct vk_span header;
        at += strlen("include");
        vk_scan_header(&at, &header);
        snprintf(name, sizeof name, "%.*s", (int)header.size, header.data ? header.data : "");
        for (size_t i = 0; i < VK_COUNT(heavy); i++)
            if (!strncmp(name, heavy[i], strlen(heavy[i])))
                return true;
        const struct vk_embedded *stand_in = vk_embedded_find(vk_embedded_headers, name);
        if (stand_in && includes_heavy(stand_in->text.data, depth - 1))
            return true;
    }
    return false;
}

uint64_t vk_program_prefix(const struct vk_definition *definition)
{
    for (int i = 0; i < definition->source.count; i++)
        if (includes_heavy(definition->source.files[i].text.data, 3))
            return vk_hash64(definition->identity) | 1;
    return 0;
}
