/* Host memory that the GPU writes over after the host has read it. */
#ifndef RK_TESTS_PLANTED_REUSE_H
#define RK_TESTS_PLANTED_REUSE_H

#include "chain.h"

/* Tells the simulator that the host reads the newest chain's slots, dead letters and changed rows.
 * It then reports a store that could overtake such a read. */
void declare_host_reads(const rk_runtime *runtime, const struct chain *chain);

/* Sends and ends a stream that reuses its dead letters, or the saves of its checkpoints. No reader
 * takes outputs meanwhile, as a credit for one would order the stores too. */
void run_reusing(rk_runtime *runtime, struct chain *chain);

#endif
