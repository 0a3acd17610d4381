/* Answering a preprocessor's questions from memory and the disk, and keeping the answers. */
#include "source/finder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/os.h"
#include "base/text.h"
#include "source/embedded.h"
#include "source/format1.h"
#include "source/toolkit.h"

struct vk_finder *vk_finder_new(enum vk_reach reach)
{
    struct vk_finder *finder = calloc(1, sizeof *finder);
    if (finder) {
        pthread_mutex_init(&finder->lock, NULL);
        finder->reach = reach;
    }
    return finder;
}

void vk_finder_free(struct vk_finder *finder)
{
    if (!finder)
        return;
    struct vk_buf *lists[] = {&finder->pre_includes, &finder->headers, &finder->files,
                              &finder->lookups};
    struct vk_map *maps[] = {&finder->header_names, &finder->file_names, &finder->nodes,
                             &finder->questions};
    for (size_t i = 0; i < VK_COUNT(lists); i++) {
        vk_buf_free(lists[i]);
        vk_map_free(maps[i]);
    }
    vk_arena_free(&finder->arena);
    pthread_mutex_destroy(&finder->lock);
    free(finder);
}

static void *lookup_in(const struct vk_map *map, const struct vk_buf *list, struct vk_span key)
{
    int index = vk_map_get(map, key);
    return index < 0 ? NULL : vk_list_at(list, index);
}

/* A failure leaves the list usable, since a later question may find memory again. */
static int enter(struct vk_map *map, struct vk_buf *list, struct vk_span key, const void *item)
{
    int index = vk_list_count(list), status = vk_list_add(list, item);
    list->failed = false;
    if (!status && (status = vk_map_put(map, key, index)))
        vk_buf_truncate(list, (size_t)index * sizeof item);
    return status;
}

static void *copy_of(struct vk_finder *finder, const void *data, size_t size)
{
    return vk_arena_copy(&finder->arena, (struct vk_span){data, size});
}

int vk_finder_set_folders(struct vk_finder *finder, const char *const *paths, int count)
{
    if (count && !(finder->folders =
                       vk_arena_alloc(&finder->arena, (size_t)count * sizeof *finder->folders)))
        return vk_no_memory();
    for (finder->folder_count = 0; finder->folder_count < count; finder->folder_count++)
        if (!(finder->folders[finder->folder_count].path =
                  vk_arena_copy(&finder->arena, vk_span_of(paths[finder->folder_count]))))
            return vk_no_memory();
    return VALKERN_OK;
}

int vk_finder_add_header(struct vk_finder *finder, struct vk_header header)
{
    if (vk_finder_header(finder, header.name))
        return VALKERN_OK;
    struct vk_header *copy = copy_of(finder, &header, sizeof header);
    return copy ? enter(&finder->header_names, &finder->headers, vk_span_of(header.name), copy)
                : vk_no_memory();
}

struct vk_header *vk_finder_header(const struct vk_finder *finder, const char *name)
{
    return lookup_in(&finder->header_names, &finder->headers, vk_span_of(name));
}

void vk_join_names(char out[PATH_MAX], const char *beside, const char *name)
{
    char joined[PATH_MAX];
    snprintf(joined, sizeof joined, "%.*s%s", vk_folder_length(beside), beside, name);
    for (char *at = joined; (at = strchr(at, '\\'));)
        *at = '/';
    size_t size = 0, fixed = 0;
    struct vk_span part;
    for (const char *rest = joined; vk_next_item(&rest, '/', &part);) {
        bool up = vk_span_is(part, "..");
        if (up && size > fixed) {
            while (size > fixed && out[--size] != '/')
                continue;
        } else if (!vk_span_is(part, ".")) {
            size += (size_t)snprintf(out + size, PATH_MAX - size, "%s%.*s", size ? "/" : "",
                                     (int)part.size, part.data);
            fixed = up ? size : fixed;
        }
    }
    out[size] = 0;
}

bool vk_is_dialect_header(const char *name)
{
    return !strncmp(name, "valkern/", 8) && vk_embedded_find(vk_embedded_headers, name);
}

