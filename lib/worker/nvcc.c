/* nvcc runs three times: to list what it reads, to make PTX, and to make a cubin of just the
 * kernel. */
#include "worker/nvcc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "kernel/lines.h"
#include "worker/mirror.h"

/* A variable that holds the kernel's address, so that the PTX has the kernel and tells its symbol.
 */
#define ADDRESS "valkern_address"

struct run {
    const struct vk_compilation *compilation;
    char program[PATH_MAX], toolkit[PATH_MAX + 1], arch[32];
    struct vk_workshop workshop;
    struct vk_mirror mirror;
    struct vk_buf folders; /* pointers to the -I options */
    struct vk_output *output;
};

static int find_program(struct run *run, const struct vk_toolchain *toolchain)
{
    char path[PATH_MAX];
    bool found = vk_toolkit_file(toolchain, "bin/nvcc", path);
    struct vk_span folder;
    for (const char *rest = getenv("PATH"); !found && vk_next_item(&rest, ':', &folder);)
        found =
            *folder.data == '/' &&
            snprintf(path, sizeof path, "%.*s/nvcc", (int)folder.size, folder.data) < PATH_MAX &&
            !access(path, X_OK);
    if (!found || !realpath(path, run->program))
        return vk_fail(
            VALKERN_ERROR_COMPILER,
            "--compiler=nvcc needs nvcc, which is not in NVRTC's toolkit, CUDA_HOME or PATH");
    snprintf(path, sizeof path, "%.*s..", vk_folder_length(run->program), run->program);
    if (!realpath(path, run->toolkit))
        return vk_fail(VALKERN_ERROR_COMPILER, "cannot find the toolkit of %s", run->program);
    memcpy(run->toolkit + strlen(run->toolkit), "/", 2);
    return VALKERN_OK;
}

/* nvcc tells its own complaints from the source's. */
static int run_nvcc(struct run *run, const char *const *words, bool keep_log)
{
    const struct vk_compilation *compilation = run->compilation;
    struct vk_buf all = {0}, log = {0};
    vk_buf_add(&all, (const char *[]){run->program, run->arch, "-Wno-deprecated-gpu-targets"},
               3 * sizeof(char *));
    vk_buf_add(&all, run->folders.data, run->folders.size);
    vk_buf_add(&all, compilation->options, (size_t)compilation->option_count * sizeof(char *));
    for (; *words; words++)
        vk_list_add(&all, *words);
    int status = vk_workshop_run(&run->workshop, &all, &log);
    const char *fatal = strstr(vk_buf_text(&log), "nvcc fatal");
    if (status == VALKERN_ERROR_SOURCE && (fatal || !log.size))
        status = vk_fail(fatal && strstr(fatal, "option") && !strstr(fatal, "architecture")
                             ? VALKERN_ERROR_ARGUMENT
                             : VALKERN_ERROR_COMPILER,
                         "%s", fatal ? fatal : "nvcc failed, and said nothing");
    else if (status == VALKERN_ERROR_SOURCE || (!status && keep_log))
        vk_mirror_rename(&run->mirror, vk_buf_text(&log), &run->output->log);
    vk_buf_free(&all);
    vk_buf_free(&log);
    return status;
}

static int write_source(struct run *run)
{
    const struct vk_compilation *compilation = run->compilation;
    struct vk_buf text = {0};
    vk_buf_printf(&text, "#line 1 \"valkern\"\n%s", compilation->source);
    if (strncmp(compilation->name, "_Z", 2) != 0)
        vk_buf_printf(&text, "extern \"C\" { __device__ void *" ADDRESS " = (void *)%s; }\n",
                      compilation->name);
    int status = text.failed ? vk_no_memory()
                             : vk_workshop_write(&run->workshop, "valkern.cu", vk_buf_span(&text));
    vk_buf_free(&text);
    return status;
}

static int list_reads(struct run *run)
{
    struct vk_buf listing = {0};
    int status = run_nvcc(
        run, (const char *[]){"-E", "-Xcompiler=-dI", "valkern.cu", "-o", "listing", NULL}, false);
    if (!status && !(status = vk_workshop_read(&run->workshop, "listing", &listing)))
        status = vk_mirror_follow(&run->mirror, vk_buf_text(&listing));
    vk_buf_free(&listing);
    return status;
}

