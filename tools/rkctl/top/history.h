/* What earlier samples add: each actor's rates, and its counts of the last few seconds. */
#ifndef RKCTL_TOP_HISTORY_H
#define RKCTL_TOP_HISTORY_H

#include "top/sample.h"

enum {
    HISTORY_POINTS = 240,
    HISTORY_MARKS = 6,
    MEASURES = RK_PROCESSING + 1,
    BUCKETS = RK_HISTOGRAM_BOUNDS + 1 /* the last is the overflow */
};

struct distribution {
    uint64_t samples, sum_ns, counts[BUCKETS];
};

struct totals {
    struct distribution times[MEASURES];
    uint64_t dropped, failed;
};

struct trail {
    char name[RK_NAME_SIZE];
    int64_t uptime_ns;
    float rates[HISTORY_POINTS];        /* the newest last; NAN where unknown */
    struct totals marks[HISTORY_MARKS]; /* a ring, a second or more apart */
};

struct history {
    struct trail **trails; /* one for each actor of the latest sample */
    size_t count;
    int64_t point_ns[HISTORY_POINTS]; /* when each point was taken, or 0 */
    int64_t mark_ns[HISTORY_MARKS];
    size_t oldest_mark;
    int64_t uptime_ns;
    int32_t pid;
    uint64_t bounds_ns[RK_HISTOGRAM_BOUNDS];
};

/* Starts anew if the runtime was replaced. */
void history_add(struct history *history, const struct sample *sample, int64_t now_ns);

void history_free(struct history *history);

struct totals totals_since_start(const struct sample *sample, size_t actor);

/* What the actor counted in the last history_window_ns(); nothing if the sample is stale. */
struct totals history_recent(const struct history *history, const struct sample *sample,
                             size_t actor);
int64_t history_window_ns(const struct history *history, const struct sample *sample);

/* The time that the newest `points` cover. */
int64_t history_span_ns(const struct history *history, int points);

#endif
