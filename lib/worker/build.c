/* The four kinds of build: a dialect kernel's generic build and variants, and a plain kernel's
 * fallback and variants. */
#include "worker/build.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "worker/cubin.h"
#include "worker/program.h"

struct build {
    const struct vk_request *request;
    const struct vk_unit *unit;
    struct vk_arena arena;
    struct vk_compilation program;
    struct vk_output output;
    struct vk_entry draft;
    struct vk_buf params, notes, names, grid, ptx;
    struct vk_label label;
};

/* The log without ptxas's report, NVRTC's notes on precompiled headers, and its closing lines. */
static void add_diagnostics(const char *log, struct vk_buf *out)
{
    static const char *const noise[] = {
        "ptxas info",           "ptxas         .",        "\"valkern\": ",
        "Remark: The warnings", "Compilation terminated", "ptxas warning : Stack size for entry"};
    for (size_t length; *log && out->size < 65536; log += length + (log[length] != 0)) {
        length = strcspn(log, "\n");
        bool keep = length && !memmem(log, length, "detected in the compilation of", 30);
        for (size_t i = 0; i < VK_COUNT(noise); i++)
            keep = keep && strncmp(log, noise[i], strlen(noise[i])) != 0;
        if (keep)
            vk_buf_printf(out, "%s%.*s", out->size ? "\n" : "",
                          (int)(length < 4096 ? length : 4096), log);
    }
}

static void read_spills(const char *log, const char *symbol, struct vk_resources *resources)
{
    static const char before[] = "Function properties for ";
    for (const char *at = log; (at = strstr(at, before));) {
        at += sizeof before - 1;
        const char *stores = strstr(at, "stack frame, "), *loads = strstr(at, "spill stores, ");
        if (stores && loads && vk_span_is((struct vk_span){at, strcspn(at, "\n")}, symbol)) {
            resources->spill_stores = (unsigned)strtoul(stores + strlen("stack frame, "), NULL, 10);
            resources->spill_loads = (unsigned)strtoul(loads + strlen("spill stores, "), NULL, 10);
        }
    }
}

/* When the only errors are in our own lines, the kernel's name is what is wrong. */
static int explain_failure(const struct build *build)
{
    const struct vk_unit *unit = build->unit;
    struct vk_buf log = {0}, names = {0}, plain = {0};
    bool dialect = unit->form == VK_DIALECT;
    add_diagnostics(vk_buf_text(&build->output.log), &log);
    const char *text = vk_buf_text(&log), *error = strstr(text, "error");
    while (error && error > text && error[-1] != '\n')
        error--;
    bool ours = error && (!strncmp(error, "valkern(", 8) || !strncmp(error, "__nv_name_map", 13));
    if (!ours || vk_unit_defines(unit, dialect, &names))
        vk_set_error("%s does not compile for %s:\n%s", build->label.text,
                     vk_arch_name(build->request->arch).text, text);
    else if (dialect && vk_unit_defines(unit, false, &plain))
        vk_set_error("%s is a plain __global__ kernel, not a VAL_KERNEL: create it with "
                     "valkern_kernel_create() "
                     "and a list of its sizes",
                     unit->name);
    else
        vk_set_error("%s has no kernel named '%s'; %s%s", unit->source.files[0].name, unit->name,
                     names.size ? "it has: "
                     : dialect  ? "it has no VAL_KERNEL at all"
                                : "it has no __global__ function",
                     vk_buf_text(&names));
    vk_buf_free(&log);
    vk_buf_free(&names);
    vk_buf_free(&plain);
    return VALKERN_ERROR_SOURCE;
}

/* What NVRTC enforces of the static limit differs by version and target. */
static bool over_static_limit(const struct build *build)
{
    return build->draft.resources.static_bytes > VK_STATIC_SHARED_LIMIT ||
           strstr(vk_buf_text(&build->output.log), "too much shared data");
}

static int compile(struct build *build)
{
    struct vk_resources *resources = &build->draft.resources;
    build->program.arch = build->request->arch;
    build->program.prefix *= 2 * (uint64_t)build->request->arch + 1;
    resources->static_bytes = 0;
    vk_buf_truncate(&build->params, 0);
    int status = vk_nvrtc_compile(&build->program, &build->output);
    const char *log = vk_buf_text(&build->output.log), *symbol = vk_buf_text(&build->output.symbol);
    if (!status)
        status = vk_cubin_describe(vk_buf_span(&build->output.cubin), build->request->arch, symbol,
                                   resources, &build->params);
    else if (status == VALKERN_ERROR_SOURCE)
        explain_failure(build);
    if (over_static_limit(build)) {
        const char *figure = strstr(log, "too much shared data (");
        return vk_fail(
            VALKERN_ERROR_SOURCE,
            "%s needs %s bytes of static shared memory, and the limit is 49,152; "
            "use VAL_SHARED or an extern __shared__ array",
            build->label.text,
            vk_digits(figure ? strtoul(strchr(figure, '(') + 1, NULL, 0) : resources->static_bytes)
                .text);
    }
    read_spills(log, symbol, resources);
    return status;
}

