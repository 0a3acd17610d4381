/* Looking ahead in CUDA source, for code that reads it with scan.h. */
#ifndef VK_SOURCE_BRACKETS_H
#define VK_SOURCE_BRACKETS_H

#include "base/text.h"
#include "source/scan.h"

/* The first character of the next token, on any line; NUL at the end. */
char vk_peek(const char *at);

/* Where the round or square bracket that comes next is closed, or else the text ends. */
const char *vk_past_brackets(const char *at);

/* Whether a token is one of the words that follow. */
#define VK_IS_AMONG(token, ...)                        \
    (vk_name_index((const char *const[]){__VA_ARGS__}, \
                   VK_COUNT(((const char *const[]){__VA_ARGS__})), token) >= 0)

#endif
