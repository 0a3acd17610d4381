/* The rule is as a C compiler's -MD -MP, and also fires when a header appears that was sought in
 * vain.
 *
 * Make and Ninja both take a folder for that, which changes when a file is made in it. But a build
 * among the sources changes those folders all the time, so there each header is named in Make's
 * $(wildcard). */
#include "cli/depfile.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `path` is declared here */
#define EACH_PATH(path, list)                                                           \
    for (const char *path = vk_buf_text(list); path < vk_buf_text(list) + (list)->size; \
         path += strlen(path) + 1)
/* NOLINTEND(bugprone-macro-parentheses) */

static void add_name(struct vk_buf *out, const char *path)
{
    for (; *path; path++)
        vk_buf_printf(out, "%s%c",
                      strchr(" \t#:", *path) ? "\\"
                      : *path == '$'         ? "$"
                                             : "",
                      *path == '\n' ? '?' : *path);
}

static bool is_built_among_sources(const struct vk_work *work, const char *pack)
{
    char folder[PATH_MAX], source[PATH_MAX];
    size_t length = realpath(pack, folder) ? (size_t)vk_folder_length(folder) : 0;
    for (const struct vk_task *task = work->tasks; task && length; task = task->next) {
        const char *path =
            task->definition.source.count ? task->definition.source.files->path : NULL;
        if (path && realpath(path, source) && !strncmp(source, folder, length))
            return true;
    }
    return false;
}

/* Making the file, or the first missing folder on the way to it, changes the nearest that exists.
 */
static void add_nearest_folder(const char *absent, struct vk_buf *out)
{
    char path[PATH_MAX];
    struct stat info;
    snprintf(path, sizeof path, "%s", absent);
    do {
        int length = vk_folder_length(path);
        path[length - (length > 1)] = 0;
    } while (*path && (stat(path, &info) || !S_ISDIR(info.st_mode)));
    vk_buf_printf(out, "%s%c", *path ? path : ".", 0);
}

static void add_each_once(const struct vk_buf *paths, const char *before, const char *after,
                          struct vk_buf *out)
{
    struct vk_map seen = {0};
    EACH_PATH (path, paths) {
        if (vk_map_get(&seen, vk_span_of(path)) >= 0)
            continue;
        out->failed |= vk_map_put(&seen, vk_span_of(path), 0) != VALKERN_OK;
        vk_buf_puts(out, before);
        add_name(out, path);
        vk_buf_puts(out, after);
    }
    out->failed |= paths->failed;
    vk_map_free(&seen);
}

int vk_write_depfile(const struct vk_work *work, const char *path, const char *pack)
{
    struct vk_buf text = {0}, inputs = {0}, absent = {0}, named = {0};
    bool among_sources = is_built_among_sources(work, pack);
    vk_buf_add(&inputs, work->inputs.data, work->inputs.size);
    for (const struct vk_task *task = work->tasks; task; task = task->next)
        vk_source_list_inputs(&task->definition.source, &inputs, &absent);
    EACH_PATH (header, &absent) {
        if (!among_sources || strpbrk(header, "()[]*?\\"))
            add_nearest_folder(header, &inputs);
        else if (access(header, F_OK) != 0)
            vk_buf_add(&named, header, strlen(header) + 1);
    }
    add_name(&text, pack);
    vk_buf_puts(&text, ":");
    add_each_once(&inputs, " \\\n  ", "", &text);
    add_each_once(&named, " \\\n  $(wildcard ", ")", &text);
    vk_buf_puts(&text, "\n");
    add_each_once(&inputs, "", ":\n", &text); /* these keep make going when a header is removed */
    int status = text.failed || absent.failed || work->inputs.failed
                     ? vk_no_memory()
                     : vk_write_file(path, vk_buf_span(&text));
    /* Writing the two files may have changed one of the folders. */
    if (!status)
        utimensat(AT_FDCWD, pack, NULL, 0);
    vk_buf_free(&text);
    vk_buf_free(&inputs);
    vk_buf_free(&absent);
    vk_buf_free(&named);
    return status;
}
