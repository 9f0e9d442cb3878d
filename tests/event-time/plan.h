/* A random graph with its feeds, and what it must put out. */
#ifndef TESTS_EVENT_TIME_PLAN_H
#define TESTS_EVENT_TIME_PLAN_H

#include <stdbool.h>
#include <stddef.h>

#include "messages.h"

enum { MOST_FEEDS = 3, MOST_STEPS = 400, MOST_TOTALS = MOST_FEEDS * MOST_STEPS * MOST_OVERLAP };

enum window_kind { TUMBLING, SLIDING, SESSION, JOIN, WINDOW_KINDS };

/* What stands between the senders and the window. */
enum front { NO_FRONT, SHARED_RELAY, OWN_RELAYS, ORDERED_RELAYS, DIAMOND, FRONTS };

struct step {
    bool is_tick, is_late;
    uint64_t key;
    int64_t time, value;
};

struct feed {
    size_t count;
    struct step steps[MOST_STEPS];
};

struct plan {
    uint64_t seed, random;
    enum window_kind kind;
    enum front front;
    int64_t size, slide, offset;
    int64_t rollup_size; /* 0 without a second stage */
    int restarts;
    size_t feed_count;
    struct feed feeds[MOST_FEEDS];
};

void make_plan(struct plan *plan, uint64_t seed);

static inline uint32_t port_of_feed(const struct plan *plan, size_t feed)
{
    return plan->kind == JOIN ? feed % 2 : 0;
}

struct totals {
    size_t count;
    total each[MOST_TOTALS];
};

struct results {
    struct totals first, second;
    int64_t late_sum; /* of the values of late messages */
};

/* reference.c works them out from the sorted messages, with no clock. */
void work_out_results(const struct plan *plan, struct results *results);

void sort_totals(struct totals *totals);

#endif