/* NVRTC 12 numbers each call in a comment, and counts on from one compile to the next. */
static void drop_call_numbers(struct vk_buf *ptx)
{
    static const char mark[] = "// callseq ";
    size_t kept = 0;
    for (size_t at = 0; at < ptx->size; at++) {
        if (!strncmp(ptx->data + at, mark, sizeof mark - 1))
            at += strcspn(ptx->data + at, "\n");
        ptx->data[kept++] = ptx->data[at];
    }
    vk_buf_truncate(ptx, kept);
}

/* PTX for an `a` or `f` target runs on no later GPU, so the plain target's is kept, if it compiles.
 */
static int keep_ptx(struct build *build)
{
    struct vk_output plain = {0};
    struct vk_buf *ptx = &build->output.ptx;
    if (!vk_arch_is_plain(build->request->arch)) {
        build->program.arch = vk_arch_make(vk_arch_number(build->request->arch));
        vk_nvrtc_compile(&build->program, &plain);
        ptx = &plain.ptx;
    }
    drop_call_numbers(ptx);
    int status = ptx->size ? vk_compress(vk_buf_span(ptx), &build->ptx) : VALKERN_OK;
    vk_output_free(&plain);
    return status;
}

/* The strictest alignment of any dynamic shared array, if the pool is among them; or else `least`.
 */
static unsigned strictest_align(const struct build *build, unsigned least)
{
    static const char mark[] = ".extern .shared .align ";
    const char *ptx = vk_buf_text(&build->output.ptx);
    for (const char *at = strstr(ptx, "val_pool") ? ptx : ""; (at = strstr(at, mark));) {
        unsigned align = (unsigned)strtoul(at += sizeof mark - 1, NULL, 10);
        least = align > least ? align : least;
    }
    return least;
}

/* A shape that does not parse is the program's to report, with the user's own paths. */
static unsigned noted_align(const struct build *build, unsigned least)
{
    struct vk_shape shape;
    int count =
        vk_shape_parse(&shape, build->unit, vk_buf_span(&build->notes)) ? 0 : shape.statement_count;
    for (int i = 0; i < count; i++)
        if (shape.statements[i].kind == VK_SHARED && shape.statements[i].align > least)
            least = shape.statements[i].align;
    vk_shape_free(&shape);
    return least;
}

/* Only a first compile tells the alignments, so a kernel with one above 16 is compiled twice. */
static int build_generic(struct build *build)
{
    int status = VALKERN_OK;
    for (unsigned used = 0, needed = 16; !status && needed > used;) {
        used = needed;
        vk_buf_truncate(&build->notes, 0);
        if (!(status = vk_program_generic(&build->program, &build->arena, build->unit, used)) &&
            !(status = compile(build)))
            status = vk_cubin_notes(vk_buf_span(&build->output.cubin), &build->notes);
        needed = status ? used : noted_align(build, strictest_align(build, used));
    }
    return status ? status : keep_ptx(build);
}

