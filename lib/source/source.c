/* Setting up a source's finder, and what the rest of valkern asks of it. */
#include "source/source.h"

#include <stdio.h>
#include <string.h>

#include <unistd.h>

#include "base/os.h"
#include "source/guess.h"
#include "source/snapshot.h"

/* Programs pass one text, often the empty one, under several names. It is one file in the key,
 * unless #pragma once could tell. */
static int add_headers(struct vk_finder *finder, const char *const *headers)
{
    struct vk_map texts = {0};
    int status = VALKERN_OK;
    for (; !status && headers && headers[0] && headers[1]; headers += 2) {
        char tidy[PATH_MAX];
        struct vk_span pointer = {(const char *)&headers[1], sizeof *headers};
        int earlier = vk_map_get(&texts, pointer), index = vk_list_count(&finder->headers);
        struct vk_header header = {.holder = earlier < 0 || strstr(headers[1], "once")
                                                 ? NULL
                                                 : vk_list_at(&finder->headers, earlier)};
        vk_join_names(tidy, "", headers[0]);
        header.name = vk_arena_copy(&finder->arena, vk_span_of(headers[0]));
        header.text = vk_arena_copy(&finder->arena, vk_span_of(headers[1]));
        status = header.name && header.text ? vk_finder_add_header(finder, header) : vk_no_memory();
        if (status || index == vk_list_count(&finder->headers))
            continue;
        header.holder = header.holder ? header.holder : vk_list_at(&finder->headers, index);
        if (earlier < 0)
            status = vk_map_put(&texts, pointer, index);
        if (!status && strcmp(tidy, header.name) != 0)
            status = (header.name = vk_arena_copy(&finder->arena, vk_span_of(tidy)))
                         ? vk_finder_add_header(finder, header)
                         : vk_no_memory();
    }
    vk_map_free(&texts);
    if (!status && headers && *headers)
        return vk_fail(VALKERN_ERROR_ARGUMENT, "the header %s has no text: headers come in pairs",
                       *headers);
    return status;
}

static int list_guess(struct vk_source *source)
{
    struct vk_finder *finder = source->finder;
    if (!(source->files =
              vk_arena_alloc(&finder->arena, (size_t)finder->guessed * sizeof *source->files)))
        return vk_no_memory();
    for (source->count = 0; source->count < finder->guessed; source->count++)
        source->files[source->count] = *(struct vk_file *)vk_list_at(&finder->files, source->count);
    return VALKERN_OK;
}

static void add_place(uint64_t *hash, const char *text)
{
    *hash = *hash * 31 + vk_hash64(vk_span_of(text));
}

/* Later questions must not depend on a later chdir(). */
static int fix_place(struct vk_source *source)
{
    struct vk_finder *finder = source->finder;
    char room[PATH_MAX];
    if (!vk_source_is_in_memory(source) && getcwd(room, sizeof room) &&
        !(finder->start = vk_arena_copy(&finder->arena, vk_span_of(room))))
        return vk_no_memory();
    if (source->files->path)
        add_place(&source->place, vk_finder_locate(finder, source->files->path, room));
    for (int i = 0; i < finder->folder_count; i++)
        add_place(&source->place, vk_finder_locate(finder, finder->folders[i].path, room));
    for (int i = 0; i < vk_list_count(&finder->pre_includes); i++)
        add_place(&source->place,
                  vk_finder_locate(finder, vk_list_at(&finder->pre_includes, i), room));
    for (int i = 0; i < vk_list_count(&finder->headers); i++) {
        const struct vk_header *header = vk_list_at(&finder->headers, i);
        add_place(&source->place, header->name);
        add_place(&source->place, header->text);
    }
    return VALKERN_OK;
}

int vk_source_load(struct vk_source *source, const char *path, const char *text,
                   const char *const *headers, struct vk_options *options)
{
    struct vk_finder *finder = vk_finder_new(VK_DISK);
    *source = (struct vk_source){.finder = finder};
    int status = finder ? vk_finder_set_folders(finder, options->folders, options->folder_count)
                        : vk_no_memory();
    if (!status && !(status = add_headers(finder, headers)) &&
        !(status = vk_finder_add_main(finder, path, text)) &&
        !(status = vk_guess(finder, options)) && !(status = list_guess(source)))
        status = fix_place(source);
    return status;
}

