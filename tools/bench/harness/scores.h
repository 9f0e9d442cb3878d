/* From a contest's figures to its result: medians, ratios and verdicts. */
#ifndef BENCH_SCORES_H
#define BENCH_SCORES_H

#include <jansson.h>

#include "harness/contest.h"

struct scores {
    int rounds;
    unsigned chosen; /* the contenders that the command line did not leave out */
    bool has_bare_trips;
    double bare_trip_ns[MOST_ROUNDS];
    double figures[MOST_CONTENDERS][MOST_MEASURES][MOST_ROUNDS];
};

/* Takes the reference to `notes`. */
json_t *describe_scores(const struct contest *contest, const struct scores *scores, json_t *notes);

#endif
