/* What a worker refuses, and that nothing is lost when it does. */
#include <unistd.h>

#include "rig.h"

NATS_SUITE(refusals);

#define ACCEPTING_LOSS PLAN(.nats.flags = RK_NATS_ACCEPT_LOSS)

static int refuse_to_configure(void *calls, void *options)
{
    *(int *)calls += options != NULL;
    return -EPERM;
}

Test(refusals, bad_options_and_streams)
{
    struct job job;
    start_with_streams();
    /* Opening connects to nothing, and none of these is ever run. */
    const char *urls[] = { "", "nats://", "nats://127.0.0.1", format("%s,", server.url),
                           format("nats://:%d", server.nodes[0].port) };
    for (size_t at = 0; at < COUNT_OF(urls); at++)
        MUST_FAIL(open_job(&job, PLAN(.nats.url = urls[at])), -EINVAL, "nats://HOST:PORT");
    MUST_FAIL(open_job(&job, PLAN(.nats.input = "in 0")), -EINVAL, "is no subject");
    MUST_FAIL(open_job(&job, PLAN(.nats.output = "out.*")), -EINVAL, "no wildcard");
    MUST_FAIL(open_job(&job, PLAN(.nats.flags = 64)), -EINVAL, "unknown flag");
    MUST_FAIL(open_job(&job, PLAN(.totals.shards = 2)), -EINVAL, "state in 2 shards");

    int calls = 0;
    MUST_FAIL(
        catch_up(PLAN(.nats = { .configure = refuse_to_configure, .configure_context = &calls }),
                 NULL),
        -EPERM, "configure");
    MUST_EQUAL(calls, 1);
    MUST_FAIL(catch_up(PLAN(.nats.input = "elsewhere"), NULL), -ENOENT, "'elsewhere'");
    MUST_FAIL(catch_up(PLAN(.nats.output = "in.1"), NULL), -EINVAL, "both the input and");
    MUST_FAIL(catch_up(PLAN(.nats.snapshot = "no/folder"), NULL), -ENOENT, "no/folder");
    MUST(catch_up(USUAL, NULL));
    MUST_FAIL(open_job(&job, PLAN(.nats.input = "in.1")), -EINVAL, "another partition");

    replace_stream("IN", "in.>", "\"retention\":\"interest\"");
    MUST_FAIL(catch_up(USUAL, NULL), -EINVAL, "interest retention");
    replace_stream("IN", "in.>", "\"max_msgs_per_subject\":5");
    MUST_FAIL(catch_up(USUAL, NULL), -EINVAL, "per subject");
}

Test(refusals, bad_input_comes_after_all_before_it_and_can_be_skipped)
{
    const char bytes[9] = { 0 };
    struct plan plan = { .nats.min_length = 8 };
    const struct {
        int length, status;
        const char *key, *cause;
    } cases[] = { { 9, -EMSGSIZE, "1", "message 21 of stream 'IN' is bad: a message of 9 bytes" },
                  { 7, -EBADMSG, "1", "it has 7 bytes" },
                  { 8, -EBADMSG, "18446744073709551616", "Rk-Key" } };
    rk_nats_stats stats;
    uint64_t inputs = 0;
    start_with_streams();
    for (size_t at = 0; at < COUNT_OF(cases); at++, inputs += 30) {
        publish_inputs(inputs, inputs + 20, 1);
        publish_raw("in.0", bytes, cases[at].length, cases[at].key);
        publish_inputs(inputs + 20, inputs + 30, 1);
        plan.nats.flags = 0;
        MUST_FAIL(catch_up(plan, NULL), cases[at].status, cases[at].cause);
        MUST_EQUAL(count_stored("OUT"), inputs + 20);
        plan.nats.flags = RK_NATS_SKIP_BAD_INPUT;
        MUST(catch_up(plan, &stats));
        MUST_EQUAL(stats.inputs, 10);
        MUST_EQUAL(stats.bad_inputs, 1);
    }
    expect_outputs(inputs, 0, 1);
}

/* Publishes these inputs, and after the first of them one that the actor "picky" refuses. */
static void publish_with_refused_input(uint64_t first, uint64_t end)
{
    publish_inputs(first, first + 1, 1);
    publish_raw("in.0", &(uint64_t){ 0 }, 8, NULL);
    publish_inputs(first + 1, end, 1);
}

Test(refusals, an_input_that_a_handler_refuses_ends_one_run_or_is_skipped)
{
    struct plan plan = { .before = "picky", .nats.snapshot_ns = RK_FOREVER };
    struct job job;
    rk_nats_stats stats;
    start_with_streams();
    publish_with_refused_input(0, 20);
    MUST_FAIL(catch_up(plan, NULL), -ENOMSG, "in actor 'picky', 1 message failed");
    expect_outputs(20, 0, 1);
    publish_inputs(20, 30, 1);
    MUST(catch_up(plan, &stats));
    MUST_EQUAL(stats.inputs, 10);

    plan.nats = (rk_nats_opts){ .flags = RK_NATS_SKIP_BAD_INPUT, .snapshot_ns = MILLISECOND };
    publish_with_refused_input(30, 40);
    start_job(&job, plan);
    WAIT_UNTIL(job.has_ended || job_stats(&job).snapshot_sequence == 42);
    publish_inputs(40, 50, 1);
    await_stored(&job, 20);
    MUST(stop_job(&job));
    MUST_EQUAL(job.stats.bad_inputs, 1);
    expect_outputs(50, 0, 1);
}

