#include "schedule.h"

#include <math.h>

/* A backlog may be of billions, so it is recorded in this many groups at most. */
enum { MOST_GROUPS = 4096 };

struct schedule schedule_for(enum load_level level, double capacity, int64_t start_ns)
{
    return (struct schedule){ start_ns, capacity * level / LOAD_STRESS };
}

int64_t schedule_due(const struct schedule *schedule, uint64_t message)
{
    if (schedule->rate <= 0)
        return RK_FOREVER;
    return schedule->start_ns + (int64_t)((double)message * RK_SECOND / schedule->rate);
}

uint64_t schedule_count(const struct schedule *schedule, int64_t time_ns)
{
    if (time_ns <= schedule->start_ns)
        return 0;
    uint64_t count =
        (uint64_t)ceil((double)(time_ns - schedule->start_ns) * schedule->rate / RK_SECOND);
    /* Rounding must not set this apart from schedule_due(). */
    while (count && schedule_due(schedule, count - 1) >= time_ns)
        count--;
    while (schedule_due(schedule, count) < time_ns)
        count++;
    return count;
}

void schedule_record_waits(const struct schedule *schedule, uint64_t first, uint64_t end,
                           int64_t now_ns, rk_recorder *latency)
{
    uint64_t group = (end - first) / MOST_GROUPS + 1;
    for (; first < end; first += group)
        rk_recorder_record(latency, (uint64_t)(now_ns - schedule_due(schedule, first)),
                           end - first < group ? end - first : group);
}
