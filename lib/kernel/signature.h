/* What a kernel's mangled symbol tells of its parameters' types. */
#ifndef VK_KERNEL_SIGNATURE_H
#define VK_KERNEL_SIGNATURE_H

#include "valkern.h"

/* Fills in the kinds, and what pointers point at, for the first `count` parameters. What the symbol
 * does not tell stays as it is: all, if the kernel is extern "C" or the machine has no libstdc++;
 * and whether a type with a name of its own is a struct or an enum. */
void vk_symbol_parameters(const char *symbol, valkern_parameter *list, int count);

#endif
