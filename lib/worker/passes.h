/* A compile by NVRTC, which may take several runs. */
#ifndef VK_WORKER_PASSES_H
#define VK_WORKER_PASSES_H

#include "worker/compiler.h"

/* As vk_compile(), but for linking. */
int vk_nvrtc_compile(const struct vk_compilation *compilation, const struct vk_toolchain *toolchain,
                     struct vk_trace *trace, struct vk_output *output);

#endif
