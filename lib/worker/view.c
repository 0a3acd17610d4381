/* Answering NVRTC's requests. Only fopen() asks anything new: stat() is also called on folders. */
#include "worker/view.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/os.h"
#include "base/text.h"
#include "kernel/lines.h"
#include "source/embedded.h"
#include "source/toolkit.h"

/* A folder of the view is ROOT, a letter for its kind, a number and DEPTH. NVRTC takes two paths
 * for one file if they are equal once ".." is worked out, so ".." must not lead from one to
 * another. */
#define ROOT "/valkern/"
#define DEPTH "/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~/~/"
#define FOLDER ROOT "%c%d" DEPTH
#define OWN_NAME ".valkern"
#define ENTER ROOT "enter.h"
#define LEAVE ROOT "leave.h"
/* The toolkit's headers keep their paths, for debuggers, behind a start that no one else writes. */
#define TOOLKIT "/."

enum kind {
    MAIN = 'm',   /* the main file's folder */
    FOUND = 'f',  /* that of the file that the look-up with this number found */
    HEADER = 'h', /* the header in memory with this number, alone */
    USER = 'u',   /* an -I folder */
    GATE = 'g',
    STAND_INS = 's'
};

struct place {
    char kind;
    int number;
    const char *name;
};

static bool parse(const char *path, struct place *place)
{
    char *end;
    if (strncmp(path, ROOT, strlen(ROOT)) != 0 || !path[strlen(ROOT)])
        return false;
    place->kind = path[strlen(ROOT)];
    place->number = (int)(strtoul(path + strlen(ROOT) + 1, &end, 10) % INT_MAX);
    place->name = strncmp(end, DEPTH, strlen(DEPTH)) ? NULL : end + strlen(DEPTH);
    return place->name != NULL;
}

static void include_own(struct vk_buf *out, enum kind kind, int number)
{
    vk_buf_printf(out, "#include \"" FOLDER OWN_NAME "\"\n", kind, number);
}

void vk_view_include_main(struct vk_buf *out)
{
    include_own(out, MAIN, 0);
}

/* If it is not in the current folder, the main file's neighbour with the option's number includes
 * it. */
void vk_view_include_early(struct vk_buf *out, const struct vk_finder *finder, int number,
                           const char *name)
{
    char key[16];
    snprintf(key, sizeof key, "%d", number);
    const struct vk_lookup *here = vk_recall(finder, VK_PRE_INCLUDED, NULL, key);
    if (!here)
        vk_buf_printf(out, "#include \"%s\"\n", name);
    else if (here->file)
        include_own(out, FOUND, here->index);
    else
        vk_buf_printf(out, "#include \"" FOLDER OWN_NAME "-%d\"\n", MAIN, 0, number);
}

static void *fail(struct vk_view *view, int status)
{
    if (!view->status)
        vk_buf_puts(&view->error, valkern_error());
    view->status = view->status ? view->status : status;
    return NULL;
}

static void *lost(struct vk_view *view, const char *name)
{
    return fail(view, vk_fail(VALKERN_ERROR_COMPILER,
                              "valkern cannot follow this NVRTC's search for %s", name));
}

static struct vk_lookup *ask(struct vk_view *view, enum vk_way way, struct vk_lookup *base,
                             const char *name)
{
    struct vk_lookup *lookup;
    int status = vk_find(view->finder, way, base, name, &lookup);
    return status ? fail(view, status) : lookup;
}

static struct vk_lookup *note(struct vk_view *view, struct vk_lookup *lookup)
{
    if (lookup && lookup->unknown)
        return fail(
            view,
            vk_fail(
                VALKERN_ERROR_SOURCE,
                "this build looks for %s, and the stored source does not say whether that exists; "
                "create the kernel from its files",
                lookup->name));
    if (lookup && (!lookup->guessed || view->inside))
        vk_list_add(&view->trace->lookups, lookup);
    return lookup;
}

