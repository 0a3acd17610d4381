/* The current context's stack limit for each thread. */
#ifndef VK_CUDA_STACK_H
#define VK_CUDA_STACK_H

#include "cuda/context.h"

/* 0 on failure. */
size_t vk_stack_limit(void);
/* The limit as the program left it, before any handle raised it. */
size_t vk_stack_own_limit(const struct vk_context *context);
/* Raises it to at least `bytes`, which waits for every running kernel. */
int vk_stack_raise(const struct vk_context *context, size_t bytes);

#endif
