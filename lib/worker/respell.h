/* The one change that the worker makes to a dialect kernel's code; guards.cuh says why. */
#ifndef VK_WORKER_RESPELL_H
#define VK_WORKER_RESPELL_H

#include "base/buf.h"

/* Adds the text with sizeof and reinterpret_cast respelled. No line moves. */
void vk_respell(const char *text, struct vk_buf *out);

#endif
