/* Message time, ticks, keys that expire, and the end of the stream. */
#include "reports.h"

Test(ticks, stand_at_their_place_in_the_stream_and_handlers_see_each_time)
{
    struct rig rig = open_rig(&time_actors, "stamp", &(struct rig_opts){ .unstarted = true });
    send_at(rig.sender, 500, 1, 10);
    MUST(rk_send_tick(rig.sender, 600, PATIENCE));
    send_number(rig.sender, 2, 20);
    send_at(rig.sender, INT64_MAX, 3, 30);
    MUST(rk_start(rig.runtime));
    MUST(rk_sender_close(rig.sender));
    EXPECT_REPORTS(rig.receiver, { 1, { BY_MESSAGE, 10, 500 } });
    EXPECT_REPORTS(rig.receiver, { 0, { BY_TICK, 0, 600 } });
    EXPECT_REPORTS(rig.receiver, { 2, { BY_MESSAGE, 20, 0 } });
    EXPECT_REPORTS(rig.receiver, { 3, { BY_MESSAGE, 30, INT64_MAX } });
    EXPECT_REPORTS(rig.receiver, { 0, { BY_END, 0, 0 } });
    expect_end(rig.receiver);
    expect_counts(rig.actor, 3, 0, 0);
    MUST(rk_close(rig.runtime));
}

Test(ticks, and_the_end_reach_each_shard_of_a_stateless_actor_once)
{
    struct rig rig = open_rig(&time_actors, "stamp", &(struct rig_opts){ .actor.shards = 2 });
    MUST(rk_send_tick(rig.sender, 9, PATIENCE));
    MUST(rk_sender_close(rig.sender));
    EXPECT_REPORTS(rig.receiver, { 0, { BY_TICK, 0, 9 } }, { 0, { BY_TICK, 0, 9 } },
                   { 0, { BY_END, 0, 0 } }, { 0, { BY_END, 0, 0 } });
    expect_end(rig.receiver);
    MUST(rk_close(rig.runtime));
}

Test(ticks, visit_every_live_key_of_every_shard)
{
    for (size_t type = 0; type < COUNT_OF(window_types); type++) {
        struct rig rig =
            open_rig(&time_actors, window_types[type], &(struct rig_opts){ .actor.shards = 2 });
        send_numbers(rig.sender, 1, 6, 3);
        MUST(rk_send_tick(rig.sender, 100, PATIENCE));
        EXPECT_REPORTS(rig.receiver, { 0, { BY_TICK, 9, 100 } }, { 1, { BY_TICK, 5, 100 } },
                       { 2, { BY_TICK, 7, 100 } });
        send_number(rig.sender, 1, 0);
        send_number(rig.sender, 2, 10);
        MUST(rk_send_tick(rig.sender, 200, PATIENCE));
        EXPECT_REPORTS(rig.receiver, { 0, { BY_TICK, 9, 200 } }, { 2, { BY_TICK, 17, 200 } });
        MUST(rk_sender_close(rig.sender));
        EXPECT_REPORTS(rig.receiver, { 0, { BY_END, 9, 0 } }, { 2, { BY_END, 17, 0 } });
        expect_end(rig.receiver);
        MUST(rk_close(rig.runtime));
    }
}

Test(ticks, of_the_timer_come_unasked_with_rising_times_and_do_not_hold_the_stream_open)
{
    int64_t before = rk_now_ns();
    struct rig rig =
        open_rig(&time_actors, "stamp", &(struct rig_opts){ .actor.tick_ns = 5 * MILLISECOND });
    report got;
    for (int left = 3; left; left--) {
        rk_info info = receive(rig.receiver, &got, sizeof got);
        MUST_EQUAL(got.cause, BY_TICK);
        MUST_EQUAL(info.time, got.time);
        cr_assert(got.time > before && got.time <= rk_now_ns());
        before = got.time;
    }
    MUST(rk_sender_close(rig.sender));
    while (got.cause == BY_TICK)
        receive(rig.receiver, &got, sizeof got);
    MUST_EQUAL(got.cause, BY_END);
    expect_end(rig.receiver);
    expect_counts(rig.actor, 0, 0, 0);
    MUST(rk_close(rig.runtime));
}

