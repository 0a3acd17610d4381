/* Following #include lines. */
#include "source/source.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/map.h"
#include "base/os.h"
#include "base/text.h"
#include "source/embedded.h"
#include "source/macros.h"
#include "source/scan.h"

/* What tells one header from another, whatever path led to it. */
struct place {
    dev_t device;
    ino_t inode;
    const char *memory;
};

struct found {
    struct vk_file file;
    int depth;
};

/* An #include that names its header through a macro. */
struct computed {
    int file;
    const char *line;
};

struct loader {
    struct vk_arena *arena, scratch;
    const char *const *headers;
    const struct vk_options *options;
    struct vk_buf found, computed;
    struct vk_map by_name, by_place; /* into `found` */
    struct vk_map in_memory;         /* into `headers` */
    struct vk_macros macros;
    size_t bytes;
};

static int count_of(const struct loader *loader)
{
    return (int)(loader->found.size / sizeof(struct found));
}

static struct found *file_at(const struct loader *loader, int index)
{
    return (struct found *)(void *)loader->found.data + index;
}

static int find_name(const struct loader *loader, const char *name)
{
    return vk_map_get(&loader->by_name, vk_span_of(name));
}

static int add_found(struct loader *loader, const struct found *found)
{
    int status = vk_map_put(&loader->by_name, vk_span_of(found->file.name), count_of(loader));
    vk_buf_add(&loader->found, found, sizeof *found);
    return status ? status : vk_buf_status(&loader->found);
}

static int put_copy(struct loader *loader, struct vk_map *map, struct vk_span key, int index)
{
    return vk_map_put(map, (struct vk_span){vk_arena_copy(&loader->scratch, key), key.size}, index);
}

