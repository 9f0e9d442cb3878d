/* How ticks merge into a clock, and travel. */
#include <unistd.h>

#include "reports.h"

static void expect_tick(rk_receiver *receiver, int64_t time)
{
    expect_report(receiver, 0, BY_TICK, time);
}

Test(clock, is_the_least_watermark_and_an_input_that_ends_lets_go)
{
    struct rig rig = open_rig(&timer_actors, "watch", NULL);
    rk_sender *other = open_sender(rig.actor, TIMED);
    tick(rig.sender, 100);
    tick(rig.sender, 200);
    expect_no_more(rig.actor, rig.receiver);
    tick(other, 50);
    expect_tick(rig.receiver, 50);
    tick(other, 40);
    tick(other, 300);
    expect_tick(rig.receiver, 200);
    MUST(rk_sender_close(rig.sender));
    expect_tick(rig.receiver, 300);
    expect_no_more(rig.actor, rig.receiver);
    MUST(rk_close(rig.runtime));
}

Test(clock, reaches_the_newest_watermark_whichever_input_ends_last)
{
    struct rig rig = open_rig(&timer_actors, "watch", &(struct rig_opts){ .sender = *TIMED });
    rk_sender *ahead = open_sender(rig.actor, TIMED);
    tick(ahead, 900);
    MUST(rk_sender_close(ahead));
    tick(rig.sender, 10);
    expect_tick(rig.receiver, 10);
    MUST(rk_sender_close(rig.sender));
    expect_tick(rig.receiver, 900);
    expect_no_more(rig.actor, rig.receiver);
    MUST(rk_close(rig.runtime));
}

Test(clock, waits_for_a_sender_from_its_first_tick_though_that_is_still_queued)
{
    struct rig rig = open_rig(&timer_actors, "watch", &(struct rig_opts){ .unstarted = true });
    rk_sender *other = open_sender(rig.actor, NULL);
    tick(rig.sender, 500);
    send_at(other, 1, 20);
    send_at(other, 2, 20);
    tick(other, 30);
    MUST(rk_start(rig.runtime));
    expect_report(rig.receiver, 1, BY_MESSAGE, 20);
    expect_report(rig.receiver, 2, BY_MESSAGE, 20);
    expect_tick(rig.receiver, 30);
    expect_no_more(rig.actor, rig.receiver);
    MUST(rk_close(rig.runtime));
}

Test(clock, of_one_ticking_sender_takes_every_tick_and_waits_for_no_other_sender)
{
    struct rig rig = open_rig(&timer_actors, "watch", NULL);
    send_at(open_sender(rig.actor, NULL), 1, 5);
    expect_report(rig.receiver, 1, BY_MESSAGE, 5);
    const int64_t times[] = { 70, 70, 30, 90 };
    for (size_t at = 0; at < COUNT_OF(times); at++) {
        tick(rig.sender, times[at]);
        expect_tick(rig.receiver, times[at]);
    }
    MUST(rk_close(rig.runtime));
}

Test(clock, finds_a_message_late_by_its_own_inputs_watermark_too)
{
    struct rig rig = open_rig(&timer_actors, "watch", &(struct rig_opts){ .sender = *TIMED });
    rk_sender *behind = open_sender(rig.actor, TIMED), *untimed = open_sender(rig.actor, NULL);
    tick(behind, 50);
    tick(rig.sender, 100);
    expect_tick(rig.receiver, 50);
    const struct {
        rk_sender *sender;
        int64_t time, cause;
    } cases[] = { { rig.sender, 99, BY_LATE_MESSAGE },
                  { rig.sender, 100, BY_MESSAGE },
                  { behind, 50, BY_MESSAGE },
                  { untimed, 49, BY_LATE_MESSAGE },
                  { untimed, 0, BY_MESSAGE } };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        send_at(cases[at].sender, 1, cases[at].time);
        expect_report(rig.receiver, 1, cases[at].cause, cases[at].time);
    }
    MUST(rk_close(rig.runtime));
}

/* Two senders, each with a relay of its own before one watch. */
struct fan_in {
    rk_runtime *runtime;
    rk_actor *watch;
    rk_sender *senders[2];
    rk_receiver *receiver;
};

