/* Building a dialect kernel: the main source of its generic build and of a variant, and the checks
 * that may call for another compile. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kernel/plan.h"
#include "worker/attempt.h"
#include "worker/cubin.h"

/* `align` is VAL_POOL_ALIGN. */
static struct vk_draft begin_dialect(struct vk_arena *arena, const struct vk_definition *definition,
                                     bool fixed, unsigned align)
{
    struct vk_draft draft = {
        .arena = arena, .definition = definition, .views = !fixed || definition->check_bounds};
    vk_draft_add_option(&draft, "--std=c++20");
    vk_buf_printf(&draft.source, "#define VAL_POOL_ALIGN %u\n", align);
    vk_buf_printf(
        &draft.source,
        "#define VAL_FIXED %d\n#define VAL_CHECK_BOUNDS %d\n#define VAL_KERNEL_NAME \"%s\"\n"
        "#include <valkern/kernel.cuh>\n",
        fixed, definition->check_bounds, definition->name);
    for (int i = 0; i < definition->options.count; i++)
        if (strncmp(definition->options.list[i], "--std=", 6) != 0)
            vk_draft_add_user_option(&draft, definition->options.list[i]);
    vk_draft_include_source(&draft);
    return draft;
}

static int write_generic(struct vk_compilation *program, struct vk_arena *arena,
                         const struct vk_definition *definition, unsigned align)
{
    struct vk_draft draft = begin_dialect(arena, definition, false, align);
    const char *colon = strrchr(definition->name, ':'),
               *last = colon ? colon + 1 : definition->name;
    vk_buf_printf(&draft.name, "%s<val::generic, int>", definition->name);
    vk_buf_printf(&draft.source,
                  "__device__ auto val_parameters = %.*sval_parameters_%s;\n"
                  "__device__ val::widths<decltype(%s)> val_widths{};\n"
                  "__device__ val::types<decltype(%s)> val_types{};\n",
                  (int)(last - definition->name), definition->name, last, vk_buf_text(&draft.name),
                  vk_buf_text(&draft.name));
    return vk_draft_finish(&draft, program);
}

/* If `pooled`, the VAL_SHARED arrays lie in dynamic shared memory. */
static int write_variant(struct vk_compilation *program, struct vk_arena *arena,
                         const struct vk_definition *definition, const struct vk_shape *shape,
                         const struct vk_plan *plan, bool pooled, unsigned align)
{
    struct vk_draft draft = begin_dialect(arena, definition, true, align);
    vk_buf_printf(&draft.name, "%s<val::variant", definition->name);
    for (int i = 0; i < shape->size_count; i++)
        vk_buf_printf(&draft.name, ", val::fixed<%d>", plan->values[i]);
    vk_buf_puts(&draft.name, ">");
    vk_buf_printf(
        &draft.source,
        "struct val::variant {\n    enum : int { threads = %u, pooled = %d };\n"
        "    __device__ static constexpr val::statement find(unsigned long long val_id) {\n",
        plan->block[0] * plan->block[1] * plan->block[2], pooled);
    for (int i = 0; i < shape->statement_count; i++) {
        const struct vk_statement *statement = &shape->statements[i];
        vk_buf_printf(&draft.source, "        if (val_id == %" PRIu64 "ull) return {true",
                      vk_statement_id(statement));
        if (statement->kind == VK_SHARED || statement->kind == VK_LOCAL) {
            const struct vk_slot *slot = &plan->layout.slots[statement->slot];
            vk_buf_printf(&draft.source, ", %u, %u, {%d, %d, %d, %d}", slot->back,
                          statement->element, slot->extent[0], slot->extent[1], slot->extent[2],
                          slot->extent[3]);
        }
        vk_buf_puts(&draft.source, "};\n");
    }
    vk_buf_puts(&draft.source, "        return {};\n    }\n};\n");
    int status = vk_draft_finish(&draft, program);
    program->prefix = vk_program_prefix(definition) * (align + 1);
    return status;
}

/* The strictest alignment of any dynamic shared array, if the pool is among them; or else `least`.
 */