static struct vk_page *add_page(struct vk_view *view, const char *path, struct vk_buf *text,
                                uint64_t node)
{
    struct vk_page *page = vk_page_add(&view->pages, path, text, node);
    return page ? page : fail(view, vk_no_memory());
}

static struct vk_page *user_page(struct vk_view *view, const char *path, struct vk_lookup *lookup)
{
    struct vk_page *page = vk_page_find(&view->pages, path);
    struct vk_buf respelled = {0}, text = {0};
    if (page && lookup && page->lookup && page->lookup->file != lookup->file)
        return lost(view, lookup->name);
    if (page || !lookup || !lookup->file)
        return page;
    const struct vk_file *file = lookup->file;
    if (!file->text.data)
        return fail(view,
                    vk_fail(VALKERN_ERROR_COMPILER, "the pack holds no source for %s", file->name));
    if (view->inside)
        vk_hiding_see_toolkit(view->hiding, file->text.data);
    else if (file->index >= view->finder->guessed)
        vk_hiding_see_user(view->hiding, file->text.data);
    if (view->respell && !view->inside)
        view->respell(file->text.data, &respelled);
    vk_add_named(&text, file->name, respelled.data ? respelled.data : file->text.data);
    text.failed |= respelled.failed;
    vk_buf_free(&respelled);
    if ((page = add_page(view, path, &text, 1 + (uint64_t)file->index)))
        page->lookup = lookup;
    return page;
}

/* Stands before a header that is not the user's: it hides the user's macros, and tells the view. */
static struct vk_page *wrapper_page(struct vk_view *view, const char *path, const char *name)
{
    struct vk_buf text = {0};
    vk_buf_printf(
        &text,
        "#line 1 \"valkern\"\n#ifdef val_inside_\n#include_next <%s>\n#else\n#define val_inside_\n"
        "#if __has_include(\"" ENTER "\")\n#endif\n",
        name);
    vk_hiding_write(view->hiding, false, &text);
    vk_buf_printf(&text, "#include_next <%s>\n", name);
    vk_hiding_write(view->hiding, true, &text);
    vk_buf_puts(&text, "#if __has_include(\"" LEAVE "\")\n#endif\n#undef val_inside_\n#endif\n");
    return add_page(view, path, &text, 0);
}

int vk_stand_in_number(const char *name)
{
    const struct vk_embedded *header = vk_embedded_find(vk_embedded_headers, name);
    return header && header - vk_embedded_headers < VK_MOST_STAND_INS
               ? (int)(header - vk_embedded_headers)
               : -1;
}

static bool is_withheld(struct vk_view *view, const char *name)
{
    int number = view->inside || !vk_page_current(&view->pages) ? -1 : vk_stand_in_number(name);
    bool withheld = number >= 0 && view->withheld[number];
    view->withholds |= withheld;
    return withheld;
}

static struct vk_page *stand_in_page(struct vk_view *view, const char *path, const char *spelled)
{
    char name[PATH_MAX];
    struct vk_buf text = {0};
    vk_join_names(name, "", spelled);
    const struct vk_embedded *header = vk_embedded_find(vk_embedded_headers, name);
    if (!header || is_withheld(view, name))
        return NULL;
    vk_hiding_see_toolkit(view->hiding, header->text.data);
    vk_add_named(&text, name, header->text.data);
    return add_page(view, path, &text,
                    (UINT64_C(1) << 20) + (uint64_t)(header - vk_embedded_headers));
}

/* Any other header in the toolkit's folder would be outside the key, so it is not there. */
static bool is_supplied(struct vk_view *view, const char *name)
{
    char path[2 * PATH_MAX];
    struct stat info;
    if (vk_embedded_find(vk_embedded_headers, name))
        return true;
    for (int i = 0; i < view->toolchain->folder_count; i++) {
        snprintf(path, sizeof path, "%s/%s", view->toolchain->folders[i], name);
        if (stat(path, &info) || !S_ISREG(info.st_mode))
            continue;
        if (vk_toolkit_owns(name, path))
            return true;
        vk_buf_printf(&view->strays, "%s%c%s%c", name, 0, view->toolchain->folders[i], 0);
    }
    return false;
}

