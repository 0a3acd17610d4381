/* Building an unmodified kernel's variants, by filling in its patterns, and its fallback. */
#include "expr/pattern.h"
#include "worker/attempt.h"
#include "worker/cubin.h"

/* With NULL `sizes`, the options that are patterns are left out. */
static int write_program(struct vk_compilation *program, struct vk_arena *arena,
                         const struct vk_definition *definition, const int *sizes)
{
    struct vk_draft draft = {.arena = arena, .definition = definition};
    struct vk_scope scope = {.names = definition->size_names, .count = definition->size_count};
    bool sized_options = false;
    int status = vk_pattern_fill(definition->name, &scope, sizes, &draft.name);
    for (int i = 0; i < definition->options.count && !status; i++) {
        const char *option = definition->options.list[i];
        struct vk_buf filled = {0};
        bool sized = option[1] == 'D' && vk_is_pattern(option);
        sized_options |= sized;
        if (option[1] != 'D') {
            vk_draft_add_user_option(&draft, option);
        } else if (sizes || !sized) {
            status = vk_pattern_fill(option, &scope, sizes, &filled);
            option = vk_arena_take(arena, &filled);
            if (!status && !option)
                status = vk_no_memory();
            if (!status)
                vk_draft_add_user_option(&draft, option);
        }
    }
    vk_draft_include_source(&draft);
    int finished = vk_draft_finish(&draft, program);
    /* A macro could change what any header means. */
    program->prefix = sized_options || !definition->size_count ? 0 : vk_program_prefix(definition);
    return status ? status : finished;
}

static int compile_for(struct vk_attempt *attempt, const int *sizes)
{
    int status = write_program(&attempt->program, &attempt->arena, attempt->definition, sizes);
    return status ? status : vk_attempt_compile(attempt);
}

/* The file may not compile without its size macros, though the fallback does not use them. That is
 * shown by compiling it with two sets of made-up sizes and getting the same code. */
static int build_fallback(struct vk_attempt *attempt)
{
    int status = compile_for(attempt, NULL), probes[VALKERN_MAX_SIZES];
    struct vk_buf first = {0};
    for (int round = 0;
         round < 2 && status == VALKERN_ERROR_SOURCE && attempt->definition->size_count; round++) {
        for (int i = 0; i < VALKERN_MAX_SIZES; i++)
            probes[i] = 2 << round;
        if ((status = compile_for(attempt, probes)))
            break;
        struct vk_span code =
            vk_cubin_code(vk_buf_span(&attempt->output.cubin), attempt->output.symbol.data);
        if (!round)
            vk_buf_add(&first, code.data, code.size);
        if (!round || !vk_span_equal(code, vk_buf_span(&first)))
            status = vk_fail(VALKERN_ERROR_SOURCE,
                             "the fallback %s depends on a macro that holds a size, so it "
                             "cannot serve other sizes",
                             attempt->definition->name);
    }
    vk_buf_free(&first);
    return status ? status : vk_attempt_keep_ptx(attempt);
}

int vk_build_unmodified(struct vk_attempt *attempt)
{
    const struct vk_definition *definition = attempt->definition;
    int sizes[VK_MAX_CONSTANTS];
    if (definition->form == VK_FALLBACK)
        return build_fallback(attempt);
    vk_constants_to_ints(&attempt->request->constants, sizes);
    int status = vk_attempt_name_sizes(attempt, definition->size_names, definition->size_count);
    return status ? status : compile_for(attempt, sizes);
}
