/* The marks of a toolkit's folder, and of its files in that folder. */
#include "source/toolkit.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"

static bool has_mark(const char *folder, const char *step, struct stat *mark)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%scuda_runtime_api.h", folder, step) < PATH_MAX &&
           !stat(path, mark);
}

/* From CUDA 13, CCCL has a folder of its own in the runtime's. */
bool vk_is_toolkit_folder(const char *folder, struct stat *mark)
{
    char real[PATH_MAX];
    return has_mark(folder, "", mark) || (has_mark(folder, "../", mark) && realpath(folder, real) &&
                                          !strcmp(vk_base_name(real), "cccl"));
}

static bool starts_with_any(const char *name, const char *starts)
{
    for (struct vk_span start; vk_next_item(&starts, ' ', &start);)
        if (!strncmp(name, start.data, start.size))
            return true;
    return false;
}

static bool in_own_folder(const char *name)
{
    return starts_with_any(name, "cuda/ cub/ thrust/ nv/ crt/ cooperative_groups/");
}

bool vk_is_toolkit_name(const char *name)
{
    return !strstr(name, "../") &&
           (in_own_folder(name) ||
            starts_with_any(
                name,
                "cuda cooperative_groups curand vector_ device_ driver_ sm_ surface_ texture_ "
                "builtin_types.h channel_descriptor.h common_functions.h cuComplex.h host_config.h "
                "host_defines.h library_types.h math_constants.h math_functions.h mma.h "
                "nvfunctional"));
}

/* Among others' files, a name such as device_tables.h proves nothing, so it needs NVIDIA's notice,
 * unless it is one by which a toolkit is known.
 */
bool vk_toolkit_owns(const char *name, const char *path)
{
    char start[2048 + 1] = "";
    if (!vk_is_toolkit_name(name) || in_own_folder(name) || !strcmp(name, "cuda_runtime_api.h") ||
        !strcmp(name, "cuda_fp16.h"))
        return vk_is_toolkit_name(name);
    int fd = vk_open(AT_FDCWD, path, O_RDONLY, 0);
    vk_read_at(fd, start, sizeof start - 1, 0); /* a shorter file leaves zeros */
    vk_close(&fd);
    return strstr(start, "NVIDIA") != NULL;
}
