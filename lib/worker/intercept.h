/* NVRTC has no call that lists what it read, but it reaches headers through the C library's fopen()
 * and stat(). The worker exports its own, so that it sees and answers every request. */
#ifndef VK_WORKER_INTERCEPT_H
#define VK_WORKER_INTERCEPT_H

#include <stdio.h>
#include <sys/stat.h>

enum vk_answer { VK_SERVED, VK_NO_SUCH_FILE, VK_ASK_THE_SYSTEM };

/* Their own calls of the C library are not intercepted. */
struct vk_interceptor {
    enum vk_answer (*open)(struct vk_interceptor *self, const char *path, const char *mode,
                           FILE **file);
    enum vk_answer (*describe)(struct vk_interceptor *self, const char *path, struct stat *info);
    const char *folder; /* what getcwd() gives */
};

/* For this thread, until the next call. NULL ends it. */
void vk_intercept(struct vk_interceptor *interceptor);

#endif
