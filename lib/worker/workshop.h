/* A temporary folder in which the worker runs other programs. However the worker ends, they end too
 * and the folder goes. */
#ifndef VK_WORKER_WORKSHOP_H
#define VK_WORKER_WORKSHOP_H

#include <limits.h>
#include <sys/types.h>

#include "base/buf.h"

struct vk_workshop {
    char path[PATH_MAX];
    int folder;   /* locked while it is in use */
    int lifeline; /* the keeper cleans up when this closes */
    pid_t keeper; /* also the programs' process group */
};

/* Close it also after a failure. */
int vk_workshop_open(struct vk_workshop *workshop);
void vk_workshop_close(struct vk_workshop *workshop);

/* These take names in the folder. Writing makes any folders on the way. */
int vk_workshop_write(const struct vk_workshop *workshop, const char *name, struct vk_span data);
int vk_workshop_read(const struct vk_workshop *workshop, const char *name, struct vk_buf *out);

/* Runs a program there, and adds what it prints to `log`. Fails with SOURCE and no message if it
 * exits with an error, and with COMPILER if it cannot run, is killed or takes more than
 * worker_memory. */
int vk_workshop_run(const struct vk_workshop *workshop, const struct vk_buf *words,
                    struct vk_buf *log);

#endif
