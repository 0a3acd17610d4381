/* The former names of build/builder.h. */
#ifndef VK_COMPILE_BASE_H
#define VK_COMPILE_BASE_H

#include "build/fallback.h"
#include "build/naming.h"

#define vk_base vk_builder
#define vk_base_open vk_builder_open
#define vk_base_close vk_builder_close

#endif
