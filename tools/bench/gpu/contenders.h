/* The contenders that several GPU cases share. */
#ifndef BENCH_GPU_CONTENDERS_H
#define BENCH_GPU_CONTENDERS_H

#include "harness/contest.h"
#include "harness/rig.h"

/* Its ends spin while they wait, as the peers do. `idle_ns` may be 0 for the default. */
struct rig open_gpu_rig(const rk_module *module, rk_residency residency, int64_t idle_ns);

/* The variant of these is the gap between trips, in ns. */
round_fn flag_round_trip, launch_round_trip;

/* The same by graph launch, or NULL. */
round_fn *graphs_if_any(void);
#define GRAPHS_NEED "a driver with graphs"

/* These give P50 and P99 through rk. */
round_fn echo_round_trip;    /* the variant is an rk_residency; the others are resident */
round_fn chain_round_trip;   /* the variant is the number of stages */
round_fn hop_between_blocks; /* the variant is an enum bystander */
round_fn lstm_round_trip;

/* Gives GB/s each way through rk. The variant is the number of actors. */
enum { MOST_BULK_ACTORS = 8 };
round_fn bulk_bandwidth;

/* Gives GB/s each way. The variant is the number of streams, each with one message in flight. */
round_fn copy_bandwidth;

enum { STREAM_RATE, STREAM_LATENCY };

/* clang-format off */
#define STREAM_MEASURES { { "rate", "M/s", .more_is_better = true }, { "latency", "us" } }
/* clang-format on */

/* A flow keeps its window full, so this is a message's mean time from being made to being checked,
 * by Little's law. */
static inline double latency_ns(size_t window, double rate)
{
    return (double)window * 1e9 / rate;
}

static inline void give_stream_figures(size_t window, double rate, double *figures)
{
    figures[STREAM_RATE] = rate / 1e6;
    figures[STREAM_LATENCY] = latency_ns(window, rate) / 1e3;
}

/* Streams by async copies and launches, in the fastest way whose latency is at most `most_ns`. */
void stream_batches(double most_ns, double *figures);

#endif
