/* The rules of the budget, and its memory of sizes that come seldom. */
#include "build/budget.h"

#include <stdlib.h>

/* A slot is a set bit, 13 more bits of the hash, and the launches less one. */
enum { SLOTS = 1 << 16, COUNT_MASK = VK_REPEATED - 1 };
/* More than it takes for sizes that fill the history to be repeated. */
enum { HOPELESS = VK_REPEATED * SLOTS };

const char *vk_budget_refusal(const struct vk_budget *budget, int most, unsigned launches)
{
    int spent = budget->spent;
    if (spent >= most)
        return "the kernel has reached max_variants";
    if (spent >= VK_FREE_COMPILES && launches < VK_REPEATED)
        return "after so many compiles, only sizes that keep coming get one";
    return NULL;
}

void vk_budget_spend(struct vk_budget *budget)
{
    budget->spent++;
    budget->refused = 0;
}

void vk_budget_note_refusal(struct vk_budget *budget, int most, struct vk_log *log,
                            const char *kernel)
{
    bool spent = budget->spent >= most;
    if (budget->warned || (!spent && ++budget->refused < HOPELESS) ||
        atomic_exchange(&budget->warned, true))
        return;
    if (spent)
        vk_warn(log, kernel, "budget",
                "%s has reached max_variants (%d); further sizes run the generic build", kernel,
                most);
    else
        vk_warn(log, kernel, "budget",
                "%s is launched with so many sizes that none comes often enough for a compile, so "
                "they run the generic build; round them to fewer, or preload those that matter",
                kernel);
}

static unsigned mark_of(uint32_t hash)
{
    return (hash >> 16 | 1U << 15) & ~(unsigned)COUNT_MASK;
}

void vk_history_put(struct vk_history *history, uint32_t hash, unsigned launches)
{
    if (launches && (history->slots || (history->slots = calloc(SLOTS, sizeof *history->slots))))
        history->slots[hash % SLOTS] =
            (uint16_t)(mark_of(hash) | (launches < VK_REPEATED ? launches - 1 : COUNT_MASK));
}

unsigned vk_history_get(const struct vk_history *history, uint32_t hash)
{
    unsigned slot = history->slots ? history->slots[hash % SLOTS] : 0;
    return (slot & ~(unsigned)COUNT_MASK) == mark_of(hash) ? (slot & COUNT_MASK) + 1 : 0;
}

void vk_history_free(struct vk_history *history)
{
    free(history->slots);
}
