/* Which sizes get a compile in the background. One that a caller waits for always does. */
#ifndef VK_BUILD_BUDGET_H
#define VK_BUILD_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"

/* After VK_FREE_COMPILES of a kernel, only sizes launched VK_REPEATED times get one, so that a
 * flood of sizes seen once cannot use up max_variants. */
enum { VK_FREE_COMPILES = 256, VK_REPEATED = 4 };

/* One kernel's, over all its architectures. Zero-initialized, nothing is spent. */
struct vk_budget {
    atomic_int spent;
    atomic_int refused; /* launches, since the last compile */
    atomic_bool warned;
};

/* NULL if sizes with so many launches may have a compile, or else why not. */
const char *vk_budget_refusal(const struct vk_budget *budget, int most, unsigned launches);
void vk_budget_spend(struct vk_budget *budget);
/* Counts a refusal, and warns once if the kernel seems to be left with its generic build. */
void vk_budget_note_refusal(struct vk_budget *budget, int most, struct vk_log *log,
                            const char *kernel);

/* The launches of sizes that have been forgotten, up to VK_REPEATED. A newcomer takes its slot, so
 * the memory is fixed and a flood leaves no false counts. Zero-initialized, it is empty. */
struct vk_history {
    uint16_t *slots;
};
void vk_history_put(struct vk_history *history, uint32_t hash, unsigned launches);
unsigned vk_history_get(const struct vk_history *history, uint32_t hash);
void vk_history_free(struct vk_history *history);

#endif