/* The headers of another toolkit than the compiler's are the user's choice, and part of the key. */
static struct vk_lookup *foreign_header(struct vk_view *view, struct vk_lookup *lookup)
{
    struct vk_finder *finder = view->finder;
    if (!lookup->toolkit ||
        (finder->reach == VK_DISK
             ? !vk_finder_is_foreign(finder, lookup->folder, view->toolchain->folders[0])
             : !vk_recall(finder, VK_IN_TOOLKIT, lookup, "")))
        return NULL;
    return note(view, ask(view, VK_IN_TOOLKIT, lookup, ""));
}

/* A search that starts at a later gate is an #include_next. */
static bool start_search(struct vk_view *view, struct place gate)
{
    const struct vk_page *includer = vk_page_current(&view->pages);
    struct vk_lookup *base = gate.number && includer ? includer->on_path : NULL;
    if (gate.number && (!base || base->folder != gate.number - 1))
        return lost(view, gate.name);
    struct vk_lookup *search = view->search =
        ask(view, base ? VK_NEXT : VK_ON_PATH, base, gate.name);
    if (!search)
        return false;
    view->found = search->file ? search : foreign_header(view, search);
    if (!search->file && !base && (view->inside || search->toolkit || is_supplied(view, gate.name)))
        vk_buf_add(&view->trace->shadows, gate.name, strlen(gate.name) + 1);
    else
        note(view, search);
    return true;
}

static struct vk_page *end_search(struct vk_view *view, const char *path)
{
    struct vk_page *page = user_page(view, path, view->found);
    if (page)
        page->on_path = view->found;
    view->search = NULL;
    return page;
}

static struct vk_page *pass_gate(struct vk_view *view, const char *path, struct place gate)
{
    char behind[PATH_MAX];
    bool goes_on =
        view->search && gate.number == view->gate + 1 && !strcmp(gate.name, view->search->name);
    if (!goes_on && !start_search(view, gate))
        return NULL;
    view->gate = gate.number;
    if (view->found && view->found->file && view->found->folder < gate.number)
        return lost(view, gate.name);
    if (view->inside)
        return NULL;
    if (gate.number == view->finder->folder_count)
        return is_supplied(view, gate.name) && !is_withheld(view, gate.name)
                   ? wrapper_page(view, path, gate.name)
                   : NULL;
    if (!view->found || view->found->way != VK_IN_TOOLKIT || view->found->folder != gate.number)
        return NULL;
    snprintf(behind, sizeof behind, FOLDER "%s", USER, gate.number, gate.name);
    view->inside = true;
    end_search(view, behind);
    view->inside = false;
    return wrapper_page(view, path, gate.name);
}

/* A header in memory has a folder of its own, since it has none of the includer's neighbours. */
static struct vk_page *near_in_memory(struct vk_view *view, const char *path,
                                      struct vk_lookup *base, const char *name)
{
    struct vk_buf text = {0};
    struct vk_lookup *near = ask(view, VK_IN_MEMORY, base, name),
                     *far = near && near->file ? ask(view, VK_ON_PATH, NULL, name) : NULL;
    if (!far || far->file)
        return NULL;
    view->wants_in_memory = true;
    if (!view->in_memory || !note(view, far) || !note(view, near))
        return NULL;
    include_own(&text, FOUND, near->index);
    return add_page(view, path, &text, 0);
}

/* NULL unless the path is a name in the folder of the file that is being read. */
static const char *name_beside(const struct vk_page *includer, const char *path)
{
    size_t length = includer ? (size_t)vk_folder_length(includer->path) : 0;
    return length && !strncmp(path, includer->path, length) ? path + length : NULL;
}

static struct vk_page *beside(struct vk_view *view, const char *path, struct vk_lookup *base,
                              const char *name)
{
    struct vk_lookup *lookup = note(view, ask(view, VK_BESIDE, base, name));
    if (!lookup || lookup->file || !view->finder->headers.size)
        return user_page(view, path, lookup);
    return near_in_memory(view, path, base, name);
}

