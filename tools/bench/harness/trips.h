/* Timing round trips, one at a time, with the same loop and clock for every contender. */
#ifndef BENCH_TRIPS_H
#define BENCH_TRIPS_H

#include <stdint.h>

enum { P50, P99 };

/* clang-format off */
#define TRIP_MEASURES { { "p50", "ns" }, { "p99", "ns" } }
/* clang-format on */

/* Sends the message of this number, from 1 on, waits for the reply and checks it. */
typedef void trip_fn(void *context, uint64_t number);

/* Warms up, then makes trips for one round, `gap_ns` apart, and gives P50 and P99. */
void time_trips(trip_fn *trip, void *context, int64_t gap_ns, double *figures);

/* What reading the clock adds to each trip. */
double clock_cost_ns(void);

/* The same, where `before` runs ahead of each trip and is not timed. */
void time_trips_after(void (*before)(void *context), trip_fn *trip, void *context, double *figures);

#endif
