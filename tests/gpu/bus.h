/* The messages of bus_actors.c. */
#ifndef TESTS_GPU_BUS_H
#define TESTS_GPU_BUS_H

#include <stdint.h>

enum { SMALL_WORDS = 8, WIDE_WORDS = 64, LARGE_WORDS = 1024 };

/* An empty message leads to no output. */
typedef struct small {
    uint32_t words[SMALL_WORDS];
} small;

typedef struct wide {
    uint32_t words[WIDE_WORDS];
} wide;

typedef struct large {
    uint32_t words[LARGE_WORDS];
} large;

#endif
