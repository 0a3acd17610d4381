/* The stand-in's own reading of cubins and PTX, apart from the library's so that it can check that.
 */
#ifndef VK_STANDIN_IMAGE_H
#define VK_STANDIN_IMAGE_H

#include <stdbool.h>
#include <stddef.h>

struct image {
    char *bytes;
    size_t size;
    bool ptx, specific; /* the latter: an `a` target */
    int arch, answer;
};

struct image_kernel {
    int registers, max_threads, param_count;
    unsigned static_bytes, local_bytes, params[256];
};

/* Copies the image. False if it is neither kind. */
bool image_read(struct image *image, const char *bytes);
bool image_kernel(const struct image *image, const char *symbol, struct image_kernel *kernel);

/* A cubin's variable. `start` is NULL if it starts as zeros. */
bool image_variable(const struct image *image, const char *symbol, const char **start,
                    size_t *bytes);

#endif
