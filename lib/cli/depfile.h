/* warm --depfile: a Make rule with all that a pack depends on. */
#ifndef VK_CLI_DEPFILE_H
#define VK_CLI_DEPFILE_H

#include "cli/work.h"

int vk_write_depfile(const struct vk_work *work, const char *path, const char *pack);

#endif