/* Takes the symbol out of its variable, and names the user's files as NVRTC's builds do (lines.h).
 */
static int edit_ptx(const struct run *run, const char *ptx)
{
    struct vk_output *output = run->output;
    for (size_t length; *ptx; ptx += length) {
        length = strcspn(ptx, "\n");
        length += ptx[length] != 0;
        const char *symbol = memmem(ptx, length, ADDRESS " = ", strlen(ADDRESS " = ")),
                   *start = ptx + strspn(ptx, " \t");
        const char *open = strncmp(start, ".file", 5) ? NULL : memchr(ptx, '"', length);
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", open ? (int)strcspn(open + 1, "\"\n") : 0,
                 open ? open + 1 : "");
        const struct vk_file *file = open ? vk_mirror_file(&run->mirror, path) : NULL;
        if (symbol) {
            symbol += strlen(ADDRESS " = ");
            vk_buf_add(&output->symbol, symbol, strcspn(symbol, "; \n"));
        } else if (file || !strncmp(path, run->workshop.path, strlen(run->workshop.path))) {
            vk_buf_printf(&output->ptx, "%.*s\"%s/%s\"\n", (int)(open - ptx), ptx,
                          vk_lines_folder(), file ? file->name : vk_base_name(path));
        } else {
            vk_buf_add(&output->ptx, ptx, length);
        }
    }
    if (!output->symbol.size)
        vk_buf_puts(&output->symbol, run->compilation->name);
    return output->ptx.failed || output->symbol.failed ? vk_no_memory() : VALKERN_OK;
}

static int make_ptx(struct run *run)
{
    struct vk_buf ptx = {0};
    int status =
        run_nvcc(run, (const char *[]){"-ptx", "valkern.cu", "-o", "valkern.ptx", NULL}, true);
    if (!status && !(status = vk_mirror_check(&run->mirror)) &&
        !(status = vk_workshop_read(&run->workshop, "valkern.ptx", &ptx)))
        status = edit_ptx(run, vk_buf_text(&ptx));
    vk_buf_free(&ptx);
    return status;
}

/* A file's launchers bring in all its kernels, of which only one is needed unless that launches
 * others. */
static int make_cubin(struct run *run)
{
    struct vk_output *output = run->output;
    struct vk_buf only = {0}, entry = {0};
    const char *ptx = vk_buf_text(&output->ptx);
    vk_buf_printf(&entry, ".entry %s(", vk_buf_text(&output->symbol));
    vk_buf_printf(&only, "-Xptxas=--entry=%s", vk_buf_text(&output->symbol));
    bool alone = strstr(ptx, vk_buf_text(&entry)) && !strstr(ptx, "cudaLaunchDevice") &&
                 !strstr(ptx, "CDP2LaunchDevice");
    int status = only.failed || entry.failed
                     ? vk_no_memory()
                     : vk_workshop_write(&run->workshop, "valkern.ptx", vk_buf_span(&output->ptx));
    if (!status &&
        !(status = run_nvcc(run,
                            (const char *[]){"-cubin", "-Xptxas=-v", "valkern.ptx", "-o",
                                             "valkern.cubin", alone ? only.data : NULL, NULL},
                            true)))
        status = vk_workshop_read(&run->workshop, "valkern.cubin", &output->cubin);
    vk_buf_free(&only);
    vk_buf_free(&entry);
    return status;
}

int vk_nvcc_compile(const struct vk_compilation *compilation, const struct vk_toolchain *toolchain,
                    struct vk_trace *trace, struct vk_output *output)
{
    struct run run = {.compilation = compilation, .output = output};
    vk_output_free(output);
    snprintf(run.arch, sizeof run.arch, "-arch=%s", vk_arch_name(compilation->arch).text);
    int status = find_program(&run, toolchain);
    if (status)
        return status;
    run.mirror = (struct vk_mirror){compilation->definition->source.finder, &run.workshop,
                                    run.toolkit, trace};
    if (!(status = vk_workshop_open(&run.workshop)) &&
        !(status = vk_mirror_make(&run.mirror, &run.folders)) && !(status = write_source(&run)) &&
        !(status = list_reads(&run)) && !(status = make_ptx(&run)) && !compilation->ptx_only)
        status = make_cubin(&run);
    vk_workshop_close(&run.workshop);
    vk_mirror_free(&run.mirror);
    vk_buf_free(&run.folders);
    return status;
}
