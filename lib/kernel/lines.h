/* A cubin's line table, for profilers and debuggers.
 *
 * Stored code names the user's files under a folder that does not exist, so that it is the same
 * wherever the tree lies. That folder's name is long, which leaves room to write each file's real
 * place over it when the code is loaded. */
#ifndef VK_KERNEL_LINES_H
#define VK_KERNEL_LINES_H

#include "source/source.h"

#define VK_LINES_ROOT "/valkern-sources"

/* The folder in which the compiler is told that it runs. */
const char *vk_lines_folder(void);

/* Makes a cubin's line tables, if it has any, name the source's files where they are now. A file
 * that is not on disk gets its relative name. */
void vk_lines_locate(struct vk_buf *cubin, const struct vk_source *source);

/* Takes that folder out of the names in PTX. */
void vk_lines_tidy(struct vk_buf *ptx);

#endif