/* A replay saves nothing, so a run that ended inside one would be followed by the same again. */
Test(refusals, an_input_that_is_refused_in_a_replay_ends_the_run_after_it)
{
    struct job job;
    start_with_streams();
    publish_with_refused_input(0, 200);
    start_job(&job, PLAN(.before = "picky", .nats.snapshot_ns = RK_FOREVER));
    await_stored(&job, 200);
    rk_interrupt(job.runtime);
    MUST_FAIL(end_job(&job), -ECANCELED, "interrupt");

    /* A stop inside the replay tells of it too. */
    rk_actor *picky;
    MUST(open_job(&job,
                  PLAN(.before = "picky", .nats = { .capacity = 15, .snapshot_ns = RK_FOREVER })));
    MUST(rk_find(job.runtime, "picky", &picky));
    MUST(rk_pause(picky));
    launch_job(&job);
    WAIT_UNTIL(job_stats(&job).inputs == 15);
    rk_nats_stop(job.worker);
    sleep_ns(100 * MILLISECOND);
    MUST(rk_resume(picky));
    MUST_FAIL(end_job(&job), -ENOMSG, "in actor 'picky', 1 message failed");

    const struct plan plan = { .before = "picky", .nats = { .capacity = 15, .snapshot_ns = 1 } };
    start_job(&job, plan);
    MUST_FAIL(end_job(&job), -ENOMSG, "in actor 'picky', 1 message failed");
    MUST_EQUAL(job.stats.snapshot_sequence, 201);
    MUST(catch_up(plan, NULL));
    expect_outputs(200, 0, 1);
}

/* The actor runs only once the worker is waiting in its last drain, so that the drain hears of the
 * full table before the receiver does. */
Test(refusals, a_full_table_is_neither_skipped_nor_saved_past)
{
    const uint32_t flags[] = { 0, RK_NATS_SKIP_BAD_INPUT };
    struct job job;
    start_with_streams();
    publish_inputs(0, 100, 1);
    for (size_t at = 0; at < COUNT_OF(flags); at++) {
        MUST(open_job(&job, PLAN(.totals.keys = 4,
                                 .nats = { .flags = flags[at], .snapshot_ns = RK_FOREVER })));
        MUST(rk_pause(job.totals));
        launch_job(&job);
        WAIT_UNTIL(job_stats(&job).inputs == 100);
        rk_nats_stop(job.worker);
        sleep_ns(100 * MILLISECOND);
        MUST(rk_resume(job.totals));
        MUST_FAIL(end_job(&job), -ENOSPC, "is full");
        MUST_EQUAL(job.stats.snapshot_sequence, 0);
        MUST_EQUAL(job.stats.bad_inputs, 0);
    }
    MUST(catch_up(USUAL, NULL));
    expect_outputs(100, 0, 1);
}

Test(refusals, an_input_without_headers_has_key_0_and_its_streams_time)
{
    natsMsg *input;
    size_t count;
    start_with_streams();
    publish_raw("in.0", &(uint64_t){ 5 }, 8, NULL);
    MUST(catch_up(USUAL, NULL));
    const struct stored *output = read_outputs("OUT", "out.0", &count);
    MUST_NATS(js_GetMsg(&input, server.jetstream, "IN", 1, NULL, NULL));
    MUST_EQUAL(count, 1);
    MUST_EQUAL(output->key, 0);
    MUST_EQUAL(output->time, natsMsg_GetTime(input));
    natsMsg_Destroy(input);
}

Test(refusals, deleted_input_is_noticed_only_if_it_was_still_needed)
{
    rk_nats_stats stats;
    start_with_streams();
    publish_inputs(0, 20, 2);
    publish_raw("in.1", "", 0, NULL);
    MUST(catch_up(USUAL, NULL));
    delete_before("IN", 22);
    publish_inputs(20, 40, 2);
    MUST(catch_up(USUAL, NULL));
    expect_outputs(40, 0, 2);
    MUST_FAIL(catch_up(PLAN(.nats.snapshot = "missing"), NULL), -ENODATA, "deleted message 1 ");

    publish_inputs(40, 60, 2);
    MUST_NATS(js_DeleteMsg(server.jetstream, "IN", 46, NULL, NULL));
    MUST_FAIL(catch_up(USUAL, NULL), -ENODATA, "deleted message 46 ");
    delete_before("IN", 62);
    MUST_FAIL(catch_up(USUAL, NULL), -ENODATA, "deleted message 42 ");
    /* The two inputs before the gap may have been answered by the time that it was met. */
    uint64_t stored = count_stored("OUT");
    cr_assert(stored >= 20 && stored <= 22);

    publish_inputs(60, 80, 2);
    MUST(catch_up(ACCEPTING_LOSS, &stats));
    cr_assert_gt(stats.losses, 0);
    MUST_EQUAL(count_stored("OUT"), stored + 10);
    /* A replay of what is left stores none of it again. */
    MUST(catch_up(PLAN(.nats = { .flags = RK_NATS_ACCEPT_LOSS, .snapshot = "missing" }), NULL));
    MUST_EQUAL(count_stored("OUT"), stored + 10);
}