Test(expiry, comes_at_the_first_tick_a_lifetime_after_the_last_message)
{
    for (size_t type = 0; type < COUNT_OF(window_types); type++) {
        struct rig rig =
            open_rig(&time_actors, window_types[type],
                     &(struct rig_opts){ .actor = { .key_ttl_ns = 100, .tick_ns = RK_FOREVER } });
        send_at(rig.sender, 10, 1, 1);
        send_at(rig.sender, 10, 2, 2);
        send_at(rig.sender, 11, 2, 2);
        send_number(rig.sender, 3, 3); /* takes the time of the next tick */
        MUST(rk_send_tick(rig.sender, 110, PATIENCE));
        EXPECT_REPORTS(rig.receiver, { 1, { BY_EXPIRY, 1, 110 } }, { 2, { BY_TICK, 4, 110 } },
                       { 3, { BY_TICK, 3, 110 } });

        send_at(rig.sender, 150, 1, 5);
        MUST(rk_send_tick(rig.sender, 209, PATIENCE));
        EXPECT_REPORTS(rig.receiver, { 1, { BY_TICK, 5, 209 } }, { 2, { BY_EXPIRY, 4, 209 } },
                       { 3, { BY_TICK, 3, 209 } });
        MUST(rk_send_tick(rig.sender, 210, PATIENCE));
        EXPECT_REPORTS(rig.receiver, { 1, { BY_TICK, 5, 210 } }, { 3, { BY_EXPIRY, 3, 210 } });
        MUST(rk_drain(rig.actor, PATIENCE));
        MUST_EQUAL(actor_stats(rig.actor).keys, 1);
        MUST(rk_close(rig.runtime));
    }
}

Test(expiry, needs_nothing_but_a_lifetime_to_run_on_the_timer)
{
    const int64_t lifetime = 20 * MILLISECOND;
    struct rig rig =
        open_rig(&time_actors, "window", &(struct rig_opts){ .actor.key_ttl_ns = lifetime });
    int64_t first_tick = 0; /* after the message was handled */
    send_at(rig.sender, rk_now_ns(), 8, 42);
    report got = { .cause = BY_TICK };
    while (got.cause == BY_TICK) {
        MUST_EQUAL(receive(rig.receiver, &got, sizeof got).key, 8);
        MUST_EQUAL(got.sum, 42);
        first_tick = first_tick ? first_tick : got.time;
        MUST_EQUAL(got.cause, got.time - first_tick >= lifetime ? BY_EXPIRY : BY_TICK);
    }
    MUST_EQUAL(finish_rig(&rig).keys, 0);
}

/* Window, sum, window: the first one's flush must reach the second before its own end does. */
static void check_flush(const char *type, uint64_t keys, uint64_t capacity)
{
    rk_runtime *runtime = open_runtime(&time_actors, NULL);
    rk_actor *first = spawn_actor(runtime, type, ACTOR(.keys = keys, .shards = 2));
    rk_actor *middle = spawn_actor(runtime, "sum_of", NULL);
    rk_actor *last = spawn_actor(runtime, type, ACTOR(.keys = keys));
    MUST(rk_connect(first, middle, EDGE(.capacity = capacity)));
    MUST(rk_connect(middle, last, EDGE(.capacity = capacity)));
    rk_receiver *receiver = open_receiver(last, RECEIVER(.capacity = capacity));
    rk_sender *sender = open_sender(first, NULL);
    MUST(rk_start(runtime));
    send_numbers(sender, keys, 2 * keys, keys);
    MUST(rk_sender_close(sender));

    bool *seen = calloc(keys, sizeof *seen);
    cr_assert(seen);
    for (uint64_t left = keys; left; left--) {
        report got;
        uint64_t key = receive(receiver, &got, sizeof got).key;
        cr_assert(key < keys && !seen[key]);
        seen[key] = true;
        MUST_EQUAL(got.cause, BY_END);
        MUST_EQUAL(got.sum, 3 * keys + 2 * key);
    }
    free(seen);
    expect_end(receiver);
    MUST(rk_close(runtime));
}

Test(ends, of_lanes_flush_more_keys_than_a_ring_holds_down_a_chain)
{
    check_flush("window", 300, 40);
}

Test(ends, of_teams_flush_more_keys_than_a_ring_holds_down_a_chain)
{
    check_flush("team_window", 12, 1);
}

Test(ticks, that_fail_are_told_each_time_also_after_a_failed_message)
{
    struct rig rig = open_rig(&time_actors, "grumble", NULL);
    send_numbers(rig.sender, 0, 2, OWN_KEYS);
    MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG, "2 messages failed");
    for (int64_t time = 1; time <= 2; time++) {
        MUST(rk_send_tick(rig.sender, time, PATIENCE));
        MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG, "2 hooks failed, the last with code -34");
    }
    expect_counts(rig.actor, 0, 0, 2);
    MUST(rk_close(rig.runtime));
}
