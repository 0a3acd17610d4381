/* Keeping the user's -D macros from the toolkit's headers, which use names such as T and
 * BLOCK_THREADS themselves. NVRTC has no push_macro, so a hidden macro is undefined before such a
 * header and defined again from its option after it. */
#ifndef VK_WORKER_HIDING_H
#define VK_WORKER_HIDING_H

#include "base/buf.h"
#include "base/limits.h"

struct vk_hiding {
    const char *const *macros; /* -D and -U options, sorted by name */
    int count;
    struct vk_shown {
        bool redefined[VK_MAX_OPTIONS]; /* by the user, so its option may not be its value */
        bool tested[VK_MAX_OPTIONS];    /* by a toolkit header, whose switch it therefore is */
        bool hide_tested;
    } shown;
    bool changed; /* a macro that was hidden should not have been */
};

/* Whether a -D or -U option is known by its name for one of the toolkit's switches. */
bool vk_is_toolkit_macro(const char *option);
/* Adds a -D or -U option as a #define or #undef line. */
void vk_add_directive(struct vk_buf *out, const char *option);

bool vk_hiding_any(const struct vk_hiding *hiding);
bool vk_hiding_shows_tested(const struct vk_hiding *hiding);
/* These take note of a file's text. */
void vk_hiding_see_user(struct vk_hiding *hiding, const char *text);
void vk_hiding_see_toolkit(struct vk_hiding *hiding, const char *text);

/* Adds the lines that come before such a header or, with `restore`, after it. */
void vk_hiding_write(const struct vk_hiding *hiding, bool restore, struct vk_buf *out);

#endif
