/* Compiler options, sorted into those that are part of a kernel's identity and those that only say
 * where things are. */
#ifndef VK_SOURCE_OPTIONS_H
#define VK_SOURCE_OPTIONS_H

#include "base/arena.h"
#include "source/arch.h"

#define VK_PRE_INCLUDE "--pre-include="

#define VK_NVCC "--compiler=nvcc"

struct vk_options {
    /* One spelling and order: -D and -U by name, --compiler, then the others as they were given. */
    const char **list;
    int count;
    const char **folders; /* -I */
    int folder_count;
    vk_arch target; /* -arch */
};

/* Whether the option's value is the next word, as in "-D X". */
bool vk_option_takes_next(const char *option);

/* Whether it asks for relocatable code. */
bool vk_option_relocates(const char *option);
bool vk_options_want_nvcc(const struct vk_options *options);

int vk_options_parse(struct vk_arena *arena, const char *const *given, struct vk_options *options);

#endif
