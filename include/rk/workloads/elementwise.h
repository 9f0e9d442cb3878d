/* The actor type `elementwise`: max(a b + c, 0) over three arrays. See jobs.h. */
#ifndef RK_WORKLOADS_ELEMENTWISE_H
#define RK_WORKLOADS_ELEMENTWISE_H

#include "detail/stream.h"

RK_WORKLOAD_ACTOR(elementwise)
{
    struct rk_task task;
    int status = rk_task_begin(rk_call_, RK_ELEMENTWISE, params, in, &task);
    if (status)
        return status;
    rk_count_work(task.operations, task.bytes);
    uint32_t checksum = rk_stream_run(&task, RK_ELEMENTWISE);
    rk_mark_reduce();
    rk_task_reply(&task, checksum, out);
    return 1;
}
RK_WORKLOAD_TRAITS(elementwise, .scratch = RK_TASK_SCRATCH);

#endif
