/* nvrtcVersion() cannot tell patch releases apart, so the library's ELF build id stands for it. */
#include "compile/toolchain.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/os.h"
#include "base/settings.h"
#include "source/embedded.h"
#include "source/finder.h"

/* Raise this when the worker would compile the same headers and sources differently. */
enum { WORKER_REVISION = 2 };

/* True if the path is absolute and can be read. */
VK_PRINTF(2, 3) static bool exists(char path[PATH_MAX], const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int length = vsnprintf(path, PATH_MAX, format, values);
    va_end(values);
    return length < PATH_MAX && *path == '/' && access(path, R_OK) == 0;
}

/* With a list, a search adds all that it finds to that; without, it ends at the first. */
struct search {
    int majors[2], major_count;
    char *path;
    struct vk_buf *list;
};

static void add_once(struct vk_buf *list, const char *path)
{
    char real[PATH_MAX];
    struct vk_span item;
    if (!realpath(path, real))
        return;
    for (const char *rest = vk_buf_text(list); vk_next_item(&rest, '\n', &item);)
        if (vk_span_is(item, real) || vk_span_is(item, path))
            return;
    vk_buf_printf(list, "%s\n", real);
}

static bool search_folder(struct search *search, struct vk_span folder)
{
    static const char *const below[] = {"", "/lib64", "/lib"};
    for (int m = 0; m < search->major_count; m++)
        for (size_t i = 0; i < VK_COUNT(below); i++) {
            if (!exists(search->path, "%.*s%s/libnvrtc.so.%d", (int)folder.size, folder.data,
                        below[i], search->majors[m]))
                continue;
            if (!search->list)
                return true;
            add_once(search->list, search->path);
        }
    return false;
}

static bool search_places(struct search *search, const char *only)
{
    const char *lists[] = {
        secure_getenv("LD_LIBRARY_PATH"),
        secure_getenv("CUDA_HOME"),
        secure_getenv("CUDA_PATH"),
        VK_CUDA_HOME,
        secure_getenv("CONDA_PREFIX"),
        "/usr/local/cuda:/opt/cuda:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr"};
    struct vk_span folder;
    glob_t releases = {0};
    bool found = false;
    if (only)
        return search_folder(search, vk_span_of(only));
    for (size_t i = 0; i < VK_COUNT(lists); i++)
        for (const char *rest = lists[i]; vk_next_item(&rest, ':', &folder);)
            if (search_folder(search, folder))
                return true;
    /* NVIDIA's installers keep releases side by side. The newest is the last. */
    glob("/usr/local/cuda-1[23].*", 0, NULL, &releases);
    for (size_t i = releases.gl_pathc; i && !found; i--)
        found = search_folder(search, vk_span_of(releases.gl_pathv[i - 1]));
    globfree(&releases);
    return found;
}

static struct search search_for_driver(int driver_version, char path[PATH_MAX])
{
    bool old = driver_version / 1000 == 12;
    return (struct search){.majors = {old ? 12 : 13, 12}, .major_count = old ? 1 : 2, .path = path};
}

static bool is_library(const char *setting)
{
    struct stat info;
    return setting && (stat(setting, &info) != 0 || !S_ISDIR(info.st_mode));
}

void vk_toolchain_list(const struct vk_toolchain *toolchain, const char *setting,
                       int driver_version, struct vk_buf *list)
{
    char path[PATH_MAX];
    struct search search = search_for_driver(driver_version, path);
    search.list = list;
    vk_buf_printf(list, "%s\n", toolchain->nvrtc);
    if (!is_library(setting))
        search_places(&search, setting);
}

/* Adds the file's size and its note segments, which hold the build id. */
static int add_build(const char *path, struct vk_buf *out)
{
    Elf64_Ehdr elf = {0};
    Elf64_Phdr segments[64];
    struct stat info;
    int fd = vk_open(AT_FDCWD, path, O_RDONLY, 0);
    if (fd < 0 || fstat(fd, &info) != 0) {
        vk_close(&fd);
        return vk_fail(VALKERN_ERROR_COMPILER, "cannot open NVRTC at %s: %s", path,
                       vk_strerror(errno));
    }
    bool good = !vk_read_at(fd, &elf, sizeof elf, 0) && !memcmp(elf.e_ident, ELFMAG, SELFMAG);
    vk_buf_add(out, &info.st_size, sizeof info.st_size);
    size_t count = elf.e_phnum < VK_COUNT(segments) ? elf.e_phnum : VK_COUNT(segments);
    good = good && !vk_read_at(fd, segments, count * sizeof *segments, elf.e_phoff);
    for (size_t i = 0; good && i < count; i++) {
        Elf64_Phdr segment = segments[i];
        void *room = segment.p_type == PT_NOTE && segment.p_filesz < 4096
                         ? vk_buf_extend(out, segment.p_filesz)
                         : NULL;
        if (room)
            good = !vk_read_at(fd, room, segment.p_filesz, segment.p_offset);
    }
    vk_close(&fd);
    return good ? VALKERN_OK
                : vk_fail(VALKERN_ERROR_COMPILER, "NVRTC at %s is not a shared library", path);
}

/* The folder above the one that NVRTC really lies in. */
static void find_root(const char *nvrtc, char root[PATH_MAX])
{
    char real[PATH_MAX];
    nvrtc = realpath(nvrtc, real) ? real : nvrtc;
    snprintf(root, PATH_MAX, "%.*s..", vk_folder_length(nvrtc), nvrtc);
}

/* CUDA 12's wheels each have a folder of their own, beside NVRTC's. NVIDIA's installers and conda
 * keep the libraries in ROOT/targets/TARGET/lib, and the programs in ROOT/bin. */
