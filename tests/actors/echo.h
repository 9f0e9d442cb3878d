/* The messages of echo_actors.c. */
#ifndef TESTS_ACTORS_ECHO_H
#define TESTS_ACTORS_ECHO_H

#include <stdalign.h>
#include <stdint.h>

enum { ECHO_BYTES = 64, KIB = 1024 };

typedef struct aligned_line {
    alignas(64) uint32_t words[16];
} aligned_line;

#endif
