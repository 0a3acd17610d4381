/* nvrtcVersion() cannot tell patch releases apart, so the library's ELF build id stands for it. */
#include "compile/toolchain.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/os.h"
#include "base/settings.h"
#include "source/embedded.h"

/* Raise this when the worker would compile the same headers and sources differently. */
enum { WORKER_REVISION = 1 };

static bool try_folder(struct vk_span folder, int major, char path[PATH_MAX])
{
    static const char *const below[] = {"", "/lib64", "/lib"};
    for (size_t i = 0; i < VK_COUNT(below); i++)
        if (snprintf(path, PATH_MAX, "%.*s%s/libnvrtc.so.%d", (int)folder.size, folder.data,
                     below[i], major) < PATH_MAX &&
            *path == '/' && access(path, R_OK) == 0)
            return true;
    return false;
}

static bool search(const char *only, int driver_version, char path[PATH_MAX])
{
    const char *lists[] = {
        secure_getenv("LD_LIBRARY_PATH"),
        secure_getenv("CUDA_HOME"),
        secure_getenv("CUDA_PATH"),
        VK_CUDA_HOME,
        secure_getenv("CONDA_PREFIX"),
        "/usr/local/cuda:/opt/cuda:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr"};
    int first = driver_version / 1000 == 12 ? 12 : 13, majors[] = {first, 25 - first};
    struct vk_span folder;
    if (only)
        return try_folder(vk_span_of(only), majors[0], path) ||
               try_folder(vk_span_of(only), majors[1], path);
    /* A CUDA 12 driver gets a 12 wherever that is; otherwise the order of the places decides. */
    for (int pass = first == 12 ? 1 : 2; pass <= 2; pass++)
        for (size_t i = 0; i < VK_COUNT(lists); i++)
            for (const char *rest = lists[i]; vk_next_item(&rest, ':', &folder);)
                for (int m = 0; m < pass; m++)
                    if (try_folder(folder, majors[m], path))
                        return true;
    return false;
}

/* Adds the file's size and its note segments, which hold the build id. */
static int add_build(const char *path, struct vk_buf *out)
{
    Elf64_Ehdr elf = {0};
    Elf64_Phdr segment;
    struct stat info;
    int fd = vk_open(AT_FDCWD, path, O_RDONLY, 0);
    if (fd < 0 || fstat(fd, &info) != 0) {
        vk_close(&fd);
        return vk_fail(VALKERN_ERROR_COMPILER, "cannot open NVRTC at %s: %s", path,
                       vk_strerror(errno));
    }
    bool good = !vk_read_at(fd, &elf, sizeof elf, 0) && !memcmp(elf.e_ident, ELFMAG, SELFMAG);
    vk_buf_add(out, &info.st_size, sizeof info.st_size);
    for (unsigned i = 0; good && i < elf.e_phnum && i < 64; i++) {
        good = !vk_read_at(fd, &segment, sizeof segment, elf.e_phoff + i * sizeof segment);
        void *room = good && segment.p_type == PT_NOTE && segment.p_filesz < 4096
                         ? vk_buf_extend(out, segment.p_filesz)
                         : NULL;
        if (room)
            good = !vk_read_at(fd, room, segment.p_filesz, segment.p_offset);
    }
    vk_close(&fd);
    return good ? VALKERN_OK
                : vk_fail(VALKERN_ERROR_COMPILER, "NVRTC at %s is not a shared library", path);
}

static void find_headers(const char *nvrtc, char include[PATH_MAX])
{
    char real[PATH_MAX], above[PATH_MAX];
    nvrtc = realpath(nvrtc, real) ? real : nvrtc;
    snprintf(above, sizeof above, "%.*s..", vk_folder_length(nvrtc), nvrtc);
    const char *places[][2] = {{above, ""},
                               {above, "/../cuda_runtime"},
                               {secure_getenv("CUDA_HOME"), ""},
                               {secure_getenv("CUDA_PATH"), ""},
                               {VK_CUDA_HOME, ""},
                               {"/usr/local/cuda", ""},
                               {"/usr", ""}};
    for (size_t i = 0; i < VK_COUNT(places); i++)
        if (places[i][0] && *places[i][0] == '/' &&
            snprintf(include, PATH_MAX, "%s%s/include/cuda_fp16.h", places[i][0], places[i][1]) <
                PATH_MAX &&
            access(include, R_OK) == 0) {
            include[vk_folder_length(include) - 1] = 0;
            return;
        }
    *include = 0;
}

/* The headers can be upgraded apart from NVRTC, and are too many to hash. Each of these has its
 * package's version near its start. */
static void add_headers(struct vk_toolchain *toolchain, struct vk_buf *out)
{
    static const char version[] = "#define CUDART_VERSION";
    static const char *const marks[] = {"cuda_runtime_api.h", "cub/version.cuh",
                                        "cccl/cub/version.cuh", "curand.h"};
    const char *include = toolchain->include;
    toolchain->include_version = 0;
    for (size_t i = 0; *include && i < VK_COUNT(marks); i++) {
        char path[PATH_MAX + 32], start[8192 + 1] = "";
        snprintf(path, sizeof path, "%s/%s", include, marks[i]);
        int fd = vk_open(AT_FDCWD, path, O_RDONLY, 0);
        if (fd >= 0)
            vk_read_at(fd, start, sizeof start - 1, 0); /* a shorter file leaves zeros */
        vk_buf_puts(out, start);
        const char *line = strstr(start, version);
        if (line)
            toolchain->include_version = (unsigned)strtoul(line + strlen(version), NULL, 10);
        vk_close(&fd);
    }
}

int vk_toolchain_find(struct vk_toolchain *toolchain, const char *setting, int driver_version)
{
    struct stat info;
    toolchain->id = 0;
    if (vk_is_none(setting))
        return vk_fail(VALKERN_ERROR_COMPILER, "compiling is turned off by nvrtc=none");
    if (setting && (stat(setting, &info) != 0 || !S_ISDIR(info.st_mode)))
        snprintf(toolchain->nvrtc, sizeof toolchain->nvrtc, "%s", setting);
    else if (!search(setting, driver_version, toolchain->nvrtc))
        return vk_fail(VALKERN_ERROR_COMPILER,
                       "NVRTC (libnvrtc.so.13 or .12) was not found%s%s; install the CUDA "
                       "toolkit, or set VALKERN_NVRTC to the library",
                       setting ? " in " : "", setting ? setting : "");
    struct vk_buf fields = {0};
    int status = add_build(toolchain->nvrtc, &fields);
    find_headers(toolchain->nvrtc, toolchain->include);
    add_headers(toolchain, &fields);
    vk_buf_printf(&fields, "%d", WORKER_REVISION);
    for (const struct vk_embedded *header = vk_embedded_headers; header->name; header++)
        vk_buf_add(&fields, &(uint64_t){vk_hash64(header->text)}, sizeof(uint64_t));
    if (!status && !(status = vk_buf_status(&fields)))
        toolchain->id = (unsigned)vk_hash64(vk_buf_span(&fields)) | 1;
    vk_buf_free(&fields);
    return status;
}
