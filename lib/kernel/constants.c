/* Comparing, hashing, encoding and printing a variant's constants. */
#include "kernel/constants.h"

#include <stdio.h>
#include <string.h>

#include "base/fields.h"
#include "base/hash.h"

struct vk_constants vk_constants_of_ints(const int *values, int count)
{
    struct vk_constants constants = {.count = count};
    for (int i = 0; i < count; i++)
        constants.bits[i] = (uint32_t)values[i];
    return constants;
}

void vk_constants_to_ints(const struct vk_constants *constants, int *values)
{
    for (int i = 0; i < constants->count; i++)
        values[i] = vk_constant_int(constants, i);
}

bool vk_constants_equal(const struct vk_constants *a, const struct vk_constants *b)
{
    return a->count == b->count && !memcmp(a->bits, b->bits, (size_t)a->count * sizeof *a->bits);
}

/* Values of 32 bits hash as they did when there were no others. */
uint64_t vk_constants_hash(const struct vk_constants *constants)
{
    uint32_t words[2 * VK_MAX_CONSTANTS] = {0};
    size_t count = 0;
    for (int i = 0; i < constants->count; i++) {
        words[count++] = (uint32_t)constants->bits[i];
        if (constants->bits[i] >> 32)
            words[count++] = (uint32_t)(constants->bits[i] >> 32);
    }
    return vk_hash64((struct vk_span){(const char *)words, count * sizeof *words});
}

void vk_constants_put(struct vk_buf *out, int tag, const struct vk_constants *constants)
{
    vk_field_put_wide_list(out, tag, constants->bits, (size_t)constants->count);
}

bool vk_constants_read(struct vk_constants *constants, struct vk_span value)
{
    int count = vk_field_wide_list(value, constants->bits, VK_MAX_CONSTANTS);
    constants->count = count < 0 ? 0 : count;
    return count >= 0;
}

struct vk_label vk_label(const char *kernel, const char *const *names,
                         const struct vk_constants *constants)
{
    struct vk_label label;
    int room = sizeof label.text, size = snprintf(label.text, sizeof label.text, "%.200s%s", kernel,
                                                  constants ? "(" : " (generic build");
    for (int i = 0; constants && i < constants->count && size < room; i++)
        size += snprintf(label.text + size, (size_t)(room - size), "%s%s=%d", i ? ", " : "",
                         names[i], vk_constant_int(constants, i));
    if (size < room)
        snprintf(label.text + size, (size_t)(room - size), ")");
    return label;
}
