/* The messages of order_actors.c, whose actors do as each message says. */
#ifndef TESTS_ACTORS_ORDERS_H
#define TESTS_ACTORS_ORDERS_H

#include <stdint.h>

enum { MOST_REPORTS = 4 };

enum {
    ORDER_FORGET = 1,
    ORDER_REKEY = 2,   /* report i has the key + i + 1, and only its first 8 * i bytes */
    ORDER_TOO_LONG = 4 /* the last report claims a byte more than its type has */
};

typedef struct order {
    uint64_t value;
    int32_t result; /* how many reports, or a failure's code */
    uint32_t flags;
} order;

/* A key's history: it changes if one of its messages is lost, doubled or out of order. */
typedef struct history {
    uint64_t count, hash;
} history;

#define HISTORY_STEP(hash, value) ((hash)*1000003 + (value))

typedef struct report {
    uint64_t index;
    history after;
} report;

#endif
