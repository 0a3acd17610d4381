/* A finder as bytes, for a worker or for a kernel's entry in the store (doc/formats.md). */
#ifndef VK_SOURCE_SNAPSHOT_H
#define VK_SOURCE_SNAPSHOT_H

#include "source/reads.h"

/* Adds the names and digests of the scan's files, which are what a kernel's identity hashes. */
void vk_snapshot_put_guess(const struct vk_finder *finder, struct vk_buf *out);

/* Adds the scan's answers and those of the trace, with no path of this machine. With no trace it
 * adds every answer and where the files lie, so that a worker can go on from there. */
void vk_snapshot_put(struct vk_finder *finder, const struct vk_trace *trace, bool with_text,
                     struct vk_buf *out);

/* Adds a snapshot to a new finder, or to one that has the same guess. Fails with FILE if it is
 * malformed, and with NOT_FOUND if it contradicts the finder. */
int vk_snapshot_take(struct vk_finder *finder, struct vk_span fields);

#endif
