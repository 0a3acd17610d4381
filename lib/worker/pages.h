/* The files of a view, as NVRTC opens and reads them. A page is one path with its text. */
#ifndef VK_WORKER_PAGES_H
#define VK_WORKER_PAGES_H

#include <stdio.h>
#include <sys/stat.h>

#include "source/finder.h"

struct vk_page {
    const char *path;
    struct vk_span text;
    uint64_t node;             /* the same for every path of one file, as #pragma once needs */
    struct vk_lookup *lookup;  /* whose neighbours it has; NULL if it is not the user's */
    struct vk_lookup *on_path; /* by which an -I folder gave it, if one has */
};

/* Zero-initialized, it is empty. */
struct vk_pages {
    struct vk_arena arena;
    struct vk_buf list;
    struct vk_map paths;
    struct vk_stream *open; /* the latest first */
};

struct vk_page *vk_page_find(const struct vk_pages *pages, const char *path);
/* Takes over the text. A `node` of 0 is a new one. NULL if memory ran out. */
struct vk_page *vk_page_add(struct vk_pages *pages, const char *path, struct vk_buf *text,
                            uint64_t node);
void vk_pages_free(struct vk_pages *pages);

FILE *vk_page_open(struct vk_pages *pages, struct vk_page *page);
void vk_page_describe(const struct vk_page *page, struct stat *info);
/* The user's page that was opened last and is still open, so the one that is being read; or NULL.
 */
struct vk_page *vk_page_current(const struct vk_pages *pages);

/* Adds a text with a #line that gives it this name. No line moves. */
void vk_add_named(struct vk_buf *out, const char *name, const char *text);

#endif
