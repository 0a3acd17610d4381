/* Rewriting the folders and files in the headers of DWARF line tables, in place. */
#include "kernel/lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "kernel/elf.h"

/* The compiler works ".." out of each name, so the steps that are left tell how many there were. */
#define STEP "/~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
#define EIGHT(x) x x x x x x x x
enum { STEPS = 32, MOST_FOLDERS = 127 /* their numbers keep to one byte */ };

const char *vk_lines_folder(void)
{
    return VK_LINES_ROOT EIGHT(STEP STEP STEP STEP);
}

/* Takes the root and its steps off a path, and returns how many steps up it leads; or -1. */
static int take_root(const char **path)
{
    int up = STEPS;
    if (strncmp(*path, VK_LINES_ROOT, strlen(VK_LINES_ROOT)) != 0)
        return -1;
    for (*path += strlen(VK_LINES_ROOT); up && !strncmp(*path, STEP, strlen(STEP)); up--)
        *path += strlen(STEP);
    *path += **path == '/';
    return up;
}

void vk_lines_tidy(struct vk_buf *ptx)
{
    const char *from = vk_buf_text(ptx), *root;
    size_t kept = 0;
    while ((root = strstr(from, VK_LINES_ROOT STEP))) {
        memmove(ptx->data + kept, from, (size_t)(root - from));
        kept += (size_t)(root - from);
        from = root;
        for (int up = take_root(&from); up > 0 && ptx->data + kept + 3 <= from; up--, kept += 3)
            memcpy(ptx->data + kept, (char[]){'.', '.', '/'}, 3);
    }
    if (kept) {
        size_t rest = strlen(from);
        memmove(ptx->data + kept, from, rest);
        vk_buf_truncate(ptx, kept + rest);
    }
}

static void locate(const struct vk_source *source, const char *folder, const char *file,
                   struct vk_buf *out)
{
    struct vk_buf name = {0};
    char room[PATH_MAX], real[PATH_MAX];
    int up = take_root(&folder);
    for (int i = 0; i < up; i++)
        vk_buf_puts(&name, "../");
    vk_buf_printf(&name, "%s%s%s", folder, *folder ? "/" : "", file);
    const char *path =
        up < 0 ? vk_buf_text(&name) : vk_source_path(source, vk_buf_span(&name)).data;
    if (path != vk_buf_text(&name)) {
        path = vk_finder_locate(source->finder, path, room);
        path = realpath(path, real) ? real : path;
    }
    vk_buf_puts(out, path);
    out->failed |= name.failed;
    vk_buf_free(&name);
}

static uint64_t take_number(struct vk_span table, size_t *at)
{
    uint64_t number = 0;
    for (unsigned shift = 0; *at < table.size && shift < 64; shift += 7) {
        number |= (uint64_t)(table.data[*at] & 0x7f) << shift;
        if (!(table.data[(*at)++] & 0x80))
            break;
    }
    return number;
}

/* The folder with this number in a list of them, or "" for 0. */
static const char *folder_at(struct vk_span folders, uint64_t number)
{
    size_t at = 0;
    while (number > 1 && *vk_span_string(folders, at)) {
        at += strlen(folders.data + at) + 1;
        number--;
    }
    return number ? vk_span_string(folders, at) : "";
}

/* Returns the folder's number in the list, to which it is added if need be; or 0. */
static int number_folder(struct vk_buf *folders, struct vk_span folder)
{
    int number = 1;
    for (size_t at = 0; at < folders->size; at += strlen(folders->data + at) + 1, number++)
        if (vk_span_is(folder, folders->data + at))
            return number;
    if (!folder.size || number >= MOST_FOLDERS)
        return 0;
    vk_buf_printf(folders, "%.*s%c", (int)folder.size, folder.data, 0);
    return number;
}

/* The two lists must keep their length together, so a folder that no file is in takes up the rest.
 */
static void rewrite_lists(char *lists, size_t size, const struct vk_source *source)
{
    struct vk_span old = {lists, size};
    struct vk_buf folders = {0}, files = {0}, path = {0};
    size_t at = 0;
    while (*vk_span_string(old, at))
        at += strlen(lists + at) + 1;
    for (at++; *vk_span_string(old, at);) {
        const char *file = lists + at;
        at += strlen(file) + 1;
        vk_buf_truncate(&path, 0);
        locate(source, folder_at(old, take_number(old, &at)), file, &path);
        size_t time_and_size = at;
        take_number(old, &at);
        take_number(old, &at);
        const char *whole = vk_buf_text(&path);
        int length = vk_folder_length(whole);
        int folder =
            number_folder(&folders, (struct vk_span){whole, (size_t)(length - (length > 1))});
        vk_buf_printf(&files, "%s%c%c", whole + (folder ? length : 0), 0, folder);
        vk_buf_add(&files, lists + time_and_size, at - time_and_size);
    }
    size_t used = folders.size + 1 + files.size;
    if (at < size && used + 2 <= at && !folders.failed && !files.failed && !path.failed) {
        memcpy(lists, vk_buf_text(&folders), folders.size);
        memset(lists + folders.size, '~', at - used - 1);
        memset(lists + at - files.size - 2, 0, 2);
        memcpy(lists + at - files.size, vk_buf_text(&files), files.size);
    }
    vk_buf_free(&folders);
    vk_buf_free(&files);
    vk_buf_free(&path);
}

static void rewrite_tables(struct vk_buf *cubin, struct vk_span section,
                           const struct vk_source *source)
{
    struct __attribute__((packed)) {
        uint32_t length;
        uint16_t version;
        uint32_t header_length;
        unsigned char unused[4], opcodes;
    } head;
    for (size_t at = 0; vk_span_read(&head, sizeof head, section, at) && head.version <= 3;
         at += 4 + (size_t)head.length) {
        size_t start = at + sizeof head + head.opcodes - 1, end = at + 10 + head.header_length;
        struct vk_span lists = vk_span_part(section, start, end - start);
        if (lists.data && memmem(lists.data, lists.size, VK_LINES_ROOT, strlen(VK_LINES_ROOT)))
            rewrite_lists(cubin->data + (lists.data - cubin->data), lists.size, source);
    }
}

void vk_lines_locate(struct vk_buf *cubin, const struct vk_source *source)
{
    static const char *const names[] = {".debug_line", ".nv.merc.debug_line"};
    struct vk_span image = vk_buf_span(cubin);
    for (size_t i = 0; i < VK_COUNT(names); i++) {
        unsigned index = vk_elf_find(image, names[i], "");
        if (!index)
            return;
        rewrite_tables(cubin, vk_elf_contents(image, index), source);
    }
}
