/* The actor type `bandwidth`: a + 3 b over two arrays, STREAM's triad, whose speed is the memory's.
 * See jobs.h. */
#ifndef RK_WORKLOADS_BANDWIDTH_H
#define RK_WORKLOADS_BANDWIDTH_H

#include "detail/stream.h"

RK_WORKLOAD_ACTOR(bandwidth)
{
    struct rk_task task;
    int status = rk_task_begin(rk_call_, RK_BANDWIDTH, params, in, &task);
    if (status)
        return status;
    rk_count_work(task.operations, task.bytes);
    uint32_t checksum = rk_stream_run(&task, RK_BANDWIDTH);
    rk_mark_reduce();
    rk_task_reply(&task, checksum, out);
    return 1;
}
RK_WORKLOAD_TRAITS(bandwidth, .scratch = RK_TASK_SCRATCH);

#endif
