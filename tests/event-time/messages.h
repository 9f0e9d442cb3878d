#ifndef TESTS_EVENT_TIME_MESSAGES_H
#define TESTS_EVENT_TIME_MESSAGES_H

#include <stdint.h>

typedef struct sample {
    int64_t value;
} sample;

/* Sets its key's timer, which then sets itself again `period` later if that is not 0. */
typedef struct alarm_order {
    int64_t at, period;
} alarm_order;

enum { BY_MESSAGE = 1, BY_LATE_MESSAGE, BY_TICK, BY_TIMER, BY_EXPIRY, BY_END };

typedef struct report {
    int64_t cause, time;
} report;

/* A window's result. */
typedef struct total {
    uint64_t key;
    int64_t start, end, count, sum;
} total;

enum { MOST_OVERLAP = 4, RIGHT_WEIGHT = 1000 };

#endif
