/* nvJitLink's calls are declared here, so that building needs no CUDA. */
#include "worker/link.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "kernel/elf.h"

enum { INPUT_CUBIN = 1, INPUT_LIBRARY = 6 };

#define CALLS(X)                                                \
    X(Create, void **, uint32_t, const char **)                 \
    X(Destroy, void **)                                         \
    X(AddData, void *, int, const void *, size_t, const char *) \
    X(AddFile, void *, int, const char *)                       \
    X(Complete, void *)                                         \
    X(GetLinkedCubinSize, void *, size_t *)                     \
    X(GetLinkedCubin, void *, void *)                           \
    X(GetErrorLogSize, void *, size_t *)                        \
    X(GetErrorLog, void *, void *)

struct linker {
#define MEMBER(name, ...) int (*name)(__VA_ARGS__);
    CALLS(MEMBER)
#undef MEMBER
};

/* Whether it calls a function, other than those that the driver supplies, whose name starts so. */
static bool lacks(struct vk_span cubin, const char *start)
{
    struct vk_symbols symbols = vk_elf_symbols(cubin);
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; (name = vk_elf_symbol(symbols, i, &symbol)); i++)
        if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
            !strncmp(name, start, strlen(start)))
            return true;
    return false;
}

static bool calls_runtime(struct vk_span cubin)
{
    return lacks(cubin, "cuda") || lacks(cubin, "__cudaCDP") || lacks(cubin, "cnp");
}

static int load(const struct vk_toolchain *toolchain, unsigned major, struct linker *linker)
{
    char name[64], path[PATH_MAX];
    snprintf(name, sizeof name, "lib/libnvJitLink.so.%u", major);
    void *library =
        dlopen(vk_toolkit_file(toolchain, name, path) ? path : name + strlen("lib/"), RTLD_NOW);
    if (!library)
        return vk_fail(VALKERN_ERROR_COMPILER,
                       "relocatable code must be linked, and nvJitLink cannot be loaded: %s",
                       dlerror());
#define LOAD(call, ...)                                              \
    snprintf(name, sizeof name, "__nvJitLink" #call "_%u_0", major); \
    if (!(*(void **)&linker->call = dlsym(library, name)))           \
        return vk_fail(VALKERN_ERROR_COMPILER, "nvJitLink has no %s", name);
    CALLS(LOAD)
#undef LOAD
    return VALKERN_OK;
}

static bool fetch(void *handle, int (*get_size)(void *, size_t *), int (*get)(void *, void *),
                  struct vk_buf *out)
{
    size_t size = 0;
    void *room = get_size(handle, &size) || !size ? NULL : vk_buf_extend(out, size);
    return room && !get(handle, room);
}

int vk_link(const struct vk_toolchain *toolchain, unsigned major, vk_arch arch,
            struct vk_output *output)
{
    struct vk_span cubin = vk_buf_span(&output->cubin);
    struct vk_buf linked = {0}, log = {0};
    struct linker linker;
    Elf64_Ehdr elf = {0};
    char target[32], runtime[PATH_MAX] = "";
    void *handle = NULL;
    vk_span_read(&elf, sizeof elf, cubin, 0);
    if (elf.e_type != ET_REL)
        return VALKERN_OK;
    int status = load(toolchain, major, &linker);
    if (!status && calls_runtime(cubin) &&
        !vk_toolkit_file(toolchain, "lib/libcudadevrt.a", runtime))
        status = vk_fail(VALKERN_ERROR_COMPILER, "the code calls the device runtime, so it must be "
                                                 "linked with libcudadevrt.a, which was not found");
    if (status)
        return status;
    snprintf(target, sizeof target, "-arch=%s", vk_arch_name(arch).text);
    if (linker.Create(&handle, 1, (const char *[]){target}) ||
        linker.AddData(handle, INPUT_CUBIN, cubin.data, cubin.size, "the kernel") ||
        (*runtime && linker.AddFile(handle, INPUT_LIBRARY, runtime)) || linker.Complete(handle) ||
        !fetch(handle, linker.GetLinkedCubinSize, linker.GetLinkedCubin, &linked)) {
        if (handle)
            fetch(handle, linker.GetErrorLogSize, linker.GetErrorLog, &log);
        vk_buf_printf(&output->log, "\nIt cannot be linked:\n%s\n", vk_buf_text(&log));
        status = linked.failed || output->log.failed ? vk_no_memory() : VALKERN_ERROR_SOURCE;
    }
    if (handle)
        linker.Destroy(&handle);
    vk_buf_free(&output->cubin);
    output->cubin = linked;
    vk_buf_free(&log);
    return status;
}
