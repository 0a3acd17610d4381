/* Which context a launch goes to. */
#include "launch/context.h"

#include <stdint.h>
#include <stdlib.h>

void vk_contexts_init(struct vk_contexts *contexts)
{
    *contexts = (struct vk_contexts){0};
    pthread_mutex_init(&contexts->lock, NULL);
}

void vk_contexts_free(struct vk_contexts *contexts)
{
    for (struct vk_context *context; (context = contexts->list); free(context)) {
        contexts->list = context->next;
        pthread_mutex_destroy(&context->stop);
    }
    if (contexts->retained)
        vk_cuda.cuDevicePrimaryCtxRelease_v2(contexts->retained_device);
    pthread_mutex_destroy(&contexts->lock);
}

/* Retaining each time brings the context back after a reset. One reference is kept. */
static int only_primary(struct vk_contexts *contexts, vk_cu_context *handle)
{
    int count = 0, device = 0,
        status = vk_driver_check(vk_cuda.cuDeviceGetCount(&count), "counting GPUs");
    if (!status && count != 1)
        return vk_fail(VALKERN_ERROR_DRIVER,
                       "this thread has no current CUDA context, and %d GPUs are visible; call "
                       "cudaSetDevice() or cuCtxSetCurrent() first, or pass a stream",
                       count);
    if (!status && !(status = vk_driver_check(vk_cuda.cuDeviceGet(&device, 0), "finding the GPU")))
        status = vk_driver_check(vk_cuda.cuDevicePrimaryCtxRetain(handle, device),
                                 "starting the primary context");
    if (status)
        return status;
    pthread_mutex_lock(&contexts->lock);
    if (contexts->retained)
        vk_cuda.cuDevicePrimaryCtxRelease_v2(device);
    contexts->retained = true;
    contexts->retained_device = device;
    pthread_mutex_unlock(&contexts->lock);
    return VALKERN_OK;
}

static int describe(struct vk_context *context)
{
    int limit = 0;
    vk_cu_result result = vk_cuda.cuCtxGetCurrent(&context->handle);
    if (!result && !(result = vk_cuda.cuCtxGetDevice(&context->device)))
        result = vk_cuda.cuDeviceGetAttribute(
            &limit, VK_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, context->device);
    context->arch = vk_device_arch(context->device);
    context->shared_limit = (unsigned)limit;
    return vk_driver_check(result, "asking about the current context");
}

static int find_or_add(struct vk_contexts *contexts, unsigned long long id,
                       struct vk_context **found)
{
    for (*found = contexts->list; *found; *found = (*found)->next)
        if ((*found)->id == id)
            return VALKERN_OK;
    struct vk_context *context = calloc(1, sizeof *context);
    int status = context ? describe(context) : vk_no_memory();
    if (status) {
        free(context);
        return status;
    }
    pthread_mutex_init(&context->stop, NULL);
    context->id = id;
    context->next = contexts->list;
    *found = contexts->list = context;
    return VALKERN_OK;
}

int vk_context_enter(struct vk_contexts *contexts, vk_cu_stream stream, struct vk_context **context,
                     bool *pushed)
{
    unsigned long long id = 0;
    int status = vk_driver_start();
    *pushed = false;
    if (!status && vk_cuda.cuCtxGetId(NULL, &id)) {
        vk_cu_context handle = NULL;
        /* The three lowest handles are the default streams, which have no context of their own. */
        status = (uintptr_t)stream > 2 ? vk_driver_check(vk_cuda.cuStreamGetCtx(stream, &handle),
                                                         "finding the stream's context")
                                       : only_primary(contexts, &handle);
        if (!status && !(status = vk_driver_check(vk_cuda.cuCtxPushCurrent_v2(handle),
                                                  "entering the context"))) {
            *pushed = true;
            status = vk_driver_check(vk_cuda.cuCtxGetId(NULL, &id), "entering the context");
        }
    }
    if (status)
        return status;
    pthread_mutex_lock(&contexts->lock);
    status = find_or_add(contexts, id, context);
    pthread_mutex_unlock(&contexts->lock);
    return status;
}

void vk_context_leave(bool pushed)
{
    if (pushed)
        vk_cuda.cuCtxPopCurrent_v2(&(vk_cu_context){NULL});
}

bool vk_context_visit(const struct vk_context *context, bool *pushed)
{
    unsigned long long id;
    vk_cu_context primary;
    int active = 0;
    *pushed = false;
    if (!vk_cuda.cuCtxGetId(NULL, &id) && id == context->id)
        return true;
    if (vk_cuda.cuDevicePrimaryCtxGetState(context->device, &(unsigned){0}, &active) || !active ||
        vk_cuda.cuDevicePrimaryCtxRetain(&primary, context->device))
        return false;
    *pushed = !vk_cuda.cuCtxGetId(primary, &id) && id == context->id &&
              !vk_cuda.cuCtxPushCurrent_v2(primary);
    if (!*pushed)
        vk_cuda.cuDevicePrimaryCtxRelease_v2(context->device);
    return *pushed;
}

void vk_context_unvisit(const struct vk_context *context, bool pushed)
{
    vk_context_leave(pushed);
    if (pushed)
        vk_cuda.cuDevicePrimaryCtxRelease_v2(context->device);
}

unsigned vk_capture_relax(void)
{
    unsigned mode = VK_CU_STREAM_CAPTURE_MODE_RELAXED;
    vk_cuda.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void vk_capture_restore(unsigned mode)
{
    vk_cuda.cuThreadExchangeStreamCaptureMode(&mode);
}

bool vk_is_capturing(vk_cu_stream stream)
{
    unsigned state = 0;
    return !vk_cuda.cuStreamIsCapturing(stream, &state) &&
           state == VK_CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

size_t vk_stack_limit(void)
{
    size_t limit = 0;
    return vk_cuda.cuCtxGetLimit(&limit, VK_CU_LIMIT_STACK_SIZE) ? 0 : limit;
}

int vk_stack_raise(struct vk_context *context, size_t bytes)
{
    /* Two threads, even of two handles, must not lower what the other has just set. */
    static pthread_mutex_t raising[16];
    pthread_mutex_t *lock = &raising[(unsigned)context->device % VK_COUNT(raising)];
    pthread_mutex_lock(lock);
    unsigned mode = vk_capture_relax();
    vk_cu_result result = vk_stack_limit() >= bytes ? 0
                                                    : vk_cuda.cuCtxSetLimit(VK_CU_LIMIT_STACK_SIZE,
                                                                            (bytes + 15) / 16 * 16);
    vk_capture_restore(mode);
    pthread_mutex_unlock(lock);
    return vk_driver_check(result, "raising the stack limit");
}

vk_arch vk_likely_arch(void)
{
    int device = 0;
    if (vk_driver_start() || (vk_cuda.cuCtxGetDevice(&device) && vk_cuda.cuDeviceGet(&device, 0)))
        return 0;
    return vk_device_arch(device);
}
