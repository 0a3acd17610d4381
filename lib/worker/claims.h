/* Agreement among the workers of one cache on one machine: each build is compiled by one of them,
 * and each core runs one compile, or an urgent one beside a background one that had begun. These
 * are byte locks on one empty file, so a death releases them. They only save work: a worker that
 * cannot have one goes on without. */
#ifndef VK_WORKER_CLAIMS_H
#define VK_WORKER_CLAIMS_H

#include "compile/protocol.h"

enum { VK_CLAIM_POLL_MS = 10 };

/* Between these, a worker may claim one build and one core. */
void vk_claims_open(int folder);
void vk_claims_close(void);

/* Shows the others that this worker is running. Call it many times a second, from any thread. */
void vk_claims_pulse(void);

enum vk_claim { VK_CLAIMED, VK_BUILD_TAKEN, VK_CORES_TAKEN };

/* Claims the build, if any, and unless it is a `batch`, a core; or else neither, so that no one
 * waits for a worker that is itself waiting. Repeat it every VK_CLAIM_POLL_MS. */
enum vk_claim vk_claims_try(const struct vk_hash *build, enum vk_pace pace, bool batch);

/* Claims the work on a toolchain's backlog, which one worker for each core may do. Returns a
 * descriptor to close afterwards, or -1. Neither may happen while the claims are open. */
int vk_claim_backlog(int folder, unsigned toolchain);

#endif
