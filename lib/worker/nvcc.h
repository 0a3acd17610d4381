/* --compiler=nvcc: the toolkit's nvcc on the file as it is, host code and all. */
#ifndef VK_WORKER_NVCC_H
#define VK_WORKER_NVCC_H

#include "worker/compiler.h"

/* As vk_compile(), but for linking. */
int vk_nvcc_compile(const struct vk_compilation *compilation, const struct vk_toolchain *toolchain,
                    struct vk_trace *trace, struct vk_output *output);

#endif
