/* Moving an instantiated graph's nodes from generic builds to their variants. */
#ifndef VK_LAUNCH_GRAPH_H
#define VK_LAUNCH_GRAPH_H

#include "launch/handles.h"

/* As valkern_graph_update(), once the driver's extras are known to be there. */
int vk_graph_update(valkern_cache *cache, vk_cu_graph graph, vk_cu_graph_exec exec,
                    size_t *pending);

#endif
