#include "base/clock.h"

#include <errno.h>
#include <pthread.h>

static uint64_t cycle_scale;

int64_t rk_now_ns(void)
{
    struct timespec now = { 0 };
    (void)clock_gettime(CLOCK_MONOTONIC, &now); /* cannot fail with these arguments */
    return now.tv_sec * RK_SECOND + now.tv_nsec;
}

int64_t rk_real_ns(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now); /* every kernel has this clock */
    return now.tv_sec * RK_SECOND + now.tv_nsec;
}

void rk_nap(int64_t ns)
{
    struct timespec left = rk_timespec(ns);
    while (nanosleep(&left, &left) && errno == EINTR)
        ;
}

/* Keeps the tightest of a few tries, in case one was preempted. */
static void read_both_clocks(int64_t *ns, uint64_t *cycles)
{
    int64_t tightest = RK_FOREVER;
    for (int attempt = 0; attempt < 5; attempt++) {
        int64_t before = rk_now_ns();
        uint64_t reading = rk_cycles();
        int64_t gap = rk_now_ns() - before;
        if (gap < tightest) {
            tightest = gap;
            *ns = before + gap / 2;
            *cycles = reading;
        }
    }
}

static void calibrate(void)
{
    int64_t began = 0, ended = 0;
    uint64_t first = 0, last = 0;
    read_both_clocks(&began, &first);
    rk_nap(RK_MS);
    read_both_clocks(&ended, &last);
    if (last > first)
        cycle_scale = (uint64_t)(((__uint128_t)(ended - began) << 32) / (last - first));
}

uint64_t rk_cycle_scale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, calibrate);
    return cycle_scale;
}