static struct vk_span node_key(const uint64_t node[2])
{
    return (struct vk_span){(const char *)node, 2 * sizeof *node};
}

int vk_finder_add_file(struct vk_finder *finder, const struct vk_file *draft, struct vk_file **file)
{
    if (!(*file = copy_of(finder, draft, sizeof *draft)))
        return vk_no_memory();
    (*file)->index = vk_list_count(&finder->files);
    int status = enter(&finder->file_names, &finder->files, vk_span_of(draft->name), *file);
    if (!status && draft->path)
        status = vk_map_put(&finder->nodes, node_key((*file)->node), (*file)->index);
    return status;
}

/* A name that can stand between quotes, and that no other file has. The scan counts; the order in
 * which the compiler finds files may differ from one build to the next, so theirs go by their
 * digests. */
static const char *choose_name(struct vk_finder *finder, const struct vk_file *draft)
{
    char name[PATH_MAX + 16], hex[7];
    size_t length =
        (size_t)snprintf(name, PATH_MAX, "%.4000s", *draft->name ? draft->name : "kernel.cu");
    for (char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '"' || *at == '\\' || *at == '\xff')
            *at = '_';
    for (int n = 2;
         vk_map_get(&finder->file_names, vk_span_of(name)) >= 0 || vk_format1_reserves(name); n++)
        if (finder->guessed && n == 2)
            snprintf(name + length, 16, "~%s", vk_hex(hex, &draft->digest, 3));
        else
            snprintf(name + length, 16, "~%d", n);
    return vk_arena_copy(&finder->arena, vk_span_of(name));
}

static int check_text(struct vk_finder *finder, const char *name, struct vk_span text)
{
    const char *stop = strchr(text.data, 0xff);
    if (stop)
        return vk_fail(VALKERN_ERROR_SOURCE,
                       "%s:%u: NVRTC takes the byte 0xff for the end of the file; save it as UTF-8",
                       name, vk_line_at(text.data, stop));
    if (finder->bytes + text.size > VK_MAX_SOURCE_BYTES)
        return vk_fail(VALKERN_ERROR_SOURCE,
                       "the source and its headers are larger than the limit of %s bytes",
                       vk_digits(VK_MAX_SOURCE_BYTES).text);
    finder->bytes += text.size;
    return VALKERN_OK;
}

/* Completes a draft that has its wanted name, and its path and node or else `memory`. */
static int read_file(struct vk_finder *finder, struct vk_file draft, const char *memory,
                     struct vk_file **file)
{
    char room[PATH_MAX];
    struct vk_buf text = {0};
    if (vk_list_count(&finder->files) >= VK_MAX_FILES)
        return vk_fail(VALKERN_ERROR_SOURCE, "more headers than the limit of %d", VK_MAX_FILES);
    int status = memory ? vk_text_clean(draft.name, vk_span_of(memory), &text)
                        : vk_text_read(vk_finder_locate(finder, draft.path, room),
                                       VK_MAX_SOURCE_BYTES, &text);
    if (!status)
        status = check_text(finder, memory ? draft.name : draft.path, vk_buf_span(&text));
    if (status) {
        vk_buf_free(&text);
        return status;
    }
    draft.text.size = text.size;
    draft.text.data = vk_arena_take(&finder->arena, &text);
    if (draft.text.data && finder->guessed) /* the scan gives its own files their digests */
        draft.digest = vk_hash128(draft.text);
    return draft.text.data && (draft.name = choose_name(finder, &draft))
               ? vk_finder_add_file(finder, &draft, file)
               : vk_no_memory();
}

const char *vk_finder_locate(const struct vk_finder *finder, const char *path, char room[PATH_MAX])
{
    return *path != '/' && finder->start &&
                   snprintf(room, PATH_MAX, "%s/%s", finder->start, path) < PATH_MAX
               ? room
               : path;
}

/* A question as bytes: its way, its base and its name. */
struct question {
    char bytes[1 + sizeof(int) + PATH_MAX];
};

