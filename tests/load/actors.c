#include <rk/actor.h>
#include <rk/workloads/jobs.h>
#include <time.h>

#include "load/script.h"

RK_TEAM_ACTOR(scripted, struct script, uint64_t, rk_workload_job, rk_workload_reply)
{
    if (params->sleep_ns)
        nanosleep(&(struct timespec){ .tv_nsec = params->sleep_ns }, NULL);
    ++*state;
    bool is_wrong = params->wrong_every && *state % params->wrong_every == 0;
    *out = (rk_workload_reply){ .checksum = in->rows + is_wrong };
    return 1;
}

RK_MODULE(script_module, scripted);
