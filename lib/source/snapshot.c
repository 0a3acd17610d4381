/* Writing and reading snapshots. The tags are part of the stored formats. */
#include "source/snapshot.h"

#include <stdio.h>
#include <string.h>

#include "base/fields.h"
#include "base/limits.h"

/* Format 1 has only the first three. Each of the others is a record: numbers, then texts. */
enum {
    FILE_NAME = 1,
    FILE_DIGEST = 2,
    FLAT_TEXT = 3,
    SUMMARY,
    FOLDER,
    PRE_INCLUDE,
    FILE_RECORD,
    HEADER,
    LOOKUP
};

struct record {
    uint64_t numbers[8];
    const char *texts[3];
};

static void put_record(struct vk_buf *out, int tag, struct record record)
{
    struct vk_buf fields = {0};
    size_t count = VK_COUNT(record.numbers);
    while (count && !record.numbers[count - 1])
        count--;
    vk_field_put_wide_list(&fields, 0, record.numbers, count);
    for (int i = 0; i < (int)VK_COUNT(record.texts); i++)
        vk_field_put_text(&fields, i + 1, record.texts[i]);
    vk_field_put(out, tag, vk_buf_span(&fields));
    out->failed |= fields.failed;
    vk_buf_free(&fields);
}

static bool read_record(struct vk_span fields, struct record *record)
{
    *record = (struct record){0};
    for (int i = 0; i < (int)VK_COUNT(record->texts); i++)
        record->texts[i] = vk_field_text(vk_field_find(fields, i + 1));
    return vk_field_wide_list(vk_field_find(fields, 0), record->numbers,
                              (int)VK_COUNT(record->numbers)) >= 0;
}

static void put_key(const struct vk_file *file, struct vk_buf *out)
{
    vk_field_put_text(out, FILE_NAME, file->name);
    vk_field_put(out, FILE_DIGEST,
                 (struct vk_span){(const char *)&file->digest, sizeof file->digest});
}

void vk_snapshot_put_guess(const struct vk_finder *finder, struct vk_buf *out)
{
    for (int i = 0; i < finder->guessed; i++)
        put_key(vk_list_at(&finder->files, i), out);
}

struct writer {
    struct vk_finder *finder;
    bool live, with_text;
    int files;
    struct vk_buf *out;
};

static void put_file(struct writer *writer, struct vk_file *file)
{
    if (!file || file->mark)
        return;
    file->mark = ++writer->files;
    put_key(file, writer->out);
    const char *text = writer->with_text ? file->text.data : NULL;
    if (writer->finder->reach == VK_FLAT)
        vk_field_put_text(writer->out, FLAT_TEXT, text);
    else
        put_record(writer->out, FILE_RECORD,
                   writer->live
                       ? (struct record){{file->node[0], file->node[1]}, {text, file->path}}
                       : (struct record){.texts = {text}});
}

static void put_places(const struct writer *writer)
{
    const struct vk_finder *finder = writer->finder;
    put_record(writer->out, SUMMARY,
               (struct record){{finder->signature, (uint64_t)finder->guessed, finder->unsure,
                                finder->tests, writer->live},
                               {writer->live ? finder->start : NULL}});
    for (int i = 0; writer->live && i < finder->folder_count; i++)
        put_record(writer->out, FOLDER, (struct record){.texts = {finder->folders[i].path}});
    for (int i = 0; i < vk_list_count(&finder->pre_includes); i++) {
        char number[16];
        snprintf(number, sizeof number, "%d", i);
        const struct vk_lookup *here = vk_recall(finder, VK_PRE_INCLUDED, NULL, number);
        put_record(writer->out, PRE_INCLUDE,
                   (struct record){.texts = {writer->live || !here || !here->file
                                                 ? vk_list_at(&finder->pre_includes, i)
                                                 : ""}});
    }
}

/* A header that nothing has read is left out of the store, unless a build might yet read it. */
static void put_headers(const struct writer *writer)
{
    for (int i = 0; i < vk_list_count(&writer->finder->headers); i++) {
        const struct vk_header *header = vk_list_at(&writer->finder->headers, i),
                               *holder = header->holder ? header->holder : header;
        uint64_t file = holder->file ? (uint64_t)holder->file->mark : 0;
        if (file || writer->live || writer->finder->unsure)
            put_record(
                writer->out, HEADER,
                (struct record){{file},
                                {header->name, file || !writer->with_text ? NULL : holder->text}});
    }
}

static void put_lookup(const struct writer *writer, const struct vk_lookup *lookup)
{

    put_record(writer->out, LOOKUP,
               (struct record){{lookup->way, lookup->base ? (uint64_t)lookup->base->mark : 0,
                                lookup->file ? (uint64_t)lookup->file->mark : 0, lookup->guessed,
                                (uint64_t)(lookup->folder + 1),
                                lookup->home == lookup ? 0 : (uint64_t)lookup->home->mark,
                                lookup->toolkit},
                               {lookup->name, writer->live ? lookup->path : NULL}});
}

