/* The types of a tensor's values, and which of them become F32. */
#ifndef RK_SAFETENSORS_VALUES_H
#define RK_SAFETENSORS_VALUES_H

#include <stdbool.h>
#include <stddef.h>

/* 0 for a type that is not known. */
size_t rk_dtype_size(const char *dtype);

bool rk_dtype_converts(const char *from, const char *to);

/* False if a finite value is too large. `into` may be NULL, to find only that out. */
bool rk_convert_values(const char *from, const char *to, const unsigned char *values, size_t count,
                       unsigned char *into);

#endif
