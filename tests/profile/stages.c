/* A busy machine only adds to a time, so each is held between what the test made it spend and what
 * the test saw pass. */
#include <math.h>

#include "messages.h"
#include "support/support.h"

extern const rk_module profile_module;

static rk_pipeline_stats pipeline_of(rk_actor *actor)
{
    rk_pipeline_stats pipeline = { .size = sizeof pipeline };
    MUST(rk_get_pipeline_stats(actor, &pipeline));
    return pipeline;
}

static rk_actor *spawn_slow(rk_runtime *runtime, int64_t compute_ns, int64_t reduce_ns)
{
    pace given = { (uint32_t)compute_ns, (uint32_t)reduce_ns };
    return spawn_actor(runtime, "slow",
                       &(rk_actor_opts){ .params = &given, .params_size = sizeof given });
}

Test(stages, of_one_message_add_up_to_its_journey)
{
    skip_on_opencl("OpenCL C has no clock by which to part the reduce stage from the rest");
    const int64_t paused_ns = 40 * MILLISECOND, compute_ns = 20 * MILLISECOND,
                  reduce_ns = 10 * MILLISECOND, unread_ns = 30 * MILLISECOND;
    rk_runtime *runtime = open_runtime(&profile_module, NULL);
    rk_actor *first = spawn_actor(runtime, "quick", NULL);
    rk_actor *slow = spawn_slow(runtime, compute_ns, reduce_ns);
    rk_actor *last = spawn_actor(runtime, "keyed", &(rk_actor_opts){ .backend = RK_BACKEND_SIMD });
    MUST(rk_connect(first, slow, NULL));
    MUST(rk_connect(slow, last, NULL));
    rk_sender *sender = open_sender(first, NULL);
    rk_receiver *receiver = open_receiver(last, NULL);
    MUST(rk_pause(slow));
    MUST(rk_start(runtime));
    cr_assert(isnan(pipeline_of(slow).total_ns) && isnan(pipeline_of(slow).achieved_flops));

    item message = { 1 };
    int64_t began = rk_now_ns();
    MUST(rk_send(sender, 0, &message, sizeof message, PATIENCE));
    MUST(rk_drain(first, PATIENCE));
    rk_pipeline_stats before, during, after;
    WAIT_UNTIL((before = pipeline_of(first)).samples);
    sleep_ns(paused_ns);
    MUST(rk_resume(slow));
    MUST(rk_drain(last, PATIENCE));
    WAIT_UNTIL((during = pipeline_of(slow)).samples);
    WAIT_UNTIL((after = pipeline_of(last)).samples);
    sleep_ns(unread_ns);
    receive(receiver, &message, sizeof message);
    double took = (double)(rk_now_ns() - began), output_ns;
    WAIT_UNTIL(!isnan(output_ns = pipeline_of(last).output_ns));

    MUST_EQUAL(during.samples, 1);
    cr_assert_geq(during.input_ns, paused_ns);
    cr_assert_geq(during.compute_ns, compute_ns);
    cr_assert_geq(during.reduce_ns, reduce_ns);
    cr_assert_geq(output_ns, unread_ns);
    cr_assert(before.reduce_ns == 0 && isnan(before.output_ns) && isnan(during.output_ns));
    double sum = before.total_ns + during.total_ns + after.total_ns + output_ns;
    double latency = (double)actor_stats(last).latency.max_ns;
    /* A GPU's clock is placed anew in each period, and the simulated one answers slowly. */
    double slack = backend_under_test() == RK_BACKEND_CUDA ? latency / 2 : 2;
    cr_assert(fabs(sum - latency) <= slack && latency <= took,
              "the stages make %.0f ns of a journey of %.0f", sum, latency);
    MUST(rk_close(runtime));
}

Test(stages, declared_work_is_exact_for_lone_messages_and_bursts)
{
    enum { LONE = 20, BURST = 300 };
    struct rig rig = open_rig(&profile_module, "quick", NULL);
    item message = { 0 };
    for (int sent = 0; sent < LONE + BURST; sent++) {
        MUST(rk_send(rig.sender, 0, &message, sizeof message, PATIENCE));
        if (sent < LONE)
            receive(rig.receiver, &message, sizeof message);
    }
    MUST(rk_drain(rig.actor, PATIENCE));
    WAIT_UNTIL(pipeline_of(rig.actor).operations == (uint64_t)(LONE + BURST) * QUICK_OPERATIONS);
    WAIT_UNTIL(pipeline_of(rig.actor).bytes == (uint64_t)(LONE + BURST) * QUICK_BYTES);
    MUST(rk_close(rig.runtime));
}

Test(stages, an_actor_is_busy_for_as_long_as_its_handlers_run)
{
    enum { MESSAGES = 60 };
    const int64_t each_ns = 5 * MILLISECOND;
    int64_t began = rk_now_ns();
    rk_runtime *runtime = open_runtime(&profile_module, NULL);
    rk_actor *slow = spawn_slow(runtime, each_ns, 0), *idle = spawn_actor(runtime, "quick", NULL);
    rk_sender *sender = open_sender(slow, NULL);
    open_sender(idle, NULL);
    MUST(rk_start(runtime));
    for (int sent = 0; sent < MESSAGES; sent++)
        MUST(rk_send(sender, 0, &(item){ 0 }, sizeof(item), PATIENCE));
    MUST(rk_drain(slow, PATIENCE));
    WAIT_UNTIL(actor_stats(slow).busy_ns >= (uint64_t)(MESSAGES * each_ns));
    cr_assert_leq(actor_stats(slow).busy_ns, (uint64_t)(rk_now_ns() - began));
    WAIT_UNTIL(actor_stats(slow).busy >= 0.2);

    rk_pipeline_stats pipeline = pipeline_of(slow);
    MUST_EQUAL(pipeline.operations, MESSAGES * SLOW_OPERATIONS);
    cr_assert(pipeline.operations_per_second > 0 &&
              pipeline.achieved_flops <= 1.05 * SLOW_OPERATIONS * SECOND / (double)each_ns);
    cr_assert_eq(actor_stats(idle).busy, 0);
    WAIT_UNTIL(actor_stats(slow).busy == 0);
    MUST(rk_close(runtime));
}

Test(stages, drops_in_a_shard_have_their_cause)
{
    enum { KEYS = 4, LATE = 3 };
    struct rig_opts opts = { .actor = { .keys = KEYS, .when_full = RK_TABLE_DROP },
                             .unstarted = true };
    struct rig rig = open_rig(&profile_module, "keyed", &opts);
    for (uint64_t key = 0; key < KEYS + 2 + LATE; key++) {
        rk_send_opts with = { .size = sizeof with, .key = key, .max_age_ns = key >= KEYS + 2 };
        MUST(rk_send_with(rig.sender, &with, &(item){ 0 }, sizeof(item), PATIENCE));
    }
    sleep_ns(MILLISECOND);
    MUST(rk_start(rig.runtime));
    MUST(rk_drain(rig.actor, PATIENCE));
    WAIT_UNTIL(actor_stats(rig.actor).dropped_expired == LATE);
    MUST_EQUAL(actor_stats(rig.actor).dropped_table_full, 2);
    MUST_EQUAL(actor_stats(rig.actor).block.messages_dropped, LATE + 2);
    MUST(rk_close(rig.runtime));
}