void vk_snapshot_put(struct vk_finder *finder, const struct vk_trace *trace, bool with_text,
                     struct vk_buf *out)
{
    struct writer writer = {finder, !trace && finder->reach == VK_DISK, with_text, 0, out};
    struct vk_buf chosen = {0}, ordered = {0};
    bool flat = finder->reach == VK_FLAT;
    for (int i = 0; !flat && i < vk_list_count(&finder->lookups); i++) {
        const struct vk_lookup *lookup = vk_list_at(&finder->lookups, i);
        if (trace ? lookup->guessed : !lookup->unknown)
            vk_list_add(&chosen, lookup);
    }
    if (trace && !flat)
        vk_buf_add(&chosen, trace->lookups.data, trace->lookups.size);
    vk_lookups_order(&chosen, true, &ordered);
    if (!flat)
        put_places(&writer);
    for (int i = 0; i < finder->guessed; i++)
        put_file(&writer, vk_list_at(&finder->files, i));
    for (int i = 0; i < vk_list_count(&ordered); i++)
        put_file(&writer, ((struct vk_lookup *)vk_list_at(&ordered, i))->file);
    if (!flat)
        put_headers(&writer);
    for (int i = 0; i < vk_list_count(&ordered); i++)
        put_lookup(&writer, vk_list_at(&ordered, i));
    out->failed |= ordered.failed;
    vk_finder_unmark(finder);
    vk_buf_free(&chosen);
    vk_buf_free(&ordered);
}

struct reader {
    struct vk_finder *finder;
    bool merging;
    bool shifted; /* its -I folders are in other places than the finder's */
    int guessed;
    struct vk_file draft;
    struct vk_buf files, lookups; /* by their stored numbers */
    struct vk_buf folders;
};

static int malformed(void)
{
    return vk_fail(VALKERN_ERROR_FILE, "a stored kernel's description is malformed");
}

static int contradiction(const char *name)
{
    return vk_fail(VALKERN_ERROR_NOT_FOUND, "the file %s differs", name);
}

/* Sets *item to the one with that stored number, or to NULL for 0. */
static bool numbered(const struct vk_buf *list, uint64_t number, void *item)
{
    void *found = number && number <= (uint64_t)vk_list_count(list)
                      ? vk_list_at(list, (int)number - 1)
                      : NULL;
    memcpy(item, &found, sizeof found);
    return found || !number;
}

static int take_file(struct reader *reader, const struct record *record)
{
    struct vk_finder *finder = reader->finder;
    struct vk_file draft = reader->draft, *file = NULL;
    int number = vk_list_count(&reader->files), status = VALKERN_OK;
    reader->draft = (struct vk_file){0};
    if (!draft.name || number >= 2 * VK_MAX_FILES)
        return malformed();
    draft.text = record->texts[0] ? vk_span_of(record->texts[0]) : (struct vk_span){0};
    draft.path = record->texts[1];
    memcpy(draft.node, record->numbers, sizeof draft.node);
    int known = !reader->merging ? -1
                : number < finder->guessed
                    ? number
                    : vk_map_get(&finder->file_names, vk_span_of(draft.name));
    if (known >= 0 &&
        vk_hash_equal((file = vk_list_at(&finder->files, known))->digest, draft.digest))
        file->text = file->text.data ? file->text : draft.text;
    else
        status = vk_finder_add_file(finder, &draft, &file);
    finder->bytes += known < 0 ? draft.text.size : 0;
    return status ? status : vk_list_add(&reader->files, file);
}

static int take_lookup(struct reader *reader, const struct record *record)
{
    struct vk_finder *finder = reader->finder;
    const uint64_t *n = record->numbers;
    struct vk_lookup draft = {.way = (enum vk_way)(n[0] % VK_WAY_COUNT),
                              .name = record->texts[0],
                              .path = record->texts[1],
                              .guessed = n[3],
                              .folder = (int)(n[4] % (VK_MAX_OPTIONS + 1)) - 1,
                              .toolkit = n[6]},
                     *lookup;
    if (!draft.name || !numbered(&reader->lookups, n[1], &draft.base) ||
        !numbered(&reader->files, n[2], &draft.file) ||
        !numbered(&reader->lookups, n[5], &draft.home) ||
        (draft.home && draft.home->file != draft.file) || !vk_way_suits(draft.way, draft.base) ||
        (finder->reach == VK_DISK && draft.folder >= vk_list_count(&reader->folders)))
        return malformed();
    if (finder->reach != VK_DISK && draft.folder >= finder->folder_count)
        finder->folder_count = draft.folder + 1;
    int status = VALKERN_OK;
    lookup = vk_recall(finder, draft.way, draft.base, draft.name);
    reader->shifted |= lookup && lookup->file && lookup->folder != draft.folder;
    if (!lookup && reader->shifted && draft.folder >= 0)
        status = vk_fail(VALKERN_ERROR_NOT_FOUND, "their -I folders differ");
    else if (!lookup)
        status = vk_finder_add_lookup(finder, &draft, &lookup);
    else if (lookup->file != draft.file)
        status = contradiction((draft.file ? draft.file : lookup->file)->name);
    return status ? status : vk_list_add(&reader->lookups, lookup);
}

