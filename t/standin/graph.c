/* The stand-in's graphs: each a chain of launches, copies and child graphs, for one thread. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "inside.h"

enum { KERNEL = 0, COPY = 1, CHILD = 4 };

struct CUgraphNode_st {
    vk_cu_node next, origin; /* the latter is the node that this is a copy of */
    unsigned type;
    struct vk_cu_kernel_node kernel;
    void *args[32];
    _Alignas(16) char values[2048];
    void *to;
    const void *from;
    size_t bytes;
    vk_cu_graph child;
};

struct CUgraph_st {
    vk_cu_graph older; /* a list of all, so that they are no leak */
    vk_cu_node nodes;
};

static vk_cu_graph graphs;

vk_cu_graph new_graph(void)
{
    vk_cu_graph graph = calloc(1, sizeof *graph);
    if (!graph)
        abort();
    graph->older = graphs;
    return graphs = graph;
}

static vk_cu_node add_node(vk_cu_graph graph, unsigned type)
{
    vk_cu_node *link = &graph->nodes;
    while (*link)
        link = &(*link)->next;
    if (!(*link = calloc(1, sizeof **link)))
        abort();
    (*link)->type = type;
    return *link;
}

/* As in the real driver, the node's old arguments are gone before the new ones are read. */
static vk_cu_result set_kernel(vk_cu_node node, const struct vk_cu_kernel_node *given)
{
    const struct image_kernel *kernel = &given->function->kernel;
    char *values = memset(node->values, 0xff, sizeof node->values);
    size_t offsets[VK_COUNT(node->args) + 1] = {0};
    if (kernel->param_count > (int)VK_COUNT(node->args))
        return NOT_SUPPORTED;
    for (int i = 0; i < kernel->param_count; i++) {
        if ((offsets[i + 1] = offsets[i] + (kernel->params[i] + 15UL) / 16 * 16) >
            sizeof node->values)
            return NOT_SUPPORTED;
        memcpy(values + offsets[i], given->args[i], kernel->params[i]);
    }

    for (int i = 0; i < kernel->param_count; i++)
        node->args[i] = node->values + offsets[i];
    node->kernel = *given;
    node->kernel.args = node->args;
    return 0;
}

static bool is_captured(vk_cu_stream stream)
{
    return (uintptr_t)stream > 2 && stream->capturing;
}

bool capture_kernel(vk_cu_stream stream, const struct vk_cu_kernel_node *node)
{
    return is_captured(stream) && !set_kernel(add_node(stream->graph, KERNEL), node);
}

bool capture_copy(vk_cu_stream stream, void *to, const void *from, size_t bytes)
{
    if (!is_captured(stream))
        return false;
    vk_cu_node node = add_node(stream->graph, COPY);
    node->to = to;
    node->from = from;
    node->bytes = bytes;
    return true;
}

vk_cu_result cuGraphClone(vk_cu_graph *copy, vk_cu_graph graph)
{
    *copy = new_graph();
    for (vk_cu_node node = graph->nodes; node; node = node->next) {
        vk_cu_node twin = add_node(*copy, node->type);
        *twin = *node;
        twin->next = NULL;
        twin->origin = node;
        if (node->type == KERNEL)
            set_kernel(twin, &node->kernel);
        if (node->type == CHILD)
            cuGraphClone(&twin->child, node->child);
    }
    return 0;
}

vk_cu_result cuGraphDestroy(vk_cu_graph graph)
{
    for (vk_cu_node node; (node = graph->nodes); free(node))
        graph->nodes = node->next;
    return 0;
}

vk_cu_result cuGraphGetNodes(vk_cu_graph graph, vk_cu_node *nodes, size_t *count)
{
    size_t found = 0;
    for (vk_cu_node node = graph->nodes; node && (!nodes || found < *count); node = node->next)
        if (found++, nodes)
            nodes[found - 1] = node;
    *count = found;
    return 0;
}

vk_cu_result cuGraphNodeGetType(vk_cu_node node, unsigned *type)
{
    *type = node->type;
    return 0;
}

vk_cu_result cuGraphChildGraphNodeGetGraph(vk_cu_node node, vk_cu_graph *child)
{
    return (*child = node->child) ? 0 : INVALID_VALUE;
}

vk_cu_result cuGraphKernelNodeGetParams_v2(vk_cu_node node,
                                           struct CUDA_KERNEL_NODE_PARAMS_v2_st *params)
{
    memcpy(params, &node->kernel, sizeof node->kernel);
    return node->type == KERNEL ? 0 : INVALID_VALUE;
}

vk_cu_result cuGraphKernelNodeSetParams_v2(vk_cu_node node,
                                           const struct CUDA_KERNEL_NODE_PARAMS_v2_st *params)
{
    return node && node->type == KERNEL ? set_kernel(node, (const void *)params) : INVALID_VALUE;
}

static vk_cu_node twin_in(vk_cu_graph_exec exec, vk_cu_node node)
{
    vk_cu_node twin = ((vk_cu_graph)exec)->nodes;
    while (twin && twin->origin != node)
        twin = twin->next;
    return twin;
}

vk_cu_result cuGraphExecKernelNodeSetParams_v2(vk_cu_graph_exec exec, vk_cu_node node,
                                               const struct CUDA_KERNEL_NODE_PARAMS_v2_st *params)
{
    return cuGraphKernelNodeSetParams_v2(twin_in(exec, node), params);
}

vk_cu_result cuGraphExecChildGraphNodeSetParams(vk_cu_graph_exec exec, vk_cu_node node,
                                                vk_cu_graph child)
{
    vk_cu_node twin = twin_in(exec, node);
    return twin && twin->child ? cuGraphClone(&twin->child, child) : INVALID_VALUE;
}

vk_cu_graph standin_graph(vk_cu_stream stream)
{
    return stream->graph;
}

vk_cu_graph standin_nest(vk_cu_graph child)
{
    vk_cu_graph graph = new_graph();
    cuGraphClone(&add_node(graph, CHILD)->child, child);
    return graph;
}

vk_cu_graph_exec standin_instantiate(vk_cu_graph graph)
{
    vk_cu_graph copy;
    cuGraphClone(&copy, graph);
    return (vk_cu_graph_exec)copy;
}

vk_cu_result standin_replay(vk_cu_graph_exec exec, void (*after)(void))
{
    vk_cu_result result = 0;
    for (vk_cu_node node = ((vk_cu_graph)exec)->nodes; node && !result; node = node->next) {
        if (node->type == COPY)
            memcpy(node->to, node->from, node->bytes);
        else if (node->type == CHILD)
            result = standin_replay((vk_cu_graph_exec)node->child, after);
        else if (!(result = run_kernel(&node->kernel, NULL)) && after)
            after();
    }
    return result;
}
