/* A kernel's source and the user's headers around it: the scan's guess, which makes its key, and
 * the finder, which answers for all the rest. These functions take the finder's lock. */
#ifndef VK_SOURCE_SOURCE_H
#define VK_SOURCE_SOURCE_H

#include "source/finder.h"
#include "source/options.h"

/* Zero-initialized, it is empty. */
struct vk_source {
    struct vk_file *files; /* the guess, with the main one first */
    int count;
    struct vk_finder *finder;
    uint64_t place; /* a hash of where it looks for more */
};

/* Each of these initializes the source, which must be freed also after a failure. */

/* Reads `path`, or takes `text` under that name. `headers` are as in valkern_spec. Pre-included
 * headers in `options` are renamed there, in text that lasts as long as the source. */
int vk_source_load(struct vk_source *source, const char *path, const char *text,
                   const char *const *headers, struct vk_options *options);
/* From what either of the next two wrote, or from nothing. */
int vk_source_decode(struct vk_source *source, struct vk_span fields);
void vk_source_free(struct vk_source *source);

/* Adds all that a worker needs. */
void vk_source_put(const struct vk_source *source, struct vk_buf *out);
/* Adds to `files`, unless that is NULL, what the store keeps of the source of a build with these
 * reads, and to `own_reads` what tells that from the same guess among other files. */
int vk_source_put_stored(const struct vk_source *source, struct vk_span reads, bool with_text,
                         struct vk_buf *files, struct vk_buf *own_reads);

/* As vk_reads_check() and vk_reads_passed(). */
int vk_source_check(const struct vk_source *source, struct vk_span reads, const char *toolkit);
bool vk_source_passed(const struct vk_source *source, int index, struct vk_span *reads);

/* For two stored sources with one guess: leaves in `into` what both know. Fails with NOT_FOUND if
 * they contradict each other, and `into` is then only good for freeing. */
int vk_source_merge(struct vk_source *into, struct vk_source *other);

/* Whether no file on disk can affect it. */
bool vk_source_is_in_memory(const struct vk_source *source);

/* Adds the path of each file that has been read, and of each that has been sought in vain, with its
 * NUL. */
void vk_source_list_inputs(const struct vk_source *source, struct vk_buf *read,
                           struct vk_buf *absent);

/* The path of the file with this name if it has one, or else the name. */
struct vk_span vk_source_path(const struct vk_source *source, struct vk_span name);

/* Adds a compiler's log with the user's own paths, as path:line. */
void vk_source_translate(const struct vk_source *source, const char *log, struct vk_buf *out);

#endif