static struct fan_in open_fan_in(rk_spread spread, const rk_sender_opts *opts)
{
    struct fan_in graph = { open_runtime(&timer_actors, NULL) };
    graph.watch = spawn_actor(graph.runtime, "watch", NULL);
    for (int at = 0; at < 2; at++) {
        rk_actor *relay =
            spawn_actor(graph.runtime, "relay", &(rk_actor_opts){ .shards = 3, .spread = spread });
        MUST(rk_connect(relay, graph.watch, RK_OPTS(rk_connect_opts, .capacity = 4)));
        graph.senders[at] = open_sender(relay, opts);
    }
    graph.receiver = open_receiver(graph.watch, NULL);
    MUST(rk_start(graph.runtime));
    return graph;
}

Test(watermarks, follow_the_messages_through_shards_of_every_spread)
{
    for (rk_spread spread = RK_SPREAD_HASH; spread <= RK_SPREAD_ORDERED; spread++) {
        struct fan_in graph = open_fan_in(spread, NULL);
        for (int64_t window = 1; window <= 4; window++) {
            enum { EACH = 25 };
            report got;
            for (uint64_t key = 0; key < EACH; key++)
                send_at(graph.senders[0], key, 100 * window);
            tick(graph.senders[0], 100 * window + 1);
            for (int left = EACH; left; left--) {
                receive(graph.receiver, &got, sizeof got);
                MUST_EQUAL(got.cause, BY_MESSAGE);
            }
            expect_tick(graph.receiver, 100 * window + 1);
        }
        for (int64_t time = 1000; time < 1012; time++) /* more than a ring holds, and no message */
            tick(graph.senders[0], time);
        for (int64_t time = 1000; time < 1012; time++)
            expect_tick(graph.receiver, time);
        MUST(rk_close(graph.runtime));
    }
}

Test(watermarks, of_an_idle_sender_hold_nothing_back_downstream_until_it_ticks_again)
{
    for (rk_spread spread = RK_SPREAD_EVENLY; spread <= RK_SPREAD_ORDERED; spread++) {
        struct fan_in graph = open_fan_in(spread, TIMED);
        tick(graph.senders[0], 100);
        expect_no_more(graph.watch, graph.receiver);
        MUST(rk_send_idle(graph.senders[1], PATIENCE));
        expect_tick(graph.receiver, 100);
        tick(graph.senders[1], 150);
        expect_no_more(graph.watch, graph.receiver);
        tick(graph.senders[0], 200);
        expect_tick(graph.receiver, 150);
        MUST(rk_send_idle(graph.senders[0], PATIENCE));
        MUST(rk_send_idle(graph.senders[1], PATIENCE));
        expect_tick(graph.receiver, 200);
        expect_no_more(graph.watch, graph.receiver);
        MUST(rk_close(graph.runtime));
    }
}

Test(watermarks, are_awaited_again_from_an_idle_actor_once_it_has_a_new_timed_sender)
{
    for (int has_settled = 0; has_settled < 2; has_settled++) {
        struct fan_in graph = open_fan_in(RK_SPREAD_HASH, TIMED);
        rk_actor *relay;
        MUST(rk_find(graph.runtime, "relay", &relay));
        if (!has_settled) /* so the idle records are still on their way */
            MUST(rk_pause(graph.watch));
        MUST(rk_send_idle(graph.senders[0], PATIENCE));
        MUST(rk_drain(has_settled ? graph.watch : relay, PATIENCE));
        rk_sender *newcomer = open_sender(relay, TIMED);
        MUST(rk_resume(graph.watch));
        tick(graph.senders[1], 100);
        expect_no_more(graph.watch, graph.receiver);
        MUST(rk_sender_close(newcomer));
        expect_tick(graph.receiver, 100);
        MUST(rk_close(graph.runtime));
    }
}