/* What lies beside a file depends on its folder, and not on how that was reached. */
static struct vk_lookup *base_for(enum vk_way way, struct vk_lookup *base)
{
    return base && (way == VK_BESIDE || way == VK_IN_MEMORY) ? base->home : base;
}

bool vk_way_suits(enum vk_way way, const struct vk_lookup *base)
{
    if (way == VK_BESIDE || way == VK_IN_MEMORY || way == VK_NEXT)
        return base && base->file;
    return way == VK_IN_TOOLKIT ? base != NULL : !base;
}

static struct vk_span ask(struct question *question, enum vk_way way, struct vk_lookup *base,
                          const char *name)
{
    size_t length = strnlen(name, PATH_MAX);
    question->bytes[0] = (char)way;
    memcpy(question->bytes + 1, base ? &base_for(way, base)->index : &(int){-1}, sizeof(int));
    memcpy(question->bytes + 1 + sizeof(int), name, length);
    return (struct vk_span){question->bytes, 1 + sizeof(int) + length};
}

struct vk_lookup *vk_recall(const struct vk_finder *finder, enum vk_way way, struct vk_lookup *base,
                            const char *name)
{
    struct question question;
    return lookup_in(&finder->questions, &finder->lookups, ask(&question, way, base, name));
}

int vk_finder_add_lookup(struct vk_finder *finder, const struct vk_lookup *draft,
                         struct vk_lookup **lookup)
{
    struct question question;
    struct vk_span key = ask(&question, draft->way, draft->base, draft->name);
    struct vk_lookup *added = vk_arena_alloc(&finder->arena, sizeof *added + key.size + 1);
    if (!added)
        return vk_no_memory();
    key.data = memcpy(added + 1, key.data, key.size);
    *added = *draft;
    added->name = key.data + 1 + sizeof(int);
    added->base = base_for(draft->way, draft->base);
    added->home = draft->home ? draft->home : added;
    added->index = vk_list_count(&finder->lookups);
    int status = enter(&finder->questions, &finder->lookups, key, added);
    if (!status && added->file && !added->file->first)
        added->file->first = added;
    *lookup = added;
    return status;
}

int vk_finder_add_main(struct vk_finder *finder, const char *path, const char *text)
{
    struct vk_lookup lookup = {.way = VK_MAIN_FILE, .name = "", .folder = -1, .guessed = true};
    struct vk_file draft = {.name = vk_base_name(path)};
    struct stat info;
    if (!text && !(lookup.path = draft.path = vk_arena_copy(&finder->arena, vk_span_of(path))))
        return vk_no_memory();
    if (!text && !stat(path, &info)) {
        draft.node[0] = info.st_dev;
        draft.node[1] = info.st_ino;
    }
    int status = read_file(finder, draft, text, &lookup.file);
    return status ? status : vk_finder_add_lookup(finder, &lookup, &(struct vk_lookup *){NULL});
}

static const struct vk_folder *examine(struct vk_finder *finder, int index)
{
    struct vk_folder *folder = &finder->folders[index];
    char room[PATH_MAX], path[PATH_MAX + 16];
    struct stat mark;
    if (!folder->examined) {
        const char *located = vk_finder_locate(finder, folder->path, room);
        if ((folder->toolkit = vk_is_toolkit_folder(located, &mark))) {
            folder->installation[0] = mark.st_dev;
            folder->installation[1] = mark.st_ino;
        }
        snprintf(path, sizeof path, "%s/gnu-versions.h", located); /* only glibc has this */
        folder->system = !access(path, F_OK);
        folder->examined = true;
    }
    return folder;
}

bool vk_finder_is_foreign(struct vk_finder *finder, int folder, const char *toolkit)
{
    struct stat mark;
    const struct vk_folder *given = examine(finder, folder);
    return given->toolkit &&
           (!*toolkit || !vk_is_toolkit_folder(toolkit, &mark) ||
            mark.st_dev != given->installation[0] || mark.st_ino != given->installation[1]);
}

