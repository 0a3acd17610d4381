/* What a program and its worker say over their socket. A frame is a 32-bit length and that many
 * bytes of tagged fields. The worker first sends its process id. Then it answers each request with
 * one reply, and until then sends an empty frame every second, to show that it is alive.
 * Meanwhile the program may send notices, which are frames of one byte. */
#ifndef VK_COMPILE_PROTOCOL_H
#define VK_COMPILE_PROTOCOL_H

#include "compile/choice.h"
#include "store/entry.h"

/* The worker's first argument. A worker of another release may serve only if this is the same. */
#define VK_PROTOCOL "protocol-2"

/* How a compile ranks among those of all processes that share the cache. As a notice, it changes
 * that for a compile that has not begun. */
enum vk_pace {
    VK_IN_BACKGROUND,
    VK_AWAITED, /* with all others of its program: it gets the next free core */
    VK_URGENT,  /* it shares a core with background work rather than wait for that */
    VK_YIELD    /* only a notice: give the request back rather than wait for anything */
};

struct vk_request {
    /* With no identity, it asks only about NVRTC. */
    struct vk_span identity, files;
    vk_arch arch;
    bool generic;
    bool outline; /* only the notes of a generic build, unless the cache has it; never stored */
    bool verbose; /* with the PTX and the compiler's whole log */
    struct vk_constants constants;
    struct vk_span notes;  /* from a dialect variant's generic build, */
    unsigned static_bytes; /* as is this: the kernel's own __shared__ arrays */

    const char *cache; /* NULL for none */
    uint64_t max_size, keep_since, memory;
    unsigned timeout;
    enum vk_pace pace;
    bool batch; /* for the command line: use any core, and be patient with the cache's lock */

    struct vk_compiler_choice choice; /* not sent: the worker fills it in */
};

struct vk_reply {
    int status;
    const char *message;     /* the error, or the compiler's warnings */
    const char *store_error; /* why the entry is not in the cache */
    struct vk_span entry;
    bool compiled;  /* and not found in the cache */
    bool rewrote;   /* as in vk_commit */
    bool hopeless;  /* no request could succeed */
    bool postponed; /* the worker will go on trying to store it */
    bool yielded;   /* nothing was done */
    unsigned nvrtc_version, archs[64];
    int arch_count;
};

void vk_request_encode(const struct vk_request *request, struct vk_buf *out);
void vk_reply_encode(const struct vk_reply *reply, struct vk_buf *out);
/* The results point into the frame. */
bool vk_request_decode(struct vk_request *request, struct vk_span frame);
bool vk_reply_decode(struct vk_reply *reply, struct vk_span frame);

/* These return 0 or an errno value: EPIPE if the other side has gone. */
int vk_frame_send(int fd, struct vk_span frame);
int vk_frame_receive(int fd, struct vk_buf *frame);

#endif
