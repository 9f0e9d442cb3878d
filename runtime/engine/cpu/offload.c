#include "base/clock.h"
#include "engine/cpu/simd.h"

enum rk_job_state rk_offload_await(struct rk_simd_executor *executor)
{
    const int64_t began = rk_now_ns(), spin_ns = executor->worker->simd->setup->opts.spin_ns;
    enum rk_job_state state;
    while ((state = executor->offload->poll(executor)) == RK_JOB_RUNNING) {
        const int64_t waited_ns = rk_now_ns() - began;
        if (waited_ns < spin_ns)
            rk_cpu_relax();
        else
            rk_nap(rk_job_nap_ns(waited_ns));
    }
    return state;
}

void rk_worker_finish_jobs(struct rk_worker *worker)
{
    for (struct rk_simd_executor *executor = worker->executors; worker->jobs && executor;
         executor = executor->next)
        if (executor->job == RK_JOB_RUNNING) {
            rk_offload_await(executor);
            rk_simd_step(executor);
        }
}
