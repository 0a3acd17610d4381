/* One build in the making, as the code for each form of kernel sees it. */
#ifndef VK_WORKER_ATTEMPT_H
#define VK_WORKER_ATTEMPT_H

#include "compile/protocol.h"
#include "worker/program.h"

struct vk_attempt {
    const struct vk_request *request;
    const struct vk_definition *definition;
    struct vk_arena arena;
    struct vk_compilation program;
    struct vk_output output;
    struct vk_trace trace; /* of all its compiles */
    struct vk_entry draft;
    struct vk_buf params, notes, names, grid, ptx;
    struct vk_label label;
};

/* Compiles attempt->program into attempt->output, and fills in the draft's resources. */
int vk_attempt_compile(struct vk_attempt *attempt);
bool vk_attempt_over_static_limit(const struct vk_attempt *attempt);
/* Keeps the last compile's PTX, for GPUs that its cubin does not suit. */
int vk_attempt_keep_ptx(struct vk_attempt *attempt);
/* Names a variant's sizes. Fails unless the request has that many. */
int vk_attempt_name_sizes(struct vk_attempt *attempt, const char *const *names, int count);

/* lib/worker/dialect.c and lib/worker/unmodified.c. */
int vk_build_dialect(struct vk_attempt *attempt);
int vk_build_unmodified(struct vk_attempt *attempt);

#endif
