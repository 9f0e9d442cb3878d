/* Each workload against the reference, at sizes around its tiles. */
#include <math.h>

#include "engine/cuda/driver.h"
#include "kit.h"

struct shape {
    rk_workload_job job;
    uint32_t blocks;
    bool cpu_only; /* for the tiles of workers and OpenCL, which are too large to simulate */
};

/* The reference takes long over each element of attention. */
enum { MOST_SAMPLES = 300 };

static void check_slot(const struct bench *bench, uint32_t slot, const rk_workload_reply *reply)
{
    const struct operands *operands = &bench->operands;
    rk_workload_job job = operands->spec.job;
    bring_home(bench, slot);
    int status = check_result(operands, slot, reply,
                              operands->spec.workload == RK_ATTENTION ? MOST_SAMPLES : UINT64_MAX);
    cr_assert_eq(status, 0, "%u x %u x %u: %s", job.rows, job.columns, job.depth, rk_last_error());
    for (size_t at = operands->needs.result_floats; at < operands->params.slot_floats; at++)
        cr_assert_eq(host_result(operands, slot)[at], 0, "it wrote past its result");
}

static void check_shapes(rk_workload workload, const struct shape *shapes, size_t count)
{
    rk_runtime *runtime = start_runtime(&workload_module);
    for (const struct shape *shape = shapes; shape < shapes + count; shape++) {
        struct bench bench;
        if (shape->cpu_only && on_cuda())
            continue;
        open_bench(runtime,
                   (struct operands_spec){ workload, shape->job, .blocks = shape->blocks,
                                           .seed = (uint64_t)(shape - shapes) },
                   &bench);
        rk_workload_reply reply = run_job(&bench);
        check_slot(&bench, 0, &reply);
        close_bench(&bench);
    }
    MUST(rk_close(runtime));
}

/* On the GPU, tiles are narrow where that gives more blocks work, and loads are wide where rows are
 * multiples of 4. */
Test(results, gemm)
{
    const struct shape shapes[] = { { { 1, 1, 1 } },
                                    { { 7, 13, 37 } },
                                    { { 129, 65, 17 }, 3 },
                                    { { 130, 124, 20 }, 1 },
                                    { { 5, 251, 3 }, 1 },
                                    { { 3, 68, 36 } },
                                    { { 1025, 9, 11 }, .cpu_only = true } };
    check_shapes(RK_GEMM, shapes, COUNT_OF(shapes));
}

Test(results, conv2d)
{
    const struct shape shapes[] = { { { 1, 1, 1 } },       { { 15, 15, 15 } },
                                    { { 13, 53, 2 } },     { { 37, 136, 5 }, 3 },
                                    { { 35, 131, 3 }, 1 }, { { 46, 143, 15 } },
                                    { { 9, 56, 9 } },      { { 6, 51, 4 } } };
    check_shapes(RK_CONV2D, shapes, COUNT_OF(shapes));
}

Test(results, attention)
{
    const struct shape shapes[] = { { { 1, 1, 1 } },
                                    { { 7, 13, 5 } },
                                    { { 33, 129, 64 }, 1 },
                                    { { 5, 37, 67 } },
                                    { { 3, 131, 128 } },
                                    { { 35, 3, 4 } },
                                    { { 129, 1031, 7 }, .cpu_only = true } };
    check_shapes(RK_ATTENTION, shapes, COUNT_OF(shapes));
}

static const struct shape arrays[] = {
    { { 1, 1 } }, { { 7, 13 } }, { { 1, 8193 }, 1 }, { { 4, 4096 } }, { { 1, 65539 }, 3 }
};

Test(results, bandwidth)
{
    check_shapes(RK_BANDWIDTH, arrays, COUNT_OF(arrays));
}

Test(results, elementwise)
{
    check_shapes(RK_ELEMENTWISE, arrays, COUNT_OF(arrays));
}

Test(results, reduction)
{
    check_shapes(RK_REDUCTION, arrays, COUNT_OF(arrays));
}