/* NVRTC remembers where a search ended, so this may be no search at all. Where the scan may have
 * missed an #include, it is noted as one all the same. */
static void revisit(struct vk_view *view, const struct vk_page *page)
{
    const struct vk_page *includer = vk_page_current(&view->pages);
    const char *name = page->lookup ? name_beside(includer, page->path) : NULL;
    if (!name || includer == page ||
        (!view->finder->unsure && includer->lookup->file->index < view->finder->guessed))
        return;
    struct vk_lookup *lookup = ask(view, VK_BESIDE, includer->lookup, name);
    if (lookup && lookup->file == page->lookup->file)
        note(view, lookup);
}

static struct vk_page *own_page(struct vk_view *view, const char *path, struct place place)
{
    struct vk_finder *finder = view->finder;
    struct vk_lookup *main_file = vk_list_at(&finder->lookups, 0);
    struct vk_buf text = {0};
    if (place.kind == FOUND && place.number < vk_list_count(&finder->lookups))
        return user_page(view, path, vk_list_at(&finder->lookups, place.number));
    if (place.kind == HEADER && place.number < vk_list_count(&finder->headers)) {
        const struct vk_header *header = vk_list_at(&finder->headers, place.number);
        return user_page(view, path, note(view, ask(view, VK_ON_PATH, NULL, header->name)));
    }
    if (place.kind == MAIN && !place.name[strlen(OWN_NAME)]) {
        view->has_main = true;
        return user_page(view, path, main_file);
    }
    unsigned long number =
        place.kind == MAIN ? strtoul(place.name + strlen(OWN_NAME "-"), NULL, 10) : ULONG_MAX;
    if (number >= (unsigned long)vk_list_count(&finder->pre_includes))
        return NULL;
    const char *name = vk_list_at(&finder->pre_includes, (int)number);
    const struct vk_lookup *on_path = vk_recall(finder, VK_ON_PATH, NULL, name);
    vk_buf_printf(&text,
                  on_path && on_path->file ? "#line 1 \"--pre-include\"\n#include <%s>\n"
                                           : "#line 1 \"--pre-include\"\n#include \"%s\"\n",
                  name);
    struct vk_page *page = add_page(view, path, &text, 0);
    if (page)
        page->lookup = main_file;
    return page;
}

/* Whether the search in hand has come to this place. */
static bool is_searched(const struct vk_view *view, struct place place)
{
    return place.kind == USER && view->search && place.number == view->gate &&
           !strcmp(place.name, view->search->name);
}

static struct vk_page *find_page(struct vk_view *view, const char *path)
{
    struct place place = {0};
    bool ours = parse(path, &place);
    if (ours && is_searched(view, place))
        return view->found && view->found->folder == place.number ? end_search(view, path) : NULL;
    struct vk_page *page = vk_page_find(&view->pages, path),
                   *includer = vk_page_current(&view->pages);
    if (ours && place.kind == GATE && !page)
        return pass_gate(view, path, place);
    view->search = NULL;
    if (page) {
        revisit(view, page);
        return page;
    }
    if (ours && place.kind == STAND_INS)
        return stand_in_page(view, path, place.name);
    if (ours && place.kind != USER && !strncmp(place.name, OWN_NAME, strlen(OWN_NAME)))
        return own_page(view, path, place);
    const char *name = name_beside(includer, path);
    if (name && (ours || !vk_recall(view->finder, VK_ABSOLUTE, NULL, path)))
        return beside(view, path, includer->lookup, name);
    return ours ? lost(view, place.name)
                : user_page(view, path, note(view, ask(view, VK_ABSOLUTE, NULL, path)));
}

