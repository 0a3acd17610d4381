/* The values that tell one variant of a kernel from another: the one key type of the table in
 * memory, the compile queue and the store. */
#ifndef VK_KERNEL_CONSTANTS_H
#define VK_KERNEL_CONSTANTS_H

#include <stdint.h>

#include "base/buf.h"
#include "base/limits.h"

/* Each value is its own bytes, zero-extended, so any integer or floating-point type fits and equal
 * bits are the only equality. An int of -1 is 0xffffffff. */
struct vk_constants {
    int count;
    uint64_t bits[VK_MAX_CONSTANTS];
};

struct vk_constants vk_constants_of_ints(const int *values, int count);

static inline int vk_constant_int(const struct vk_constants *constants, int index)
{
    return (int)(uint32_t)constants->bits[index];
}

/* Writes constants->count ints. */
void vk_constants_to_ints(const struct vk_constants *constants, int *values);

bool vk_constants_equal(const struct vk_constants *a, const struct vk_constants *b);
/* A hash for tables in memory, which a launch takes in steps from 0 as it reads the constants. */
static inline uint64_t vk_mix_step(uint64_t state, uint64_t bits)
{
    return (state ^ state >> 29 ^ bits) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint32_t vk_mix_end(uint64_t state)
{
    return (uint32_t)(state >> 32);
}

static inline uint32_t vk_constants_mix(const struct vk_constants *constants)
{
    uint64_t state = 0;
    for (int i = 0; i < constants->count; i++)
        state = vk_mix_step(state, constants->bits[i]);
    return vk_mix_end(state);
}

/* Part of the stored keys (doc/formats.md). */
uint64_t vk_constants_hash(const struct vk_constants *constants);

/* As a list field, and back. Reading returns false if the list is malformed or too long. */
void vk_constants_put(struct vk_buf *out, int tag, const struct vk_constants *constants);
bool vk_constants_read(struct vk_constants *constants, struct vk_span value);

/* "smooth(radius=3)", cut short if it is very long. NULL constants give "smooth (generic build)".
 */
struct vk_label {
    char text[512];
};
struct vk_label vk_label(const char *kernel, const char *const *names,
                         const struct vk_constants *constants);

#endif