/* Joins a name to the folder of another, without "." and with ".." only at the start. */
static void join_names(char out[PATH_MAX], const char *beside, const char *name)
{
    char joined[PATH_MAX];
    snprintf(joined, sizeof joined, "%.*s%s", vk_folder_length(beside), beside, name);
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

/* A name that can stand between quotes, and that no other file has. */
static const char *unique_name(struct loader *loader, const char *wanted)
{
    char name[PATH_MAX + 16];
    size_t length = (size_t)snprintf(name, PATH_MAX, "%.4000s", *wanted ? wanted : "kernel.cu");
    for (char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '"' || *at == '\\' || *at == '\xff')
            *at = '_';
    for (int n = 2; find_name(loader, name) >= 0 || vk_embedded_find(vk_embedded_headers, name);
         n++)
        snprintf(name + length, 16, "~%d", n);
    return vk_arena_copy(loader->arena, vk_span_of(name));
}

/* Adds a file, unless it is there: the one at `path`, or else place.memory. */
static int add_file(struct loader *loader, const char *name, const char *path, struct place place,
                    int depth, int *index)
{
    struct vk_span key = {(const char *)&place, sizeof place};
    if ((*index = vk_map_get(&loader->by_place, key)) >= 0)
        return VALKERN_OK;
    if ((*index = count_of(loader)) >= VK_MAX_FILES)
        return vk_fail(VALKERN_ERROR_SOURCE, "more headers than the limit of %d", VK_MAX_FILES);
    if (depth > VK_MAX_INCLUDE_DEPTH)
        return vk_fail(VALKERN_ERROR_SOURCE, "headers are nested deeper than the limit of %d",
                       VK_MAX_INCLUDE_DEPTH);
    struct vk_buf text = {0};
    int status = path ? vk_text_read(path, VK_MAX_SOURCE_BYTES, &text)
                      : vk_text_clean(name, vk_span_of(place.memory), &text);
    if (!status && (loader->bytes += text.size) > VK_MAX_SOURCE_BYTES)
        status = vk_fail(VALKERN_ERROR_SOURCE,
                         "the source and its headers are larger than the limit of %s bytes",
                         vk_digits(VK_MAX_SOURCE_BYTES).text);
    struct found found = {.depth = depth, .file.text.size = text.size};
    found.file.text.data = vk_arena_take(&loader->scratch, &text);
    found.file.name = unique_name(loader, name);
    found.file.path = path ? vk_arena_copy(loader->arena, vk_span_of(path)) : NULL;
    if (status || !found.file.text.data || !found.file.name || (path && !found.file.path))
        return status ? status : vk_no_memory();
    status = put_copy(loader, &loader->by_place, key, *index);
    return status ? status : add_found(loader, &found);
}

bool vk_is_toolkit_name(const char *name)
{
    static const char starts[] =
        "cuda cub/ thrust/ nv/ crt/ cooperative_groups curand vector_ device_ driver_ sm_ surface_ "
        "texture_ builtin_types.h channel_descriptor.h common_functions.h cuComplex.h "
        "host_config.h host_defines.h library_types.h math_constants.h math_functions.h mma.h "
        "nvfunctional";
    struct vk_span start;
    for (const char *rest = starts; vk_next_item(&rest, ' ', &start);)
        if (!strncmp(name, start.data, start.size))
            return true;
    return false;
}

/* A program may well pass -I for the toolkit. Those headers belong to the toolchain: hashing them
 * would make a pack miss where the toolkit is absent or newer. */
static bool in_toolkit(const char *folder, const char *name)
{
    static const char *const marks[] = {"cuda_runtime_api.h", "../cuda_runtime_api.h"};
    char path[PATH_MAX];
    for (size_t i = 0; i < VK_COUNT(marks) && vk_is_toolkit_name(name); i++)
        if (snprintf(path, sizeof path, "%s/%s", folder, marks[i]) < PATH_MAX &&
            !access(path, F_OK))
            return true;
    return false;
}

/* Of two headers with one name, the first counts. */
static int index_memory(struct loader *loader)
{
    int status = VALKERN_OK;
    for (int i = 0; !status && loader->headers && loader->headers[i]; i += 2) {
        char name[PATH_MAX];
        join_names(name, "", loader->headers[i]);
        if (!loader->headers[i + 1])
            status =
                vk_fail(VALKERN_ERROR_ARGUMENT, "the header %s has no text: headers come in pairs",
                        loader->headers[i]);
        else if (vk_map_get(&loader->in_memory, vk_span_of(name)) < 0)
            status = put_copy(loader, &loader->in_memory, vk_span_of(name), i + 1);
    }
    return status;
}

static int try_memory(struct loader *loader, const char *name, int depth, int *index)
{
    int at = vk_map_get(&loader->in_memory, vk_span_of(name));
    return at < 0 ? VALKERN_OK
                  : add_file(loader, name, NULL, (struct place){.memory = loader->headers[at]},
                             depth, index);
}

static int try_disk(struct loader *loader, const char *name, struct vk_span folder,
                    const char *spelled, int depth, int *index)
{
    char path[PATH_MAX];
    struct stat info;
    const char *slash = folder.size && folder.data[folder.size - 1] != '/' ? "/" : "";
    if (snprintf(path, sizeof path, "%.*s%s%s", (int)folder.size, folder.data, slash, spelled) >=
            PATH_MAX ||
        stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return VALKERN_OK;
    return add_file(loader, name, path, (struct place){info.st_dev, info.st_ino, NULL}, depth,
                    index);
}

/* Finds a header as a compiler would. *index stays -1 for one that is not the user's. */
static int resolve(struct loader *loader, int from, struct vk_span header, bool quoted, int *index)
{
    char spelled[PATH_MAX], near[PATH_MAX], far[PATH_MAX];
    const struct found includer = *file_at(loader, from);
    int depth = includer.depth + 1, status = VALKERN_OK;
    *index = -1;
    snprintf(spelled, sizeof spelled, "%.*s", (int)header.size, header.data);
    for (char *at = spelled; (at = strchr(at, '\\'));)
        *at = '/';
    if (*spelled == '/')
        return try_disk(loader, vk_base_name(spelled), vk_span_of(""), spelled, depth, index);
    join_names(near, includer.file.name, spelled);
    join_names(far, "", spelled);
    bool ours = vk_embedded_find(vk_embedded_headers, far);
    if (ours && (!quoted || !strncmp(far, "valkern/", 8)))
        return VALKERN_OK;
    if (quoted)
        status = try_memory(loader, near, depth, index);
    if (!status && *index < 0 && quoted && includer.file.path) {
        struct vk_span folder = {includer.file.path, (size_t)vk_folder_length(includer.file.path)};
        status = try_disk(loader, near, folder, spelled, depth, index);
    }
    if (!status && *index < 0)
        status = try_memory(loader, far, depth, index);
    for (int i = 0; !status && *index < 0 && !ours && i < loader->options->folder_count; i++)
        if (!in_toolkit(loader->options->folders[i], far))
            status = try_disk(loader, far, vk_span_of(loader->options->folders[i]), spelled, depth,
                              index);
    return status;
}

static int fail_at(const struct vk_file *file, const char *at, int status)
{
    unsigned line = 1;
    for (const char *c = file->text.data; c < at; c++)
        line += *c == '\n';
    return vk_fail(status, "%s:%u: %s", file->path ? file->path : file->name, line,
                   valkern_error());
}

/* A file's text on its way to `out`. What lies before `copied` is there already. */
struct rewrite {
    int file;
    const char *at, *copied;
    struct vk_buf out;
};

static int take_header(struct loader *loader, struct rewrite *r)
{
    const char *line = r->at, *start = vk_scan(&line).text.data;
    if (*start != '"' && *start != '<') {
        vk_buf_add(&loader->computed, &(struct computed){r->file, start}, sizeof(struct computed));
        return vk_buf_status(&loader->computed);
    }
    struct vk_span header = {start + 1, strcspn(start + 1, *start == '"' ? "\"\n" : ">\n")};
    if (!header.data[header.size] || header.data[header.size] == '\n')
        return VALKERN_OK;
    r->at = header.data + header.size + 1;
    int index, status = resolve(loader, r->file, header, *start == '"', &index);
    if (status)
        return fail_at(&file_at(loader, r->file)->file, start, status);
    if (index >= 0 && !vk_span_is(header, file_at(loader, index)->file.name)) {
        vk_buf_add(&r->out, r->copied, (size_t)(start - r->copied));
        vk_buf_printf(&r->out, "\"%s\"", file_at(loader, index)->file.name);
        r->copied = r->at;
    }
    return VALKERN_OK;
}

static int scan_file(struct loader *loader, int index)
{
    const char *text = file_at(loader, index)->file.text.data, *stop = strchr(text, 0xff);
    if (stop)
        return fail_at(
            &file_at(loader, index)->file, stop,
            vk_fail(VALKERN_ERROR_SOURCE,
                    "NVRTC takes the byte 0xff for the end of the file; save it as UTF-8"));
    struct rewrite r = {.file = index, .at = text, .copied = text};
    int status = VALKERN_OK;
    bool line_start = true;
    for (struct vk_token token; !status && (token = vk_scan(&r.at)).kind != VK_END;) {
        if (line_start && vk_span_is(token.text, "#")) {
            token = vk_scan(&r.at);
            if (vk_span_is(token.text, "include"))
                status = take_header(loader, &r);
            else if (vk_span_is(token.text, "define"))
                vk_macros_define(&loader->macros, r.at);
        } else if (vk_span_is(token.text, "__has_include")) {
            if (vk_span_is((token = vk_scan(&r.at)).text, "("))
                status = take_header(loader, &r);
        }
        line_start = token.kind == VK_NEWLINE;
    }
    vk_buf_puts(&r.out, r.copied);
    struct vk_file *file = &file_at(loader, index)->file;
    file->text.size = r.out.size;
    file->text.data = vk_arena_take(loader->arena, &r.out);
    return status || file->text.data ? status : vk_no_memory();
}

/* A macro's text cannot be rewritten, so its spelling becomes a header that includes the real one.
 */
static int add_alias(struct loader *loader, const char *spelled, int target)
{
    struct vk_buf text = {0};
    vk_buf_printf(&text, "#include \"%s\"\n", file_at(loader, target)->file.name);
    struct found alias = {.file.text.size = text.size, .depth = -1};
    alias.file.text.data = vk_arena_take(loader->arena, &text);
    alias.file.name = vk_arena_copy(loader->arena, vk_span_of(spelled));
    if (!alias.file.text.data || !alias.file.name)
        return vk_no_memory();
    int taken = find_name(loader, spelled);
    if (taken == target ||
        (taken >= 0 && vk_span_equal(file_at(loader, taken)->file.text, alias.file.text)))
        return VALKERN_OK;
    if (taken >= 0 || vk_embedded_find(vk_embedded_headers, spelled))
        return vk_fail(VALKERN_ERROR_SOURCE,
                       "%s is included through a macro, and elsewhere that name "
                       "means another file: give its folder in the macro",
                       spelled);
    return add_found(loader, &alias);
}

static int follow_computed(struct loader *loader, struct computed computed)
{
    struct vk_buf headers = {0};
    int status = vk_macros_expand(&loader->macros, computed.line, &headers);
    for (size_t at = 0, size; !status && at < headers.size; at += size + 1) {
        char *header = headers.data + at;
        int index;
        size = strlen(header);
        header[size - 1] = 0;
        status = resolve(loader, computed.file, vk_span_of(header + 1), *header == '"', &index);
        if (!status && index >= 0)
            status = add_alias(loader, header + 1, index);
    }
    vk_buf_free(&headers);
    return status;
}

static int pre_include(struct loader *loader, const char **option)
{
    const char *spelled = *option + strlen(VK_PRE_INCLUDE);
    int index = -1,
        status = try_disk(loader, vk_base_name(spelled), vk_span_of(""), spelled, 1, &index);
    if (!status && index < 0)
        status = resolve(loader, 0, vk_span_of(spelled), true, &index);
    if (status || index < 0)
        return status;
    struct vk_buf renamed = {0};
    vk_buf_printf(&renamed, VK_PRE_INCLUDE "%s", file_at(loader, index)->file.name);
    return (*option = vk_arena_take(loader->arena, &renamed)) ? VALKERN_OK : vk_no_memory();
}

static int follow_all(struct loader *loader)
{
    int status = VALKERN_OK;
    for (int i = 0; i < loader->options->count && !status; i++) {
        const char **option = &loader->options->list[i];
        if ((*option)[1] == 'D')
            vk_macros_define(&loader->macros, *option + 2);
        else if (!strncmp(*option, VK_PRE_INCLUDE, strlen(VK_PRE_INCLUDE)))
            status = pre_include(loader, option);
    }
    /* A header that a macro names may define more macros, so go round until nothing is new. */
    for (int scanned = 0; !status && scanned < count_of(loader);) {
        for (; !status && scanned < count_of(loader); scanned++)
            if (file_at(loader, scanned)->depth >= 0)
                status = scan_file(loader, scanned);
        const struct computed *computed = (const void *)loader->computed.data;
        for (size_t i = 0; !status && i < loader->computed.size / sizeof *computed; i++)
            status = follow_computed(loader, computed[i]);
    }
    return status;
}

int vk_source_load(struct vk_arena *arena, const char *path, const char *text,
                   const char *const *headers, struct vk_options *options, struct vk_source *source)
{
    struct loader loader = {.arena = arena, .headers = headers, .options = options};
    struct place place = {.memory = text};
    struct stat info;
    if (!text && stat(path, &info) == 0)
        place = (struct place){info.st_dev, info.st_ino, NULL};
    int index, status = index_memory(&loader);
    if (!status)
        status = add_file(&loader, vk_base_name(path), text ? NULL : path, place, 0, &index);
    if (!status)
        status = follow_all(&loader);
    source->count = status ? 0 : count_of(&loader);
    if (!status &&
        !(source->files = vk_arena_alloc(arena, (size_t)source->count * sizeof *source->files)))
        status = vk_no_memory();
    for (int i = 0; !status && i < source->count; i++) {
        source->files[i] = file_at(&loader, i)->file;
        source->files[i].digest = vk_hash128(source->files[i].text);
    }
    vk_arena_free(&loader.scratch);
    vk_buf_free(&loader.found);
    vk_buf_free(&loader.computed);
    vk_map_free(&loader.by_name);
    vk_map_free(&loader.by_place);
    vk_map_free(&loader.in_memory);
    vk_macros_free(&loader.macros);
    return status;
}

struct vk_span vk_source_path(const struct vk_source *source, struct vk_span name)
{
    for (int i = 0; i < source->count; i++)
        if (source->files[i].path && vk_span_is(name, source->files[i].name))
            return vk_span_of(source->files[i].path);
    return name;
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
