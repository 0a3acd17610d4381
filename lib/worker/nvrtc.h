/* NVRTC, loaded at run time. This is the only code that calls it. */
#ifndef VK_WORKER_NVRTC_H
#define VK_WORKER_NVRTC_H

#include "compile/toolchain.h"
#include "kernel/definition.h"

struct vk_compilation {
    const char *source;
    const struct vk_source *headers; /* beside the embedded ones */
    const char *name;                /* the kernel, as a C++ expression */
    const char *const *options;
    int option_count;
    vk_arch arch;
    /* If not 0, compiles with this same number differ only after the source's #include lines, and
     * can share a precompiled header. */
    uint64_t prefix;
};

struct vk_output {
    struct vk_buf log, symbol, cubin, ptx;
};

/* Fails with COMPILER. */
int vk_nvrtc_load(const struct vk_toolchain *toolchain);
/* 1000 * major + 10 * minor. */
unsigned vk_nvrtc_version(void);
int vk_nvrtc_archs(unsigned *archs, int most);

/* Fails with SOURCE, and then only the log says why. */
int vk_nvrtc_compile(const struct vk_compilation *compilation, struct vk_output *output);
void vk_output_free(struct vk_output *output);

#endif
