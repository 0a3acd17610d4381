/* Laying out the user's files for nvcc, and following its preprocessor through them. */
#include "worker/mirror.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/os.h"
#include "base/text.h"
#include "source/guess.h"
#include "source/scan.h"

#define SOURCE "valkern-source"
#define MEMORY "valkern-memory"
#define FOLDER "valkern-include"
#define EARLY "valkern-early"
/* A copy lies this deep, so that the ".." in its names stay in the workshop. */
#define DEPTH "/_/_/_/_/_/_/_/_/_/_/_/_/_/_/_/_"
enum { MOST_UPS = 16 };

struct entered {
    const char *path;
    const struct vk_file *file;
};

static const struct vk_lookup *early_lookup(const struct vk_finder *finder, int number)
{
    char key[16];
    snprintf(key, sizeof key, "%d", number);
    return vk_recall(finder, VK_PRE_INCLUDED, NULL, key);
}

static const char *own_name(const struct vk_lookup *lookup)
{
    return lookup->path && !strpbrk(vk_base_name(lookup->path), "\"\n\\")
               ? vk_base_name(lookup->path)
               : vk_base_name(lookup->file->name);
}

void vk_mirror_include_main(struct vk_buf *out, const struct vk_finder *finder)
{
    vk_buf_printf(out, "#include \"" SOURCE "/%s\"\n", own_name(vk_list_at(&finder->lookups, 0)));
}

void vk_mirror_include_early(struct vk_buf *out, const struct vk_finder *finder, int number)
{
    const struct vk_lookup *here = early_lookup(finder, number);
    const char *name = number < vk_list_count(&finder->pre_includes)
                           ? vk_list_at(&finder->pre_includes, number)
                           : "";
    const struct vk_lookup *near =
                               vk_recall(finder, VK_BESIDE, vk_list_at(&finder->lookups, 0), name),
                           *far = vk_recall(finder, VK_ON_PATH, NULL, name);
    if (here && here->file)
        vk_buf_printf(out, "#include \"" EARLY "%d/%s\"\n", number, own_name(here));
    else
        vk_buf_printf(out,
                      near && near->file && !(far && far->file) ? "#include \"" SOURCE "/%s\"\n"
                                                                : "#include <%s>\n",
                      name);
}

static bool has_text(const char *path, const struct vk_file *file)
{
    struct vk_buf text = {0};
    bool same = !vk_text_read(path, VK_MAX_SOURCE_BYTES, &text) &&
                vk_span_equal(vk_buf_span(&text), file->text);
    vk_buf_free(&text);
    return same;
}

static bool is_as_on_disk(const struct vk_finder *finder)
{
    char room[PATH_MAX];
    for (int i = 0; finder->reach == VK_DISK && i < vk_list_count(&finder->files); i++) {
        const struct vk_file *file = vk_list_at(&finder->files, i);
        if (file->path && !has_text(vk_finder_locate(finder, file->path, room), file))
            return false;
    }
    return finder->reach == VK_DISK;
}

/* Links a name to the folder of a path or, with NULL, to a new one for copies. */
static int add_link(const struct vk_mirror *mirror, const char *name, const char *path, int length)
{
    char folder[PATH_MAX], room[PATH_MAX];
    int status = VALKERN_OK;
    if (path) {
        snprintf(folder, sizeof folder, "%.*s%s", length, path, length ? "" : ".");
    } else {
        snprintf(folder, sizeof folder, "%s.copy" DEPTH "/.valkern", name);
        status = vk_workshop_write(mirror->workshop, folder, vk_span_of(""));
        folder[vk_folder_length(folder)] = 0;
    }
    if (!status && symlinkat(path ? vk_finder_locate(mirror->finder, folder, room) : folder,
                             mirror->workshop->folder, name))
        return vk_fail(VALKERN_ERROR_COMPILER, "cannot make a link in %s: %s",
                       mirror->workshop->path, vk_strerror(errno));
    return status;
}

