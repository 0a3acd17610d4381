/* What a pack offers to the GPUs and the driver at hand. */
#ifndef VK_CLI_SURVEY_H
#define VK_CLI_SURVEY_H

#include "cli/gpus.h"

/* From worst to best. */
enum vk_service { VK_NO_CODE, VK_TOO_NEW, VK_BY_PTX, VK_BY_CUBIN, VK_SERVICE_COUNT };

struct vk_survey {
    size_t builds; /* generic builds and variants, each once however many architectures it has */
    size_t served[VK_MAX_ARCHS][VK_SERVICE_COUNT]; /* those builds, for each GPU */
    unsigned driver_needed; /* the least CUDA release whose driver loads some form of each */
};

/* The pack must have been refreshed. */
int vk_survey_pack(struct vk_survey *survey, struct vk_db *pack, const struct vk_archs *gpus,
                   int driver_version);

#endif
