/* What a compiler is given for one build, and what it gives back. */
#ifndef VK_WORKER_COMPILER_H
#define VK_WORKER_COMPILER_H

#include "compile/toolchain.h"
#include "kernel/definition.h"
#include "source/reads.h"

struct vk_compilation {
    const struct vk_definition *definition;
    const char *source;                         /* a short main source, which includes the user's */
    const char *name;                           /* the kernel, as a C++ expression */
    const char *const *options, *const *macros; /* the latter are in the source, as #define lines */
    int option_count, macro_count;
    void (*respell)(const char *text,
                    struct vk_buf *out); /* optional: for each of the user's files */
    vk_arch arch;
    bool ptx_only; /* the cubin may be left out */
    /* If not 0, compiles with this same number differ only after the source's #include lines, and
     * can share a precompiled header. */
    uint64_t prefix;
};

struct vk_output {
    struct vk_buf log, symbol, cubin, ptx;
};

/* The cubin is ready to load. Adds what the compiler read to the trace. Fails with SOURCE and a log
 * that says why, or with a message and no log. */
int vk_compile(const struct vk_compilation *compilation, const struct vk_toolchain *toolchain,
               struct vk_trace *trace, struct vk_output *output);
void vk_output_free(struct vk_output *output);

#endif
