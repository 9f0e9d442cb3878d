/* When each message is due. It depends on the start and the rate alone, never on replies, so a
 * stall delays no later message's due time and shows in the latency of all that it held up. */
#ifndef RKCTL_LOAD_SCHEDULE_H
#define RKCTL_LOAD_SCHEDULE_H

#include <rk/recorder.h>

#include "settings.h"

struct schedule {
    int64_t start_ns;
    double rate; /* messages a second */
};

struct schedule schedule_for(enum load_level level, double capacity, int64_t start_ns);

/* Messages count from 0. RK_FOREVER if the rate is 0. */
int64_t schedule_due(const struct schedule *schedule, uint64_t message);

/* How many messages are due before that time. */
uint64_t schedule_count(const struct schedule *schedule, int64_t time_ns);

/* Records how long the messages from `first` to before `end` have been due by now. Leaving out
 * those that a run never got to would hide a stall at its end. */
void schedule_record_waits(const struct schedule *schedule, uint64_t first, uint64_t end,
                           int64_t now_ns, rk_recorder *latency);

#endif