bool vk_finder_has_folder(struct vk_finder *finder, const char *name)
{
    char path[PATH_MAX], room[PATH_MAX];
    for (int i = 0; i < vk_list_count(&finder->headers); i++) {
        const struct vk_header *header = vk_list_at(&finder->headers, i);
        if (!strncmp(header->name, name, strlen(name)))
            return true;
    }
    for (int i = 0; finder->reach == VK_DISK && i < finder->folder_count; i++)
        if (snprintf(path, sizeof path, "%s/%s", finder->folders[i].path, name) < PATH_MAX &&
            !access(vk_finder_locate(finder, path, room), F_OK) && !examine(finder, i)->toolkit)
            return true;
    for (int i = 0; finder->reach == VK_SNAPSHOT && i < vk_list_count(&finder->lookups); i++) {
        const struct vk_lookup *lookup = vk_list_at(&finder->lookups, i);
        if (lookup->way == VK_ON_PATH && lookup->file && !strncmp(lookup->name, name, strlen(name)))
            return true;
    }
    return false;
}

static const char *spelling(const struct vk_finder *finder, const struct vk_lookup *lookup)
{
    if (lookup->way != VK_PRE_INCLUDED)
        return lookup->way == VK_IN_TOOLKIT ? lookup->base->name : lookup->name;
    unsigned long number = strtoul(lookup->name, NULL, 10);
    return number < (unsigned long)vk_list_count(&finder->pre_includes)
               ? vk_list_at(&finder->pre_includes, (int)number)
               : "";
}

bool vk_lookup_place(const struct vk_finder *finder, const struct vk_lookup *lookup, int folder,
                     char path[PATH_MAX])
{
    struct vk_span start = vk_span_of(folder < 0 ? "" : finder->folders[folder].path);
    if (lookup->way == VK_BESIDE && lookup->base->path)
        start = (struct vk_span){lookup->base->path, (size_t)vk_folder_length(lookup->base->path)};
    else if (folder < 0 && lookup->way != VK_ABSOLUTE && lookup->way != VK_PRE_INCLUDED)
        return false;
    const char *slash = start.size && start.data[start.size - 1] != '/' ? "/" : "";
    if (snprintf(path, PATH_MAX, "%.*s%s%s", (int)start.size, start.data, slash,
                 spelling(finder, lookup)) >= PATH_MAX)
        return false;
    /* Sources from Windows part their folders with backslashes. */
    for (char *at = path + start.size; lookup->way != VK_PRE_INCLUDED && (at = strchr(at, '\\'));)
        *at = '/';
    return true;
}

/* NVRTC also tries a name that has no suffix with this one. */
static bool is_there(const struct vk_finder *finder, char path[PATH_MAX], struct stat *info)
{
    char room[PATH_MAX];
    size_t length = strlen(path);
    if (!stat(vk_finder_locate(finder, path, room), info) && S_ISREG(info->st_mode))
        return true;
    return !strchr(vk_base_name(path), '.') &&
           snprintf(path + length, PATH_MAX - length, ".stdh") < (int)(PATH_MAX - length) &&
           is_there(finder, path, info);
}

