/* What nvcc gives a source unasked, and NVRTC does not: M_PI, uint, sqrt(int), __host__ helpers.
 *
 * A source that compiles as it stands gets none of it, so it pays nothing, and its own definitions
 * of such names clash with none of ours. After a failure the log says what to supply. */
#ifndef VK_WORKER_SUPPLY_H
#define VK_WORKER_SUPPLY_H

#include <stdint.h>

#include "base/buf.h"

/* A set, which is empty at 0. */
typedef uint32_t vk_supplies;

/* Adds what may mend the errors in NVRTC's log. True if that is more than there was, and another
 * compile is worth a try. */
bool vk_supplies_extend(vk_supplies *supplies, const char *log);

/* Adds pointers to the options for such a compile: those for the supplies, and then `given`. */
void vk_supplies_options(vk_supplies supplies, const char *const *given, int count,
                         struct vk_buf *options);

#endif
