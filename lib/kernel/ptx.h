/* Questions about a kernel that only its PTX answers. The kernel named `symbol` includes the
 * functions and variables that it reaches. */
#ifndef VK_KERNEL_PTX_H
#define VK_KERNEL_PTX_H

#include "base/hash.h"

/* Whether it has recursive or indirect calls, whose stack no figure in the cubin counts. If memory
 * runs out, the answer is yes. */
bool vk_ptx_recurses(const char *ptx, const char *symbol);

/* A hash of the code and the data, apart from names, line numbers and the parameters' types. */
int vk_ptx_fingerprint(const char *ptx, const char *symbol, struct vk_hash *hash);

/* A hash of the set of source lines that have code in the whole PTX, but for the dialect's own. */
int vk_ptx_hash_lines(const char *ptx, struct vk_hash *hash);

#endif
