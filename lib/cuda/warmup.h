/* A context's first launch of code that can call printf() or assert(), as every generic build can,
 * waits for all running kernels. So does its first of code that can call malloc(). */
#ifndef VK_CUDA_WARMUP_H
#define VK_CUDA_WARMUP_H

#include "cuda/context.h"

/* Takes those waits now, in the current context. The heap is set up only if a loaded build uses it,
 * since that takes device memory and fixes the heap's size. */
int vk_warmup(struct vk_context *context);

#endif