Test(refusals, input_deleted_ahead_of_a_slow_worker_is_noticed)
{
    struct job job;
    start_with_streams();
    publish_inputs(0, 2000, 1);
    MUST(open_job(&job, PLAN(.nats.capacity = 7)));
    MUST(rk_pause(job.totals));
    launch_job(&job);
    WAIT_UNTIL(job_stats(&job).inputs == 7);
    delete_before("IN", 1900);
    MUST(rk_resume(job.totals));
    MUST_FAIL(end_job(&job), -ENODATA, "before it was read");
    expect_outputs(count_stored("OUT"), 0, 1);
}

Test(refusals, streams_that_have_lost_their_history)
{
    start_with_streams();
    publish_inputs(0, 20, 1);
    MUST(catch_up(USUAL, NULL));
    replace_stream("IN", "in.>", "");
    MUST_FAIL(catch_up(USUAL, NULL), -ENODATA, "made anew");
    publish_inputs(0, 30, 1);
    MUST_FAIL(catch_up(USUAL, NULL), -ENODATA, "made anew");

    /* A server that loses its power can come back without its latest messages. */
    natsMsg *older;
    MUST_NATS(js_GetMsg(&older, server.jetstream, "OUT", 19, NULL, NULL));
    MUST_NATS(natsMsgHeader_Delete(older, "Nats-Msg-Id"));
    MUST_NATS(natsMsgHeader_Delete(older, "Nats-Expected-Last-Subject-Sequence"));
    replace_stream("OUT", "out.>", "");
    MUST_NATS(js_PublishMsg(NULL, server.jetstream, older, NULL, NULL));
    natsMsg_Destroy(older);
    MUST_FAIL(catch_up(USUAL, NULL), -ENODATA, "ends at output 19");
    delete_all("OUT");
    MUST_FAIL(catch_up(USUAL, NULL), -ENODATA, "no longer holds the last output");
}

Test(refusals, pipelines_that_a_restart_could_not_repeat)
{
    struct job job;
    start_with_streams();
    publish_inputs(0, 200, 1);
    MUST(catch_up(USUAL, NULL));
    MUST_FAIL(catch_up(PLAN(.nats.snapshot = "twice", .before = "twice"), NULL), -EPROTO,
              "has not repeated the 200 outputs");
    expect_outputs(200, 0, 1);

    start_job(&job, PLAN(.nats = { .output = "out.ticks", .snapshot = "ticks" },
                         .totals.tick_ns = MILLISECOND));
    MUST_FAIL(end_job(&job), -EPROTO, "no ticks");

    /* Queued messages from two shards are taken shard by shard. */
    MUST(open_job(&job,
                  PLAN(.nats = { .output = "out.merge", .snapshot = "merge" }, .before = "pass",
                       .before_opts = { .shards = 2, .spread = RK_SPREAD_MODULO })));
    MUST(rk_pause(job.totals));
    launch_job(&job);
    WAIT_UNTIL(job_stats(&job).inputs == 200);
    MUST(rk_resume(job.totals));
    MUST_FAIL(end_job(&job), -EPROTO, "no merges");
}

Test(refusals, a_full_table_or_output_stream_loses_nothing)
{
    start_server();
    FOR_EACH_LAYOUT(layout)
    {
        lay_out(layout);
        update_stream("OUT", "\"max_msgs\":50, \"discard\":\"new\"");
        publish_inputs(0, 100, 1);
        MUST_FAIL(catch_up(PLAN(.totals.keys = 4), NULL), -ENOSPC, "is full");
        MUST_FAIL(catch_up(PLAN(.nats.outage_ns = 50 * MILLISECOND), NULL), -ETIMEDOUT,
                  "maximum messages exceeded");
        MUST_EQUAL(count_stored("OUT"), 50);
        update_stream("OUT", "\"max_msgs\":-1, \"max_msg_size\":20");
        MUST_FAIL(catch_up(USUAL, NULL), -EMSGSIZE, "exceeds maximum");
        update_stream("OUT", "\"max_msg_size\":-1");
        MUST(catch_up(USUAL, NULL));
        expect_outputs(100, 0, 1);
    }
}

Test(refusals, a_deleted_last_output_does_not_pass_for_a_new_partition)
{
    start_with_streams();
    publish_inputs(0, 20, 1);
    MUST(catch_up(USUAL, NULL));
    MUST_NATS(js_DeleteMsg(server.jetstream, "OUT", 20, NULL, NULL));
    /* Servers differ in whether they then find the one before. */
    int status = catch_up(PLAN(.nats.snapshot = "missing"), NULL);
    cr_assert(status == 0 || status == -ENODATA, "%s", rk_last_error());
    expect_outputs(status ? 19 : 20, 0, 1);
}
