/* The valkern_call that a resolve gives. Each is one allocation. */
#ifndef VK_LAUNCH_CALL_H
#define VK_LAUNCH_CALL_H

#include "launch/request.h"

int vk_call_of_variant(const struct vk_site *site, const struct vk_module *module,
                       const struct vk_geometry *geometry, void *const *args, valkern_call **call);

/* `reason` must outlive the call. */
int vk_call_of_generic(const struct vk_site *site, const struct vk_plan *plan,
                       const struct vk_geometry *geometry, const struct vk_launch *request,
                       const char *reason);

/* The caller's arguments and then the added ones, for the site's generic build. */
void vk_generic_args(const struct vk_site *site, const struct vk_plan *plan,
                     const struct vk_launch *request, union vk_added *added, void **args);

#endif
