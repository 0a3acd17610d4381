/* The bytes that the process has allocated and not freed. */
#ifndef VK_LIB_HEAP_H
#define VK_LIB_HEAP_H

#include <malloc.h>

/* A sanitizer has its own allocator, of which mallinfo2() sees nothing. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static inline long heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return (long)__sanitizer_get_current_allocated_bytes();
    struct mallinfo2 info = mallinfo2();
    return (long)(info.uordblks + info.hblkhd);
}

#endif
