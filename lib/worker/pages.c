/* Pages, and the streams that read them. */
#include "worker/pages.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "source/scan.h"

struct vk_stream {
    struct vk_stream *next;
    struct vk_pages *pages;
    struct vk_page *page;
    size_t at;
};

struct vk_page *vk_page_find(const struct vk_pages *pages, const char *path)
{
    int index = vk_map_get(&pages->paths, vk_span_of(path));
    return index < 0 ? NULL : vk_list_at(&pages->list, index);
}

struct vk_page *vk_page_add(struct vk_pages *pages, const char *path, struct vk_buf *text,
                            uint64_t node)
{
    int index = vk_list_count(&pages->list);
    struct vk_page draft = {.path = vk_arena_copy(&pages->arena, vk_span_of(path)),
                            .text.size = text->size,
                            .node = node ? node : (UINT64_C(1) << 24) + (uint64_t)index};
    draft.text.data = vk_arena_take(&pages->arena, text);
    struct vk_page *page =
        draft.path && draft.text.data ? vk_arena_alloc(&pages->arena, sizeof *page) : NULL;
    if (!page || vk_list_add(&pages->list, page) ||
        vk_map_put(&pages->paths, vk_span_of(draft.path), index))
        return NULL;
    *page = draft;
    return page;
}

void vk_pages_free(struct vk_pages *pages)
{
    for (struct vk_stream *stream = pages->open; stream; stream = stream->next)
        stream->pages = NULL;
    vk_arena_free(&pages->arena);
    vk_buf_free(&pages->list);
    vk_map_free(&pages->paths);
}

static ssize_t read_stream(void *cookie, char *room, size_t size)
{
    struct vk_stream *stream = cookie;
    size_t left = stream->pages ? stream->page->text.size - stream->at : 0;
    size = size < left ? size : left;
    if (size)
        memcpy(room, stream->page->text.data + stream->at, size);
    stream->at += size;
    return (ssize_t)size;
}

static int seek_stream(void *cookie, off64_t *offset, int whence)
{
    struct vk_stream *stream = cookie;
    size_t size = stream->pages ? stream->page->text.size : 0;
    *offset += (off64_t)(whence == SEEK_CUR ? stream->at : whence == SEEK_END ? size : 0);
    if ((uint64_t)*offset > size)
        return -1;
    stream->at = (size_t)*offset;
    return 0;
}

static int close_stream(void *cookie)
{
    struct vk_stream *stream = cookie;
    if (stream->pages) {
        struct vk_stream **link = &stream->pages->open;
        while (*link != stream)
            link = &(*link)->next;
        *link = stream->next;
    }
    free(stream);
    return 0;
}

FILE *vk_page_open(struct vk_pages *pages, struct vk_page *page)
{
    struct vk_stream *stream = malloc(sizeof *stream);
    FILE *file =
        stream ? fopencookie(stream, "r",
                             (cookie_io_functions_t){read_stream, NULL, seek_stream, close_stream})
               : NULL;
    if (!file) {
        free(stream);
        return NULL;
    }
    *stream = (struct vk_stream){pages->open, pages, page, 0};
    pages->open = stream;
    return file;
}

/* No disk has this device's number, and no time enters the code. */
void vk_page_describe(const struct vk_page *page, struct stat *info)
{
    *info = (struct stat){.st_dev = 0x7fffffff,
                          .st_ino = page->node,
                          .st_mode = S_IFREG | 0444,
                          .st_nlink = 1,
                          .st_size = (off_t)page->text.size,
                          .st_mtim.tv_sec = 1};
}

struct vk_page *vk_page_current(const struct vk_pages *pages)
{
    const struct vk_stream *stream = pages->open;
    while (stream && !stream->page->lookup)
        stream = stream->next;
    return stream ? stream->page : NULL;
}

/* Where the line after an include guard's #if starts, or else the text. */
static const char *inside_guard(const char *text)
{
    const char *at = text, *inside = NULL;
    int depth = 0;
    for (struct vk_token token; (token = vk_scan_on(&at)).kind != VK_END;) {
        struct vk_span word =
            vk_span_is(token.text, "#") ? vk_scan(&(const char *){at}).text : vk_span_of("");
        bool opens = !strncmp(word.data, "if", 2);
        if ((!depth && (inside || !opens)) || (depth == 1 && !strncmp(word.data, "el", 2)))
            return text;
        depth += opens - vk_span_is(word, "endif");
        while (vk_scan(&at).kind > VK_NEWLINE)
            continue;
        inside = inside ? inside : at;
    }
    return inside ? inside : text;
}

/* Before a guard, the #line would make NVRTC read the file again at each #include. */
void vk_add_named(struct vk_buf *out, const char *name, const char *text)
{
    const char *start = inside_guard(text);
    vk_buf_add(out, text, (size_t)(start - text));
    vk_buf_printf(out, "#line %u \"%s\"\n", vk_line_at(text, start), name);
    vk_buf_puts(out, start);
}
