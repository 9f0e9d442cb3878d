#ifndef TESTS_SNAPSHOT_MESSAGES_H
#define TESTS_SNAPSHOT_MESSAGES_H

#include <stdint.h>

typedef struct entry {
    uint64_t value, extra;
} entry;

typedef struct terms {
    uint64_t factor;
} terms;

enum { LEDGER_STATE_VERSION = 3 };

#endif
