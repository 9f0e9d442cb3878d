/* What a stats file shows of actors that have been idle. A change has to be in the first
 * publication after it, as the periodic review of every actor would hide a longer wait. */
#include "live_file.h"
#include "stats/stats_sections.h"
#include "support/numbers.h"

TestSuite(live_idle, .init = stats_folder_make, .fini = stats_folder_remove);

static struct rig open_live(const char *type, struct rig_opts opts)
{
    opts.runtime.name = "live";
    return open_rig(&number_module, type, &opts);
}

/* The figures of the first actor and of its newest sender's link. */
struct shown {
    rk_runtime_stats runtime;
    rk_actor_stats actor;
    rk_link_stats feed;
    rk_histogram_stats latency;
    uint64_t idle_actors;
};

static struct shown shown_now(void)
{
    rk_stats *stats = read_fresh("live");
    struct shown shown = { stats->runtime,
                           stats->actors[0],
                           { sizeof shown.feed },
                           { sizeof shown.latency },
                           stats->idle_actors };
    MUST(rk_stats_link(stats, 0, &shown.feed));
    MUST(rk_stats_histogram(stats, 0, RK_SEND_TO_RECEIVE, &shown.latency));
    rk_stats_free(stats);
    return shown;
}

static struct shown await_idle(void)
{
    struct shown shown;
    WAIT_UNTIL((shown = shown_now(), shown.idle_actors == shown.runtime.actors));
    return shown;
}

static void await_processed(rk_actor *actor, uint64_t count)
{
    WAIT_UNTIL(actor_stats(actor).block.messages_processed == count);
}

Test(live_idle, times_go_on_and_the_runtime_stays_ready)
{
    struct rig rig = open_live("echo", (struct rig_opts){ 0 });
    echo_numbers(&rig, 0, 10);
    await_idle();
    sleep_ns(2200 * MILLISECOND); /* a runtime that is silent for 2 s is not ready */
    struct shown shown = await_idle();
    rk_actor_stats own = actor_stats(rig.actor);
    cr_expect(shown.runtime.ready && shown.runtime.state == RK_RUNNING);
    MUST_EQUAL(shown.actor.collected_ns, shown.runtime.collected_ns);
    MUST_EQUAL(own.uptime_ns - shown.actor.uptime_ns, own.collected_ns - shown.actor.collected_ns);
    cr_expect_float_eq(shown.actor.transfer_bandwidth * (double)shown.actor.uptime_ns / SECOND,
                       (double)(own.bytes_to_device + own.bytes_from_device), 0.01);
    MUST_EQUAL(shown.actor.block.messages_processed, 10);
    MUST_EQUAL(shown.latency.samples, own.latency.samples);
    MUST(rk_close(rig.runtime));
}

Test(live_idle, rates_leave_out_the_idle_time_and_fall_to_zero_again)
{
    struct rig rig = open_live("dawdle", (struct rig_opts){ 0 });
    int64_t idle_since = await_idle().runtime.collected_ns;
    sleep_ns(3 * SECOND);
    send_delay(rig.sender, MILLISECOND);
    await_delay(rig.receiver, MILLISECOND);
    await_processed(rig.actor, 1);
    struct shown shown = shown_now();
    MUST_EQUAL(shown.actor.block.messages_processed, 1);
    WAIT_UNTIL((shown = shown_now()).actor.rate > 0);
    double idle_ns = (double)(shown.runtime.collected_ns - idle_since);
    cr_expect_gt(shown.actor.rate, SECOND / idle_ns);
    cr_expect_gt(shown.feed.rate, SECOND / idle_ns);
    cr_expect_gt(shown.actor.busy, (double)shown.actor.busy_ns / idle_ns);

    shown = await_idle();
    cr_expect(shown.actor.rate == 0 && shown.feed.rate == 0 && shown.actor.busy == 0);
    MUST(rk_close(rig.runtime));
}

Test(live_idle, a_pause_and_what_is_sent_or_dropped_during_it_show)
{
    struct rig rig = open_live(
        "echo", (struct rig_opts){ .sender = { .capacity = 2, .flags = RK_DROP_WHEN_FULL } });
    await_idle();
    MUST(rk_pause(rig.actor));
    MUST_EQUAL(shown_now().actor.state, RK_ACTOR_PAUSED);
    await_idle();
    send_numbers(rig.sender, 0, 2);
    MUST_EQUAL(shown_now().actor.block.input_queue_depth, 2);
    await_idle();
    MUST_EQUAL(try_number(rig.sender, 2, 0), -ENOBUFS);
    MUST_EQUAL(shown_now().actor.dropped_ring_full, 1);
    MUST(rk_close(rig.runtime));
}

