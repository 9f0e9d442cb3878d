/* The messages of traffic_actors.c. */
#ifndef TESTS_ACTORS_TRAFFIC_H
#define TESTS_ACTORS_TRAFFIC_H

#include <stdint.h>

enum { SMALL_BYTES = 64, FRAME_WORDS = 600, MOST_PICKS = 300 };

typedef struct small {
    uint8_t bytes[SMALL_BYTES];
} small;

/* A key's history: it changes if one of its messages is lost, doubled or out of order. */
typedef struct digest {
    uint64_t count, hash;
} digest;

#define DIGEST_STEP(hash, value) ((hash)*1000003 + (value))

/* A message of this value frees its key. */
#define FORGET_ME UINT64_C(0)

typedef struct frame {
    uint32_t words[FRAME_WORDS];
} frame;

#endif
