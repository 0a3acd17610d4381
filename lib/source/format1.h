/* Builds of format 1 do not say what their compiler read, and the release that wrote them gave
 * NVRTC one flat set of renamed headers. That was right for most sources, and those builds still
 * serve. */
#ifndef VK_SOURCE_FORMAT1_H
#define VK_SOURCE_FORMAT1_H

#include "source/finder.h"

/* Whether that release had a header of this name, so that a user's file got another in the key. */
bool vk_format1_reserves(const char *name);

/* Fails as vk_reads_replay() does if a flat set of headers may have given these files other code.
 */
int vk_format1_check(struct vk_finder *finder);

#endif