/* `first` is where the file has been written before, or NULL: #pragma once must see one file. */
static int write_copy(const struct vk_mirror *mirror, const char *path, struct vk_span text,
                      const char *first)
{
    int ups = 0, folder = mirror->workshop->folder;
    for (const char *at = path; (at = strstr(at, "/..")); at++)
        ups++;
    if (ups > MOST_UPS || !text.data)
        return vk_fail(VALKERN_ERROR_SOURCE, "%s cannot be written out for nvcc", path);
    if (!faccessat(folder, path, F_OK, 0))
        return VALKERN_OK;
    int status = vk_workshop_write(mirror->workshop, path, text);
    if (!status && first && (unlinkat(folder, path, 0) || linkat(folder, first, folder, path, 0)))
        return vk_fail(VALKERN_ERROR_COMPILER, "cannot link %s: %s", path, vk_strerror(errno));
    return status;
}

/* NULL for a look-up whose file is in memory, has a whole path, or is not the user's. */
static const char *place_of(struct vk_mirror *mirror, const struct vk_lookup *lookup,
                            const char *const *places)
{
    struct vk_buf path = {0};
    const char *beside = lookup->way == VK_BESIDE ? places[lookup->base->index] : NULL;
    if (!lookup->file)
        return NULL;
    if (lookup->way == VK_MAIN_FILE)
        vk_buf_printf(&path, SOURCE "/%s", own_name(lookup));
    else if (lookup->way == VK_PRE_INCLUDED)
        vk_buf_printf(&path, EARLY "%lu/%s", strtoul(lookup->name, NULL, 10), own_name(lookup));
    else if (beside)
        vk_buf_printf(&path, "%.*s%s", vk_folder_length(beside), beside, lookup->name);
    else if (lookup->folder >= 0 && lookup->way != VK_IN_TOOLKIT)
        vk_buf_printf(&path, FOLDER "%d/%s", lookup->folder, lookup->name);
    return path.size ? vk_arena_take(&mirror->arena, &path) : NULL;
}

static int write_copies(struct vk_mirror *mirror, int count)
{
    const struct vk_finder *finder = mirror->finder;
    const char **places = vk_arena_alloc(&mirror->arena, (size_t)count * sizeof *places);
    int status = places ? VALKERN_OK : vk_no_memory();
    for (int i = 0; !status && i < count; i++) {
        const struct vk_lookup *lookup = vk_list_at(&finder->lookups, i);
        if ((places[i] = place_of(mirror, lookup, places)))
            status = write_copy(mirror, places[i], lookup->file->text,
                                lookup->file->first->index < i ? places[lookup->file->first->index]
                                                               : NULL);
    }
    return status;
}

static int write_headers(struct vk_mirror *mirror)
{
    int status = add_link(mirror, MEMORY, NULL, 0);
    for (int i = 0; !status && i < vk_list_count(&mirror->finder->headers); i++) {
        const struct vk_header *header = vk_list_at(&mirror->finder->headers, i);
        char path[PATH_MAX + sizeof MEMORY];
        snprintf(path, sizeof path, MEMORY "/%s", header->name);
        if (header->file || header->text)
            status = write_copy(mirror, path,
                                header->file ? header->file->text : vk_span_of(header->text), NULL);
    }
    return status;
}

int vk_mirror_make(struct vk_mirror *mirror, struct vk_buf *options)
{
    const struct vk_finder *finder = mirror->finder;
    const struct vk_lookup *main_file = vk_list_at(&finder->lookups, 0);
    bool on_disk = is_as_on_disk(finder);
    const char *path = on_disk ? main_file->path : NULL;
    char name[32];
    int status = add_link(mirror, SOURCE, path, path ? vk_folder_length(path) : 0);
    vk_list_add(options, "-I" MEMORY);
    for (int i = 0; !status && i < finder->folder_count; i++) {
        snprintf(name, sizeof name, "-I" FOLDER "%d", i);
        path = on_disk ? finder->folders[i].path : NULL;
        if (!(status = add_link(mirror, name + 2, path, path ? (int)strlen(path) : 0)))
            status = vk_list_add(options, vk_arena_copy(&mirror->arena, vk_span_of(name)));
    }
    for (int i = 0; !status && i < vk_list_count(&finder->pre_includes); i++) {
        snprintf(name, sizeof name, EARLY "%d", i);
        path = on_disk && early_lookup(finder, i) ? early_lookup(finder, i)->path : NULL;
        status = add_link(mirror, name, path, path ? vk_folder_length(path) : 0);
    }
    if (!status && !(status = write_headers(mirror)))
        status =
            write_copies(mirror, !on_disk ? vk_list_count(&finder->lookups) : !main_file->path);
    return status;
}

