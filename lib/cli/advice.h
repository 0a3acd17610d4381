/* What `warm` says of a variant that was built, but may not run as its user expects. */
#ifndef VK_CLI_ADVICE_H
#define VK_CLI_ADVICE_H

#include "base/log.h"
#include "store/entry.h"

/* `block` is the value of --block, or NULL. Fails only if that is wrong, with ARGUMENT. */
int vk_advise(struct vk_log *log, const struct vk_entry *variant, const char *block);

#endif
