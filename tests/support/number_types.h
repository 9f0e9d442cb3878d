/* The messages of number_actors.c. */
#ifndef TESTS_SUPPORT_NUMBER_TYPES_H
#define TESTS_SUPPORT_NUMBER_TYPES_H

#include <stdint.h>

typedef struct numbered {
    uint64_t number;
    uint32_t payload[6];
} numbered;

/* A message with this number fails with -EDOM. */
#define FAILING_NUMBER UINT64_MAX

#endif
