/* Encoding a build's reads, and checking them against the files as they are. */
#include "source/reads.h"

#include <stdlib.h>
#include <string.h>

#include "base/fields.h"
#include "source/format1.h"

/* A look-up is NUMBERS (its way, base and file), then a DIGEST if the file is new, then its NAME.
 */
enum {
    SIGNATURE = 1,
    NUMBERS = 2,
    DIGEST = 3,
    NAME = 4,
    SHADOW = 5,
    FOREIGN_TOOLKIT = 6,
    OF_KERNEL = 7
};

struct vk_verdict {
    struct vk_verdict *next;
    struct vk_span reads;
    bool any_toolkit;
    const char *refusal; /* NULL if they hold */
};

void vk_trace_free(struct vk_trace *trace)
{
    vk_buf_free(&trace->lookups);
    vk_buf_free(&trace->shadows);
}

static void add_in_order(struct vk_lookup *lookup, bool homes, struct vk_buf *out)
{
    if (!lookup || lookup->mark)
        return;
    add_in_order(lookup->base, homes, out);
    if (homes && lookup->home != lookup)
        add_in_order(lookup->home, homes, out);
    vk_list_add(out, lookup);
    lookup->mark = vk_list_count(out);
}

void vk_lookups_order(const struct vk_buf *lookups, bool homes, struct vk_buf *out)
{
    out->failed |= lookups->failed;
    for (int i = 0; i < vk_list_count(lookups); i++)
        add_in_order(vk_list_at(lookups, i), homes, out);
}

void vk_finder_unmark(struct vk_finder *finder)
{
    for (int i = 0; i < vk_list_count(&finder->lookups); i++)
        ((struct vk_lookup *)vk_list_at(&finder->lookups, i))->mark = 0;
    for (int i = 0; i < vk_list_count(&finder->files); i++)
        ((struct vk_file *)vk_list_at(&finder->files, i))->mark = 0;
}

/* 0 for none. The scan's files keep their order, and the others follow as they are met, so that the
 * numbers also tell which look-ups found one and the same file, as #pragma once does. */
static unsigned number_of(const struct vk_finder *finder, struct vk_file *file, int *met,
                          bool *is_new)
{
    *is_new = file && file->index >= finder->guessed && !file->mark;
    if (*is_new)
        file->mark = finder->guessed + ++*met;
    return (unsigned)(!file ? 0 : file->mark ? file->mark : file->index + 1);
}