Test(watermarks, of_a_sender_that_was_idle_before_any_tick_are_not_awaited_after_a_restore)
{
    rk_snapshot *snapshot = NULL;
    for (int is_restored = 0; is_restored < 2; is_restored++) {
        struct rig rig = open_rig(&timer_actors, "watch",
                                  &(struct rig_opts){ .sender = *TIMED, .unstarted = true });
        if (is_restored)
            MUST(rk_restore(rig.runtime, snapshot));
        MUST(rk_start(rig.runtime));
        if (is_restored) {
            tick(open_sender(rig.actor, TIMED), 70);
            expect_tick(rig.receiver, 70);
        } else {
            MUST(rk_send_idle(rig.sender, PATIENCE));
            MUST(rk_drain(rig.actor, PATIENCE));
            MUST(rk_snapshot_take(rig.runtime, &snapshot));
        }
        MUST(rk_close(rig.runtime));
    }
    rk_snapshot_free(snapshot);
}

static struct rig open_relay_and_watch(uint32_t shards, rk_actor **watch, rk_receiver **receiver)
{
    struct rig rig = open_rig(&timer_actors, "relay",
                              &(struct rig_opts){ .actor.shards = shards, .unstarted = true });
    *watch = spawn_actor(rig.runtime, "watch", NULL);
    MUST(rk_connect(rig.actor, *watch, NULL));
    *receiver = open_receiver(*watch, NULL);
    return rig;
}

Test(watermarks, on_their_way_to_a_tick_handler_keep_their_producer_from_taking_other_shards)
{
    rk_actor *watch;
    rk_receiver *receiver;
    rk_snapshot *snapshot;
    struct rig rig = open_relay_and_watch(1, &watch, &receiver);
    MUST(rk_pause(watch));
    MUST(rk_start(rig.runtime));
    tick(rig.sender, 10);
    tick(rig.sender, 20);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));

    rig = open_relay_and_watch(2, &watch, &receiver);
    MUST_FAIL(rk_restore(rig.runtime, snapshot), -EINVAL, "heeds each one");
    MUST(rk_close(rig.runtime));
    rig = open_relay_and_watch(1, &watch, &receiver);
    MUST(rk_restore(rig.runtime, snapshot));
    MUST(rk_start(rig.runtime));
    expect_tick(receiver, 10);
    expect_tick(receiver, 20);
    MUST(rk_close(rig.runtime));
    rk_snapshot_free(snapshot);
}

Test(watermarks, are_awaited_on_both_sides_of_a_diamond_also_one_that_is_added_later)
{
    struct rig rig = open_rig(&timer_actors, "relay", &(struct rig_opts){ .unstarted = true });
    rk_actor *watch = spawn_actor(rig.runtime, "watch", NULL);
    rk_actor *slow = spawn_actor(rig.runtime, "relay", NULL);
    rk_receiver *receiver = open_receiver(watch, NULL);
    MUST(rk_connect(rig.actor, watch, NULL));
    MUST(rk_start(rig.runtime));
    tick(rig.sender, 10);
    expect_tick(receiver, 10);

    MUST(rk_pause(slow));
    MUST(rk_connect(slow, watch, NULL));
    MUST(rk_connect(rig.actor, slow, NULL));
    send_at(rig.sender, 1, 15);
    tick(rig.sender, 20);
    send_at(rig.sender, 2, 25);
    expect_report(receiver, 1, BY_MESSAGE, 15);
    expect_report(receiver, 2, BY_MESSAGE, 25);
    MUST(rk_resume(slow));
    expect_report(receiver, 1, BY_MESSAGE, 15);
    expect_tick(receiver, 20);
    MUST(rk_close(rig.runtime));
}

Test(watermarks, from_upstream_do_not_tick_an_actor_that_has_a_timer)
{
    struct rig rig = open_rig(&timer_actors, "relay", &(struct rig_opts){ .unstarted = true });
    rk_actor *watch =
        spawn_actor(rig.runtime, "watch", &(rk_actor_opts){ .tick_ns = 900 * SECOND });
    rk_receiver *receiver = open_receiver(watch, NULL);
    MUST(rk_connect(rig.actor, watch, NULL));
    MUST(rk_start(rig.runtime));
    tick(rig.sender, 10);
    send_at(rig.sender, 1, 9);
    expect_report(receiver, 1, BY_LATE_MESSAGE, 9);
    MUST(rk_close(rig.runtime));
}

