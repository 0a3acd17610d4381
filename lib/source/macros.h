/* What `#include MACRO` may stand for. Without the compiler it is unknown which definitions are in
 * force, so every one is tried. A header too many costs only its hash, and one too few is left to
 * the compiler. */
#ifndef VK_SOURCE_MACROS_H
#define VK_SOURCE_MACROS_H

#include "base/arena.h"
#include "base/map.h"

/* Zero-initialized, it is empty. */
struct vk_macros {
    struct vk_buf list;
    struct vk_map latest; /* each name's last definition among the first `indexed` */
    int indexed;
    bool gave_up; /* the last expansion met a macro that it could not follow */
};

/* `definition` is what follows #define, up to the end of its line. It must outlive `macros`. */
void vk_macros_define(struct vk_macros *macros, const char *definition);
void vk_macros_free(struct vk_macros *macros);

/* Adds to `headers` each "name" or <name> that the line may expand to, followed by a NUL. `line` is
 * what follows `#include` or `__has_include(`. */
int vk_macros_expand(struct vk_macros *macros, const char *line, struct vk_buf *headers);

#endif