static void put_lookups(struct vk_finder *finder, const struct vk_trace *trace, struct vk_buf *out)
{
    struct vk_buf ordered = {0};
    vk_lookups_order(&trace->lookups, false, &ordered);
    for (int i = 0, met = 0; i < vk_list_count(&ordered); i++) {
        const struct vk_lookup *lookup = vk_list_at(&ordered, i);
        bool is_new;
        unsigned numbers[] = {lookup->way, lookup->base ? (unsigned)lookup->base->mark : 0,
                              number_of(finder, lookup->file, &met, &is_new)};
        vk_field_put_list(out, NUMBERS, numbers, VK_COUNT(numbers));
        if (is_new)
            vk_field_put(
                out, DIGEST,
                (struct vk_span){(const char *)&lookup->file->digest, sizeof(struct vk_hash)});
        vk_field_put_text(out, NAME, lookup->name);
    }
    out->failed |= ordered.failed;
    vk_finder_unmark(finder);
    vk_buf_free(&ordered);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The toolkit's C++ libraries have a thousand headers in a few folders, which the user seldom has.
 * Many projects have one named cuda, though. */
static void shorten(struct vk_finder *finder, char *name, struct vk_map *folders)
{
    char *slash = strchr(name + (strncmp(name, "cuda/", 5) ? 0 : 5), '/');
    if (!slash || !slash[1] || strstr(name, ".."))
        return;
    struct vk_span folder = {name, (size_t)(slash + 1 - name)};
    char after = slash[1];
    int has = vk_map_get(folders, folder);
    slash[1] = 0;
    if (has < 0)
        vk_map_put(folders, folder, has = vk_finder_has_folder(finder, name));
    if (has)
        slash[1] = after;
}

static void put_shadows(struct vk_finder *finder, const struct vk_trace *trace, struct vk_buf *out)
{
    struct vk_buf texts = {0}, names = {0};
    struct vk_map folders = {0};
    vk_buf_add(&texts, trace->shadows.data, trace->shadows.size);
    for (size_t at = 0, size; at < texts.size; at += size + 1) {
        size = strlen(texts.data + at);
        shorten(finder, texts.data + at, &folders);
        vk_list_add(&names, texts.data + at);
    }
    if (names.size)
        qsort(names.data, (size_t)vk_list_count(&names), sizeof(char *), compare_names);
    for (int i = 0; i < vk_list_count(&names); i++)
        if (!i || strcmp(vk_list_at(&names, i), vk_list_at(&names, i - 1)) != 0)
            vk_field_put_text(out, SHADOW, vk_list_at(&names, i));
    out->failed |= trace->shadows.failed || texts.failed || names.failed;
    vk_map_free(&folders);
    vk_buf_free(&texts);
    vk_buf_free(&names);
}

static bool has_foreign_toolkit(struct vk_finder *finder, const char *toolkit)
{
    for (int i = 0; finder->reach == VK_DISK && i < finder->folder_count; i++)
        if (vk_finder_is_foreign(finder, i, toolkit))
            return true;
    return false;
}

void vk_reads_put(struct vk_finder *finder, const struct vk_trace *trace, const char *toolkit,
                  struct vk_buf *out)
{
    vk_field_put_number(out, SIGNATURE, finder->signature);
    put_lookups(finder, trace, out);
    put_shadows(finder, trace, out);
    if (trace->shadows.size && has_foreign_toolkit(finder, toolkit))
        vk_field_put_number(out, FOREIGN_TOOLKIT, 1);
}

void vk_reads_put_own(const struct vk_finder *finder, struct vk_span reads, struct vk_buf *out)
{
    struct vk_span value;
    vk_field_put_number(out, SIGNATURE, finder->signature);
    for (int tag; vk_field_next(&reads, &tag, &value);)
        if (tag == NUMBERS || tag == DIGEST || tag == NAME)
            vk_field_put(out, tag, value);
    vk_field_put_number(out, OF_KERNEL, 1);
}

#define differs(...) vk_fail(VALKERN_ERROR_NOT_FOUND, __VA_ARGS__)

static int unexpected(const struct vk_lookup *lookup)
{
    return differs("it was built without the file %s",
                   lookup->path ? lookup->path : lookup->file->name);
}

struct replay {
    struct vk_finder *finder;
    bool any_toolkit;
    struct vk_buf lookups; /* by their stored numbers; NULL for one that was passed over */
    int met;
    unsigned numbers[3];
    struct vk_span digest;
};

static int compare(struct replay *replay, const struct vk_lookup *lookup)
{
    bool is_new;
    unsigned number = number_of(replay->finder, lookup->file, &replay->met, &is_new);
    if (!lookup->file && (replay->numbers[2] || lookup->unknown))
        return differs(replay->numbers[2] ? "it was built with the file %s, which is not found here"
                                          : "it was built for other files, which lacked %s",
                       lookup->way == VK_IN_TOOLKIT ? lookup->base->name : lookup->name);
    if (lookup->file && !replay->numbers[2])
        return unexpected(lookup);
    if (lookup->file &&
        (number != replay->numbers[2] ||
         (is_new &&
          !vk_span_equal(replay->digest, (struct vk_span){(const char *)&lookup->file->digest,
                                                          sizeof(struct vk_hash)}))))
        return differs("the file %s differs", lookup->path ? lookup->path : lookup->file->name);
    return VALKERN_OK;
}

static int replay_lookup(struct replay *replay, const char *name, struct vk_trace *trace)
{
    unsigned way = replay->numbers[0], number = replay->numbers[1];
    struct vk_lookup *lookup = NULL, *base = NULL;
    if (!name || way >= VK_WAY_COUNT || number > (unsigned)vk_list_count(&replay->lookups) ||
        ((!number || (base = vk_list_at(&replay->lookups, (int)number - 1))) &&
         !vk_way_suits(way, base)))
        return differs("what it read is not recorded in a form that this valkern knows");
    /* A pack does not need the toolkit that it was built with, even if that was named by -I. */
    bool passed_over =
        number && (!base || (way == VK_IN_TOOLKIT && replay->any_toolkit && !base->toolkit));
    int status = passed_over ? VALKERN_OK : vk_find(replay->finder, way, base, name, &lookup);
    if (passed_over)
        replay->met += replay->digest.data != NULL;
    else if (!status && !(status = compare(replay, lookup)))
        status = vk_list_add(&trace->lookups, lookup);
    vk_buf_add(&replay->lookups, &lookup, sizeof(void *));
    replay->digest = (struct vk_span){0};
    return status ? status : vk_buf_status(&replay->lookups);
}

static int replay_shadow(struct vk_finder *finder, const char *name, struct vk_trace *trace)
{
    struct vk_lookup *lookup;
    vk_buf_add(&trace->shadows, name, strlen(name) + 1);
    if (*name && name[strlen(name) - 1] == '/')
        return vk_finder_has_folder(finder, name)
                   ? differs("it was built with no %s on the include path", name)
                   : VALKERN_OK;
    int status = vk_find(finder, VK_ON_PATH, NULL, name, &lookup);
    return status || !lookup->file ? status : unexpected(lookup);
}

int vk_reads_replay(struct vk_finder *finder, struct vk_span reads, const char *toolkit,
                    struct vk_trace *trace)
{
    struct replay replay = {.finder = finder, .any_toolkit = !toolkit};
    struct vk_span rest = reads, value;
    int status = VALKERN_OK;
    if (vk_field_number(vk_field_find(reads, SIGNATURE)) != finder->signature)
        return differs("its #include lines found their files in other places");
    for (int tag; !status && vk_field_next(&rest, &tag, &value);) {
        if (tag == NUMBERS && vk_field_list(value, replay.numbers, 3) != 3)
            replay.numbers[0] = VK_WAY_COUNT;
        else if (tag == DIGEST)
            replay.digest = value;
        else if (tag == NAME)
            status = replay_lookup(&replay, vk_field_text(value), trace);
        else if (tag == SHADOW && vk_field_text(value))
            status = replay_shadow(finder, value.data, trace);
    }
    if (!status && toolkit && finder->reach == VK_DISK && vk_field_find(reads, SHADOW).data &&
        has_foreign_toolkit(finder, toolkit) != !!vk_field_find(reads, FOREIGN_TOOLKIT).data)
        status = differs("it was built with another toolkit's headers");
    if (replay.met)
        vk_finder_unmark(finder);
    vk_buf_free(&replay.lookups);
    return status ? status : vk_buf_status(&trace->shadows);
}

int vk_reads_check(struct vk_finder *finder, struct vk_span reads, const char *toolkit)
{
    struct vk_verdict **link = &finder->verdicts;
    for (; *link; link = &(*link)->next)
        if ((*link)->any_toolkit == !toolkit && vk_span_equal((*link)->reads, reads))
            return (*link)->refusal ? differs("%s", (*link)->refusal) : VALKERN_OK;
    struct vk_trace trace = {0};
    int status =
        reads.size ? vk_reads_replay(finder, reads, toolkit, &trace) : vk_format1_check(finder);
    vk_trace_free(&trace);
    /* A file that could not be read may be readable next time. */
    if (status && status != VALKERN_ERROR_NOT_FOUND)
        return status;
    struct vk_verdict *verdict = vk_arena_alloc(&finder->arena, sizeof *verdict);
    if (verdict) {
        *verdict = (struct vk_verdict){
            .reads = {vk_arena_copy(&finder->arena, reads), reads.size},
            .any_toolkit = !toolkit,
            .refusal = status ? vk_arena_copy(&finder->arena, vk_span_of(valkern_error())) : NULL};
        if (verdict->reads.data && !verdict->refusal == !status)
            *link = verdict;
    }
    return status;
}

bool vk_reads_passed(const struct vk_finder *finder, int index, struct vk_span *reads)
{
    for (const struct vk_verdict *verdict = finder->verdicts; verdict; verdict = verdict->next)
        if (!verdict->refusal && !vk_field_find(verdict->reads, OF_KERNEL).data && !index--) {
            *reads = verdict->reads;
            return true;
        }
    return false;
}
