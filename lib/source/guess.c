/* Following #include lines. The files' names, their order and their digests make up stored keys, so
 * for a source that is guessed right they must never change. */
#include "source/guess.h"

#include <stdio.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "source/macros.h"
#include "source/scan.h"

/* An #include or a test that names its header through a macro. */
struct computed {
    struct vk_file *file;
    const char *line;
};

struct guess {
    struct vk_finder *finder;
    struct vk_macros macros;
    struct vk_buf computed;
    struct vk_buf outcomes; /* a byte for each header that was sought */
};

enum { FOUND = 1, ELSEWHERE = 2, WAY_SHIFT = 2 };

int vk_find_included(struct vk_finder *finder, struct vk_lookup *base, const char *name,
                     bool quoted, struct vk_lookup **lookup)
{
    if (*name == '/' || *name == '\\')
        return vk_find(finder, VK_ABSOLUTE, NULL, name, lookup);
    int status = VALKERN_OK;
    if (quoted && !vk_finder_header(finder, name) &&
        ((status = vk_find(finder, VK_BESIDE, base, name, lookup)) || (*lookup)->file))
        return status;
    if ((status = vk_find(finder, VK_ON_PATH, NULL, name, lookup)) || (*lookup)->file)
        return status;
    return quoted && finder->headers.size ? vk_find(finder, VK_IN_MEMORY, base, name, lookup)
                                          : status;
}

/* A file's mark is its depth meanwhile. */
static int note(struct guess *guess, const struct vk_file *from, const struct vk_lookup *lookup)
{
    struct vk_file *file = lookup->file;
    int outcome =
        file ? FOUND | (lookup->home != file->first) * ELSEWHERE | (int)lookup->way << WAY_SHIFT
             : 0;
    vk_buf_add(&guess->outcomes, &(char){(char)outcome}, 1);
    if (file && file->index && !file->mark && (file->mark = from->mark + 1) > VK_MAX_INCLUDE_DEPTH)
        return vk_fail(VALKERN_ERROR_SOURCE, "headers are nested deeper than the limit of %d",
                       VK_MAX_INCLUDE_DEPTH);
    return VALKERN_OK;
}

static int follow(struct guess *guess, const struct vk_file *from, struct vk_span header,
                  bool quoted, struct vk_file **file)
{
    char name[PATH_MAX];
    struct vk_lookup *lookup;
    *file = NULL;
    snprintf(name, sizeof name, "%.*s", (int)header.size, header.data);
    if (vk_is_dialect_header(name))
        return VALKERN_OK;
    int status = vk_find_included(guess->finder, from->first, name, quoted, &lookup);
    if (status)
        return status;
    *file = lookup->file;
    return note(guess, from, lookup);
}

/* A file's digest is that of its text with each header's name in place of its spelling, which ties
 * every #include to one file. What lies before `copied` is in `keyed` already. */
struct pass {
    struct vk_file *file;
    const char *at, *copied;
    struct vk_buf keyed;
};

static int take_header(struct guess *guess, struct pass *pass)
{
    struct vk_span header;
    struct vk_file *file;
    const char *start = vk_scan_header(&pass->at, &header);
    if (!header.data) {
        guess->finder->unsure = true;
        vk_buf_add(&guess->computed, &(struct computed){pass->file, start},
                   sizeof(struct computed));
        return vk_buf_status(&guess->computed);
    }
    int status = follow(guess, pass->file, header, *start == '"', &file);
    if (status)
        return vk_fail(status, "%s:%u: %s", pass->file->path ? pass->file->path : pass->file->name,
                       vk_line_at(pass->file->text.data, start), valkern_error());
    if (file && !vk_span_is(header, file->name)) {
        vk_buf_add(&pass->keyed, pass->copied, (size_t)(start - pass->copied));
        vk_buf_printf(&pass->keyed, "\"%s\"", file->name);
        pass->copied = pass->at;
    }
    return VALKERN_OK;
}

static int scan_file(struct guess *guess, struct vk_file *file)
{
    struct pass pass = {.file = file, .at = file->text.data, .copied = file->text.data};
    int status = VALKERN_OK;
    bool line_start = true;
    for (struct vk_token token; !status && (token = vk_scan(&pass.at)).kind != VK_END;) {
        if (line_start && vk_span_is(token.text, "#")) {
            token = vk_scan(&pass.at);
            if (vk_span_is(token.text, "include"))
                status = take_header(guess, &pass);
            else if (vk_span_is(token.text, "define"))
                vk_macros_define(&guess->macros, pass.at);
            else
                guess->finder->unsure |= vk_span_is(token.text, "include_next");
        } else if (token.kind == VK_NAME && !strncmp(token.text.data, "__has_include", 13)) {
            guess->finder->tests = true;
            if (token.text.size == 13 && vk_span_is((token = vk_scan(&pass.at)).text, "("))
                status = take_header(guess, &pass);
            else
                guess->finder->unsure = true;
        }
        line_start = token.kind == VK_NEWLINE;
    }
    if (pass.copied != file->text.data)
        vk_buf_puts(&pass.keyed, pass.copied);
    file->digest = vk_hash128(pass.keyed.size ? vk_buf_span(&pass.keyed) : file->text);
    status = status ? status : vk_buf_status(&pass.keyed);
    vk_buf_free(&pass.keyed);
    return status;
}

