/* The runs of NVRTC that one compile may take, and the precompiled header that spares the next. */
#include "worker/passes.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/os.h"
#include "source/embedded.h"
#include "source/format1.h"
#include "worker/nvrtc.h"
#include "worker/supply.h"

/* What earlier runs have shown a source to need. */
struct needs {
    struct vk_shown shown;
    bool in_memory, withheld[VK_MOST_STAND_INS];
    vk_supplies supplies;
};

struct compile {
    const struct vk_compilation *compilation;
    const struct vk_toolchain *toolchain;
    struct needs needs;
    struct vk_trace trace;
    struct vk_output *output;
};

/* A precompiled header works only in the process that made it, and NVRTC cannot tell whether the
 * view's files have changed. So the worker keeps one, in memory, with what was read for it. The
 * cubin is the same with it and without. */
static struct {
    int fd;
    uint64_t prefix;
    const struct vk_toolchain *toolchain;
    struct needs needs;
    struct vk_buf reads;
} header = {.fd = -1};

/* The one that the log misses, or else all. */
static void offer_stand_ins(struct needs *needs, const char *log)
{
    static const char mark[] = VK_MISSED_HEADER;
    const char *missed = strstr(log, mark);
    char name[64] = "";
    if (missed)
        snprintf(name, sizeof name, "%.*s", (int)strcspn(missed + strlen(mark), "\""),
                 missed + strlen(mark));
    int number = vk_stand_in_number(name);
    if (number >= 0 && needs->withheld[number])
        needs->withheld[number] = false;
    else
        memset(needs->withheld, 0, sizeof needs->withheld);
}

/* Sets *again if the run has shown a new need. */
static int run(struct compile *compile, enum vk_precompiled use, bool *again)
{
    const struct vk_compilation *compilation = compile->compilation;
    struct needs *needs = &compile->needs;
    struct vk_hiding hiding = {compilation->macros, compilation->macro_count, needs->shown};
    struct vk_view view = {.finder = compilation->definition->source.finder,
                           .toolchain = compile->toolchain,
                           .hiding = &hiding,
                           .respell = compilation->respell,
                           .trace = &compile->trace,
                           .in_memory = needs->in_memory,
                           .withheld = needs->withheld,
                           .use = use,
                           .header = header.fd};
    struct vk_compilation supplied = *compilation;
    struct vk_buf options = {0};
    vk_supplies_options(needs->supplies, compilation->options, compilation->option_count, &options);
    supplied.options = (const void *)options.data;
    supplied.option_count = vk_list_count(&options);
    vk_output_free(compile->output);
    int status = options.failed ? vk_no_memory() : vk_nvrtc_run(&supplied, &view, compile->output);
    bool failed = status == VALKERN_ERROR_SOURCE && compile->output->log.size;
    *again = true;
    if (hiding.changed && (failed || !status))
        needs->shown = hiding.shown;
    else if (failed && view.wants_in_memory && !needs->in_memory)
        needs->in_memory = true;
    else if (failed && view.withholds)
        offer_stand_ins(needs, compile->output->log.data);
    else if (failed && vk_supplies_extend(&needs->supplies, compile->output->log.data))
        *again = true;
    else if (failed && vk_hiding_shows_tested(&hiding))
        needs->shown.hide_tested = true; /* the toolkit uses the name for something else too */
    else
        *again = false;
    vk_view_free(&view);
    vk_buf_free(&options);
    return status;
}

/* A header that bare NVRTC would not find changes the answer of __has_include, so a source that
 * asks gets such headers only if it fails without. Those that valkern has always had are the
 * exception. */
static int run_until_settled(struct compile *compile, enum vk_precompiled use)
{
    const struct vk_compilation *compilation = compile->compilation;
    const struct vk_source *source = &compilation->definition->source;
    struct vk_hiding hiding = {compilation->macros, compilation->macro_count};
    int status = VALKERN_OK;
    for (int i = 0; i < source->count; i++)
        vk_hiding_see_user(&hiding, source->files[i].text.data);
    compile->needs = (struct needs){.shown = hiding.shown, .in_memory = !source->finder->tests};
    for (int i = 0; source->finder->tests && i < VK_MOST_STAND_INS && vk_embedded_headers[i].name;
         i++)
        compile->needs.withheld[i] = !vk_format1_reserves(vk_embedded_headers[i].name);
    for (bool again = true; again;)
        status = run(compile, use, &again);
    return status;
}

static bool use_header(struct compile *compile)
{
    const struct vk_compilation *compilation = compile->compilation;
    bool again;
    compile->needs = header.needs;
    return !vk_reads_replay(compilation->definition->source.finder, vk_buf_span(&header.reads),
                            compile->toolchain->folders[0], &compile->trace) &&
           !run(compile, VK_USE_HEADER, &again) && !again;
}

static int make_header(struct compile *compile)
{
    const struct vk_compilation *compilation = compile->compilation;
    vk_close(&header.fd);
    vk_buf_free(&header.reads);
    header.prefix = 0;
    header.fd = memfd_create("precompiled", MFD_CLOEXEC);
    int status = run_until_settled(compile, header.fd < 0 ? VK_NO_HEADER : VK_MAKE_HEADER);
    vk_reads_put(compilation->definition->source.finder, &compile->trace,
                 compile->toolchain->folders[0], &header.reads);
    if (!status && !header.reads.failed && header.fd >= 0 && vk_nvrtc_made_header()) {
        header.prefix = compilation->prefix;
        header.toolchain = compile->toolchain;
        header.needs = compile->needs;
    }
    /* As when the header outgrows a limit on the size of files. */
    return status && strstr(vk_buf_text(&compile->output->log), "atastrophic error")
               ? run_until_settled(compile, VK_NO_HEADER)
               : status;
}

int vk_nvrtc_compile(const struct vk_compilation *compilation, const struct vk_toolchain *toolchain,
                     struct vk_trace *trace, struct vk_output *output)
{
    struct compile compile = {.compilation = compilation, .toolchain = toolchain, .output = output};
    bool precompile = compilation->prefix && vk_nvrtc_version() >= 12080;
    int status = VALKERN_OK;
    if (!precompile || header.prefix != compilation->prefix || header.toolchain != toolchain ||
        !use_header(&compile)) {
        vk_trace_free(&compile.trace);
        status = precompile ? make_header(&compile) : run_until_settled(&compile, VK_NO_HEADER);
    }
    vk_buf_add(&trace->lookups, compile.trace.lookups.data, compile.trace.lookups.size);
    vk_buf_add(&trace->shadows, compile.trace.shadows.data, compile.trace.shadows.size);
    trace->lookups.failed |= compile.trace.lookups.failed || compile.trace.shadows.failed;
    vk_trace_free(&compile.trace);
    return status;
}
