/* A CPU thread in the place of the kernel, so that the host's side of a GPU ring can be measured
 * without a GPU. */
#ifndef BENCH_GPU_STAND_IN_H
#define BENCH_GPU_STAND_IN_H

#include "harness/rig.h"

struct stand_in;

/* Moves the unused ends of an echo of one shard to rings like those of a GPU actor with failover.
 * A thread on the worker's seat then echoes their messages, and the actor itself gets none. */
struct stand_in *start_stand_in(const struct ends *ends);

/* Gives the ends their own rings back. */
void stop_stand_in(struct stand_in *stand_in);

#endif
