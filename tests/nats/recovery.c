/* Each output is stored once, whatever fails. */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "rig.h"

NATS_SUITE(recovery);

static uint64_t unacknowledged(void)
{
    const json_t *consumers = json_object_get(call_api("CONSUMER.LIST.IN", ""), "consumers");
    MUST_EQUAL(json_array_size(consumers), 1);
    return json_integer_value(json_object_get(json_array_get(consumers, 0), "num_ack_pending"));
}

Test(recovery, only_a_snapshot_acknowledges_and_thousands_may_wait_for_it)
{
    enum { INPUTS = 3000 };
    const struct plan plan = { .nats.snapshot_ns = RK_FOREVER };
    struct job job;
    rk_nats_stats stats;
    start_with_streams();
    publish_inputs(0, INPUTS, 1);
    start_job(&job, plan);
    WAIT_UNTIL(job_stats(&job).stored == INPUTS);
    MUST_EQUAL(unacknowledged(), INPUTS);
    rk_interrupt(job.runtime);
    MUST_FAIL(end_job(&job), -ECANCELED, "interrupt");

    sleep_ns(150 * MILLISECOND); /* past the de-duplication window */
    publish_inputs(INPUTS, INPUTS + 10, 1);
    MUST(catch_up(plan, &stats));
    MUST_EQUAL(stats.skipped, INPUTS);
    MUST_EQUAL(stats.stored, 10);
    MUST_EQUAL(stats.snapshot_sequence, INPUTS + 10);
    WAIT_UNTIL(unacknowledged() == 0);
    expect_outputs(INPUTS + 10, 0, 1);
}

Test(recovery, receipts_lost_in_a_server_restart_double_nothing)
{
    struct relay relay;
    struct job job;
    start_with_streams();
    start_relay(&relay, NULL);
    publish_inputs(0, 100, 1);
    start_job(&job, PLAN(.nats.url = relay.url));
    WAIT_UNTIL(job_stats(&job).stored == 100);
    relay.loses_receipts = true;
    publish_inputs(100, 400, 1);
    WAIT_UNTIL(!relay.loses_receipts);
    kill_server();
    start_server();
    WAIT_UNTIL(count_stored("OUT") >= 400);
    MUST(stop_job(&job));
    end_relay(&relay);
    cr_assert_gt(job.stats.skipped, 0);
    MUST_EQUAL(job.stats.stored + job.stats.skipped, 400);
    expect_outputs(400, 0, 1);
}

Test(recovery, a_stale_or_missing_snapshot_only_costs_a_replay)
{
    const struct plan plan = { .nats.capacity = 15,
                               .before = "pass",
                               .before_opts = { .shards = 3, .spread = RK_SPREAD_ORDERED } };
    rk_nats_stats stats;
    start_with_streams();
    publish_inputs(0, 100, 2);
    MUST(catch_up(plan, NULL));
    cr_assert_eq(link("snapshot", "stale"), 0);
    publish_inputs(100, 300, 2);
    MUST(catch_up(plan, &stats));
    MUST_EQUAL(stats.inputs, 100);
    MUST_EQUAL(stats.skipped, 0);

    cr_assert_eq(rename("stale", "snapshot"), 0);
    publish_inputs(300, 400, 2);
    MUST(catch_up(plan, &stats));
    MUST_EQUAL(stats.skipped, 100);

    cr_assert_eq(unlink("snapshot"), 0);
    publish_inputs(400, 500, 2);
    MUST(catch_up(plan, &stats));
    MUST_EQUAL(stats.skipped, 200);
    expect_outputs(500, 0, 2);
}

Test(recovery, a_second_worker_is_refused_and_the_first_goes_on)
{
    struct job job;
    start_with_streams();
    publish_inputs(0, 100, 1);
    start_job(&job, USUAL);
    WAIT_UNTIL(job_stats(&job).stored > 0);
    MUST_FAIL(catch_up(PLAN(.nats.snapshot = "second"), NULL), -EBUSY, "another worker");
    publish_inputs(100, 200, 1);
    WAIT_UNTIL(job_stats(&job).stored == 200);
    MUST(stop_job(&job));
    MUST_EQUAL(job.stats.connections, 1);
    expect_outputs(200, 0, 1);
}

