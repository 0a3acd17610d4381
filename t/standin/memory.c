/* The stand-in's allocations and variables. Copies happen at once. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "inside.h"

struct block {
    struct block *next, *next_of_all, **link_of_all;
    char *symbol; /* NULL for an allocation */
    unsigned long long id;
    size_t size;
    char bytes[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block *all;
static unsigned long long last_id;

static struct block *add_block(struct block **list, size_t size)
{
    struct block *block = calloc(1, sizeof *block + size);
    if (!block)
        abort();
    *block = (struct block){*list, all, &all, NULL, ++last_id, size};
    if (all)
        all->link_of_all = &block->next_of_all;
    return *list = all = block;
}

static void remove_block(struct block **link)
{
    struct block *block = *link;
    *link = block->next;
    if ((*block->link_of_all = block->next_of_all))
        block->next_of_all->link_of_all = block->link_of_all;
    free(block->symbol);
    free(block);
}

void free_blocks(struct block **list)
{
    pthread_mutex_lock(&lock);
    while (*list)
        remove_block(list);
    pthread_mutex_unlock(&lock);
}

/* Returns the host's pointer to these bytes if one block has them all, and its id. */
static char *locate(vk_cu_pointer address, size_t size, unsigned long long *id)
{
    pthread_mutex_lock(&lock);
    struct block *block = all;
    while (block && (size > block->size || address - (uintptr_t)block->bytes > block->size - size))
        block = block->next_of_all;
    *id = block ? block->id : 0;
    pthread_mutex_unlock(&lock);
    return block ? block->bytes + (address - (uintptr_t)block->bytes) : NULL;
}

char *variable_of(vk_cu_module module, const char *symbol, size_t *bytes)
{
    const char *start;
    if (!image_variable(&module->image, symbol, &start, bytes))
        return NULL;
    pthread_mutex_lock(&lock);
    struct block *block = module->variables;
    while (block && strcmp(block->symbol, symbol) != 0)
        block = block->next;
    if (!block) {
        block = add_block(&module->variables, *bytes);
        block->symbol = strdup(symbol);
        if (start)
            memcpy(block->bytes, start, *bytes);
    }
    pthread_mutex_unlock(&lock);
    return block->bytes;
}

vk_cu_result cuModuleGetGlobal_v2(vk_cu_pointer *address, size_t *bytes, vk_cu_module module,
                                  const char *symbol)
{
    size_t size = 0;
    char *variable = variable_of(module, symbol, &size);
    if (address)
        *address = (uintptr_t)variable;
    if (bytes)
        *bytes = size;
    return variable ? 0 : NOT_FOUND;
}

vk_cu_result cuMemAlloc_v2(vk_cu_pointer *address, size_t size)
{
    vk_cu_context context;
    if (check_current() || cuCtxGetCurrent(&context))
        return INVALID_CONTEXT;
    if (size > 1 << 20)
        return NOT_SUPPORTED;
    pthread_mutex_lock(&lock);
    *address = (uintptr_t)add_block(&context->allocations, size)->bytes;
    pthread_mutex_unlock(&lock);
    return 0;
}

vk_cu_result cuMemFree_v2(vk_cu_pointer address)
{
    vk_cu_context context;
    if (check_current() || cuCtxGetCurrent(&context))
        return INVALID_CONTEXT;
    pthread_mutex_lock(&lock);
    struct block **link = &context->allocations;
    while (*link && (uintptr_t)(*link)->bytes != address)
        link = &(*link)->next;
    bool found = *link;
    if (found)
        remove_block(link);
    pthread_mutex_unlock(&lock);
    return found ? 0 : INVALID_VALUE;
}

vk_cu_result cuPointerGetAttribute(void *id, unsigned attribute, vk_cu_pointer address)
{
    return attribute == 7 && locate(address, 1, id) ? 0 : INVALID_VALUE;
}

vk_cu_result cuMemcpyHtoDAsync_v2(vk_cu_pointer address, const void *from, size_t size,
                                  vk_cu_stream stream)
{
    char *to = locate(address, size, &(unsigned long long){0});
    if (check_current() || !to || !from)
        return INVALID_VALUE;
    if (!capture_copy(stream, to, from, size))
        memcpy(to, from, size);
    return 0;
}

vk_cu_result cuMemcpyDtoDAsync_v2(vk_cu_pointer to, vk_cu_pointer from, size_t size,
                                  vk_cu_stream stream)
{
    return cuMemcpyHtoDAsync_v2(to, locate(from, size, &(unsigned long long){0}), size, stream);
}
