/* Jobs that cannot run fail with their own code, and the actor goes on. */
#include "kit.h"

static int error_of(const struct bench *bench, uint64_t slot, rk_workload_job job, size_t length)
{
    rk_workload_reply reply;
    rk_info info = { .size = sizeof info };
    MUST(rk_send(bench->rig.sender, slot, &job, length, PATIENCE));
    MUST_EQUAL(rk_recv(bench->rig.receiver, &reply, sizeof reply, &info, PATIENCE), -ENOMSG);
    return info.error;
}

#define MUST_REFUSE(code, slot, ...)                                                              \
    MUST_EQUAL(error_of(&bench, slot, (rk_workload_job){ __VA_ARGS__ }, sizeof(rk_workload_job)), \
               code)

Test(refusals, name_what_is_wrong_with_a_job)
{
    const rk_workload_job job = { 16, 16, 4 };
    rk_runtime *runtime = start_runtime(&workload_module);
    for (rk_workload workload = 0; workload < RK_WORKLOADS; workload++) {
        struct bench bench;
        rk_actor_opts opts = prepare(runtime, (struct operands_spec){ workload, job }, &bench);
        opts.keys = 1; /* the keys of failed jobs must not stay */
        attach_ends(&bench, &opts);
        MUST_REFUSE(-EINVAL, 0, 0, 16, 4);
        MUST_REFUSE(-EINVAL, 0, 16, 0, 4);
        MUST_REFUSE(-ENOBUFS, 0, 17, 16, 4);
        MUST_REFUSE(-ENOBUFS, 0, 16, 17, 4);
        MUST_REFUSE(-E2BIG, 0, UINT32_MAX, UINT32_MAX, 4);
        MUST_REFUSE(-E2BIG, 0, 1u << 31, 1u << 31, 4);
        MUST_REFUSE(-ERANGE, 1, 16, 16, 4);
        MUST_REFUSE(-ERANGE, UINT64_MAX, 16, 16, 4);
        MUST_EQUAL(error_of(&bench, 0, job, sizeof job - 1), -EMSGSIZE);
        if (workload < RK_BANDWIDTH) {
            MUST_REFUSE(-EINVAL, 0, 16, 16, 0);
            MUST_REFUSE(-ENOBUFS, 0, 16, 16, 5);
        }
        if (workload == RK_CONV2D) {
            MUST_REFUSE(-EINVAL, 0, 3, 16, 4);
            MUST_REFUSE(-E2BIG, 0, 16, 16, RK_CONV2D_MAX_DEPTH + 1);
            MUST_REFUSE(-ENOBUFS, 0, 16, 16, 1); /* only its result is too large */
        }
        if (workload == RK_ATTENTION)
            MUST_REFUSE(-E2BIG, 0, 1, 1, RK_ATTENTION_MAX_DEPTH + 1);
        rk_workload_reply reply = run_job(&bench);
        bring_home(&bench, 0);
        MUST(check_result(&bench.operands, 0, &reply, 16));
        close_bench(&bench);
    }
    MUST(rk_close(runtime));
}

Test(refusals, cover_buffers_that_are_misaligned_or_not_described)
{
    enum { MISALIGNED, ODD_SLOTS, NO_PARAMS, MISTAKES };
    rk_runtime *runtime = start_runtime(&workload_module);
    for (int mistake = 0; mistake < MISTAKES; mistake++) {
        struct bench bench;
        rk_actor_opts opts =
            prepare(runtime, (struct operands_spec){ RK_ELEMENTWISE, { 1, 64 } }, &bench);
        rk_buffer_binding buffers[RK_WORKLOAD_BUFFERS];
        rk_workload_params params = bench.operands.params;
        opts.buffers = memcpy(buffers, opts.buffers, sizeof buffers);
        opts.params = &params;
        if (mistake == MISALIGNED) {
            buffers[2].host = (float *)buffers[2].host + 1;
            buffers[2].device += on_cuda() ? sizeof(float) : 0;
        } else if (mistake == ODD_SLOTS) {
            params.slots = 2;
            params.slot_floats = 9;
        } else {
            params = (rk_workload_params){ 0 };
        }
        attach_ends(&bench, &opts);
        MUST_REFUSE(mistake == NO_PARAMS ? -ENOBUFS : -ENXIO, 0, 1, 8);
        close_bench(&bench);
    }
    MUST(rk_close(runtime));
}

Test(refusals, to_spawn_cover_shards_that_could_share_a_slot_and_missing_buffers)
{
    rk_runtime *runtime = start_runtime(&workload_module);
    struct bench bench;
    rk_actor *actor;
    rk_actor_opts opts =
        prepare(runtime, (struct operands_spec){ RK_GEMM, { 1, 1, 1 }, .shards = 2 }, &bench);
    opts.spread = RK_SPREAD_EVENLY;
    MUST_FAIL(rk_spawn(runtime, "gemm", &opts, &actor), -EINVAL, "state");
    opts.spread = RK_SPREAD_DEFAULT;
    opts.buffer_count--;
    MUST_FAIL(rk_spawn(runtime, "gemm", &opts, &actor), -EINVAL, "4 buffers");
    MUST(rk_close(runtime));
    free_operands(&bench.operands);
}

Test(refusals, of_operands_say_why)
{
    struct operands operands;
    struct operands_spec spec = { RK_GEMM, { 1 << 16, 1 << 16, 1 } };
    MUST_FAIL(make_operands(&spec, &operands), -E2BIG, "65536 rows");
    spec.job.depth = 0;
    MUST_FAIL(make_operands(&spec, &operands), -EINVAL, "depth 0");
    spec = (struct operands_spec){ RK_REDUCTION, { 1, 1 }, RK_BACKEND_CUDA, .device = 99 };
    MUST_EQUAL(make_operands(&spec, &operands), -ENODEV);
}