static enum vk_answer open_toolkit(struct vk_view *view, const char *path)
{
    struct vk_buf text = {0};
    if (!view->inside) {
        /* Only by a search that NVRTC remembers from inside. */
        for (int i = 0; i < view->toolchain->folder_count; i++) {
            size_t length = strlen(view->toolchain->folders[i]);
            if (!strncmp(path, view->toolchain->folders[i], length) && path[length] == '/' &&
                vk_toolkit_owns(path + length + 1, path))
                return VK_ASK_THE_SYSTEM;
        }
        return VK_NO_SUCH_FILE;
    }
    if (vk_hiding_any(view->hiding) && !access(path, F_OK) &&
        !vk_text_read(path, VK_MAX_SOURCE_BYTES, &text))
        vk_hiding_see_toolkit(view->hiding, vk_buf_text(&text));
    vk_buf_free(&text);
    return VK_ASK_THE_SYSTEM;
}

static bool is_toolkit_path(const char *path)
{
    return !strncmp(path, TOOLKIT "/", strlen(TOOLKIT "/"));
}

/* While none of the user's files is open, the compiler is about its own business. */
static bool is_system_path(const struct vk_view *view, const char *path)
{
    return *path == '/' && strncmp(path, "/valkern", 8) != 0 && !vk_page_current(&view->pages) &&
           !vk_page_find(&view->pages, path);
}

/* Whatever the compiler writes goes to a file with no name, so nothing is left behind. */
static enum vk_answer open_nameless(struct vk_view *view, const char *path, const char *mode,
                                    FILE **file)
{
    int fd = strcmp(path, VK_VIEW_PRECOMPILED) ? memfd_create("scratch", MFD_CLOEXEC)
                                               : fcntl(view->header, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0 && (lseek(fd, 0, SEEK_SET) || (*mode == 'w' && ftruncate(fd, 0)) ||
                    !(*file = fdopen(fd, mode))))
        vk_close(&fd);
    view->has_header |= *file && !strcmp(path, VK_VIEW_PRECOMPILED);
    return *file ? VK_SERVED : VK_NO_SUCH_FILE;
}

static enum vk_answer open_path(struct vk_interceptor *self, const char *path, const char *mode,
                                FILE **file)
{
    struct vk_view *view = (struct vk_view *)self;
    size_t length = strlen(view->last);
    if (*mode != 'r' || !strcmp(path, VK_VIEW_PRECOMPILED))
        return open_nameless(view, path, mode, file);
    if (is_toolkit_path(path))
        return open_toolkit(view, path + strlen(TOOLKIT));
    if (is_system_path(view, path))
        return VK_ASK_THE_SYSTEM;
    if (!strcmp(path, ENTER) || !strcmp(path, LEAVE)) {
        view->inside = !strcmp(path, ENTER);
        return VK_NO_SUCH_FILE;
    }
    /* The finder has tried that suffix already. */
    if (*path != '/' || !strncmp(path, VK_LINES_ROOT, strlen(VK_LINES_ROOT)) ||
        (!strncmp(path, view->last, length) && !strcmp(path + length, ".stdh")))
        return VK_NO_SUCH_FILE;
    struct vk_page *page = find_page(view, path);
    snprintf(view->last, sizeof view->last, "%s", page ? "" : path);
    if (page && !(*file = vk_page_open(&view->pages, page)))
        fail(view, vk_no_memory());
    return *file ? VK_SERVED : VK_NO_SUCH_FILE;
}

static enum vk_answer describe_path(struct vk_interceptor *self, const char *path,
                                    struct stat *info)
{
    struct vk_view *view = (struct vk_view *)self;
    struct place place;
    const struct vk_page *page = vk_page_find(&view->pages, path);
    bool searching = parse(path, &place) && is_searched(view, place);
    if (!strcmp(path, VK_VIEW_PRECOMPILED))
        return (view->use == VK_USE_HEADER || view->has_header) && !fstat(view->header, info)
                   ? VK_SERVED
                   : VK_NO_SUCH_FILE;
    /* With #pragma once, NVRTC opens nothing that it knows. */
    if (page && searching)
        page = find_page(view, path);
    else if (page)
        revisit(view, page);
    if (page) {
        vk_page_describe(page, info);
        return VK_SERVED;
    }
    return is_toolkit_path(path) || is_system_path(view, path) ? VK_ASK_THE_SYSTEM
                                                               : VK_NO_SUCH_FILE;
}

