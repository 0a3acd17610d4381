/* Writing and reading tagged fields. Readers trust no length. */
#include "base/fields.h"

#include <limits.h>
#include <string.h>

static size_t encode(unsigned char out[10], uint64_t number)
{
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        out[size++] = (unsigned char)(number | 0x80);
    out[size++] = (unsigned char)number;
    return size;
}

static bool decode(struct vk_span *rest, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < rest->size && i < 10; i++) {
        unsigned char byte = (unsigned char)rest->data[i];
        *number |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            rest->data += i + 1;
            rest->size -= i + 1;
            return true;
        }
    }
    return false;
}

static void put_head(struct vk_buf *buf, int tag, size_t size)
{
    unsigned char head[11] = {(unsigned char)tag};
    vk_buf_add(buf, head, 1 + encode(head + 1, size));
}

void vk_field_put(struct vk_buf *buf, int tag, struct vk_span value)
{
    put_head(buf, tag, value.size);
    vk_buf_add(buf, value.data, value.size);
}

void vk_field_put_text(struct vk_buf *buf, int tag, const char *text)
{
    if (text)
        vk_field_put(buf, tag, (struct vk_span){text, strlen(text) + 1});
}

void vk_field_put_number(struct vk_buf *buf, int tag, uint64_t number)
{
    unsigned char bytes[10];
    vk_field_put(buf, tag, (struct vk_span){(char *)bytes, encode(bytes, number)});
}

static uint64_t number_at(const void *numbers, bool wide, size_t index)
{
    return wide ? ((const uint64_t *)numbers)[index] : ((const unsigned *)numbers)[index];
}

static void put_list(struct vk_buf *buf, int tag, const void *numbers, bool wide, size_t count)
{
    unsigned char bytes[10];
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += encode(bytes, number_at(numbers, wide, i));
    put_head(buf, tag, size);
    for (size_t i = 0; i < count; i++)
        vk_buf_add(buf, bytes, encode(bytes, number_at(numbers, wide, i)));
}

void vk_field_put_list(struct vk_buf *buf, int tag, const unsigned *numbers, size_t count)
{
    put_list(buf, tag, numbers, false, count);
}

void vk_field_put_wide_list(struct vk_buf *buf, int tag, const uint64_t *numbers, size_t count)
{
    put_list(buf, tag, numbers, true, count);
}

bool vk_field_next(struct vk_span *rest, int *tag, struct vk_span *value)
{
    uint64_t size;
    if (!rest->size)
        return false;
    struct vk_span after = {rest->data + 1, rest->size - 1};
    if (!decode(&after, &size) || size > after.size)
        return false;
    *tag = (unsigned char)rest->data[0];
    *value = (struct vk_span){after.data, size};
    *rest = (struct vk_span){after.data + size, after.size - size};
    return true;
}

struct vk_span vk_field_find(struct vk_span fields, int tag)
{
    struct vk_span value;
    for (int found; vk_field_next(&fields, &found, &value);)
        if (found == tag)
            return value;
    return (struct vk_span){0};
}

const char *vk_field_text(struct vk_span value)
{
    return value.size && !value.data[value.size - 1] ? value.data : NULL;
}

uint64_t vk_field_number(struct vk_span value)
{
    uint64_t number;
    return decode(&value, &number) ? number : 0;
}

int vk_field_list(struct vk_span value, unsigned *numbers, int most)
{
    int count = 0;
    while (value.size) {
        uint64_t number;
        if (count == most || !decode(&value, &number) || number > UINT_MAX)
            return -1;
        numbers[count++] = (unsigned)number;
    }
    return count;
}

int vk_field_wide_list(struct vk_span value, uint64_t *numbers, int most)
{
    int count = 0;
    while (value.size)
        if (count == most || !decode(&value, &numbers[count++]))
            return -1;
    return count;
}
