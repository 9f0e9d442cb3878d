/* The messages of actors.c. */
#ifndef PROCESSES_ENTRIES_H
#define PROCESSES_ENTRIES_H

#include <stdint.h>

/* What a sender asks for, or what made an output. No stray write is likely to make one of these. */
enum deed {
    COUNT = 0,
    FILTER = 0x51f17e4,
    FAIL = 0x2fa11ed,
    TICKED = 0x3b71c4d,
    ENDED = 0x6e4ded1
};

typedef struct entry {
    uint64_t writer, number; /* the writer's key, and how many entries it has sent before */
    uint32_t deed, payload[3];
    /* The ledger fills these in: the key's entries before this one, its params, and the time. */
    uint64_t count, salt;
    int64_t time;
} entry;

#endif
