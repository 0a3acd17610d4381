/* Calling NVRTC, with the toolkit's headers and a precompiled one where that helps. */
#include "worker/nvrtc.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"
#include "source/embedded.h"
#include "worker/nvrtc-api.h"
#include "worker/strays.h"

enum { INVALID_OPTION = 5, COMPILATION = 6 };

static struct {
#define MEMBER(name, ...) vk_nvrtc_result (*name)(__VA_ARGS__);
    VK_NVRTC_CALLS(MEMBER)
#undef MEMBER
    const char *(*nvrtcGetErrorString)(vk_nvrtc_result);
    unsigned version;
    char include[PATH_MAX + 8], cccl[PATH_MAX + 16]; /* as -I options, or empty */
} nvrtc;

/* NVRTC opens its builtins by bare name, which fails unless its folder is on the search path. */
static void load_builtins(const char *path)
{
    char pattern[PATH_MAX + 32];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%.*slibnvrtc-builtins.so.%u.%u*", vk_folder_length(path),
             path, nvrtc.version / 1000, nvrtc.version % 1000 / 10);
    if (glob(pattern, 0, NULL, &found) == 0)
        dlopen(found.gl_pathv[0], RTLD_NOW);
    globfree(&found);
}

int vk_nvrtc_load(const struct vk_toolchain *toolchain)
{
    const char *path = toolchain->nvrtc;
    char real[PATH_MAX];
    int major = 0, minor = 0;
    if (nvrtc.version)
        return VALKERN_OK;
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return vk_fail(VALKERN_ERROR_COMPILER, "cannot load NVRTC: %s", dlerror());
#define LOAD(name, ...)                                                                           \
    if (!(*(void **)&nvrtc.name = dlsym(library, #name)))                                         \
        return vk_fail(VALKERN_ERROR_COMPILER, "%s is not NVRTC 12 or later: it has no %s", path, \
                       #name);
    VK_NVRTC_CALLS(LOAD)
    LOAD(nvrtcGetErrorString, )
#undef LOAD
    if (nvrtc.nvrtcVersion(&major, &minor) || major < 12)
        return vk_fail(VALKERN_ERROR_COMPILER, "%s is NVRTC %d.%d; valkern needs 12 or later", path,
                       major, minor);
    nvrtc.version = (unsigned)(1000 * major + 10 * minor);
    load_builtins(realpath(path, real) ? real : path);
    if (*toolchain->include) {
        snprintf(nvrtc.include, sizeof nvrtc.include, "-I%s", toolchain->include);
        snprintf(nvrtc.cccl, sizeof nvrtc.cccl, "-I%s/cccl", toolchain->include);
    }
    return VALKERN_OK;
}

unsigned vk_nvrtc_version(void)
{
    return nvrtc.version;
}

int vk_nvrtc_archs(unsigned *archs, int most)
{
    int count = 0;
    if (nvrtc.nvrtcGetNumSupportedArchs(&count) || count > most ||
        nvrtc.nvrtcGetSupportedArchs((int *)archs))
        return 0;
    return count;
}

void vk_output_free(struct vk_output *output)
{
    vk_buf_free(&output->log);
    vk_buf_free(&output->symbol);
    vk_buf_free(&output->cubin);
    vk_buf_free(&output->ptx);
}

static void fetch(vk_nvrtc_program program, vk_nvrtc_result (*get_size)(vk_nvrtc_program, size_t *),
                  vk_nvrtc_result (*get)(vk_nvrtc_program, char *), struct vk_buf *out)
{
    size_t size = 0;
    char *room = get_size(program, &size) || !size ? NULL : vk_buf_extend(out, size);
    if (room && get(program, room))
        vk_buf_truncate(out, 0);
}

static void add_pointer(struct vk_buf *list, const char *text)
{
    vk_buf_add(list, &text, sizeof text);
}

static vk_nvrtc_result create(const struct vk_compilation *compilation, vk_nvrtc_program *program)
{
    struct vk_buf names = {0}, texts = {0}, strays = {0};
    /* --no-source-include would rule out ".", but the toolkit's headers do not work with it. */
    const char *folders[] = {".", nvrtc.include + 2, nvrtc.cccl + 2};
    vk_find_strays(compilation, folders, *nvrtc.include ? VK_COUNT(folders) : 1, &strays);
    for (size_t at = 0, i = 0; !strays.failed && at < strays.size;
         at += strlen(strays.data + at) + 1)
        add_pointer(i++ % 2 ? &texts : &names, strays.data + at);
    for (const struct vk_embedded *header = vk_embedded_headers; header->name; header++) {
        add_pointer(&names, header->name);
        add_pointer(&texts, header->text.data);
    }
    for (int i = 0; i < compilation->headers->count; i++) {
        add_pointer(&names, compilation->headers->files[i].name);
        add_pointer(&texts, compilation->headers->files[i].text.data);
    }
    /* The name gets into the cubin, so it is always the same. */
    vk_nvrtc_result result =
        names.failed || texts.failed || strays.failed
            ? 1
            : nvrtc.nvrtcCreateProgram(program, compilation->source, "valkern",
                                       (int)(names.size / sizeof(char *)), (const void *)texts.data,
                                       (const void *)names.data);
    vk_buf_free(&names);
    vk_buf_free(&texts);
    vk_buf_free(&strays);
    return result;
}

static vk_nvrtc_result compile(const struct vk_compilation *compilation, const char *extra,
                               struct vk_output *output)
{
    char arch[32];
    struct vk_buf options = {0};
    snprintf(arch, sizeof arch, "-arch=%s", vk_arch_name(compilation->arch).text);
    /* Spills are reported only by -v. From 12.9 NVRTC would load the driver for a cache of its own.
     */
    const char *ours[] = {arch,
                          "-default-device",
                          "--ptxas-options=-v",
                          nvrtc.version >= 12090 ? "--no-cache" : "",
                          nvrtc.include,
                          nvrtc.cccl,
                          extra};
    for (size_t i = 0; i < VK_COUNT(ours); i++)
        if (*ours[i])
            add_pointer(&options, ours[i]);
    vk_buf_add(&options, compilation->options, (size_t)compilation->option_count * sizeof(char *));

    vk_nvrtc_program program = NULL;
    const char *symbol = compilation->name;
    bool mangled = !strncmp(symbol, "_Z", 2);
    vk_nvrtc_result result = options.failed ? 1 : create(compilation, &program);
    if (!result && !mangled)
        result = nvrtc.nvrtcAddNameExpression(program, compilation->name);
    if (!result)
        result = nvrtc.nvrtcCompileProgram(program, (int)(options.size / sizeof(char *)),
                                           (const void *)options.data);
    if (!result && !mangled)
        result = nvrtc.nvrtcGetLoweredName(program, compilation->name, &symbol);
    vk_output_free(output);
    if (!result) {
        vk_buf_puts(&output->symbol, symbol);
        fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, &output->cubin);
        fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, &output->ptx);
    }
    if (program) {
        fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, &output->log);
        nvrtc.nvrtcDestroyProgram(&program);
        /* ptxas's report and its errors come with a NUL between them. */
        for (size_t i = 0; i < output->log.size; i++)
            if (!output->log.data[i])
                output->log.data[i] = '\n';
    }
    vk_buf_free(&options);
    return result;
}

/* NVRTC needs a name to create the file by. Once it is open the name goes, so the worker's end
 * frees it. */
static bool compile_and_precompile(const struct vk_compilation *compilation,
                                   struct vk_output *output, int *fd)
{
    char folder[PATH_MAX], option[PATH_MAX + 32];
    const char *temporary = getenv("TMPDIR"), *path = option + strlen("--create-pch=");
    snprintf(folder, sizeof folder, "%s/valkern-pch.XXXXXX",
             temporary && *temporary == '/' ? temporary : "/tmp");
    if (!mkdtemp(folder))
        return false;
    snprintf(option, sizeof option, "--create-pch=%s/header", folder);
    bool compiled = compile(compilation, option, output) == 0;
    *fd = vk_open(AT_FDCWD, path, O_RDONLY, 0);
    unlink(path);
    rmdir(folder);
    return compiled;
}

/* A precompiled header works only in the process that made it, and NVRTC does not notice when an
 * in-memory header has changed. So the worker keeps one, and uses it for one prefix alone. The
 * cubin is the same with it and without. */
static bool compile_with_pch(const struct vk_compilation *compilation, struct vk_output *output)
{
    static int fd = -1;
    static uint64_t prefix;
    char option[64];
    if (prefix != compilation->prefix) {
        prefix = compilation->prefix;
        vk_close(&fd);
        return compile_and_precompile(compilation, output, &fd);
    }
    snprintf(option, sizeof option, "--use-pch=/proc/self/fd/%d", fd);
    return fd >= 0 && compile(compilation, option, output) == 0;
}

int vk_nvrtc_compile(const struct vk_compilation *compilation, struct vk_output *output)
{
    vk_nvrtc_result result = 0;
    if (!compilation->prefix || nvrtc.version < 12080 || !compile_with_pch(compilation, output))
        result = compile(compilation, "", output);
    if (output->log.failed || output->symbol.failed || output->cubin.failed || output->ptx.failed)
        return vk_no_memory();
    const char *log = vk_buf_text(&output->log);
    if (result == COMPILATION)
        return VALKERN_ERROR_SOURCE;
    if (result == INVALID_OPTION && strstr(log, "gpu-architecture"))
        return vk_fail(VALKERN_ERROR_COMPILER, "NVRTC %u.%u cannot compile for %s",
                       nvrtc.version / 1000, nvrtc.version % 1000 / 10,
                       vk_arch_name(compilation->arch).text);
    if (result == INVALID_OPTION)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "NVRTC refuses an option: %.*s",
                       (int)strcspn(log, "\n"), log);
    if (result)
        return vk_fail(VALKERN_ERROR_COMPILER, "NVRTC failed with %s\n%s",
                       nvrtc.nvrtcGetErrorString(result), vk_buf_text(&output->log));
    return VALKERN_OK;
}
