/* A kernel's source and every user header that it can reach.
 *
 * Each file gets a name that does not depend on where the tree lies, and #include lines are
 * rewritten to those names, since NVRTC matches in-memory headers literally. These texts are what
 * is hashed and all that the compiler gets. */
#ifndef VK_SOURCE_SOURCE_H
#define VK_SOURCE_SOURCE_H

#include "base/hash.h"
#include "source/options.h"

struct vk_file {
    const char *name;
    const char *path;    /* where it was read, for messages; NULL if it was not a file */
    struct vk_span text; /* a NUL follows. No data if a pack left the sources out. */
    struct vk_hash digest;
};

struct vk_source {
    struct vk_file *files; /* the main one first */
    int count;
};

/* Reads `path`, or takes `text` under that name. `headers` are as in valkern_spec. Pre-included
 * headers in `options` are renamed there. */
int vk_source_load(struct vk_arena *arena, const char *path, const char *text,
                   const char *const *headers, struct vk_options *options,
                   struct vk_source *source);

/* Whether a header's name starts as those of the CUDA toolkit do. */
bool vk_is_toolkit_name(const char *name);

/* The path of the file with this name if it has one, or else the name. */
struct vk_span vk_source_path(const struct vk_source *source, struct vk_span name);

/* Adds a compiler's log with the user's own paths, as path:line. */
void vk_source_translate(const struct vk_source *source, const char *log, struct vk_buf *out);

#endif
