/* Public structs grow at their end, and a program passes the size that it was compiled with. */
#ifndef VK_API_STRUCTS_H
#define VK_API_STRUCTS_H

#include "base/error.h"

/* Each copies the caller's struct into one of today's size, with zeros for the members that it
 * lacks. They fail with ARGUMENT for a size that no release has had. */
int vk_take_spec(valkern_spec *spec, const valkern_spec *given);
int vk_take_config(valkern_config *config, const valkern_config *given);

/* Copies as much as the caller's struct has room for. */
int vk_give_counters(valkern_counters *given, const valkern_counters *counters);

#endif
