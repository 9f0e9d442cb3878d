/* What a kernel can have of <string.h>. */
#ifndef RK_DEVICE_OPENCL_LIBC_STRING_H
#define RK_DEVICE_OPENCL_LIBC_STRING_H

#include <stddef.h>

#define memcpy rk_memcpy
#define memmove rk_memmove
#define memset rk_memset
#define memcmp rk_memcmp

static inline void *memcpy(void *restrict to, const void *restrict from, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++)
        ((char *)to)[at] = ((const char *)from)[at];
    return to;
}

static inline void *memmove(void *to, const void *from, size_t bytes)
{
    for (size_t count = 0; count < bytes; count++) {
        const size_t at = to < from ? count : bytes - 1 - count;
        ((char *)to)[at] = ((const char *)from)[at];
    }
    return to;
}

static inline void *memset(void *to, int value, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++)
        ((char *)to)[at] = (char)value;
    return to;
}

static inline int memcmp(const void *one, const void *other, size_t bytes)
{
    int difference = 0;
    for (size_t at = 0; !difference && at < bytes; at++)
        difference = ((const unsigned char *)one)[at] - ((const unsigned char *)other)[at];
    return difference;
}

#endif