/* A macro's spelling of a header is tied to the file by one more in the key, which no one reads. */
static int add_alias(struct vk_finder *finder, const char *spelled, const struct vk_file *target)
{
    struct vk_buf text = {0};
    if (vk_map_get(&finder->file_names, vk_span_of(spelled)) >= 0)
        return VALKERN_OK;
    vk_buf_printf(&text, "#include \"%s\"\n", target->name);
    struct vk_file alias = {.text.size = text.size, .digest = vk_hash128(vk_buf_span(&text))};
    alias.text.data = vk_arena_take(&finder->arena, &text);
    alias.name = vk_arena_copy(&finder->arena, vk_span_of(spelled));
    return alias.text.data && alias.name
               ? vk_finder_add_file(finder, &alias, &(struct vk_file *){NULL})
               : vk_no_memory();
}

static int follow_computed(struct guess *guess, struct computed computed)
{
    struct vk_buf headers = {0};
    int status = vk_macros_expand(&guess->macros, computed.line, &headers);
    for (size_t at = 0, size; !status && at < headers.size; at += size + 1) {
        char *header = headers.data + at;
        struct vk_file *file;
        size = strlen(header);
        header[size - 1] = 0;
        status = follow(guess, computed.file, vk_span_of(header + 1), *header == '"', &file);
        if (!status && file && !(status = add_alias(guess->finder, header + 1, file)))
            vk_buf_add(&guess->outcomes,
                       &(char[]){(char)(file->index << WAY_SHIFT | FOUND),
                                 (char)(file->index >> 6 << WAY_SHIFT)},
                       2);
    }
    vk_buf_free(&headers);
    return status;
}

/* As NVRTC, in the current folder and then on the path; and last beside the source. */
static int pre_include(struct guess *guess, const char **option)
{
    struct vk_finder *finder = guess->finder;
    struct vk_file *main_file = vk_list_at(&finder->files, 0), *file = NULL;
    struct vk_lookup *lookup;
    char number[16];
    snprintf(number, sizeof number, "%d", vk_list_count(&finder->pre_includes));
    const char *spelled =
        vk_arena_copy(&finder->arena, vk_span_of(*option + strlen(VK_PRE_INCLUDE)));
    int status = vk_list_add(&finder->pre_includes, spelled);
    if (!status && !(status = vk_find(finder, VK_PRE_INCLUDED, NULL, number, &lookup)))
        status = (file = lookup->file) ? note(guess, main_file, lookup) : VALKERN_OK;
    for (int quoted = 0; !status && !file && quoted < 2; quoted++)
        status = follow(guess, main_file, vk_span_of(spelled), quoted, &file);
    if (status || !file)
        return status;
    struct vk_buf renamed = {0};
    vk_buf_printf(&renamed, VK_PRE_INCLUDE "%s", file->name);
    return (*option = vk_arena_take(&finder->arena, &renamed)) ? VALKERN_OK : vk_no_memory();
}

static int follow_all(struct guess *guess, struct vk_options *options)
{
    const struct vk_buf *files = &guess->finder->files;
    int status = VALKERN_OK;
    for (int i = 0; i < options->count && !status; i++) {
        const char **option = &options->list[i];
        guess->finder->unsure |=
            strstr(*option, "-no-source-include") || strstr(*option, "__has_include");
        if ((*option)[1] == 'D')
            vk_macros_define(&guess->macros, *option + 2);
        else if (!strncmp(*option, VK_PRE_INCLUDE, strlen(VK_PRE_INCLUDE)))
            status = pre_include(guess, option);
    }
    /* A header that a macro names may define more macros, so go round until nothing is new. */
    for (int scanned = 0; !status && scanned < vk_list_count(files);) {
        for (struct vk_file *file; !status && scanned < vk_list_count(files); scanned++)
            if ((file = vk_list_at(files, scanned))->first)
                status = scan_file(guess, file);
        const struct computed *computed = (const void *)guess->computed.data;
        for (size_t i = 0; !status && i < guess->computed.size / sizeof *computed; i++)
            status = follow_computed(guess, computed[i]);
    }
    return status;
}

/* Two trees with one identity may still differ in what they lack, or in where a file is linked.
 * Where the scan saw every #include, nothing else matters, so headers in memory can stand for
 * files. */
static int sign(struct guess *guess)
{
    struct vk_finder *finder = guess->finder;
    struct vk_buf *outcomes = &guess->outcomes;
    for (size_t i = 0; !finder->unsure && i < outcomes->size; i++)
        if (!finder->tests || outcomes->data[i] >> WAY_SHIFT != VK_IN_MEMORY)
            outcomes->data[i] &= FOUND | ELSEWHERE;
    for (int i = 0; finder->unsure && i < vk_list_count(&finder->headers); i++) {
        const struct vk_header *header = vk_list_at(&finder->headers, i);
        vk_buf_add(outcomes, header->name, strlen(header->name) + 1);
    }
    finder->signature = vk_hash64(vk_buf_span(outcomes)) | 1;
    return vk_buf_status(outcomes);
}

int vk_guess(struct vk_finder *finder, struct vk_options *options)
{
    struct guess guess = {.finder = finder};
    int status = follow_all(&guess, options);
    if (!status)
        status = sign(&guess);
    finder->guessed = vk_list_count(&finder->files);
    for (int i = 0; i < finder->guessed; i++)
        ((struct vk_file *)vk_list_at(&finder->files, i))->mark = 0;
    vk_macros_free(&guess.macros);
    vk_buf_free(&guess.computed);
    vk_buf_free(&guess.outcomes);
    return status;
}