Test(live_idle, taking_an_output_that_has_waited_shows)
{
    struct rig rig = open_live("echo", (struct rig_opts){ 0 });
    send_numbers(rig.sender, 0, 1);
    await_processed(rig.actor, 1);
    MUST_EQUAL(await_idle().actor.block.output_queue_depth, 1);
    expect_numbers(rig.receiver, 0, 1);
    struct shown shown = shown_now();
    MUST_EQUAL(shown.actor.block.output_queue_depth, 0);
    MUST_EQUAL(shown.latency.samples, 1);
    MUST(rk_close(rig.runtime));
}

Test(live_idle, a_new_sender_shows_and_leaves_other_actors_records_right)
{
    struct rig rig = open_live("echo", (struct rig_opts){ 0 });
    rk_actor *second = spawn_actor(rig.runtime, "echo", NULL);
    open_sender(second, &(rk_sender_opts){ .name = "other" });
    MUST_EQUAL(await_idle().runtime.links, 3);
    open_sender(rig.actor, &(rk_sender_opts){ .name = "new" });
    struct shown shown = shown_now();
    cr_expect_str_eq(shown.feed.name, "new");
    MUST_EQUAL(shown.runtime.links, 4);

    await_idle();
    rk_stats *stats = read_fresh("live");
    rk_link_stats last = { .size = sizeof last };
    MUST(rk_stats_link(stats, 3, &last));
    cr_expect(last.to == 1 && !strcmp(last.name, "other"));
    rk_stats_free(stats);
    MUST(rk_close(rig.runtime));
}

Test(live_idle, a_stall_is_found_after_2_s)
{
    struct rig rig = open_live("echo", (struct rig_opts){ .unstarted = true });
    await_idle();
    int64_t sent_at = rk_now_ns();
    send_numbers(rig.sender, 0, 1);
    int64_t seen_at = shown_now().runtime.collected_ns;
    struct shown shown;
    do {
        shown = shown_now();
        if (shown.runtime.collected_ns < sent_at + 2 * SECOND)
            MUST_EQUAL(shown.actor.state, RK_ACTOR_RUNNING);
    } while (shown.runtime.collected_ns < seen_at + 2 * SECOND);
    cr_expect(shown.actor.state == RK_ACTOR_STALLED && shown.runtime.state == RK_STALLED);
    MUST(rk_start(rig.runtime));
    expect_numbers(rig.receiver, 0, 1);
    await_processed(rig.actor, 1);
    MUST_EQUAL(shown_now().runtime.state, RK_RUNNING);
    MUST(rk_close(rig.runtime));
}

Test(live_idle, a_failure_shows_in_an_actor_and_in_health)
{
    struct rig rig = open_live("echo", (struct rig_opts){ .actor.on_error = RK_ERROR_STOP });
    await_idle();
    MUST(try_number(rig.sender, FAILING_NUMBER, PATIENCE));
    WAIT_UNTIL(actor_stats(rig.actor).state == RK_ACTOR_FAILED);
    struct shown shown = shown_now();
    cr_expect(shown.actor.state == RK_ACTOR_FAILED && *shown.actor.cause && !shown.runtime.ready);
    MUST_EQUAL(rk_close(rig.runtime), -EIO);
}

Test(live_idle, a_restart_after_a_long_back_off_shows)
{
    struct rig rig = open_live("echo", (struct rig_opts){ .actor = { .on_error = RK_ERROR_RESTART,
                                                                     .backoff_ns = 2 * SECOND } });
    await_idle();
    MUST(try_number(rig.sender, FAILING_NUMBER, PATIENCE));
    WAIT_UNTIL(actor_stats(rig.actor).restarts == 1);
    struct shown shown = shown_now();
    cr_expect(shown.actor.restarts == 1 && shown.actor.state == RK_ACTOR_RUNNING);
    drain_despite_failures(rig.actor);
    MUST(rk_close(rig.runtime));
}

Test(live_idle, a_move_shows)
{
    if (!is_on_device())
        cr_skip_test("this needs a second back end");
    struct rig rig = open_live("echo", (struct rig_opts){ 0 });
    await_idle();
    MUST(rk_move(rig.actor, RK_BACKEND_SIMD));
    MUST_EQUAL(shown_now().actor.backend, RK_BACKEND_SIMD);
    MUST(rk_close(rig.runtime));
}