static void note(const struct vk_mirror *mirror, const struct vk_lookup *lookup)
{
    if (lookup && lookup->way == VK_ON_PATH && !lookup->file)
        vk_buf_add(&mirror->trace->shadows, lookup->name, strlen(lookup->name) + 1);
    else if (lookup && !lookup->guessed && !lookup->unknown)
        vk_list_add(&mirror->trace->lookups, lookup);
}

/* `base` is NULL in a file that is not the user's. */
static int seek(struct vk_mirror *mirror, struct vk_lookup *base, const char *name, bool quoted,
                bool next, struct vk_lookup **found)
{
    struct vk_finder *finder = mirror->finder;
    *found = NULL;
    if (next && !base)
        return VALKERN_OK;
    int status = next && base->folder >= 0
                     ? vk_find(finder, VK_NEXT, base, name, found)
                     : vk_find_included(finder, base, name, quoted && base && !next, found);
    if (status)
        return status;
    if ((*found)->way != VK_BESIDE && base && quoted)
        note(mirror, vk_recall(finder, VK_BESIDE, base, name));
    if ((*found)->way == VK_IN_MEMORY)
        note(mirror, vk_recall(finder, VK_ON_PATH, NULL, name));
    note(mirror, *found);
    return VALKERN_OK;
}

/* The preprocessor does not list its tests, so any header that a condition names counts as sought.
 */
static int seek_tested(struct vk_mirror *mirror, struct vk_lookup *base)
{
    const char *at = base->file->text.data;
    int status = VALKERN_OK;
    for (struct vk_span header = {0}; !status && vk_scan_test(&at, &header);) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%.*s", (int)header.size, header.data);
        status =
            seek(mirror, base, name, header.data[-1] == '"', false, &(struct vk_lookup *){NULL});
    }
    return status;
}

/* The main source's own lines lead through the links. */
static int follow_directive(struct vk_mirror *mirror, const char *at, struct vk_lookup *base,
                            struct vk_lookup **found)
{
    struct vk_finder *finder = mirror->finder;
    struct vk_lookup *main_file = vk_list_at(&finder->lookups, 0);
    struct vk_span header;
    char name[PATH_MAX];
    bool next = vk_span_is(vk_scan(&at).text, "include_next"),
         quoted = *vk_scan_header(&at, &header) == '"';
    *found = NULL;
    if (!header.data)
        return VALKERN_OK;
    snprintf(name, sizeof name, "%.*s", (int)header.size, header.data);
    if (!base && !strncmp(name, EARLY, strlen(EARLY)))
        *found =
            (struct vk_lookup *)early_lookup(finder, (int)strtol(name + strlen(EARLY), NULL, 10));
    else if (!base && !strncmp(name, SOURCE "/", strlen(SOURCE "/")))
        *found = strcmp(name + strlen(SOURCE "/"), own_name(main_file))
                     ? vk_recall(finder, VK_BESIDE, main_file, name + strlen(SOURCE "/"))
                     : main_file;
    else
        return seek(mirror, base, name, quoted, next, found);
    return VALKERN_OK;
}

static const char *in_workshop(const struct vk_mirror *mirror, const char *path,
                               char room[2 * PATH_MAX])
{
    snprintf(room, 2 * PATH_MAX, "%s/%s", mirror->workshop->path, path);
    return *path == '/' ? path : room;
}

static int changed(const struct vk_file *file)
{
    return vk_fail(VALKERN_ERROR_FILE,
                   "nvcc read another text for %s than the kernel was created with",
                   file->path ? file->path : file->name);
}

/* Leaves *lookup NULL for a header of the system or the toolkit. One that came by another way than
 * the finder's, such as an option of the host compiler, is known by its whole path. */
