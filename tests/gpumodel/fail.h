/* The model has nothing to recover: any failure ends the program. */
#ifndef GPUMODEL_FAIL_H
#define GPUMODEL_FAIL_H

#include <stddef.h>

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Returns zeroed memory. */
void *allocate(size_t count, size_t size);

/* Makes room for element `count` of an array that grows by one at a time. */
void *grow(void *array, size_t count, size_t size);

char *copy_text(const char *text);

#endif