static void add_text(struct vk_view *view, struct vk_buf *list, struct vk_buf *text)
{
    list->failed |= vk_list_add(list, vk_arena_take(&view->pages.arena, text)) != VALKERN_OK;
}

static void add_folder(struct vk_view *view, struct vk_buf *options, enum kind kind, int number)
{
    struct vk_buf option = {0};
    vk_buf_printf(&option, "-I" FOLDER, kind, number);
    vk_buf_truncate(&option, option.size - 1);
    add_text(view, options, &option);
}

/* NVRTC looks among the headers in memory first, by their names as written. */
void vk_view_prepare(struct vk_view *view, struct vk_buf *options, struct vk_buf *names,
                     struct vk_buf *texts)
{
    struct vk_buf text = {0};
    for (int i = 0; i <= view->finder->folder_count; i++) {
        add_folder(view, options, GATE, i);
        add_folder(view, options, i < view->finder->folder_count ? USER : STAND_INS, i);
    }
    for (int i = 0; i < view->toolchain->folder_count; i++) {
        vk_buf_printf(&text, "-I" TOOLKIT "%s", view->toolchain->folders[i]);
        add_text(view, options, &text);
    }
    for (const struct vk_embedded *header = vk_embedded_headers; header->name; header++)
        if (vk_is_dialect_header(header->name)) {
            vk_list_add(names, header->name);
            vk_list_add(texts, header->text.data);
        }
    for (int i = 0; i < vk_list_count(&view->finder->headers); i++) {
        const struct vk_header *header = vk_list_at(&view->finder->headers, i);
        if (vk_is_dialect_header(header->name))
            continue;
        vk_list_add(names, header->name);
        include_own(&text, HEADER, i);
        add_text(view, texts, &text);
    }
}

void vk_view_begin(struct vk_view *view)
{
    view->interceptor = (struct vk_interceptor){open_path, describe_path, vk_lines_folder()};
    vk_intercept(&view->interceptor);
}

int vk_view_end(struct vk_view *view, bool compiled)
{
    vk_intercept(NULL);
    if (compiled && !view->has_main && view->use != VK_USE_HEADER)
        lost(view, "the source");
    return view->status
               ? vk_fail(view->status, "%s", view->error.size ? view->error.data : "out of memory")
               : VALKERN_OK;
}

static bool explain_stray(const struct vk_view *view, const char *line, size_t length,
                          struct vk_buf *out)
{
    static const char mark[] = VK_MISSED_HEADER;
    const char *message = memmem(line, length, mark, strlen(mark)),
               *strays = vk_buf_text(&view->strays);
    for (const char *name = strays, *folder; message && name < strays + view->strays.size;
         name = folder + strlen(folder) + 1) {
        const char *sought = message + strlen(mark);
        folder = name + strlen(name) + 1;
        if (!vk_span_is((struct vk_span){sought, strcspn(sought, "\"")}, name))
            continue;
        vk_buf_printf(out,
                      "%.*s%s is not one of the CUDA toolkit's own headers: to use it, pass -I%s, "
                      "which makes it part of the key\n",
                      (int)(message - line), line, name, folder);
        return true;
    }
    return false;
}

void vk_view_explain(const struct vk_view *view, const char *log, struct vk_buf *out)
{
    for (size_t length; *log; log += length) {
        log += is_toolkit_path(log) ? strlen(TOOLKIT) : 0;
        length = strcspn(log, "\n");
        length += log[length] != 0;
        if (view->strays.failed || !explain_stray(view, log, length, out))
            vk_buf_add(out, log, length);
    }
}

void vk_view_free(struct vk_view *view)
{
    vk_pages_free(&view->pages);
    vk_buf_free(&view->error);
    vk_buf_free(&view->strays);
}
