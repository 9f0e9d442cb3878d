/* Replicated streams, and what takes seconds to happen on any stream. */
#include <signal.h>

#include "rig.h"

NATS_SUITE(cluster);

static void start_cluster(void)
{
    server.is_cluster = true;
    start_server();
}

static void signal_followers(const struct node *leader, int signal_number)
{
    for (const struct node *node = server.nodes; node < server.nodes + CLUSTER_SIZE; node++)
        if (node != leader && signal_number == SIGSTOP)
            stop_process(node->pid);
        else if (node != leader)
            cr_assert_eq(kill(node->pid, signal_number), 0);
}

/* While the followers are stopped, the leader has both workers' copies and can store neither. */
Test(cluster, an_output_that_two_workers_have_in_flight_is_stored_once)
{
    enum { INPUTS = 50 };
    start_cluster();
    FOR_EACH_LAYOUT(layout)
    {
        struct relay relays[2];
        struct job first, second;
        lay_out(layout);
        update_stream("OUT", "\"duplicate_window\":120000000000");
        publish_inputs(0, 1, 1);
        MUST(catch_up(USUAL, NULL));
        publish_inputs(1, INPUTS, 1);
        const struct node *leader = leader_of("OUT");
        start_relay(&relays[0], leader);
        start_relay(&relays[1], leader);
        freeze_after(&first, &relays[0], 0, "snapshot", INPUTS - 1);
        freeze_after(&second, &relays[1], 0, "second", INPUTS);
        relays[1].swap = NULL; /* if it connects again, it defends its claim */
        signal_followers(leader, SIGSTOP);
        for (int at = 0; at < 2; at++) {
            thaw(&relays[at]);
            sleep_ns(100 * MILLISECOND);
        }
        signal_followers(leader, SIGCONT);
        MUST_FAIL(end_job(&first), -EBUSY, "another worker");
        await_stored(&second, INPUTS);
        MUST(stop_job(&second));
        end_relay(&relays[0]);
        end_relay(&relays[1]);
        expect_outputs(INPUTS, 0, 1);
    }
}

/* The first worker's round reaches the leader while the followers are stopped. So the leader dies
 * without having answered, and the worker cannot know whether the next one stores that round. */
Test(cluster, workers_go_on_when_the_output_streams_leader_is_killed_and_restarted)
{
    enum { INPUTS = 2000 };
    struct relay relay;
    struct job jobs[2];
    start_cluster();
    lay_out(uses_current_server() ? BATCHED : SHARED);
    publish_inputs(0, INPUTS, 2);
    struct node *leader = leader_of("OUT");
    start_job(&jobs[1], PLAN(.nats = { .input = "in.1", .output = "out.1", .snapshot = "second" }));
    await_stored(&jobs[1], 1);
    start_relay(&relay, leader);
    freeze_after(&jobs[0], &relay, 10, "snapshot", INPUTS / 2);
    uint64_t stored = job_stats(&jobs[0]).stored;
    signal_followers(leader, SIGSTOP);
    thaw(&relay);
    sleep_ns(100 * MILLISECOND);
    kill_node(leader);
    MUST_EQUAL(job_stats(&jobs[0]).stored, stored);
    signal_followers(leader, SIGCONT);
    /* With a node away, each election or new consumer can take many seconds more. */
    start_server();
    await_stream("in.0");
    publish_inputs(INPUTS, INPUTS + 100, 2);
    for (unsigned at = 0; at < 2; at++) {
        await_stored(&jobs[at], (INPUTS + 100) / 2);
        rk_interrupt(jobs[at].runtime);
        MUST_FAIL(end_job(&jobs[at]), -ECANCELED, "interrupt");
    }
    end_relay(&relay);
    expect_outputs(INPUTS + 100, 0, 2);
    expect_outputs(INPUTS + 100, 1, 2);
}

Test(cluster, a_quiet_partition_goes_on_and_one_that_is_starved_or_misinformed_says_so)
{
    static const struct swap no_leader = { "\"leader\":", "\"former\":" };
    static const struct swap no_pulls = { "$JS.API.CONSUMER.MSG.NEXT",
                                          "unheard.CONSUMER.MSG.NEXT" };
    struct relay relay;
    start_cluster();
    lay_out(SHARED);
    expect_quiet_partition_to_go_on();

    start_relay(&relay, NULL);
    const struct plan plan = { .nats = { .url = relay.url, .outage_ns = MILLISECOND } };
    publish_inputs(100, 110, 1);
    relay.swap = &no_leader;
    MUST_FAIL(catch_up(plan, NULL), -ETIMEDOUT, "has no leader");
    natsSubscription *unheard; /* or the server would say that nobody listens */
    MUST_NATS(natsConnection_SubscribeSync(&unheard, server.connection, "unheard.>"));
    relay.swap = &no_pulls;
    MUST_FAIL(catch_up(plan, NULL), -ETIMEDOUT, "does not deliver message");
    natsSubscription_Destroy(unheard);
    end_relay(&relay);
}

static void await_outputs_of(const child *worker, uint64_t count)
{
    WAIT_UNTIL((sleep_ns(2 * MILLISECOND), assert_running(worker), count_stored("OUT") >= count));
}

Test(cluster, a_stopped_worker_that_wakes_after_its_successor_gives_up)
{
    enum { INPUTS = 2000 };
    start_cluster();
    lay_out(uses_current_server() ? BATCHED : SHARED);
    const char *command = format("rk-totals %s in.0 out.0 --snapshot-ms 20", server.url);
    publish_inputs(0, INPUTS, 1);
    child first = start(format("%s snapshot", command));
    await_outputs_of(&first, 1);
    stop_process(first.pid);
    child second = start(format("%s second", command));
    publish_inputs(INPUTS, INPUTS + 10, 1);
    await_outputs_of(&second, INPUTS + 10);
    cr_assert_eq(kill(first.pid, SIGCONT), 0);
    publish_inputs(INPUTS + 10, INPUTS + 20, 1);
    outcome woken = await_exit(&first);
    expect_failed(&woken, 1, "another worker");
    await_outputs_of(&second, INPUTS + 20);
    cr_assert_eq(kill(second.pid, SIGINT), 0);
    MUST_EQUAL(await_exit(&second).status, -SIGINT);
    expect_outputs(INPUTS + 20, 0, 1);
}