static bool in_one_folder(const struct vk_finder *finder, const char *a, const char *b)
{
    const char *paths[] = {a, b};
    struct stat infos[2];
    if (vk_folder_length(a) == vk_folder_length(b) && !strncmp(a, b, (size_t)vk_folder_length(a)))
        return true;
    for (int i = 0; i < 2; i++) {
        char folder[PATH_MAX + 1], room[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s.", vk_folder_length(paths[i]), paths[i]);
        if (stat(vk_finder_locate(finder, folder, room), &infos[i]))
            return false;
    }
    return infos[0].st_dev == infos[1].st_dev && infos[0].st_ino == infos[1].st_ino;
}

static int take_from_disk(struct vk_finder *finder, struct vk_lookup *lookup, const char *path,
                          const struct stat *info)
{
    char name[PATH_MAX];
    struct vk_file draft = {.name = name, .node = {info->st_dev, info->st_ino}};
    if (!(lookup->path = draft.path = vk_arena_copy(&finder->arena, vk_span_of(path))))
        return vk_no_memory();
    if ((lookup->file = lookup_in(&finder->nodes, &finder->files, node_key(draft.node)))) {
        struct vk_lookup *first = lookup->file->first;
        lookup->home =
            first && first->path && in_one_folder(finder, first->path, path) ? first : NULL;
        return VALKERN_OK;
    }
    vk_join_names(name, lookup->way == VK_BESIDE ? lookup->base->file->name : "",
                  spelling(finder, lookup));
    if (lookup->way == VK_ABSOLUTE || lookup->way == VK_PRE_INCLUDED)
        draft.name = vk_base_name(lookup->path);
    return read_file(finder, draft, NULL, &lookup->file);
}

static int take_from_memory(struct vk_finder *finder, struct vk_lookup *lookup,
                            struct vk_header *header)
{
    char name[PATH_MAX];
    int status = VALKERN_OK;
    if (!header)
        return status;
    vk_join_names(name, "", header->name);
    header = header->holder ? header->holder : header;
    struct vk_file *file = header->file;
    if (!file && header->text &&
        !(status = read_file(finder, (struct vk_file){.name = name}, header->text, &file)))
        header->file = file;
    lookup->file = header->file;
    lookup->home = header->file ? header->file->first : NULL;
    return status;
}

/* The C library's headers are no use to NVRTC, so there valkern's stand-ins win. */
static int search_folders(struct vk_finder *finder, struct vk_lookup *lookup, int first)
{
    char path[PATH_MAX], room[PATH_MAX];
    struct stat info;
    for (int i = first; i < finder->folder_count; i++) {
        if (!vk_lookup_place(finder, lookup, i, path) || !is_there(finder, path, &info) ||
            (vk_embedded_find(vk_embedded_headers, lookup->name) && examine(finder, i)->system))
            continue;
        lookup->folder = i;
        lookup->toolkit = vk_is_toolkit_name(lookup->name) && examine(finder, i)->toolkit &&
                          vk_toolkit_owns(lookup->name, vk_finder_locate(finder, path, room));
        return lookup->toolkit ? VALKERN_OK : take_from_disk(finder, lookup, path, &info);
    }
    return VALKERN_OK;
}

static int answer(struct vk_finder *finder, struct vk_lookup *lookup)
{
    char path[PATH_MAX];
    struct stat info;
    struct vk_header *header =
        lookup->way == VK_ON_PATH ? vk_finder_header(finder, lookup->name) : NULL;
    if (lookup->way == VK_IN_MEMORY) {
        const char *starts[] = {lookup->base->file->name, ""};
        for (size_t i = 0; i < VK_COUNT(starts) && !header; i++) {
            vk_join_names(path, starts[i], lookup->name);
            header = vk_finder_header(finder, path);
        }
    }
    if (header || lookup->way == VK_IN_MEMORY)
        return take_from_memory(finder, lookup, header);
    if (finder->reach != VK_DISK) {
        lookup->unknown = finder->reach == VK_SNAPSHOT;
        return VALKERN_OK;
    }
    if (lookup->way == VK_ON_PATH || lookup->way == VK_NEXT)
        return search_folders(finder, lookup, lookup->base ? lookup->base->folder + 1 : 0);
    if (lookup->way == VK_IN_TOOLKIT)
        lookup->folder = lookup->base->toolkit ? lookup->base->folder : -1;
    return vk_lookup_place(finder, lookup, lookup->folder, path) && is_there(finder, path, &info)
               ? take_from_disk(finder, lookup, path, &info)
               : VALKERN_OK;
}

int vk_find(struct vk_finder *finder, enum vk_way way, struct vk_lookup *base, const char *name,
            struct vk_lookup **lookup)
{
    if (!base && !vk_way_suits(way, NULL))
        return vk_fail(VALKERN_ERROR_SOURCE, "%s is sought from no file", name);
    if ((*lookup = vk_recall(finder, way, base, name)))
        return VALKERN_OK;
    struct vk_lookup draft = {.way = way,
                              .base = base_for(way, base),
                              .name = name,
                              .folder = -1,
                              .guessed = !finder->guessed};
    int status = answer(finder, &draft);
    return status ? status : vk_finder_add_lookup(finder, &draft, lookup);
}
