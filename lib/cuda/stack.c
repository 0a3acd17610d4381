/* Raising the stack limit. The records are the process's, since handles share contexts. */
#include "cuda/stack.h"

static struct raise {
    pthread_mutex_t lock; /* so that no thread lowers what another has just set */
    unsigned long long context_id;
    size_t from, to;
} raises[64];

size_t vk_stack_limit(void)
{
    size_t limit = 0;
    return vk_cuda.cuCtxGetLimit(&limit, VK_CU_LIMIT_STACK_SIZE) ? 0 : limit;
}

static size_t own_limit(const struct raise *last, const struct vk_context *context)
{
    size_t limit = vk_stack_limit();
    return last->context_id == context->id && last->to == limit ? last->from : limit;
}

size_t vk_stack_own_limit(const struct vk_context *context)
{
    struct raise *last = &raises[context->id % VK_COUNT(raises)];
    pthread_mutex_lock(&last->lock);
    size_t limit = own_limit(last, context);
    pthread_mutex_unlock(&last->lock);
    return limit;
}

int vk_stack_raise(const struct vk_context *context, size_t bytes)
{
    struct raise *last = &raises[context->id % VK_COUNT(raises)];
    vk_cu_result result = 0;
    pthread_mutex_lock(&last->lock);
    if (vk_stack_limit() < bytes) {
        size_t from = own_limit(last, context);
        unsigned mode = vk_capture_relax();
        result = vk_cuda.cuCtxSetLimit(VK_CU_LIMIT_STACK_SIZE, (bytes + 15) / 16 * 16);
        vk_capture_restore(mode);
        last->context_id = context->id;
        last->from = from;
        last->to = vk_stack_limit();
    }
    pthread_mutex_unlock(&last->lock);
    return vk_driver_check(result, "raising the stack limit");
}
