#ifndef TESTS_SOAK_MESSAGES_H
#define TESTS_SOAK_MESSAGES_H

#include <stdint.h>

typedef struct parcel {
    uint64_t number; /* among its key's */
    uint64_t digest; /* each stage replaces it with its state */
    uint32_t payload[4];
} parcel;

/* A state that depends on every earlier message of the key, and on their order. */
#define NEXT_DIGEST(state, in) (((state) ^ (in).digest) * UINT64_C(0x100000001b3) + (in).number + 1)

#endif
