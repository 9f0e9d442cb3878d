/* A workload's actor with its operands, on the back end under test. */
#ifndef TESTS_WORKLOADS_KIT_H
#define TESTS_WORKLOADS_KIT_H

#include "support/support.h"
#include "workloads/reference.h"

struct bench {
    struct operands operands;
    struct rig rig;
};

static inline bool on_cuda(void)
{
    return backend_under_test() == RK_BACKEND_CUDA;
}

/* Nothing runs until attach_ends(), so the options may still be changed. */
static inline rk_actor_opts prepare(rk_runtime *runtime, struct operands_spec spec,
                                    struct bench *bench)
{
    spec.backend = backend_under_test() ? backend_under_test() : RK_BACKEND_SIMD;
    spec.runtime = runtime;
    spec.blocks = spec.blocks ? spec.blocks : 2;
    MUST(rk_gpu_suspend(runtime, PATIENCE));
    MUST(make_operands(&spec, &bench->operands));
    MUST(rk_gpu_resume(runtime));
    bench->rig.runtime = runtime;
    return operands_actor_opts(&bench->operands);
}

static inline void attach_ends(struct bench *bench, const rk_actor_opts *opts)
{
    struct rig *rig = &bench->rig;
    rig->actor = spawn_actor(rig->runtime, rk_workload_name(bench->operands.spec.workload), opts);
    rig->sender =
        open_sender(rig->actor, &(rk_sender_opts){ .flags = RK_COMPLETIONS, .capacity = 31 });
    rig->receiver =
        open_receiver(rig->actor, &(rk_receiver_opts){ .replies_to = rig->sender, .capacity = 31 });
}

static inline void open_bench(rk_runtime *runtime, struct operands_spec spec, struct bench *bench)
{
    rk_actor_opts opts = prepare(runtime, spec, bench);
    attach_ends(bench, &opts);
}

static inline rk_runtime *start_runtime(const rk_module *module)
{
    rk_runtime *runtime =
        open_runtime(module, &(rk_runtime_opts){ .workers = 2, .recovery = RK_RECOVERY_STOP });
    MUST(rk_start(runtime));
    return runtime;
}

static inline void send_job(const struct bench *bench, uint64_t slot, rk_workload_job job)
{
    MUST(rk_send(bench->rig.sender, slot, &job, sizeof job, PATIENCE));
}

static inline rk_workload_reply run_job(const struct bench *bench)
{
    rk_workload_reply reply;
    send_job(bench, 0, bench->operands.spec.job);
    receive(bench->rig.receiver, &reply, sizeof reply);
    return reply;
}

static inline void bring_home(const struct bench *bench, uint32_t slot)
{
    if (!on_cuda())
        return;
    MUST(rk_gpu_suspend(bench->rig.runtime, PATIENCE));
    MUST(fetch_result(&bench->operands, slot));
    MUST(rk_gpu_resume(bench->rig.runtime));
}

static inline void close_bench(struct bench *bench)
{
    MUST(rk_stop(bench->rig.actor));
    MUST(rk_gpu_suspend(bench->rig.runtime, PATIENCE));
    free_operands(&bench->operands);
    MUST(rk_gpu_resume(bench->rig.runtime));
}

#endif