static int enter(struct vk_mirror *mirror, const char *path, bool system, struct vk_lookup **lookup)
{
    char room[2 * PATH_MAX], real[PATH_MAX];
    const char *whole = in_workshop(mirror, path, room);
    const struct vk_file *expected = *lookup ? (*lookup)->file : NULL;
    int status = VALKERN_OK;
    if (!expected || !has_text(whole, expected)) {
        *lookup = NULL;
        if (system || !realpath(whole, real) ||
            !strncmp(real, mirror->toolkit, strlen(mirror->toolkit)))
            return VALKERN_OK;
        if (expected)
            return changed(expected);
        if ((status = vk_find(mirror->finder, VK_ABSOLUTE, NULL, real, lookup)))
            return status;
        if (!(*lookup)->file)
            return vk_fail(VALKERN_ERROR_SOURCE,
                           "nvcc read %s, which the stored source does not have", real);
        note(mirror, *lookup);
    }
    if (vk_mirror_file(mirror, path) == (*lookup)->file)
        return VALKERN_OK;
    struct entered entered = {vk_arena_copy(&mirror->arena, vk_span_of(path)), (*lookup)->file};
    vk_buf_add(&mirror->entered, &entered, sizeof entered);
    return entered.path && !mirror->entered.failed ? seek_tested(mirror, *lookup) : vk_no_memory();
}

/* A marker is # LINE "PATH" FLAGS, where 1 enters a file, 2 returns to one and 3 is the system's.
 */
int vk_mirror_follow(struct vk_mirror *mirror, const char *listing)
{
    struct vk_lookup *stack[2 * VK_MAX_INCLUDE_DEPTH] = {NULL}, *found = NULL;
    int depth = 0, status = VALKERN_OK;
    for (const char *line = listing; !status && (line = strstr(line, "\n#")); line++) {
        const char *end = strchrnul(line + 1, '\n'),
                   *open = memchr(line, '"', (size_t)(end - line)),
                   *close = memrchr(line, '"', (size_t)(end - line));
        char path[PATH_MAX];
        if (!strncmp(line + 2, "include", 7))
            status = follow_directive(mirror, line + 2, stack[depth], &found);
        if (line[2] != ' ' || open == close || close + 2 >= end)
            continue;
        snprintf(path, sizeof path, "%.*s", (int)(close - open - 1), open + 1);
        if (close[2] == '1' && depth + 1 < (int)VK_COUNT(stack)) {
            status = enter(mirror, path, memchr(close, '3', (size_t)(end - close)), &found);
            stack[++depth] = found;
            found = NULL;
        }
        depth -= close[2] == '2' && depth;
    }
    return status;
}

static size_t entered_count(const struct vk_mirror *mirror)
{
    return mirror->entered.size / sizeof(struct entered);
}

int vk_mirror_check(const struct vk_mirror *mirror)
{
    const struct entered *entered = (const void *)mirror->entered.data;
    char room[2 * PATH_MAX];
    for (size_t i = 0; i < entered_count(mirror); i++)
        if (!has_text(in_workshop(mirror, entered[i].path, room), entered[i].file))
            return changed(entered[i].file);
    return VALKERN_OK;
}

/* A line table has whole paths, with ".." worked out in the workshop. */
const struct vk_file *vk_mirror_file(const struct vk_mirror *mirror, const char *path)
{
    const struct entered *entered = (const void *)mirror->entered.data;
    char room[2 * PATH_MAX], tidy[PATH_MAX];
    for (size_t i = 0; i < entered_count(mirror); i++) {
        if (*path == '/')
            vk_join_names(tidy, "", in_workshop(mirror, entered[i].path, room));
        if (!strcmp(entered[i].path, path) ||
            (*path == '/' && (!strcmp(path + 1, tidy) || !strcmp(path, room))))
            return entered[i].file;
    }
    return NULL;
}

void vk_mirror_rename(const struct vk_mirror *mirror, const char *log, struct vk_buf *out)
{
    const struct entered *entered = (const void *)mirror->entered.data;
    for (const char *at; (at = strstr(log, "valkern-"));) {
        size_t i = 0;
        while (i < entered_count(mirror) &&
               (strncmp(at, entered[i].path, strlen(entered[i].path)) != 0 ||
                vk_is_name_char(at[strlen(entered[i].path)])))
            i++;
        bool known = i < entered_count(mirror);
        vk_buf_printf(out, "%.*s%s", (int)(at - log), log, known ? entered[i].file->name : "");
        /* A run that failed has listed no files, and then the link's name just goes. */
        log = known ? at + strlen(entered[i].path) : at + strcspn(at, "/ \n");
        if (!known && *log != '/')
            vk_buf_add(out, at, (size_t)(log - at));
        log += !known && *log == '/';
    }
    vk_buf_puts(out, log);
}

void vk_mirror_free(struct vk_mirror *mirror)
{
    vk_arena_free(&mirror->arena);
    vk_buf_free(&mirror->entered);
}
