/* Keeping NVRTC from headers that are not in the key. */
#include "worker/strays.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "source/embedded.h"
#include "source/macros.h"
#include "source/scan.h"

/* Adds to `lines` a pointer to what follows each #include and __has_include(. */
static void scan(const char *at, struct vk_macros *macros, struct vk_buf *lines)
{
    for (struct vk_token last = {0}, token; (token = vk_scan(&at)).kind != VK_END; last = token) {
        bool directive = vk_span_is(last.text, "#");
        if (directive && vk_span_is(token.text, "define"))
            vk_macros_define(macros, at);
        else if ((directive && vk_span_is(token.text, "include")) ||
                 (vk_span_is(last.text, "__has_include") && vk_span_is(token.text, "(")))
            vk_buf_add(lines, &at, sizeof at);
    }
}

static void add_if_found(const char *name, const char *const *folders, size_t count,
                         struct vk_buf *strays)
{
    char path[PATH_MAX];
    struct stat info;
    for (size_t i = 0; i < count; i++) {
        const char *folder = *name == '/' ? "" : folders[i];
        if (snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && !stat(path, &info)) {
            vk_buf_printf(
                strays,
                "%s%c#error \"%s is not one of the CUDA toolkit's own headers: to use it, "
                "pass -I%s, which makes it part of the key\"\n%c",
                name, 0, name, folder, 0);
            return;
        }
    }
}

void vk_find_strays(const struct vk_compilation *compilation, const char *const *folders,
                    size_t folder_count, struct vk_buf *strays)
{
    const struct vk_source *source = compilation->headers;
    struct vk_macros macros = {0};
    struct vk_map seen = {0};
    struct vk_buf lines = {0}, headers = {0};
    for (int i = 0; i < compilation->option_count; i++)
        if (compilation->options[i][1] == 'D')
            vk_macros_define(&macros, compilation->options[i] + 2);
    scan(compilation->source, &macros, &lines);
    for (int i = 0; i < source->count; i++)
        scan(source->files[i].text.data, &macros, &lines);
    const char *const *line = (const void *)lines.data;
    for (size_t i = 0; i < lines.size / sizeof *line; i++)
        strays->failed |= vk_macros_expand(&macros, line[i], &headers) != VALKERN_OK;
    strays->failed |= lines.failed;
    for (int i = 0; i < source->count; i++)
        strays->failed |= vk_map_put(&seen, vk_span_of(source->files[i].name), i) != VALKERN_OK;
    for (size_t at = 0, size; !strays->failed && at < headers.size; at += size + 1) {
        char *header = headers.data + at;
        size = strlen(header);
        header[size - 1] = 0;
        const char *name = header + 1;
        if (vk_map_get(&seen, vk_span_of(name)) >= 0 || vk_is_toolkit_name(name) ||
            vk_embedded_find(vk_embedded_headers, name))
            continue;
        add_if_found(name, folders, folder_count, strays);
        strays->failed |= vk_map_put(&seen, vk_span_of(name), 0) != VALKERN_OK;
    }
    vk_map_free(&seen);
    vk_buf_free(&headers);
    vk_buf_free(&lines);
    vk_macros_free(&macros);
}
