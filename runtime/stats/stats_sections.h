/* One copy of a stats file's figures in a reader's memory, behind the rk_stats_ calls. */
#ifndef RK_STATS_STATS_SECTIONS_H
#define RK_STATS_STATS_SECTIONS_H

#include "stats/stats_layout.h"

/* Only the runtime and the actors are decoded beforehand, as a reader may change their states. */
struct rk_stats {
    rk_runtime_stats runtime;
    rk_actor_stats *actors;
    uint64_t idle_actors;
    struct rk_section {
        const char *records;
        size_t record_size, count;
    } sections[RK_SECTION_KINDS];
    size_t size;
    char bytes[];
};

/* Finds the sections in `bytes` and checks every record. The rest of `stats` starts zeroed.
 * -EBADMSG leaves the error to the caller, and says in `damage` what is wrong. */
int rk_stats_unpack(rk_stats *stats, const char **damage);

#endif
