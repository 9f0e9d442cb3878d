/* A counter's rate over about the last second, from looks that are 100 ms apart. */
#ifndef RK_STATS_RATE_H
#define RK_STATS_RATE_H

#include <stdint.h>

enum { RK_RATE_SAMPLES = 10 };

struct rk_rate_window {
    struct rk_rate_sample {
        int64_t time;
        uint64_t count;
    } samples[RK_RATE_SAMPLES];
    uint32_t next;
    double rate;
};

/* For a counter that does not start at 0. */
void rk_rate_start_at(struct rk_rate_window *window, uint64_t count);

/* Moves every look `ns` later, for a counter that has stood still that long without being looked
 * at. */
void rk_rate_delay(struct rk_rate_window *window, int64_t ns);

/* Returns the rate a second. `since` is when the counter started. */
double rk_rate_update(struct rk_rate_window *window, int64_t now, uint64_t count, int64_t since);

#endif
