/* Built programs, kept in the user's cache folder. A cache that fails only costs a build. */
#ifndef RK_ENGINE_OPENCL_CACHE_H
#define RK_ENGINE_OPENCL_CACHE_H

#include <stddef.h>

/* `key` is all that the program depends on. NULL if it is not there; free() it. */
unsigned char *rk_opencl_cache_read(const char *key, size_t *size);

void rk_opencl_cache_write(const char *key, const unsigned char *program, size_t size);

#endif
