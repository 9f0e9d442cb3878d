/* Each output is stored once, whatever fails. */
#include <signal.h>
#include <unistd.h>

#include "relay.h"
#include "rig.h"

NATS_SUITE(recovery);

static uint64_t unacknowledged(void)
{
    natsMsg *answer;
    MUST_NATS(natsConnection_RequestString(&answer, server.connection, "$JS.API.CONSUMER.LIST.IN",
                                           "", PATIENCE / MILLISECOND));
    const char *text = format("%s", natsMsg_GetData(answer)), *field = "\"num_ack_pending\":";
    natsMsg_Destroy(answer);
    cr_assert(strstr(text, "\"total\":1,") && strstr(text, field), "not one consumer: %s", text);
    return strtoull(strstr(text, field) + strlen(field), NULL, 10);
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
    cr_assert_lt(job.stats.rounds, INPUTS / 4, "publishing is not pipelined");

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
    start_relay(&relay);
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

static void *interject(void *stopping)
{
    while (!*(atomic_bool *)stopping &&
           js_Publish(NULL, server.jetstream, "out.other", "", 0, NULL, NULL) == NATS_OK)
        continue;
    return NULL;
}

Test(recovery, other_messages_inside_a_round_leave_no_hole)
{
    atomic_bool stopping = false;
    pthread_t thread;
    struct job job;
    uint64_t inputs = 0;
    start_with_streams();
    MUST_EQUAL(pthread_create(&thread, NULL, interject, &stopping), 0);
    start_job(&job, USUAL);
    for (; !job_stats(&job).resent; inputs += 1000) {
        cr_assert_lt(inputs, 60000, "no round was ever broken");
        publish_inputs(inputs, inputs + 1000, 1);
        WAIT_UNTIL(job_stats(&job).stored == inputs + 1000);
    }
    stopping = true;
    MUST_EQUAL(pthread_join(thread, NULL), 0);
    MUST(stop_job(&job));
    expect_outputs(inputs, 0, 1);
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
    start_relay(&relay);
    publish_inputs(0, 100, 1);
    start_job(&job, PLAN(.nats.url = relay.url));
    WAIT_UNTIL(job_stats(&job).stored == 100);
    relay.is_cut = true;
    WAIT_UNTIL(!relay.is_carrying);
    publish_inputs(100, 200, 1);
    MUST(catch_up(PLAN(.nats.snapshot = "second"), NULL));
    relay.is_cut = false;
    MUST_FAIL(end_job(&job), -EBUSY, "has taken over");
    end_relay(&relay);
    expect_outputs(200, 0, 1);
}

Test(recovery, a_strangers_message_on_the_subject_stops_the_next_round)
{
    struct job job;
    start_with_streams();
    publish_inputs(0, 10, 1);
    start_job(&job, USUAL);
    WAIT_UNTIL(job_stats(&job).stored == 10);
    publish_raw("out.0", "", 0, NULL);
    publish_inputs(10, 100, 1);
    MUST_FAIL(end_job(&job), -EBUSY, "message 11 of stream 'OUT' is no worker's output");
    MUST_EQUAL(count_stored("OUT"), 11);
}

Test(recovery, outputs_that_expire_under_a_running_worker_are_not_repeated)
{
    struct job job;
    start_with_streams();
    publish_inputs(0, 10, 1);
    start_job(&job, USUAL);
    WAIT_UNTIL(job_stats(&job).stored == 10);
    MUST_NATS(js_PurgeStream(server.jetstream, "OUT", NULL, NULL));
    publish_inputs(10, 30, 1);
    WAIT_UNTIL(job_stats(&job).stored == 30);
    MUST(stop_job(&job));
    MUST_EQUAL(count_stored("OUT"), 20);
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

    start_relay(&relay);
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
    cr_assert_eq(kill(server.pid, SIGSTOP), 0);
    rk_interrupt(job.runtime);
    MUST_FAIL(end_job(&job), -ECANCELED, "interrupt");
    end_relay(&relay);
}