Test(watermarks, of_a_client_hold_the_clock_until_it_has_gone)
{
    struct rig rig = open_rig(&timer_actors, "watch", &(struct rig_opts){ .sender = *TIMED });
    rk_sender *client;
    MUST(rk_sender_attach(runtime_stats(rig.runtime).name, "watch", RK_TYPE(alarm_order),
                          RK_OPTS(rk_sender_opts, .flags = RK_EVENT_TIME), &client, PATIENCE));
    tick(rig.sender, 100);
    expect_no_more(rig.actor, rig.receiver);
    tick(client, 40);
    expect_tick(rig.receiver, 40);
    MUST(rk_send_idle(client, PATIENCE));
    expect_tick(rig.receiver, 100);
    tick(client, 110);
    MUST(rk_sender_drain(client, PATIENCE));
    tick(rig.sender, 200);
    expect_tick(rig.receiver, 110);
    MUST(rk_sender_close(client));
    expect_tick(rig.receiver, 200);
    MUST(rk_close(rig.runtime));
}

Test(watermarks, and_times_of_bursts_come_back_from_a_journal)
{
    char path[] = "/tmp/rk-event-time-XXXXXX";
    const int fd = mkstemp(path);
    cr_assert(fd >= 0 && !close(fd));
    for (int is_replay = 0; is_replay < 2; is_replay++) {
        struct rig rig = open_rig(&timer_actors, "watch", &(struct rig_opts){ .sender = *TIMED });
        tick(open_sender(rig.actor, TIMED), 500);
        MUST(rk_drain(rig.actor, PATIENCE));
        if (is_replay) {
            rk_replay *replay;
            MUST(rk_replay_open(rig.sender, path, NULL, &replay));
            MUST(rk_replay_run(replay, PATIENCE));
            rk_replay_close(replay);
        } else {
            rk_journal *journal;
            void *messages;
            size_t count;
            MUST(rk_journal_open(rig.sender, path, NULL, &journal));
            MUST(rk_reserve(rig.sender, 2, &messages, &count, PATIENCE));
            MUST_FAIL(rk_commit_timed(rig.sender, 2, NULL, NULL, (int64_t[]){ 1, -1 }), -EINVAL,
                      "negative");
            MUST(rk_commit_timed(rig.sender, 2, (uint64_t[]){ 1, 2 }, NULL, (int64_t[]){ 7, 0 }));
            tick(rig.sender, 8);
            MUST(rk_send_idle(rig.sender, PATIENCE));
            MUST(rk_journal_close(journal));
        }
        expect_report(rig.receiver, 1, BY_MESSAGE, 7);
        expect_report(rig.receiver, 2, BY_MESSAGE, 0);
        expect_tick(rig.receiver, 8);
        expect_tick(rig.receiver, 500);
        MUST(rk_close(rig.runtime));
    }
    cr_assert(!unlink(path));
}

Test(watermarks, every_100_messages_leave_the_rest_on_the_fast_path)
{
    enum { MESSAGES = 600 };
    if (backend_under_test() != RK_BACKEND_CUDA)
        cr_skip_test("only a GPU has a fast path");
    rk_runtime *runtime = open_runtime(&timer_actors, NULL);
    rk_actor *stages[] = { spawn_actor(runtime, "relay", NULL),
                           spawn_actor(runtime, "watch", NULL) };
    MUST(rk_connect(stages[0], stages[1], NULL));
    rk_sender *sender = open_sender(stages[0], TIMED);
    rk_receiver *receiver = open_receiver(stages[1], NULL);
    MUST(rk_start(runtime));
    for (int64_t time = 1; time <= MESSAGES; time++) {
        send_at(sender, 1, time);
        expect_report(receiver, 1, BY_MESSAGE, time);
        if (time % 100 == 0) {
            tick(sender, time);
            expect_tick(receiver, time);
        }
    }
    MUST(rk_drain(stages[1], PATIENCE));
    for (size_t at = 0; at < COUNT_OF(stages); at++)
        cr_assert_geq(actor_stats(stages[at]).messages_fast, MESSAGES * 95 / 100);
    MUST(rk_close(runtime));
}
