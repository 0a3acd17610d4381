/* Tagged fields: the one encoding of keys, stored values and worker messages.
 *
 * A field is a tag byte, a length (LEB128) and that many bytes. A list of numbers is their LEB128
 * forms, one after another. Text includes its NUL, so that it can be used where it lies. Readers
 * pass over tags that they do not know. */
#ifndef VK_BASE_FIELDS_H
#define VK_BASE_FIELDS_H

#include <stdint.h>

#include "base/buf.h"

void vk_field_put(struct vk_buf *buf, int tag, struct vk_span value);
void vk_field_put_text(struct vk_buf *buf, int tag, const char *text);
void vk_field_put_number(struct vk_buf *buf, int tag, uint64_t number);
void vk_field_put_list(struct vk_buf *buf, int tag, const unsigned *numbers, size_t count);
void vk_field_put_wide_list(struct vk_buf *buf, int tag, const uint64_t *numbers, size_t count);

/* Takes the next field off `rest`. At the end, or at a field that is cut short, it returns false;
 * rest->size is 0 only in the first case. */
bool vk_field_next(struct vk_span *rest, int *tag, struct vk_span *value);

/* The first field with this tag. If there is none, its data is NULL. */
struct vk_span vk_field_find(struct vk_span fields, int tag);
/* NULL unless the value is text. */
const char *vk_field_text(struct vk_span value);
/* 0 unless the value is a number. */
uint64_t vk_field_number(struct vk_span value);
/* Returns how many numbers there are, or -1 if they are malformed or more than `most`. */
int vk_field_list(struct vk_span value, unsigned *numbers, int most);
int vk_field_wide_list(struct vk_span value, uint64_t *numbers, int most);

#endif
