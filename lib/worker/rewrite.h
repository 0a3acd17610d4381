/* The two changes that the worker makes to a user's files. Neither moves a line. */
#ifndef VK_WORKER_REWRITE_H
#define VK_WORKER_REWRITE_H

#include "kernel/definition.h"

/* Whether a -D or -U option is one of the toolkit's own switches, which its headers must see. Any
 * other is kept from them, since they use names such as T and BLOCK_THREADS themselves. */
bool vk_is_toolkit_macro(const char *option);

/* Adds a -D or -U option as a #define or #undef line. */
void vk_add_directive(struct vk_buf *out, const char *option);

/* Copies the definition's files into the arena. Each #include of a toolkit header goes through a
 * new file that hides `macros`, which are -D and -U options, from it. With `guard`, sizeof and
 * reinterpret_cast are respelled for guards.cuh. Returns NULL if memory ran out. */
const struct vk_source *vk_rewrite(struct vk_arena *arena, const struct vk_definition *definition,
                                   const char *const *macros, size_t count, bool guard);

#endif
