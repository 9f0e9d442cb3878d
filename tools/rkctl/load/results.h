/* What a run has measured, in parts: one for each workload on each back end. */
#ifndef RKCTL_LOAD_RESULTS_H
#define RKCTL_LOAD_RESULTS_H

#include "rig.h"

struct part {
    bool is_checked; /* nothing else is set without it */
    rk_workload_job job;
    rk_workload_needs needs;
    uint32_t shards;
    uint64_t checksum;
    double capacity; /* the latest measured, or 0 */
    struct tally tally;
};

struct results {
    struct settings settings;
    struct lane_choice choice; /* what really runs */
    uint64_t seed;
    bool interrupted;
    struct part parts[RK_WORKLOADS][LOAD_BACKENDS];
};

/* Of one part or of all. Rates are a second. */
struct figures {
    uint64_t messages, wrong, unanswered;
    double seconds, rate, gflops, gigabytes;
    double capacity; /* 0 if unknown */
    rk_latency latency;
    bool has_checksum;
    uint64_t checksum;
};

/* Forgets all that was measured. `results` may be zeroed or in use. */
void results_start(struct results *results, const struct rig *rig, uint64_t seed);

/* Notes what the rig's lanes have found out, and points at their tallies. */
void results_note(struct results *results, const struct rig *rig, rk_workload workload,
                  struct tally *tallies[LOAD_BACKENDS]);

void results_free(struct results *results);

struct figures part_figures(const struct part *part);
struct figures total_figures(const struct results *results);

#endif
