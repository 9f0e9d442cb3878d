/* Workers as processes of rk-totals, which are killed, frozen and interrupted. */
#include <signal.h>
#include <unistd.h>

#include "feed.h"
#include "support/payload.h"

NATS_SUITE(processes);

static child start_worker(unsigned partition, const char *snapshot, const char *options)
{
    return start(format("rk-totals %s in.%u out.%u %s %s", server.url, partition, partition,
                        snapshot, options));
}

static void end_by(const child *worker, int signal_number)
{
    cr_assert_eq(kill(worker->pid, signal_number), 0);
    outcome ended = await_exit(worker);
    cr_assert_eq(ended.status, -signal_number, "it ended with %d: %s", ended.status, ended.err);
}

Test(processes, two_workers_match_one_through_a_kill_and_a_server_restart)
{
    enum { STEP = 600, INPUTS = 4 * STEP };
    start_with_streams();
    publish_inputs(0, STEP, 2);
    child steady = start_worker(0, "0.snapshot", "--snapshot-ms 20");
    child victim = start_worker(1, "1.snapshot", "--until-caught-up");
    MUST_EQUAL(await_exit(&victim).status, 0);

    /* It dies with state in its snapshot, and with outputs stored that the snapshot lacks. */
    victim = start_worker(1, "1.snapshot", "--snapshot-ms 1000000");
    publish_inputs(STEP, 2 * STEP, 2);
    WAIT_UNTIL(count_stored("OUT") > 2 * STEP - STEP / 4);
    publish_inputs(2 * STEP, 2 * STEP + STEP / 2, 2);
    end_by(&victim, SIGKILL);
    victim = start_worker(1, "1.snapshot", "--snapshot-ms 20");

    publish_inputs(2 * STEP + STEP / 2, 3 * STEP, 2);
    WAIT_UNTIL(count_stored("OUT") > 2 * STEP + STEP / 2);
    kill_server();
    start_server();
    publish_inputs(3 * STEP, INPUTS, 2);

    replace_stream("ALONE", "alone", "");
    run_ok(format("rk-totals %s in.* alone alone.snapshot --until-caught-up", server.url));
    WAIT_UNTIL(count_stored("OUT") >= INPUTS);
    end_by(&steady, SIGINT);
    end_by(&victim, SIGINT);

    size_t count, counts[2], seen[2] = { 0 };
    const struct stored *alone = read_outputs("ALONE", "alone", &count);
    const struct stored *shared[] = { read_outputs("OUT", "out.0", &counts[0]),
                                      read_outputs("OUT", "out.1", &counts[1]) };
    MUST_EQUAL(count, INPUTS);
    MUST_EQUAL(counts[0] + counts[1], INPUTS);
    for (size_t at = 0; at < count; at++) {
        size_t partition = alone[at].key % 2;
        if (seen[partition] == counts[partition] ||
            memcmp(&alone[at], &shared[partition][seen[partition]++], sizeof *alone) != 0)
            cr_assert_fail("output %zu differs from the single process's", at);
    }
    expect_outputs(INPUTS, 0, 2);
    expect_outputs(INPUTS, 1, 2);
}

static child start_windows(uint64_t *seed, const char *options)
{
    static const int snapshot_ms[] = { 1, 10, 1000000 };
    const int shards = 1 + (int)random_below(seed, 4);
    const int period = snapshot_ms[random_below(seed, COUNT_OF(snapshot_ms))];
    return start_worker(0, "snapshot",
                        format("--window-ms %d --lateness-ms %d --shards %d --snapshot-ms %d %s",
                               WINDOW_MS, LATENESS_MS, shards, period, options));
}

/* RK_TEST_KILLS sets how often, for a longer run by hand. */
Test(processes, windows_match_the_reference_through_kills_and_other_shards)
{
    enum { STEP = 200 };
    const char *wanted = getenv("RK_TEST_KILLS");
    const size_t kills = wanted ? strtoull(wanted, NULL, 10) : 8, inputs = kills * STEP;
    uint64_t seed = test_seed();
    const struct feed feed = make_feed(seed, inputs);
    cr_assert_eq(setenv("RK_STATS_DIR", ".", 1), 0); /* each victim leaves its stats file */
    start_server();
    FOR_EACH_LAYOUT(layout)
    {
        size_t unfinished = 0;
        lay_out(layout);
        for (size_t end = STEP; end <= inputs; end += STEP) {
            publish_feed(feed, end - STEP, end);
            const uint64_t stored = count_stored("OUT"), due = reference_windows(feed, end).count;
            const uint64_t goal = stored + random_below(&seed, due - stored);
            child victim = start_windows(&seed, "--skip-bad-input");
            if (random_below(&seed, 3)) {
                WAIT_UNTIL((assert_running(&victim), count_stored("OUT") > goal));
            } else {
                sleep_ns((int64_t)random_below(&seed, 30 * MILLISECOND));
            }
            end_by(&victim, SIGKILL);
            unfinished += count_stored("OUT") < due;
        }
        child last = start_windows(&seed, "--skip-bad-input --until-caught-up");
        const outcome ended = await_exit(&last);
        cr_assert_eq(ended.status, 0, "%s", ended.err);
        const struct results results = reference_windows(feed, inputs);
        expect_results(results);
        cr_log_info("%zu results of %zu inputs, %zu late; %zu of %zu kills left results unstored",
                    results.count, inputs, results.late, unfinished, kills);
    }
}

Test(processes, ctrl_c_ends_a_busy_worker_whose_server_is_frozen)
{
    start_with_streams();
    publish_inputs(0, 8000, 1);
    child worker = start_worker(0, "snapshot", "--snapshot-ms 1000");
    WAIT_UNTIL(count_stored("OUT") > 0);
    stop_process(server.nodes[0].pid);
    int64_t began = rk_now_ns();
    end_by(&worker, SIGINT);
    cr_assert_lt(rk_now_ns() - began, 2 * SECOND);
}

static uint32_t queued_in(const char *runtime)
{
    rk_actor_stats actor = { .size = sizeof actor };
    rk_stats *stats;
    MUST(rk_stats_read(runtime, &stats));
    int status = rk_stats_actor(stats, 0, &actor);
    rk_stats_free(stats);
    return status ? 0 : actor.block.input_queue_depth;
}

Test(processes, ctrl_c_ends_a_worker_whose_ring_is_full)
{
    enum { USUAL_CAPACITY = 1023 };
    start_with_streams();
    child worker = start_worker(0, "snapshot", "--snapshot-ms 1000000");
    const char *runtime = format("rk-totals-%d", worker.pid);
    WAIT_UNTIL(!rk_control_pause(runtime, "totals", PATIENCE));
    publish_inputs(0, 2 * USUAL_CAPACITY, 1);
    WAIT_UNTIL(queued_in(runtime) == USUAL_CAPACITY);
    int64_t began = rk_now_ns();
    end_by(&worker, SIGINT);
    cr_assert_lt(rk_now_ns() - began, 2 * SECOND);
}
