/* The workloads in OpenCL. The work-items of one group take elements in turn, and each keeps its
 * own part of a checksum or a sum until the reply. */
#ifndef RK_WORKLOADS_DETAIL_TASK_OPENCL_H
#define RK_WORKLOADS_DETAIL_TASK_OPENCL_H

#define RK_TASK_TIMES false
#define RK_TASK_EACH_TILE(task, tile, tiles) for (int tile = 0; tile < (tiles); tile++)

/* The sum over all work-items. It is a barrier too. */
#define rk_task_total(task, part)                      \
    ({                                                 \
        const struct rk_call *rk_call_ = (task)->call; \
        __typeof__((part) + 0) rk_total_ = (part);     \
        RK_IMPL_FOLD(rk_total_, RK_FOLD_SUM);          \
        rk_total_;                                     \
    })

/* This work-item's part, once all have written theirs of the result. */
RK_INLINE uint32_t rk_task_checksum(const struct rk_task *task, int first, int end)
{
    uint32_t checksum = 0;
    rk_team_sync();
    RK_IMPL_MY_SHARE(at, end - first)
        checksum += rk_task_term(task->result[first + at], first + at);
    return checksum;
}

RK_INLINE void rk_task_reply(const struct rk_task *task, uint32_t checksum, rk_workload_reply *out)
{
    checksum = rk_task_total(task, checksum);
    if (rk_team_leader(task->call))
        *out = (rk_workload_reply){ checksum, task->result[0] };
}

#endif
