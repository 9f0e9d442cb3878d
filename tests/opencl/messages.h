/* The messages of actors.c. */
#ifndef TESTS_OPENCL_MESSAGES_H
#define TESTS_OPENCL_MESSAGES_H

#include <stdint.h>

enum { WHOLE_RESULTS = 14, REAL_RESULTS = 8, VALUES = 700 };

typedef struct findings {
    uint64_t whole[WHOLE_RESULTS];
    float real[REAL_RESULTS];
    uint32_t is_on_opencl, unused;
} findings;

typedef struct series {
    int32_t count, values[VALUES];
} series;

typedef struct digest {
    int64_t sum;
    int32_t least, index;
} digest;

typedef struct bulk {
    uint64_t words[1 << 17];
} bulk;

/* What `alarm` does with its key after it has counted the order. */
typedef struct order {
    int64_t timer; /* below 0 leaves it alone */
    uint64_t forgets;
} order;

#endif
