/* The policy: which build serves a launch that was not a hit. */
#ifndef VK_LAUNCH_CHOOSE_H
#define VK_LAUNCH_CHOOSE_H

#include "launch/load.h"

/* What a launch asks of a build. */
struct vk_demand {
    const valkern_config *config; /* never NULL */
    vk_cu_stream stream;
    enum vk_use use;
};

struct vk_choice {
    struct vk_module *module;
    bool generic;
    const char *reason; /* why it is not the variant */
    bool coming;        /* which it may be later */
    uint64_t dynamic_bytes;
};

/* Returns a loaded build that can run the variant's constants as demanded. */
int vk_choose(struct vk_site *site, struct vk_variant *variant, const struct vk_demand *demand,
              struct vk_choice *choice);

/* Tries only the variant, and returns VK_ABSENT if there is none. If there is one that cannot meet
 * the demand, that is NO_BUILD. */
int vk_try_variant(struct vk_site *site, struct vk_variant *variant, const struct vk_demand *demand,
                   enum vk_urgency urgency, struct vk_choice *choice);

/* Warns once that the variant cannot meet a demand, as `why` says. */
void vk_warn_of_misfit(const struct vk_site *site, const char *why);

#endif