static unsigned strictest_align(const struct vk_attempt *attempt, unsigned least)
{
    static const char mark[] = ".extern .shared .align ";
    const char *ptx = vk_buf_text(&attempt->output.ptx);
    for (const char *at = strstr(ptx, "val_pool") ? ptx : ""; (at = strstr(at, mark));) {
        unsigned align = (unsigned)strtoul(at += sizeof mark - 1, NULL, 10);
        least = align > least ? align : least;
    }
    return least;
}

/* A shape that does not parse is the program's to report, with the user's own paths. */
static unsigned noted_align(const struct vk_attempt *attempt, unsigned least)
{
    struct vk_shape shape;
    int count = vk_shape_parse(&shape, attempt->definition, vk_buf_span(&attempt->notes))
                    ? 0
                    : shape.statement_count;
    for (int i = 0; i < count; i++)
        if (shape.statements[i].kind == VK_SHARED && shape.statements[i].align > least)
            least = shape.statements[i].align;
    vk_shape_free(&shape);
    return least;
}

/* Only a first compile tells the alignments, so a kernel with one above 16 is compiled twice. */
static int build_generic(struct vk_attempt *attempt)
{
    int status = VALKERN_OK;
    for (unsigned used = 0, needed = 16; !status && needed > used;) {
        used = needed;
        vk_buf_truncate(&attempt->notes, 0);
        if (!(status =
                  write_generic(&attempt->program, &attempt->arena, attempt->definition, used)) &&
            !(status = vk_attempt_compile(attempt)))
            status = vk_cubin_notes(vk_buf_span(&attempt->output.cubin), &attempt->notes);
        needed = status ? used : noted_align(attempt, strictest_align(attempt, used));
    }
    return status ? status : vk_attempt_keep_ptx(attempt);
}

static int compile_variant(struct vk_attempt *attempt, const struct vk_shape *shape,
                           const struct vk_plan *plan)
{
    struct vk_resources *resources = &attempt->draft.resources;
    bool pooled = plan->pool_bytes + attempt->request->static_bytes > VK_STATIC_SHARED_LIMIT;
    if (plan->pool_bytes > 16 << 20)
        return vk_fail(VALKERN_ERROR_NO_BUILD, "%s needs %s bytes of shared memory",
                       attempt->label.text, vk_digits(plan->pool_bytes).text);
    for (unsigned align = plan->pool_align < 16 ? 16 : plan->pool_align;; pooled = true) {
        int status = write_variant(&attempt->program, &attempt->arena, attempt->definition, shape,
                                   plan, pooled, align);
        if (!status)
            status = vk_attempt_compile(attempt);
        /* The compiler's own padding may tip static arrays over the limit. */
        if (status && !pooled && vk_attempt_over_static_limit(attempt))
            continue;
        unsigned needed = status ? align : strictest_align(attempt, align);
        if (needed > align) {
            align = needed;
            continue;
        }
        memcpy(resources->block, plan->block, sizeof resources->block);
        if (pooled) {
            resources->pool_bytes = (unsigned)plan->pool_bytes;
            resources->pool_align = plan->pool_align;
        }
        return status;
    }
}

static int build_variant(struct vk_attempt *attempt)
{
    struct vk_shape shape;
    struct vk_plan plan;
    int status = vk_shape_parse(&shape, attempt->definition, attempt->request->notes);
    if (!status && !(status = vk_attempt_name_sizes(attempt, shape.names, shape.size_count)))
        status = vk_plan_make(&plan, &shape, &attempt->request->constants);
    if (!status) {
        struct vk_scope scope = vk_shape_scope(&shape, false);
        if (shape.grid)
            vk_expr_substitute(&attempt->grid, shape.grid->expressions, &scope, plan.values);
        status = compile_variant(attempt, &shape, &plan);
    }
    vk_shape_free(&shape);
    return status;
}

int vk_build_dialect(struct vk_attempt *attempt)
{
    return attempt->request->generic ? build_generic(attempt) : build_variant(attempt);
}
