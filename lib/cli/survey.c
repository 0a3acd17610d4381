/* A build's entries, for each architecture and release, are neighbours in a pack. The best of them
 * counts. */
#include "cli/survey.h"

#include <string.h>

struct surveyor {
    struct vk_survey *survey;
    const struct vk_archs *gpus;
    unsigned driver;
    struct vk_key key; /* of the build in hand */
    enum vk_service best[VK_MAX_ARCHS];
    unsigned oldest; /* 0 until the build has an entry */
};

/* A driver loads the cubins of any minor release, but no PTX that is newer than itself. */
static enum vk_service serve(const struct vk_entry *entry, vk_arch gpu, unsigned driver)
{
    vk_arch built = entry->built_for ? entry->built_for : entry->arch;
    if (vk_arch_suits(built, gpu))
        return entry->nvrtc_version / 1000 <= driver / 1000 ? VK_BY_CUBIN : VK_TOO_NEW;
    if (!entry->ptx.size || vk_arch_number(entry->arch) > vk_arch_number(gpu) ||
        (entry->kind == VK_VARIANT_ENTRY && !vk_arch_suits(entry->arch, gpu)))
        return VK_NO_CODE;
    return entry->nvrtc_version <= driver ? VK_BY_PTX : VK_TOO_NEW;
}

static void end_build(struct surveyor *surveyor)
{
    struct vk_survey *survey = surveyor->survey;
    if (!surveyor->oldest)
        return;
    survey->builds++;
    for (int i = 0; i < surveyor->gpus->count; i++) {
        survey->served[i][surveyor->best[i]]++;
        surveyor->best[i] = VK_NO_CODE;
    }
    if (surveyor->oldest > survey->driver_needed)
        survey->driver_needed = surveyor->oldest;
    surveyor->oldest = 0;
}

static int take_entry(void *context, struct vk_entry *entry)
{
    struct surveyor *surveyor = context;
    struct vk_key key;
    if (entry->kind != VK_GENERIC_ENTRY && entry->kind != VK_VARIANT_ENTRY)
        return VALKERN_OK;
    int status = vk_entry_key(entry, &key);
    if (status)
        return status;
    if (memcmp(&key, &surveyor->key, VK_KEY_SIZES) != 0)
        end_build(surveyor);
    surveyor->key = key;
    if (!surveyor->oldest || entry->nvrtc_version / 1000 < surveyor->oldest)
        surveyor->oldest = entry->nvrtc_version / 1000;
    for (int i = 0; i < surveyor->gpus->count; i++) {
        enum vk_service service = serve(entry, surveyor->gpus->list[i], surveyor->driver);
        if (service > surveyor->best[i])
            surveyor->best[i] = service;
    }
    return VALKERN_OK;
}

int vk_survey_pack(struct vk_survey *survey, struct vk_db *pack, const struct vk_archs *gpus,
                   int driver_version)
{
    struct surveyor surveyor = {survey, gpus, (unsigned)driver_version};
    *survey = (struct vk_survey){0};
    int status = vk_db_each(pack, NULL, 0, take_entry, &surveyor);
    end_build(&surveyor);
    return status;
}