/* Before the actor is spawned. */
static void scale_input(const struct bench *bench, int index, size_t first, float factor)
{
    const rk_buffer_binding *buffer = &bench->operands.buffers[index];
    size_t floats = bench->operands.needs.input_floats[index];
    for (size_t at = first; at < floats; at++)
        ((float *)buffer->host)[at] *= factor;
    if (!on_cuda())
        return;
    struct rk_driver driver;
    char why[RK_TEXT_SIZE];
    cr_assert(rk_driver_load(&driver, why, sizeof why), "%s", why);
    MUST_EQUAL(driver.cuMemcpyHtoD(buffer->device, buffer->host, floats * sizeof(float)), 0);
    MUST_EQUAL(driver.cuCtxSynchronize(), 0);
}

Test(results, attention_takes_scores_whose_exponentials_would_overflow)
{
    const rk_workload_job job = { 8, 520, 4 };
    rk_runtime *runtime = start_runtime(&workload_module);
    struct bench bench;
    rk_actor_opts opts = prepare(runtime, (struct operands_spec){ RK_ATTENTION, job }, &bench);
    scale_input(&bench, 1, 0, 200);
    scale_input(&bench, 1, (size_t)512 * job.depth, 3); /* the highest come last */
    attach_ends(&bench, &opts);
    rk_workload_reply reply = run_job(&bench);
    check_slot(&bench, 0, &reply);
    close_bench(&bench);
    MUST(rk_close(runtime));
}

/* Terms of one sign, whose plain sum in single precision would be far off. */
Test(results, reduction_stays_accurate_over_millions_of_terms)
{
    if (on_cuda())
        cr_skip_test("this is too large to simulate");
    const rk_workload_job job = { 1, 1 << 22 };
    rk_runtime *runtime = start_runtime(&workload_module);
    struct bench bench;
    rk_actor_opts opts = prepare(runtime, (struct operands_spec){ RK_REDUCTION, job }, &bench);
    float *terms = bench.operands.buffers[0].host;
    for (size_t at = 0; at < job.columns; at++)
        terms[at] = 0.1f + terms[at] / 64;
    attach_ends(&bench, &opts);
    rk_workload_reply reply = run_job(&bench);
    check_slot(&bench, 0, &reply);
    close_bench(&bench);
    MUST(rk_close(runtime));
}

Test(results, repeat_bit_for_bit_with_several_shards_and_jobs_in_flight)
{
    enum { SHARDS = 2, SLOTS = 3, JOBS = 2 * SLOTS };
    rk_runtime *runtime = start_runtime(&workload_module);
    for (rk_workload workload = 0; workload < RK_WORKLOADS; workload++) {
        rk_workload_job job =
            workload < RK_BANDWIDTH ? (rk_workload_job){ 9, 67, 3 } : (rk_workload_job){ 1, 8209 };
        rk_workload_reply replies[JOBS];
        struct bench bench;
        rk_actor_opts opts =
            prepare(runtime, (struct operands_spec){ workload, job, .shards = SLOTS }, &bench);
        opts.shards = SHARDS;
        opts.spread = RK_SPREAD_DEFAULT;
        attach_ends(&bench, &opts);
        for (int at = 0; at < JOBS; at++)
            send_job(&bench, at / 2, job);
        for (int at = 0; at < JOBS; at++) {
            receive(bench.rig.receiver, &replies[at], sizeof *replies);
            MUST_EQUAL(replies[at].checksum, replies[0].checksum);
        }
        for (uint32_t slot = 0; slot < SLOTS; slot++)
            check_slot(&bench, slot, replies);
        close_bench(&bench);
    }
    MUST(rk_close(runtime));
}

Test(results, that_are_slightly_wrong_fail_the_check)
{
    rk_runtime *runtime = start_runtime(&workload_module);
    for (rk_workload workload = 0; workload < RK_WORKLOADS; workload++) {
        struct bench bench;
        open_bench(runtime, (struct operands_spec){ workload, { 5, 7, 3 }, .blocks = 1 }, &bench);
        rk_workload_reply reply = run_job(&bench);
        check_slot(&bench, 0, &reply);
        host_result(&bench.operands, 0)[bench.operands.needs.result_floats / 2] += 1e-4f;
        MUST_FAIL(check_result(&bench.operands, 0, &reply, 0), -EBADMSG, "replied");
        MUST_FAIL(check_result(&bench.operands, 0, NULL, UINT64_MAX), -EBADMSG, "element");
        close_bench(&bench);
    }
    MUST(rk_close(runtime));
}
