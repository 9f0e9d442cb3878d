#include "harness/trips.h"

#include <stdlib.h>

#include <rk/rk.h>

#include "harness/contest.h"
#include "harness/fail.h"

enum { MOST_SAMPLES = 1 << 19, LEAST_SAMPLES = 3, MOST_WARM_UP_NS = 5000000 };

/* The fence keeps the reading behind the load that brought the reply. */
static inline uint64_t ticks(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
#else
    return (uint64_t)rk_now_ns();
#endif
}

static int compare_samples(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void summarise(uint32_t *samples, size_t count, double rate, double *figures)
{
    qsort(samples, count, sizeof *samples, compare_samples);
    size_t middle = count / 2, tail = count * 99 / 100;
    figures[P50] = samples[middle] / rate;
    figures[P99] = samples[tail] / rate;
}

static uint32_t sample_of(uint64_t began, uint64_t ended)
{
    return ended - began < UINT32_MAX ? (uint32_t)(ended - began) : UINT32_MAX;
}

/* Without a gap, one reading ends a trip and begins the next. A gap is spent spinning, so that the
 * client's own waking is not measured. */
static size_t take_samples(trip_fn *trip, void *context, uint64_t first, uint64_t gap,
                           uint64_t length, uint32_t *samples)
{
    size_t count = 0;
    uint64_t now = ticks(), end = now + length;
    while (count < LEAST_SAMPLES || (count < MOST_SAMPLES && now < end)) {
        for (uint64_t due = now + gap; now < due;)
            now = ticks();
        uint64_t began = now;
        trip(context, first + count);
        now = ticks();
        samples[count++] = sample_of(began, now);
    }
    return count;
}

void time_trips(trip_fn *trip, void *context, int64_t gap_ns, double *figures)
{
    uint32_t *samples = allocate(MOST_SAMPLES * sizeof *samples);
    uint64_t number = 1;
    trip(context, number++); /* may have to start a kernel */

    /* The warm-up also tells the clock's rate. */
    int64_t warm_up_ns =
        settings.round_ns / 4 < MOST_WARM_UP_NS ? settings.round_ns / 4 : MOST_WARM_UP_NS;
    int64_t began_ns = rk_now_ns();
    uint64_t began = ticks();
    do
        trip(context, number++);
    while (rk_now_ns() - began_ns < warm_up_ns);
    double rate = (double)(ticks() - began) / (double)(rk_now_ns() - began_ns);

    size_t count = take_samples(trip, context, number, (uint64_t)(rate * (double)gap_ns),
                                (uint64_t)(rate * (double)settings.round_ns), samples);
    rate = (double)(ticks() - began) / (double)(rk_now_ns() - began_ns);
    summarise(samples, count, rate, figures);
    free(samples);
}

void time_trips_after(void (*before)(void *context), trip_fn *trip, void *context, double *figures)
{
    uint32_t *samples = allocate(MOST_SAMPLES * sizeof *samples);
    const int64_t first_ns = rk_now_ns();
    const uint64_t first = ticks();
    size_t count = 0;
    while (count < LEAST_SAMPLES ||
           (count < MOST_SAMPLES && rk_now_ns() - first_ns < settings.round_ns)) {
        before(context);
        const uint64_t began = ticks();
        trip(context, count);
        samples[count++] = sample_of(began, ticks());
    }
    summarise(samples, count, (double)(ticks() - first) / (double)(rk_now_ns() - first_ns),
              figures);
    free(samples);
}

double clock_cost_ns(void)
{
    enum { READINGS = 10000 };
    int64_t began = rk_now_ns();
    for (int at = 0; at < READINGS; at++)
        (void)ticks();
    return (double)(rk_now_ns() - began) / READINGS;
}
