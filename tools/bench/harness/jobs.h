/* A workload as a contender, through rk or by a peer on the same operands. */
#ifndef BENCH_JOBS_H
#define BENCH_JOBS_H

#include "harness/rig.h"
#include "workloads/operands.h"

/* Streams the operands' job for one round, closes the rig, checks the result and every reply, and
 * returns the jobs done a second. */
double time_jobs(struct rig *rig, const struct operands *operands);

/* Compares a sample of the first slot with the reference, and wipes the host's copy. `reply` may be
 * NULL. */
void check_job(const struct operands *operands, const rk_workload_reply *reply);

#endif
