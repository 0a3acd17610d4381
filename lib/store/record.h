/* record=DIR: a plain file for each process, with the kernels that it created and the sizes that it
 * launched. Each is appended when it is first seen, so a job that is killed leaves its record too.
 * doc/formats.md describes the file, and lib/cli/recorded.c reads it. */
#ifndef VK_STORE_RECORD_H
#define VK_STORE_RECORD_H

#include "base/log.h"
#include "kernel/definition.h"

#define VK_RECORD_SUFFIX ".valrec"
#define VK_RECORD_HEAD "valkern-record"
enum { VK_RECORD_FORMAT = 1 };

struct vk_recorder {
    const char *folder; /* NULL: nothing is recorded */
    struct vk_log *log;
    pthread_mutex_t lock; /* guards the rest */
    int fd;
    bool failed;
    uint64_t *seen; /* a set of the lines' hashes */
    size_t seen_count, seen_capacity;
};

void vk_recorder_init(struct vk_recorder *recorder, const char *folder, struct vk_log *log);
void vk_recorder_free(struct vk_recorder *recorder);

/* For both, trouble is a warning. */
void vk_record_kernel(struct vk_recorder *recorder, const valkern_spec *spec,
                      const struct vk_definition *definition, const struct vk_definition *fallback);
void vk_record_launch(struct vk_recorder *recorder, const struct vk_definition *definition,
                      const char *const *names, const struct vk_constants *constants);

#endif
