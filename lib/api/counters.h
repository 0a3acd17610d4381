/* The counters, for the program and for the table at close. */
#ifndef VK_API_COUNTERS_H
#define VK_API_COUNTERS_H

#include "launch/handles.h"

void vk_add_counters(valkern_counters *sum, const valkern_kernel *kernel);
/* Prints them as a table, if the log asks for that. No other thread is using the handle. */
void vk_log_counters(valkern_cache *cache);

#endif
