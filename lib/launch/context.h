/* The CUDA contexts that a handle has met. They are known by id, since a context that has been
 * reset comes back at the same address. */
#ifndef VK_LAUNCH_CONTEXT_H
#define VK_LAUNCH_CONTEXT_H

#include <pthread.h>

#include "launch/driver.h"

struct vk_context {
    struct vk_context *next;
    vk_cu_context handle;
    unsigned long long id;
    int device;
    vk_arch arch;
    unsigned shared_limit; /* for one block */
    pthread_mutex_t stop;  /* held during a load; guards the rest */
    bool uses_heap;        /* some loaded build does */
    bool primed_heap;      /* that, and the stack limit, at the last vk_prime() */
    size_t primed_stack;
};

struct vk_contexts {
    pthread_mutex_t lock;
    struct vk_context *list;
    bool retained; /* we hold a reference to the only GPU's primary context */
    int retained_device;
};

void vk_contexts_init(struct vk_contexts *contexts);
void vk_contexts_free(struct vk_contexts *contexts);

/* Finds the context for a launch on this stream, and makes it current if the thread has none. Then
 * *pushed is set, also after a failure, and vk_context_leave() undoes that. */
int vk_context_enter(struct vk_contexts *contexts, vk_cu_stream stream, struct vk_context **context,
                     bool *pushed);
void vk_context_leave(bool pushed);

/* Makes a context current for unloading, if it can be shown to be alive: the handle of a destroyed
 * one must not reach the driver. Undo it with vk_context_unvisit(). */
bool vk_context_visit(const struct vk_context *context, bool *pushed);
void vk_context_unvisit(const struct vk_context *context, bool pushed);

/* Calls that wait for the whole context would invalidate any thread's graph capture, unless this
 * thread first relaxes its capture mode. Returns what to give vk_capture_restore(). */
unsigned vk_capture_relax(void);
void vk_capture_restore(unsigned mode);
bool vk_is_capturing(vk_cu_stream stream);

/* The current context's stack limit for each thread, or 0. */
size_t vk_stack_limit(void);
/* Raises it to at least `bytes`, which waits for every running kernel. */
int vk_stack_raise(struct vk_context *context, size_t bytes);

/* The architecture that a kernel created now is likely to run on, or 0 if there is no GPU. */
vk_arch vk_likely_arch(void);

#endif
