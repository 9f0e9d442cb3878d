/* What the GPU model predicts, to be shown beside what was measured. */
#ifndef BENCH_ESTIMATES_H
#define BENCH_ESTIMATES_H

#include "harness/contest.h"

/* Reads the output of `tools/dev gpu-model --json`, or ends the process as misused. */
void read_estimates(const char *path);

/* Adds one that needs no file, in the unit of the first measure of the contest that shows it. */
void add_estimate(const char *name, double value);

/* In the unit of the contest's first measure; NAN if there is none. */
double estimate_for(const struct contest *contest, const struct contender *contender);

#endif
