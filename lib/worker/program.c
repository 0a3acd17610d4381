/* Putting the user's options and source into a main source. */
#include "worker/program.h"

#include <string.h>

#include "worker/rewrite.h"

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
        vk_buf_printf(&draft->source, "#include \"%s\"\n", option + strlen(VK_PRE_INCLUDE));
    } else {
        vk_draft_add_option(draft, option);
    }
}

/* NVRTC names static symbols after the first external function, and with none, after its process
 * id. The empty function keeps cubins reproducible. */
void vk_draft_include_source(struct vk_draft *draft)
{
    vk_buf_printf(&draft->source,
                  "#include \"%s\"\nextern \"C\" __device__ void valkern_anchor() {}\n",
                  draft->definition->source.files[0].name);
}

int vk_draft_finish(struct vk_draft *draft, struct vk_compilation *program)
{
    *program = (struct vk_compilation){
        .headers = vk_rewrite(draft->arena, draft->definition, (const void *)draft->macros.data,
                              draft->macros.size / sizeof(char *), draft->views),
        .option_count = (int)(draft->options.size / sizeof(char *))};
    draft->source.failed |= draft->macros.failed;
    vk_buf_free(&draft->macros);
    program->source = vk_arena_take(draft->arena, &draft->source);
    program->name = vk_arena_take(draft->arena, &draft->name);
    program->options = (const void *)vk_arena_take(draft->arena, &draft->options);
    return program->source && program->name && program->options && program->headers
               ? VALKERN_OK
               : vk_no_memory();
}

/* Worth a precompiled header: the toolkit's C++ libraries take a second or more to parse. */
uint64_t vk_program_prefix(const struct vk_definition *definition)
{
    static const char *const heavy[] = {"cuda/", "cub/", "thrust/", "cooperative_groups"};
    for (int i = 0; i < definition->source.count; i++)
        for (const char *at = definition->source.files[i].text.data; (at = strstr(at, "include"));
             at++) {
            const char *header = at + 7 + strspn(at + 7, " \t<\"");
            for (size_t h = 0; h < VK_COUNT(heavy); h++)
                if (!strncmp(header, heavy[h], strlen(heavy[h])))
                    return vk_hash64(definition->identity) | 1;
        }
    return 0;
}