Test(recovery, a_worker_that_was_replaced_while_cut_off_gives_up)
{
    struct relay relay;
    struct job job;
    start_with_streams();
    start_cut_off_worker(&job, &relay, 100);
    publish_inputs(100, 200, 1);
    MUST(catch_up(PLAN(.nats.snapshot = "second"), NULL));
    relay.is_cut = false;
    MUST_FAIL(end_job(&job), -EBUSY, "has taken over");
    end_relay(&relay);
    expect_outputs(200, 0, 1);
}

Test(recovery, a_predecessor_that_is_saving_the_snapshot_is_waited_for)
{
    struct job job;
    start_with_streams();
    publish_inputs(0, 10, 1);
    int draft = open("snapshot.saving", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    cr_assert(draft >= 0 && !flock(draft, LOCK_EX));
    MUST_FAIL(catch_up(PLAN(.nats.outage_ns = MILLISECOND), NULL), -ETIMEDOUT, "is saving");
    start_job(&job, USUAL);
    WAIT_UNTIL(job_stats(&job).connections > 1);
    cr_assert(!close(draft));
    await_stored(&job, 10);
    MUST(stop_job(&job));
}

Test(recovery, a_strangers_message_on_the_subject_stops_the_next_round)
{
    struct job job;
    start_server();
    FOR_EACH_LAYOUT(layout)
    {
        lay_out(layout);
        start_fed_job(&job, USUAL, 10);
        publish_raw("out.0", "", 0, NULL);
        publish_inputs(10, 100, 1);
        MUST_FAIL(end_job(&job), -EBUSY, "message 11 of stream 'OUT' is no worker's output");
        MUST_EQUAL(count_stored("OUT"), 11);
    }
}

Test(recovery, a_subject_added_to_the_stream_inside_a_round_leaves_no_hole)
{
    struct relay relay;
    struct job job;
    start_with_streams();
    replace_stream("OUT", "out.0", "");
    publish_inputs(0, 100, 1);
    start_relay(&relay, NULL);
    freeze_after(&job, &relay, 3, "snapshot", 100);
    WAIT_UNTIL(count_stored("OUT") == 3);
    update_stream("OUT", "\"subjects\":[\"out.0\", \"other\"]");
    publish_raw("other", "", 0, NULL);
    thaw(&relay);
    MUST(stop_job(&job));
    end_relay(&relay);
    expect_outputs(100, 0, 1);
}

Test(recovery, every_wait_has_a_way_out)
{
    struct relay relay;
    struct job job;
    start_with_streams();
    publish_inputs(0, 100, 1);

    MUST(open_job(&job, PLAN(.nats.capacity = 15)));
    MUST(rk_pause(job.totals));
    launch_job(&job);
    WAIT_UNTIL(job_stats(&job).inputs == 15);
    rk_interrupt(job.runtime);
    MUST_FAIL(end_job(&job), -ECANCELED, "interrupt");

    start_relay(&relay, NULL);
    start_job(&job, PLAN(.nats = { .url = relay.url, .outage_ns = 100 * MILLISECOND }));
    WAIT_UNTIL(job_stats(&job).stored == 100);
    relay.is_cut = true;
    MUST_FAIL(end_job(&job), -ETIMEDOUT, "cannot connect to nats://127.0.0.1:");

    const struct plan patient = { .nats = { .url = relay.url, .outage_ns = RK_FOREVER } };
    start_job(&job, patient);
    MUST_FAIL(stop_job(&job), -ECANCELED, "without a last snapshot");
    start_job(&job, patient);
    rk_interrupt(job.runtime);
    MUST_FAIL(end_job(&job), -ECANCELED, "interrupt");

    /* The first of these servers is the one that is cut off. */
    start_job(&job, PLAN(.nats.url = format("%s,%s", relay.url, server.url)));
    WAIT_UNTIL(job_stats(&job).inputs == 100 || job_stats(&job).snapshot_sequence == 100);
    stop_process(server.nodes[0].pid);
    rk_interrupt(job.runtime);
    MUST_FAIL(end_job(&job), -ECANCELED, "interrupt");
    end_relay(&relay);
}