bool vk_toolkit_file(const struct vk_toolchain *toolchain, const char *name, char path[PATH_MAX])
{
    static const char *const beside[] = {"", "/../cuda_runtime", "/../nvjitlink"};
    const char *roots[] = {secure_getenv("CUDA_HOME"),
                           secure_getenv("CUDA_PATH"),
                           VK_CUDA_HOME,
                           "/usr/local/cuda",
                           "/opt/cuda",
                           "/usr"};
    const char *library = strncmp(name, "lib/", 4) ? NULL : name + 4;
    char root[PATH_MAX];
    if (toolchain) {
        find_root(toolchain->nvrtc, root);
        if (library && exists(path, "%.*s%s", (int)strlen(root) - 2, root, library))
            return true;
        for (size_t i = 0; i < VK_COUNT(beside); i++)
            if (exists(path, "%s%s/%s", root, beside[i], name))
                return true;
        if (strstr(root, "/targets/") && exists(path, "%s/../../%s", root, name))
            return true;
    }
    for (size_t i = 0; i < VK_COUNT(roots); i++)
        if (roots[i] && *roots[i] &&
            (exists(path, "%s/%s", roots[i], name) ||
             (library && exists(path, "%s/lib64/%s", roots[i], library))))
            return true;
    return false;
}

/* Works ".." out of the path's text, which costs no call of the system. A link on the way may make
 * that wrong. */
static bool take_folder(struct vk_toolchain *toolchain, const char *start, const char *rest)
{
    char *folder = toolchain->folders[toolchain->folder_count], tidy[PATH_MAX], path[PATH_MAX];
    if (!exists(path, "%s%s", start, rest))
        return false;
    vk_join_names(tidy, "", path);
    if (*path != '/' || !exists(folder, "/%s", tidy))
        return realpath(path, folder) != NULL;
    return true;
}

static void find_headers(struct vk_toolchain *toolchain)
{
    /* CCCL has its own folder from CUDA 13 on. The others are those of CUDA 12's wheels. */
    static const char *const more[] = {"", "cccl", "../../cuda_cccl/include",
                                       "../../cuda_nvcc/include", "../../curand/include"};
    char path[PATH_MAX];
    toolchain->folder_count = 0;
    if (vk_toolkit_file(toolchain, "include/cuda_fp16.h", path)) {
        path[vk_folder_length(path)] = 0;
        for (size_t i = 0; i < VK_COUNT(more) && toolchain->folder_count < VK_MAX_TOOLKIT_FOLDERS;
             i++)
            toolchain->folder_count += take_folder(toolchain, path, more[i]);
    }
    if (!toolchain->folder_count)
        *toolchain->folders[0] = 0;
}

/* The headers can be upgraded apart from NVRTC, and are too many to hash. Each of these has its
 * package's version near its start. */
static int add_headers(struct vk_toolchain *toolchain, struct vk_buf *out)
{
    static const char version[] = "#define CUDART_VERSION";
    static const char *const marks[] = {"cuda_runtime_api.h", "cub/version.cuh", "curand.h"};
    toolchain->include_version = 0;
    for (size_t i = 0; i < VK_COUNT(marks); i++) {
        char path[PATH_MAX + 32], start[8192 + 1] = "";
        int fd = -1;
        for (int at = 0; fd < 0 && at < toolchain->folder_count; at++) {
            snprintf(path, sizeof path, "%s/%s", toolchain->folders[at], marks[i]);
            fd = vk_open(AT_FDCWD, path, O_RDONLY, 0);
            /* A passing shortage must not give the toolchain another id. */
            if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
                return vk_fail(VALKERN_ERROR_COMPILER, "cannot open %s: %s", path,
                               vk_strerror(errno));
        }
        if (fd >= 0)
            vk_read_at(fd, start, sizeof start - 1, 0); /* a shorter file leaves zeros */
        vk_buf_puts(out, start);
        const char *line = strstr(start, version);
        if (line)
            toolchain->include_version = (unsigned)strtoul(line + strlen(version), NULL, 10);
        vk_close(&fd);
    }
    return VALKERN_OK;
}

int vk_toolchain_find(struct vk_toolchain *toolchain, const char *setting, int driver_version)
{
    struct search suited = search_for_driver(driver_version, toolchain->nvrtc),
                  any = search_for_driver(0, toolchain->nvrtc);
    toolchain->id = 0;
    if (vk_is_none(setting))
        return vk_fail(VALKERN_ERROR_COMPILER, "compiling is turned off by nvrtc=none");
    if (is_library(setting))
        snprintf(toolchain->nvrtc, sizeof toolchain->nvrtc, "%s", setting);
    else if (!search_places(&suited, setting) && !search_places(&any, setting))
        return vk_fail(VALKERN_ERROR_COMPILER,
                       "NVRTC (libnvrtc.so.13 or .12) was not found%s%s; install the CUDA "
                       "toolkit, or set VALKERN_NVRTC to the library",
                       setting ? " in " : "", setting ? setting : "");
    struct vk_buf fields = {0};
    int status = add_build(toolchain->nvrtc, &fields);
    find_headers(toolchain);
    status = status ? status : add_headers(toolchain, &fields);
    vk_buf_printf(&fields, "%d %s", WORKER_REVISION, vk_embedded_headers_sum);
    if (!status && !(status = vk_buf_status(&fields)))
        toolchain->id = (unsigned)vk_hash64(vk_buf_span(&fields)) | 1;
    vk_buf_free(&fields);
    return status;
}
