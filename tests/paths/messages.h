/* The types that this folder's actors and tests share. */
#ifndef TESTS_PATHS_MESSAGES_H
#define TESTS_PATHS_MESSAGES_H

#include "../pipelines/messages.h"

enum deed { PASS, FILTER, FAIL, CHANGE_KEY };
enum { KEY_CHANGE = 1000 };

/* It passes down a chain, whose every stage changes the hash. The stage `at` also does the deed. */
typedef struct parcel {
    uint64_t hash;
    uint32_t deed, at;
} parcel;

/* The least that is too wide for the doorbell's first words, one that needs a word more than a warp
 * has lanes, and the most. */
enum { LEAST_WIDE = 33, ODD_WIDE = 131, MOST_WIDE = 256 };

typedef struct crate {
    uint8_t bytes[MOST_WIDE];
} crate;

/* Large enough for movers. Slots of the odd size begin anywhere within 16 bytes. */
enum { EVEN_LARGE = 64 << 10, ODD_LARGE = EVEN_LARGE + 7, SILENT_LENGTH = 3 };

#endif