int vk_source_decode(struct vk_source *source, struct vk_span fields)
{
    *source = (struct vk_source){0};
    if (!fields.size)
        return VALKERN_OK;
    int status = (source->finder = vk_finder_new(VK_FLAT))
                     ? vk_snapshot_take(source->finder, fields)
                     : vk_no_memory();
    return status ? status : list_guess(source);
}

void vk_source_free(struct vk_source *source)
{
    vk_finder_free(source->finder);
    *source = (struct vk_source){0};
}

void vk_source_put(const struct vk_source *source, struct vk_buf *out)
{
    if (!source->finder)
        return;
    pthread_mutex_lock(&source->finder->lock);
    vk_snapshot_put(source->finder, NULL, true, out);
    pthread_mutex_unlock(&source->finder->lock);
}

int vk_source_put_stored(const struct vk_source *source, struct vk_span reads, bool with_text,
                         struct vk_buf *files, struct vk_buf *own_reads)
{
    struct vk_finder *finder = source->finder;
    struct vk_trace trace = {0};
    if (!finder)
        return VALKERN_OK;
    pthread_mutex_lock(&finder->lock);
    if (finder->reach != VK_FLAT)
        vk_reads_put_own(finder, reads, own_reads);
    int status = vk_buf_status(own_reads);
    if (!status && files && own_reads->size)
        status = vk_reads_replay(finder, vk_buf_span(own_reads), NULL, &trace);
    if (!status && files) {
        vk_snapshot_put(finder, &trace, with_text, files);
        status = vk_buf_status(files);
    }
    pthread_mutex_unlock(&finder->lock);
    vk_trace_free(&trace);
    return status;
}

int vk_source_check(const struct vk_source *source, struct vk_span reads, const char *toolkit)
{
    if (!source->finder)
        return VALKERN_OK;
    pthread_mutex_lock(&source->finder->lock);
    int status = vk_reads_check(source->finder, reads, toolkit);
    pthread_mutex_unlock(&source->finder->lock);
    return status;
}

bool vk_source_passed(const struct vk_source *source, int index, struct vk_span *reads)
{
    if (!source->finder)
        return false;
    pthread_mutex_lock(&source->finder->lock);
    bool found = vk_reads_passed(source->finder, index, reads);
    pthread_mutex_unlock(&source->finder->lock);
    return found;
}

/* A snapshot is worth more than a flat set of files, and either is worth more with its texts. */
static int worth(const struct vk_source *source)
{
    return !source->count
               ? 0
               : 1 + 2 * (source->finder->reach != VK_FLAT) + (source->files->text.data != NULL);
}

int vk_source_merge(struct vk_source *into, struct vk_source *other)
{
    struct vk_buf fields = {0};
    if (worth(other) > worth(into)) {
        struct vk_source better = *other;
        *other = *into;
        *into = better;
    }
    if (!other->count || other->finder->reach == VK_FLAT)
        return VALKERN_OK;
    vk_source_put(other, &fields);
    int status =
        fields.failed ? vk_no_memory() : vk_snapshot_take(into->finder, vk_buf_span(&fields));
    vk_buf_free(&fields);
    return status;
}

bool vk_source_is_in_memory(const struct vk_source *source)
{
    struct vk_finder *finder = source->finder;
    if (!finder || finder->reach != VK_DISK)
        return true;
    pthread_mutex_lock(&finder->lock);
    bool in_memory = !source->files->path && !finder->folder_count && !finder->pre_includes.size &&
                     !finder->unsure;
    for (int i = 0; in_memory && i < vk_list_count(&finder->lookups); i++)
        in_memory = ((const struct vk_lookup *)vk_list_at(&finder->lookups, i))->way != VK_ABSOLUTE;
    pthread_mutex_unlock(&finder->lock);
    return in_memory;
}

