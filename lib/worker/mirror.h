/* The user's files as nvcc sees them, and what it read of them.
 *
 * nvcc reads the disk, through links in its workshop whose names do not depend on where the tree
 * lies. What is not on disk, or has changed there since the kernel was created, is written out for
 * it. */
#ifndef VK_WORKER_MIRROR_H
#define VK_WORKER_MIRROR_H

#include "source/reads.h"
#include "worker/workshop.h"

/* The caller sets the first group, and zeroes the rest. */
struct vk_mirror {
    struct vk_finder *finder;
    const struct vk_workshop *workshop;
    const char *toolkit; /* the real path of nvcc's installation, with a slash */
    struct vk_trace *trace;

    struct vk_arena arena;
    struct vk_buf entered; /* each of the user's files that nvcc read, with the path that it used */
};

/* Add a line that includes the source's main file, or that of a --pre-include option. */
void vk_mirror_include_main(struct vk_buf *out, const struct vk_finder *finder);
void vk_mirror_include_early(struct vk_buf *out, const struct vk_finder *finder, int number);

/* Makes the links and files, and adds pointers to the -I options. */
int vk_mirror_make(struct vk_mirror *mirror, struct vk_buf *options);
/* Puts the questions of a preprocessor's output, made with -dI, to the finder, and notes them. */
int vk_mirror_follow(struct vk_mirror *mirror, const char *listing);
/* Fails unless each file that nvcc read still has the finder's text. */
int vk_mirror_check(const struct vk_mirror *mirror);

/* The user's file at one of nvcc's paths, or NULL. */
const struct vk_file *vk_mirror_file(const struct vk_mirror *mirror, const char *path);
/* Adds a log with the files' names in place of those paths. */
void vk_mirror_rename(const struct vk_mirror *mirror, const char *log, struct vk_buf *out);
void vk_mirror_free(struct vk_mirror *mirror);

#endif