static int compile_variant(struct build *build, const struct vk_shape *shape,
                           const struct vk_plan *plan)
{
    struct vk_resources *resources = &build->draft.resources;
    bool pooled = plan->pool_bytes + build->request->static_bytes > VK_STATIC_SHARED_LIMIT;
    if (plan->pool_bytes > 16 << 20)
        return vk_fail(VALKERN_ERROR_NO_BUILD, "%s needs %s bytes of shared memory",
                       build->label.text, vk_digits(plan->pool_bytes).text);
    for (unsigned align = plan->pool_align < 16 ? 16 : plan->pool_align;; pooled = true) {
        int status = vk_program_variant(&build->program, &build->arena, build->unit, shape, plan,
                                        pooled, align);
        if (!status)
            status = compile(build);
        /* The compiler's own padding may tip static arrays over the limit. */
        if (status && !pooled && over_static_limit(build))
            continue;
        unsigned needed = status ? align : strictest_align(build, align);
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

static void name_sizes(struct build *build, const char *const *names, int count)
{
    for (int i = 0; i < count; i++)
        vk_buf_join(&build->names, ",", names[i]);
    build->label = vk_label(build->unit->name, names, build->request->sizes, count);
}

static int wrong_count(void)
{
    return vk_fail(VALKERN_ERROR_ARGUMENT, "the request has the wrong number of sizes");
}

static int build_variant(struct build *build)
{
    struct vk_shape shape;
    struct vk_plan plan;
    int status = vk_shape_parse(&shape, build->unit, build->request->notes);
    if (!status)
        status = shape.size_count == build->request->size_count
                     ? vk_plan_make(&plan, &shape, build->request->sizes)
                     : wrong_count();
    if (!status) {
        struct vk_scope scope = vk_shape_scope(&shape, false);
        name_sizes(build, shape.names, shape.size_count);
        if (shape.grid)
            vk_expr_substitute(&build->grid, shape.grid->expressions, &scope, plan.values);
        status = compile_variant(build, &shape, &plan);
    }
    vk_shape_free(&shape);
    return status;
}

static int compile_plain(struct build *build, const int *sizes)
{
    int status = vk_program_plain(&build->program, &build->arena, build->unit, sizes);
    return status ? status : compile(build);
}

/* The file may not compile without its size macros, though the fallback does not use them. That is
 * shown by compiling it with two sets of made-up sizes and getting the same code. */
static int build_fallback(struct build *build)
{
    int status = compile_plain(build, NULL), probes[VALKERN_MAX_SIZES];
    struct vk_buf first = {0};
    for (int round = 0; round < 2 && status == VALKERN_ERROR_SOURCE && build->unit->size_count;
         round++) {
        for (int i = 0; i < VALKERN_MAX_SIZES; i++)
            probes[i] = 2 << round;
        if ((status = compile_plain(build, probes)))
            break;
        struct vk_span code =
            vk_cubin_code(vk_buf_span(&build->output.cubin), build->output.symbol.data);
        if (!round)
            vk_buf_add(&first, code.data, code.size);
        if (!round || !vk_span_equal(code, vk_buf_span(&first)))
            status = vk_fail(VALKERN_ERROR_SOURCE,
                             "the fallback %s depends on a macro that holds a size, so it "
                             "cannot serve other sizes",
                             build->unit->name);
    }
    vk_buf_free(&first);
    return status ? status : keep_ptx(build);
}

static int dispatch(struct build *build)
{
    const struct vk_unit *unit = build->unit;
    if (unit->form == VK_DIALECT)
        return build->request->generic ? build_generic(build) : build_variant(build);
    if (unit->form == VK_FALLBACK)
        return build_fallback(build);
    if (build->request->generic || unit->size_count != build->request->size_count)
        return wrong_count();
    name_sizes(build, unit->size_names, unit->size_count);
    return compile_plain(build, build->request->sizes);
}

int vk_build(const struct vk_request *request, const struct vk_unit *unit, unsigned toolchain,
             struct vk_entry *entry, struct vk_buf *warnings)
{
    struct build build = {.request = request,
                          .unit = unit,
                          .label = vk_label(unit->name, NULL, NULL, 0),
                          .draft = {.kind = request->generic ? VK_GENERIC_ENTRY : VK_VARIANT_ENTRY,
                                    .identity = unit->identity,
                                    .size_count = request->size_count,
                                    .arch = request->arch,
                                    .toolchain = toolchain,
                                    .nvrtc_version = vk_nvrtc_version(),
                                    .resources.pool_align = 1}};
    struct vk_entry *draft = &build.draft;
    struct vk_buf cubin = {0}, *bufs[] = {&cubin,       &build.params, &build.notes,
                                          &build.names, &build.grid,   &build.ptx};
    int status = dispatch(&build);
    if (!status)
        status = vk_compress(vk_buf_span(&build.output.cubin), &cubin);
    for (size_t i = 0; i < VK_COUNT(bufs) && !status; i++)
        status = vk_buf_status(bufs[i]);
    if (!status) {
        memcpy(draft->sizes, request->sizes, sizeof draft->sizes);
        draft->size_names = build.names.data;
        draft->symbol = build.output.symbol.data;
        draft->params = vk_buf_span(&build.params);
        draft->grid = build.grid.data;
        draft->notes = vk_buf_span(&build.notes);
        draft->uses_heap = vk_cubin_uses_heap(vk_buf_span(&build.output.cubin));
        draft->cubin = vk_buf_span(&cubin);
        draft->ptx = vk_buf_span(&build.ptx);
        status = vk_entry_encode(entry, draft);
        add_diagnostics(vk_buf_text(&build.output.log), warnings);
    }
    for (size_t i = 0; i < VK_COUNT(bufs); i++)
        vk_buf_free(bufs[i]);
    vk_output_free(&build.output);
    vk_arena_free(&build.arena);
    return status;
}
