/* Telling the CUDA toolkit's own headers from the user's. They belong to the toolchain: if they
 * were in a kernel's key, a pack would miss wherever the toolkit is absent or newer. */
#ifndef VK_SOURCE_TOOLKIT_H
#define VK_SOURCE_TOOLKIT_H

#include <stdbool.h>
#include <sys/stat.h>

/* Whether a folder is a toolkit's. `mark` then tells its installation from another. */
bool vk_is_toolkit_folder(const char *folder, struct stat *mark);

/* Whether the file at `path`, which is `name` in a toolkit's folder, came with the toolkit. That
 * folder may be /usr/include, and other libraries are often unpacked into it. */
bool vk_toolkit_owns(const char *name, const char *path);
/* Whether it could, by its name alone. */
bool vk_is_toolkit_name(const char *name);

#endif
