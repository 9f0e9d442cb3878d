/* One reading of one runtime's stats file. */
#ifndef RKCTL_TOP_SAMPLE_H
#define RKCTL_TOP_SAMPLE_H

#include <rk/stats.h>
#include <stdbool.h>

struct sample {
    rk_stats *file; /* for the figures that only the chosen actor shows; NULL if there is none */
    rk_runtime_stats runtime;
    rk_actor_stats *actors;
    rk_link_stats *links;
    double *fills; /* of each link, from 0 to 1, averaged over about a second */
    rk_event events[RK_EVENTS_KEPT];
    rk_kernel_stats kernel;
    bool has_kernel;
    bool is_stale; /* its process is dead or silent, so rates and shares say nothing of now */
};

/* Replaces the sample, which must be zeroed at first. After an error of rk_stats_read() it is
 * empty. */
int sample_take(struct sample *sample, const char *name);

void sample_free(struct sample *sample);

static inline bool actor_is_over(const rk_actor_stats *actor)
{
    return actor->state == RK_ACTOR_ENDED || actor->state == RK_ACTOR_FAILED;
}

#endif