static int take_summary(struct reader *reader, const struct record *record)
{
    struct vk_finder *finder = reader->finder;
    if (reader->merging)
        return finder->signature == record->numbers[0]
                   ? VALKERN_OK
                   : vk_fail(VALKERN_ERROR_NOT_FOUND,
                             "their #include lines found their files in other places");
    finder->signature = record->numbers[0];
    reader->guessed = (int)(record->numbers[1] % (2 * VK_MAX_FILES));
    finder->unsure = record->numbers[2];
    finder->tests = record->numbers[3];
    finder->reach = record->numbers[4] ? VK_DISK : VK_SNAPSHOT;
    finder->start = record->texts[0];
    return reader->files.size ? malformed() : VALKERN_OK;
}

static int take_record(struct reader *reader, int tag, const struct record *record)
{
    struct vk_header header = {.name = record->texts[0], .text = record->texts[1]};
    if (tag == SUMMARY)
        return take_summary(reader, record);
    if (tag == FILE_RECORD)
        return take_file(reader, record);
    if (tag == LOOKUP)
        return take_lookup(reader, record);
    if (!record->texts[0])
        return malformed();
    if (tag == HEADER)
        return numbered(&reader->files, record->numbers[0], &header.file)
                   ? vk_finder_add_header(reader->finder, header)
                   : malformed();
    return reader->merging
               ? VALKERN_OK
               : vk_list_add(tag == FOLDER ? &reader->folders : &reader->finder->pre_includes,
                             record->texts[0]);
}

/* In format 1 a file has no record: it ends with its text, if any. */
static int end_flat_file(struct reader *reader, const char *text)
{
    if (reader->finder->reach != VK_FLAT || !reader->draft.name)
        return VALKERN_OK;
    if (text && !vk_hash_equal(vk_hash128(vk_span_of(text)), reader->draft.digest))
        return malformed();
    return take_file(reader, &(struct record){.texts = {text}});
}

static int take_field(struct reader *reader, int tag, struct vk_span value)
{
    struct record record;
    int status = tag == FILE_NAME || tag == FLAT_TEXT
                     ? end_flat_file(reader, tag == FLAT_TEXT ? vk_field_text(value) : NULL)
                     : VALKERN_OK;
    if (tag == FILE_NAME && !(reader->draft.name = vk_field_text(value)))
        return malformed();
    if (tag == FILE_DIGEST && value.size == sizeof reader->draft.digest)
        memcpy(&reader->draft.digest, value.data, value.size);
    if (tag >= SUMMARY && tag <= LOOKUP)
        return read_record(value, &record) ? take_record(reader, tag, &record) : malformed();
    return status;
}

/* Format 1 rewrote each #include to the name of its file, so as headers in memory they find each
 * other. */
static int complete_flat(struct vk_finder *finder)
{
    int status = VALKERN_OK;
    finder->guessed = vk_list_count(&finder->files);
    for (int i = 0; !status && i < finder->guessed; i++) {
        struct vk_file *file = vk_list_at(&finder->files, i);
        if (!(status = vk_finder_add_header(
                  finder, (struct vk_header){.name = file->name, .file = file})) &&
            !i)
            status = vk_finder_add_lookup(
                finder,
                &(struct vk_lookup){.name = "", .file = file, .folder = -1, .guessed = true},
                &(struct vk_lookup *){NULL});
    }
    return status;
}

static int complete(struct reader *reader)
{
    struct vk_finder *finder = reader->finder;
    if (finder->reach == VK_FLAT)
        return complete_flat(finder);
    const struct vk_lookup *first = finder->lookups.size ? vk_list_at(&finder->lookups, 0) : NULL;
    if (!reader->guessed || reader->guessed > vk_list_count(&finder->files) || !first ||
        first->way != VK_MAIN_FILE || first->file != vk_list_at(&finder->files, 0))
        return malformed();
    finder->guessed = reader->guessed;
    return finder->reach == VK_DISK
               ? vk_finder_set_folders(finder, (const void *)reader->folders.data,
                                       vk_list_count(&reader->folders))
               : VALKERN_OK;
}

int vk_snapshot_take(struct vk_finder *finder, struct vk_span fields)
{
    struct reader reader = {.finder = finder, .merging = finder->guessed > 0};
    struct vk_span value;
    int status =
        (fields.data = vk_arena_copy(&finder->arena, fields)) ? VALKERN_OK : vk_no_memory();
    for (int tag; !status && vk_field_next(&fields, &tag, &value);)
        status = take_field(&reader, tag, value);
    if (!status && !(status = end_flat_file(&reader, NULL)) && !reader.merging)
        status = complete(&reader);
    vk_buf_free(&reader.files);
    vk_buf_free(&reader.lookups);
    vk_buf_free(&reader.folders);
    return status;
}
