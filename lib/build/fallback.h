/* An unmodified kernel's hand-written generic build. */
#ifndef VK_BUILD_FALLBACK_H
#define VK_BUILD_FALLBACK_H

#include "store/entry.h"

valkern_spec vk_fallback_spec(const valkern_spec *spec);
/* Fails with ARGUMENT unless the fallback takes the variant's parameters, and then `sizes` ints. */
int vk_fallback_compare(const struct vk_entry *fallback, const struct vk_entry *variant, int sizes);

#endif
