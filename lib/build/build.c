/* Counting references to a build, and reading its variables. */
#include "build/build.h"

#include <stdlib.h>
#include <string.h>

#include "source/arch.h"

struct vk_build *vk_build_make(struct vk_entry *entry, int origin, bool ptx)
{
    struct vk_build *build = malloc(sizeof *build);
    if (!build)
        return NULL;
    /* A compiler that is older than the GPU gives only PTX that suits it. */
    bool substitute = entry->built_for && !vk_arch_suits(entry->built_for, entry->arch);
    *build = (struct vk_build){
        .references = 1, .entry = *entry, .origin = origin, .ptx = ptx || substitute};
    *entry = (struct vk_entry){0};
    return build;
}

struct vk_build *vk_build_retain(struct vk_build *build)
{
    build->references++;
    return build;
}

void vk_build_release(struct vk_build *build)
{
    if (!build || --build->references)
        return;
    vk_entry_free(&build->entry);
    free(build);
}

int vk_build_globals(const struct vk_build *build, struct vk_arena *arena,
                     struct vk_globals *globals)
{
    struct vk_buf cubin = {0};
    *globals = (struct vk_globals){0};
    int status = vk_decompress(build->entry.cubin, &cubin);
    if (!status)
        status = vk_cubin_globals(arena, vk_buf_span(&cubin), &globals->list, &globals->count);
    vk_buf_free(&cubin);
    return status < 0 ? VALKERN_ERROR_FILE : status;
}

const struct vk_global *vk_globals_find(const struct vk_globals *globals, const char *name)
{
    for (int i = 0; i < globals->count; i++)
        if (!strcmp(globals->list[i].name, name))
            return &globals->list[i];
    return NULL;
}
