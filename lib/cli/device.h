/* The driver calls that the demo needs beyond the library's: memory and timing. The tests and
 * benchmarks use them too. */
#ifndef VK_CLI_DEVICE_H
#define VK_CLI_DEVICE_H

#include "cuda/driver.h"

typedef struct CUevent_st *vk_cu_event;

#define VK_DEVICE_CALLS(X)                                                      \
    X(cuCtxSetCurrent, vk_cu_context)                                           \
    X(cuMemGetInfo_v2, size_t *, size_t *)                                      \
    X(cuMemAlloc_v2, vk_cu_pointer *, size_t)                                   \
    X(cuMemFree_v2, vk_cu_pointer)                                              \
    X(cuMemcpyHtoD_v2, vk_cu_pointer, const void *, size_t)                     \
    X(cuMemcpyDtoH_v2, void *, vk_cu_pointer, size_t)                           \
    X(cuMemcpyDtoDAsync_v2, vk_cu_pointer, vk_cu_pointer, size_t, vk_cu_stream) \
    X(cuEventCreate, vk_cu_event *, unsigned)                                   \
    X(cuEventDestroy_v2, vk_cu_event)                                           \
    X(cuEventRecord, vk_cu_event, vk_cu_stream)                                 \
    X(cuEventSynchronize, vk_cu_event)                                          \
    X(cuEventElapsedTime, float *, vk_cu_event, vk_cu_event)

struct vk_device_calls {
#define VK_MEMBER(name, ...) vk_cu_result (*name)(__VA_ARGS__);
    VK_DEVICE_CALLS(VK_MEMBER)
#undef VK_MEMBER
};
extern struct vk_device_calls vk_device;

/* Makes the first GPU's primary context current. */
int vk_device_open(char name[128]);

/* The median time of some runs of `work` on the legacy stream, after one to warm up. */
int vk_device_time(int (*work)(void *context), void *context, double *seconds);

#endif
