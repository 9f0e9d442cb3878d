#include "stats/rate.h"

#include "base/clock.h"

#define LEAST_STEP_NS (50 * RK_MS)

void rk_rate_start_at(struct rk_rate_window *window, uint64_t count)
{
    for (int at = 0; at < RK_RATE_SAMPLES; at++)
        window->samples[at].count = count;
}

void rk_rate_delay(struct rk_rate_window *window, int64_t ns)
{
    for (int at = 0; at < RK_RATE_SAMPLES; at++)
        if (window->samples[at].time)
            window->samples[at].time += ns;
}

double rk_rate_update(struct rk_rate_window *window, int64_t now, uint64_t count, int64_t since)
{
    int64_t newest = window->samples[(window->next + RK_RATE_SAMPLES - 1) % RK_RATE_SAMPLES].time;
    if (newest && now - newest < LEAST_STEP_NS)
        return window->rate; /* a run of early looks must not shrink the window */
    struct rk_rate_sample *oldest = &window->samples[window->next];
    int64_t span_ns = now - (oldest->time ? oldest->time : since);
    uint64_t added = count > oldest->count ? count - oldest->count : 0;
    if (span_ns > 0)
        window->rate = (double)added * RK_SECOND / (double)span_ns;
    *oldest = (struct rk_rate_sample){ now, count };
    window->next = (window->next + 1) % RK_RATE_SAMPLES;
    return window->rate;
}
