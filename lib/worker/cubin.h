/* Reading a cubin's ELF: a kernel's resources and parameters, and the dialect's notes. */
#ifndef VK_WORKER_CUBIN_H
#define VK_WORKER_CUBIN_H

#include "store/entry.h"

/* Fills in the registers and the static shared and local bytes, and adds each parameter's size to
 * `params`, as the content of a list field. Fails with SOURCE if there is no such kernel. */
int vk_cubin_describe(struct vk_span cubin, vk_arch arch, const char *symbol,
                      struct vk_resources *resources, struct vk_buf *params);

/* Whether the code calls the device's malloc() or free(). */
bool vk_cubin_uses_heap(struct vk_span cubin);

/* Adds a generic build's notes, as vk_shape_parse() reads them. */
int vk_cubin_notes(struct vk_span cubin, struct vk_buf *notes);

#endif
