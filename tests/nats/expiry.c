/* Telling messages that expired harmlessly from those that a stream has lost. */
#include "rig.h"

NATS_SUITE(expiry);

static void publish_others(const char *subject, int count)
{
    while (count--)
        publish_raw(subject, "", 0, NULL);
}

/* Runs a command on the stopped server's files. */
static void while_server_is_down(const char *command)
{
    kill_server();
    MUST_EQUAL(system(command), 0);
    start_server();
}

Test(expiry, a_quiet_partition_outlives_the_other_partitions_input)
{
    start_with_streams();
    expect_quiet_partition_to_go_on();
}

Test(expiry, a_new_partition_does_not_need_what_came_before_its_first_input)
{
    struct job job;
    start_with_streams();
    publish_others("in.1", 5);
    start_job(&job, USUAL);
    WAIT_UNTIL(job_stats(&job).snapshots);
    delete_before("IN", 4);
    publish_inputs(0, 10, 1);
    await_stored(&job, 10);
    MUST(stop_job(&job));
}

Test(expiry, outputs_that_expire_under_a_running_worker_are_not_repeated)
{
    struct job job;
    start_server();
    FOR_EACH_LAYOUT(layout)
    {
        lay_out(layout);
        start_fed_job(&job, USUAL, 10);
        delete_all("OUT");
        publish_inputs(10, 30, 1);
        WAIT_UNTIL(job_stats(&job).stored == 30);
        MUST(stop_job(&job));
        MUST_EQUAL(count_stored("OUT"), 20);
    }
}

Test(expiry, a_quiet_partition_restarts_after_its_last_output_has_expired)
{
    struct job job;
    start_with_streams();
    publish_inputs(0, 10, 1);
    MUST(catch_up(USUAL, NULL));
    publish_others("out.1", 5);
    MUST(catch_up(USUAL, NULL));
    publish_others("out.1", 5);
    delete_before("OUT", 16);
    publish_inputs(10, 20, 1);
    MUST(catch_up(USUAL, NULL));
    MUST_EQUAL(count_on_subject("OUT", "out.0"), 10);

    /* Outputs that are newer than the snapshot must not be stored again once they have expired. */
    publish_inputs(20, 30, 1);
    start_job(&job, PLAN(.nats.snapshot_ns = RK_FOREVER));
    WAIT_UNTIL(job_stats(&job).stored == 10);
    rk_interrupt(job.runtime);
    MUST_FAIL(end_job(&job), -ECANCELED, "interrupt");
    delete_all("OUT");
    MUST_FAIL(catch_up(USUAL, NULL), -ENODATA, "no longer holds the last output");
}

Test(expiry, expired_outputs_are_not_repeated_from_a_snapshot_that_is_older_than_all_of_them)
{
    struct job job;
    start_with_streams();
    start_fed_job(&job, PLAN(.nats.snapshot_ns = RK_FOREVER), 10);
    rk_interrupt(job.runtime);
    MUST_FAIL(end_job(&job), -ECANCELED, "interrupt");
    delete_all("OUT");
    MUST_FAIL(catch_up(USUAL, NULL), -ENODATA, "no longer holds the last output");
    MUST_EQUAL(count_stored("OUT"), 0);
}

/* The worker is stopped just after an input, and so has had no idle time to look ahead in. */
Test(expiry, a_busy_partition_that_filters_restarts_after_its_last_output_has_expired)
{
    const struct plan plan = { .before = "picky", .before_opts.on_error = RK_ERROR_IGNORE };
    struct job job;
    start_with_streams();
    start_job(&job, plan);
    publish_raw("in.0", &(uint64_t){ 1 }, sizeof(uint64_t), NULL);
    await_stored(&job, 1);
    WAIT_UNTIL(job_stats(&job).snapshot_sequence == 1);
    publish_others("out.1", 5);
    publish_raw("in.0", &(uint64_t){ 0 }, sizeof(uint64_t), NULL);
    WAIT_UNTIL(job_stats(&job).inputs == 2);
    MUST(stop_job(&job));
    delete_all("OUT");
    MUST(catch_up(plan, NULL));
}

Test(expiry, a_replaced_worker_gives_up_though_its_successors_outputs_have_expired)
{
    struct relay relay;
    struct job job;
    start_with_streams();
    start_cut_off_worker(&job, &relay, 10);
    publish_inputs(10, 20, 1);
    MUST(catch_up(PLAN(.nats.snapshot = "second"), NULL));
    delete_all("OUT");
    relay.is_cut = false;
    MUST_FAIL(end_job(&job), -EBUSY, "has taken over");
    end_relay(&relay);
    MUST_EQUAL(count_stored("OUT"), 0);
}

Test(expiry, lost_outputs_do_not_pass_for_expired_once_others_have_their_sequences)
{
    struct relay relay;
    struct job job;
    start_with_streams();
    start_cut_off_worker(&job, &relay, 10);
    replace_stream("OUT", "out.>", "");
    publish_others("out.1", 20);
    relay.is_cut = false;
    MUST_FAIL(end_job(&job), -ENODATA, "no longer holds the last output");
    end_relay(&relay);
}

Test(expiry, input_under_sequences_that_a_power_cut_has_freed_is_not_passed_over)
{
    start_with_streams();
    publish_inputs(0, 10, 1);
    while_server_is_down("cp -a store0/jetstream/?G/streams/IN synced");
    publish_others("in.1", 5);
    MUST(catch_up(USUAL, NULL));
    while_server_is_down("cd store0/jetstream/?G/streams && rm -r IN && mv \"$OLDPWD/synced\" IN");
    publish_inputs(10, 20, 1);
    MUST(catch_up(USUAL, NULL));
    expect_outputs(20, 0, 1);
}

Test(expiry, new_input_with_the_keys_and_sequences_of_lost_input_is_no_replay)
{
    start_with_streams();
    publish_inputs(0, 2 * KEYS, 1);
    MUST(catch_up(USUAL, NULL));
    replace_stream("IN", "in.>", "");
    publish_inputs(2 * KEYS, 4 * KEYS, 1);
    MUST_FAIL(catch_up(PLAN(.nats.snapshot = "missing"), NULL), -EPROTO, "has not repeated");
}
