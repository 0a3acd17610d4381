/* A build's reads: what its compiler asked of the user's files beyond the scan's guess, and the
 * answers. They are stored with the build, and asked again before it is used (doc/formats.md).
 * They name no folder, so they hold wherever the tree lies. */
#ifndef VK_SOURCE_READS_H
#define VK_SOURCE_READS_H

#include "source/finder.h"

/* Reads in the making. Zero-initialized, it is empty. */
struct vk_trace {
    struct vk_buf lookups; /* of pointers */
    /* The names, each with its NUL, that the toolkit or valkern supplied or that their headers
     * sought, and that were not on the user's path. One that ends in a slash stands for all below
     * it. */
    struct vk_buf shadows;
};

void vk_trace_free(struct vk_trace *trace);
/* Adds each look-up once to `out`, after its base and, if asked, its home; and leaves its place
 * from 1 on as its mark. */
void vk_lookups_order(const struct vk_buf *lookups, bool homes, struct vk_buf *out);
void vk_finder_unmark(struct vk_finder *finder);

/* `toolkit` is the folder of the compiler's own headers, here and below. NULL says that any
 * toolkit's will do, as for a pack. */
void vk_reads_put(struct vk_finder *finder, const struct vk_trace *trace, const char *toolkit,
                  struct vk_buf *out);
/* Adds those of the reads that concern the user's own files. */
void vk_reads_put_own(const struct vk_finder *finder, struct vk_span reads, struct vk_buf *out);

/* Asks the questions again, and adds them to the trace. Fails with NOT_FOUND, and a message that
 * completes "it is there, but", at the first other answer. */
int vk_reads_replay(struct vk_finder *finder, struct vk_span reads, const char *toolkit,
                    struct vk_trace *trace);

/* The same, but it remembers the outcome. Empty reads are those of format 1. */
int vk_reads_check(struct vk_finder *finder, struct vk_span reads, const char *toolkit);
/* Steps through the builds' reads that have passed that check. */
bool vk_reads_passed(const struct vk_finder *finder, int index, struct vk_span *reads);

#endif
