/* What every kind of build shares: running the compiler, explaining its failures, and making the
 * entry. */
#include "worker/build.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "kernel/lines.h"
#include "worker/attempt.h"
#include "worker/cubin.h"
#include "worker/nvrtc.h"

/* The log without ptxas's report, NVRTC's notes on precompiled headers, and its closing lines. */
static void add_diagnostics(const char *log, struct vk_buf *out)
{
    static const char *const noise[] = {"ptxas info",
                                        "ptxas         .",
                                        "\"valkern\": ",
                                        "Remark: The warnings",
                                        "nvrtc: warning: Architectures prior to",
                                        "Compilation terminated",
                                        "ptxas warning : Stack size for entry"};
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

static bool looks_like_host_code(const struct vk_definition *definition, const char *log)
{
    static const char *const in_log[] = {"host function", "identifier \"cuda", "namespace \"std\"",
                                         "device launch", "kernel launch"},
                             *const in_source[] = {"<<<", " main(", "std::vector", "std::cout"};
    bool found = false;
    for (size_t i = 0; i < VK_COUNT(in_log); i++)
        found = found || strstr(log, in_log[i]);
    for (size_t i = 0; i < VK_COUNT(in_source); i++)
        for (int file = 0; file < definition->source.count; file++)
            found = found || strstr(definition->source.files[file].text.data, in_source[i]);
    return found && definition->form != VK_DIALECT && !vk_options_want_nvcc(&definition->options) &&
           !strstr(log, "It cannot be linked");
}

/* When the only errors are in our own lines, the kernel's name is what is wrong. */
static int explain_failure(const struct vk_attempt *attempt)
{
    const struct vk_definition *definition = attempt->definition;
    struct vk_buf log = {0}, names = {0}, plain = {0};
    bool dialect = definition->form == VK_DIALECT;
    add_diagnostics(vk_buf_text(&attempt->output.log), &log);
    const char *text = vk_buf_text(&log), *error = strstr(text, "error");
    while (error && error > text && error[-1] != '\n')
        error--;
    bool ours = error && (!strncmp(error, "valkern(", 8) || !strncmp(error, "__nv_name_map", 13));
    if (!ours || vk_definition_defines(definition, dialect, &names))
        vk_set_error("%s does not compile for %s:\n%s%s", attempt->label.text,
                     vk_arch_name(attempt->request->arch).text, text,
                     looks_like_host_code(definition, text)
                         ? "\nNVRTC takes device code only. For a file with host code, add the "
                           "option " VK_NVCC "."
                         : "");
    else if (dialect && vk_definition_defines(definition, false, &plain))
        vk_set_error("%s is a plain __global__ kernel, not a VAL_KERNEL: create it with "
                     "valkern_kernel_create() "
                     "and a list of its sizes",
                     definition->name);
    else
        vk_set_error("%s has no kernel named '%s'; %s%s", definition->source.files[0].name,
                     definition->name,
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
bool vk_attempt_over_static_limit(const struct vk_attempt *attempt)
{
    return attempt->draft.resources.static_bytes > VK_STATIC_SHARED_LIMIT ||
           strstr(vk_buf_text(&attempt->output.log), "too much shared data");
}

int vk_attempt_compile(struct vk_attempt *attempt)
{
    struct vk_resources *resources = &attempt->draft.resources;
    vk_arch arch = attempt->program.arch = attempt->request->choice.arch;
    attempt->program.prefix *= 2 * (uint64_t)arch + 1;
    resources->static_bytes = 0;
    vk_buf_truncate(&attempt->params, 0);
    int status = vk_compile(&attempt->program, attempt->request->choice.toolchain, &attempt->trace,
                            &attempt->output);
    const char *log = vk_buf_text(&attempt->output.log),
               *symbol = vk_buf_text(&attempt->output.symbol);
    if (!status)
        status = vk_cubin_describe(vk_buf_span(&attempt->output.cubin), arch, symbol, resources,
                                   &attempt->params);
    else if (status == VALKERN_ERROR_SOURCE && *log)
        explain_failure(attempt);
    if (vk_attempt_over_static_limit(attempt)) {
        const char *figure = strstr(log, "too much shared data (");
        return vk_fail(
            VALKERN_ERROR_SOURCE,
            "%s needs %s bytes of static shared memory, and the limit is 49,152; "
            "use VAL_SHARED or an extern __shared__ array",
            attempt->label.text,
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

static int compress_ptx(struct vk_buf *ptx, struct vk_buf *out)
{
    drop_call_numbers(ptx);
    vk_lines_tidy(ptx);
    return ptx->size ? vk_compress(vk_buf_span(ptx), out) : VALKERN_OK;
}

/* PTX for an `a` or `f` target runs on no later GPU, so the plain target's is kept, if it compiles.
 */
int vk_attempt_keep_ptx(struct vk_attempt *attempt)
{
    struct vk_output plain = {0};
    struct vk_buf *ptx = &attempt->output.ptx;
    if (!vk_arch_is_plain(attempt->request->choice.arch)) {
        attempt->program.arch = vk_arch_make(vk_arch_number(attempt->request->choice.arch));
        attempt->program.prefix = 0;
        vk_compile(&attempt->program, attempt->request->choice.toolchain, &attempt->trace, &plain);
        ptx = &plain.ptx;
    }
    int status = compress_ptx(ptx, &attempt->ptx);
    vk_output_free(&plain);
    return status;
}

int vk_attempt_name_sizes(struct vk_attempt *attempt, const char *const *names, int count)
{
    if (attempt->request->generic || count != attempt->request->constants.count)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "the request has the wrong number of sizes");
    for (int i = 0; i < count; i++)
        vk_buf_join(&attempt->names, ",", names[i]);
    attempt->label = vk_label(attempt->definition->name, names, &attempt->request->constants);
    return VALKERN_OK;
}

int vk_build(const struct vk_request *request, const struct vk_definition *definition,
             unsigned toolchain, struct vk_entry *entry, struct vk_buf *warnings)
{
    struct vk_attempt attempt = {
        .request = request,
        .definition = definition,
        .label = vk_label(definition->name, NULL, NULL),
        .draft = {.kind = request->generic ? VK_GENERIC_ENTRY : VK_VARIANT_ENTRY,
                  .identity = definition->identity,
                  .constants = request->constants,
                  .arch = request->arch,
                  .toolchain = toolchain,
                  .nvrtc_version = vk_nvrtc_version(),
                  .resources.pool_align = 1}};
    struct vk_entry *draft = &attempt.draft;
    struct vk_buf cubin = {0}, reads = {0}, said = {0},
                  *bufs[] = {&cubin,         &reads,         &said,         &attempt.params,
                             &attempt.notes, &attempt.names, &attempt.grid, &attempt.ptx};
    int status =
        definition->form == VK_DIALECT ? vk_build_dialect(&attempt) : vk_build_unmodified(&attempt);
    if (!status && request->verbose) {
        vk_buf_truncate(&attempt.ptx, 0);
        status = compress_ptx(&attempt.output.ptx, &attempt.ptx);
    } else if (!status && request->choice.ptx && !attempt.ptx.size) {
        status = vk_attempt_keep_ptx(&attempt);
    }
    if (!status) {
        vk_reads_put(definition->source.finder, &attempt.trace,
                     request->choice.toolchain->folders[0], &reads);
        status = vk_compress(vk_buf_span(&attempt.output.cubin), &cubin);
    }
    for (size_t i = 0; i < VK_COUNT(bufs) && !status; i++)
        status = vk_buf_status(bufs[i]);
    if (!status) {
        draft->size_names = attempt.names.data;
        draft->reads = vk_buf_span(&reads);
        draft->built_for = request->choice.arch == request->arch ? 0 : request->choice.arch;
        draft->symbol = attempt.output.symbol.data;
        draft->params = vk_buf_span(&attempt.params);
        draft->grid = attempt.grid.data;
        draft->notes = vk_buf_span(&attempt.notes);
        draft->uses_heap = vk_cubin_uses_heap(vk_buf_span(&attempt.output.cubin));
        draft->cubin = vk_buf_span(&cubin);
        draft->ptx = vk_buf_span(&attempt.ptx);
        status = vk_entry_encode(entry, draft);
        if (!request->verbose)
            add_diagnostics(vk_buf_text(&attempt.output.log), &said);
        vk_source_translate(&definition->source,
                            vk_buf_text(request->verbose ? &attempt.output.log : &said), warnings);
    } else {
        vk_source_translate(&definition->source, valkern_error(), &said);
        vk_set_error("%s", said.failed ? "out of memory" : vk_buf_text(&said));
    }
    for (size_t i = 0; i < VK_COUNT(bufs); i++)
        vk_buf_free(bufs[i]);
    vk_output_free(&attempt.output);
    vk_trace_free(&attempt.trace);
    vk_arena_free(&attempt.arena);
    return status;
}