static void add_vain_places(const struct vk_finder *finder, const struct vk_lookup *lookup,
                            struct vk_buf *out)
{
    char path[PATH_MAX];
    bool searches =
        lookup->way == VK_NEXT || (lookup->way == VK_ON_PATH && (!lookup->file || lookup->path));
    int first = !searches ? -1 : lookup->base ? lookup->base->folder + 1 : 0;
    int end = !searches            ? -(lookup->file != NULL)
              : lookup->folder < 0 ? finder->folder_count
                                   : lookup->folder;
    for (int folder = first; folder < end; folder++)
        if (vk_lookup_place(finder, lookup, folder, path))
            vk_buf_add(out, path, strlen(path) + 1);
}

void vk_source_list_inputs(const struct vk_source *source, struct vk_buf *read,
                           struct vk_buf *absent)
{
    struct vk_finder *finder = source->finder;
    struct vk_trace trace = {0};
    struct vk_span reads;
    if (!finder || finder->reach != VK_DISK)
        return;
    pthread_mutex_lock(&finder->lock);
    for (int i = 0; i < vk_list_count(&finder->lookups); i++) {
        const struct vk_lookup *lookup = vk_list_at(&finder->lookups, i);
        if (lookup->path && lookup->home == lookup)
            vk_buf_add(read, lookup->path, strlen(lookup->path) + 1);
        add_vain_places(finder, lookup, absent);
    }
    for (int i = 0; vk_reads_passed(finder, i, &reads); i++)
        vk_reads_replay(finder, reads, NULL, &trace);
    for (size_t at = 0; at < trace.shadows.size; at += strlen(trace.shadows.data + at) + 1)
        add_vain_places(
            finder,
            &(struct vk_lookup){.way = VK_ON_PATH, .name = trace.shadows.data + at, .folder = -1},
            absent);
    pthread_mutex_unlock(&finder->lock);
    absent->failed |= trace.shadows.failed;
    vk_trace_free(&trace);
}

struct vk_span vk_source_path(const struct vk_source *source, struct vk_span name)
{
    struct vk_finder *finder = source->finder;
    if (!finder)
        return name;
    pthread_mutex_lock(&finder->lock);
    int index = vk_map_get(&finder->file_names, name);
    const struct vk_file *file = index < 0 ? NULL : vk_list_at(&finder->files, index);
    pthread_mutex_unlock(&finder->lock);
    return file && file->path ? vk_span_of(file->path) : name;
}

void vk_source_translate(const struct vk_source *source, const char *log, struct vk_buf *out)
{
    while (*log) {
        size_t length = strcspn(log, "\n");
        length += log[length] != 0;
        /* NVRTC starts a diagnostic with "name(line): ". */
        const char *close = *log == ' ' ? NULL : memmem(log, length, "): ", 3), *digits = close;
        while (digits && digits > log && digits[-1] >= '0' && digits[-1] <= '9')
            digits--;
        if (digits != close && digits > log && digits[-1] == '(') {
            struct vk_span path =
                vk_source_path(source, (struct vk_span){log, (size_t)(digits - 1 - log)});
            vk_buf_printf(out, "%.*s:%.*s", (int)path.size, path.data, (int)(close - digits),
                          digits);
            vk_buf_add(out, close + 1, length - (size_t)(close + 1 - log));
        } else if ((close = memmem(log, length, " at line ", 9)) &&
                   (digits = memmem(close, length - (size_t)(close - log), " of ", 4))) {
            /* And it ends a step of an instantiation with "at line 3 of name". */
            const char *name = digits + 4, *end = name + strcspn(name, "\n");
            struct vk_span path =
                vk_source_path(source, (struct vk_span){name, (size_t)(end - name)});
            vk_buf_printf(out, "%.*s at %.*s:%.*s%s", (int)(close - log), log, (int)path.size,
                          path.data, (int)(digits - close - 9), close + 9, *end ? "\n" : "");
        } else {
            vk_buf_add(out, log, length);
        }
        log += length;
    }
}
