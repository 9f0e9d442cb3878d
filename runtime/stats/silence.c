#include "stats/silence.h"

#include <stdio.h>

#include "base/clock.h"

#define SILENCE_NS (2 * RK_SECOND)

bool rk_silence_stalls(const rk_actor_stats *actor)
{
    return actor->state == RK_ACTOR_RUNNING && actor->block.input_queue_depth;
}

bool rk_silence_judge(rk_runtime_stats *runtime, bool work_waits)
{
    int64_t age_ns = rk_now_ns() - runtime->collected_ns;
    if (age_ns < SILENCE_NS)
        return false;
    if (work_waits && runtime->state == RK_RUNNING)
        runtime->state = RK_STALLED;
    if (runtime->ready)
        snprintf(runtime->reason, sizeof runtime->reason,
                 "it has published nothing for %lld s: its process is stopped, or a change to its "
                 "graph is taking that long",
                 (long long)(age_ns / RK_SECOND));
    runtime->ready = false;
    return true;
}
