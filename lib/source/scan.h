/* Splitting CUDA source into tokens, just well enough to find directives and names. */
#ifndef VK_SOURCE_SCAN_H
#define VK_SOURCE_SCAN_H

#include "base/buf.h"

enum vk_token_kind { VK_END, VK_NEWLINE, VK_NAME, VK_LITERAL, VK_MARK };

struct vk_token {
    enum vk_token_kind kind;
    struct vk_span text;
};

/* Takes the next token from text that ends in a NUL, passing over spaces, comments and spliced
 * lines. A mark is one character. */
struct vk_token vk_scan(const char **at);
/* The same, but also passes over line ends. */
struct vk_token vk_scan_on(const char **at);

/* Returns where the next token starts. If that is "name" or <name>, it is taken and `header` is the
 * name; otherwise that has no data. */
const char *vk_scan_header(const char **at, struct vk_span *header);

/* Finds the next header that a macro or __has_include is given in an #if or #elif. At the text's
 * start `header` has no data; later both are as the last call left them. */
bool vk_scan_test(const char **at, struct vk_span *header);

/* Adds, after commas, the names of the kernels that the text defines with VAL_KERNEL, or else with
 * __global__. Returns whether `wanted` is among them. */
bool vk_scan_kernels(const char *text, bool dialect, struct vk_span wanted, struct vk_buf *names);

#endif
