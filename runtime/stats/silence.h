/* A runtime that is stopped or stuck cannot say so, so the age of its figures says it. Readers of
 * the stats file and the health call share this rule. */
#ifndef RK_STATS_SILENCE_H
#define RK_STATS_SILENCE_H

#include <rk/stats.h>
#include <stdbool.h>

/* Whether the actor counts as stalled once these figures are old. */
bool rk_silence_stalls(const rk_actor_stats *actor);

/* Returns whether the figures are old, and then corrects them. */
bool rk_silence_judge(rk_runtime_stats *runtime, bool work_waits);

#endif
