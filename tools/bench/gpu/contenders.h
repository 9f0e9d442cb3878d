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

/* Gives GB/s each way. The variant is the number of streams, each with one message in flight. */
round_fn copy_bandwidth;

#endif
