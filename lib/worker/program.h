/* What NVRTC is given for one build: a short main source that includes the user's, the kernel's
 * name as an expression, and the options. */
#ifndef VK_WORKER_PROGRAM_H
#define VK_WORKER_PROGRAM_H

#include "worker/compiler.h"

struct vk_draft {
    struct vk_arena *arena;
    const struct vk_definition *definition;
    void (*respell)(const char *text, struct vk_buf *out); /* as in vk_compilation */
    struct vk_buf source, name;
    struct vk_buf options, macros; /* of pointers */
    int pre_includes;
};

void vk_draft_add_option(struct vk_draft *draft, const char *option);
void vk_draft_add_user_option(struct vk_draft *draft, const char *option);
void vk_draft_include_source(struct vk_draft *draft);
/* Initializes `program`, with its parts in the draft's arena, and frees the rest of the draft. */
int vk_draft_finish(struct vk_draft *draft, struct vk_compilation *program);

/* A value for vk_compilation.prefix: 0 unless a precompiled header would pay. */
uint64_t vk_program_prefix(const struct vk_definition *definition);

#endif
