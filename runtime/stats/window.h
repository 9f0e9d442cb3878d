/* What the supervisor remembers of where time went. */
#ifndef RK_STATS_WINDOW_H
#define RK_STATS_WINDOW_H

#include <rk/profile.h>

#include "device/span.h"
#include "engine/engines.h"

enum { RK_WINDOW_PERIODS = 10, RK_DEPARTURES_KEPT = 1024, RK_SPANS_KEPT = 2048 };

/* What an actor adds up over one period. Each stage's time is followed by its number of samples. */
enum rk_period_sum {
    RK_SUM_ELAPSED_NS,
    RK_SUM_BUSY_NS,
    RK_SUM_BUSIEST_NS, /* of the shard that was busiest in it */
    RK_SUM_OPERATIONS,
    RK_SUM_BYTES,
    RK_SUM_INPUT_NS,
    RK_SUM_COMPUTE_NS = RK_SUM_INPUT_NS + 2,
    RK_SUM_REDUCE_NS = RK_SUM_COMPUTE_NS + 2,
    RK_SUM_OUTPUT_NS = RK_SUM_REDUCE_NS + 2,
    RK_PERIOD_SUMS = RK_SUM_OUTPUT_NS + 2
};

struct rk_last_second {
    uint64_t open[RK_PERIOD_SUMS], closed[RK_WINDOW_PERIODS][RK_PERIOD_SUMS];
    uint64_t sums[RK_PERIOD_SUMS]; /* of the closed periods */
    uint32_t periods;
    int64_t opened_at;

    /* When its latest traced messages were done, for whatever is next. They are not zeroed, so
     * an idle actor never touches them. */
    struct rk_departure {
        int64_t sent, ended;
    } * departures;
    uint64_t departed;
};

struct rk_span_log {
    rk_span spans[RK_SPANS_KEPT];
    int64_t gathered_at[RK_SPANS_KEPT];
    uint64_t first, end, missed;
    uint8_t clocks_of[RK_SPANS_KEPT]; /* the engine by whose clock each was timed */
    struct rk_engine_clock {
        uint64_t offset; /* to the host's clock; never too large */
        int64_t noted_at;
    } clocks[RK_MOST_ENGINES];
};

#endif
