/* Keys' timers, and lifetimes. */
#include "reports.h"

/* Lanes and teams run their sweeps in different code on the GPU. */
static const char *const types[] = { "alarm_clock", "team_alarm_clock" };

static void set_alarm(rk_sender *sender, uint64_t key, int64_t at, int64_t period)
{
    send_order(sender, key, 0, (alarm_order){ at, period });
}

static void expect_alarm(rk_receiver *receiver, uint64_t key, int64_t time)
{
    MUST_EQUAL(expect_report(receiver, key, BY_TIMER, time).time, time);
}

Test(timers, fire_once_in_the_order_of_their_times_when_the_clock_has_passed_them)
{
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        struct rig rig = open_rig(&timer_actors, types[type], NULL);
        set_alarm(rig.sender, 1, 300, 0);
        set_alarm(rig.sender, 2, 100, 0);
        set_alarm(rig.sender, 3, 20, 0);
        set_alarm(rig.sender, 3, 200, 0); /* later */
        set_alarm(rig.sender, 4, 900, 0);
        set_alarm(rig.sender, 4, 150, 0); /* earlier */
        set_alarm(rig.sender, 5, 50, 0);
        set_alarm(rig.sender, 5, 0, 0); /* cancelled */
        set_alarm(rig.sender, 6, 60, 0);
        set_alarm(rig.sender, 6, -1, 0); /* forgotten */
        set_alarm(rig.sender, 7, INT64_MAX, 0);
        tick(rig.sender, 100);
        expect_no_more(rig.actor, rig.receiver);
        tick(rig.sender, 300);
        expect_alarm(rig.receiver, 2, 100);
        expect_alarm(rig.receiver, 4, 150);
        expect_alarm(rig.receiver, 3, 200);
        expect_no_more(rig.actor, rig.receiver);
        MUST(rk_sender_close(rig.sender));
        expect_alarm(rig.receiver, 1, 300);
        expect_alarm(rig.receiver, 7, INT64_MAX - 1);
        expect_no_more(rig.actor, rig.receiver);
        MUST(rk_close(rig.runtime));
    }
}

Test(timers, that_set_themselves_again_catch_up_and_stop_at_the_end_of_the_stream)
{
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        struct rig rig = open_rig(&timer_actors, types[type], NULL);
        set_alarm(rig.sender, 1, 10, 30);
        set_alarm(rig.sender, 2, 25, 20);
        tick(rig.sender, 50);
        MUST(rk_sender_close(rig.sender));
        const int64_t wanted[][2] = { { 1, 10 }, { 2, 25 }, { 1, 40 },
                                      { 2, 45 }, { 2, 65 }, { 1, 70 } };
        for (size_t at = 0; at < COUNT_OF(wanted); at++)
            expect_alarm(rig.receiver, (uint64_t)wanted[at][0], wanted[at][1]);
        expect_no_more(rig.actor, rig.receiver);
        MUST(rk_close(rig.runtime));
    }
}

Test(timers, fail_if_they_set_themselves_for_no_later_time)
{
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        struct rig rig = open_rig(&timer_actors, types[type], NULL);
        set_alarm(rig.sender, 1, 10, -1);
        tick(rig.sender, 50);
        MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG, "code -22");
        tick(rig.sender, 60);
        expect_no_more(rig.actor, rig.receiver);
        MUST(rk_close(rig.runtime));
    }
}

/* The table grows, the reader's ring is short, and the actor moves in the middle of the sweep. */
Test(timers, of_many_keys_survive_growth_a_slow_reader_and_a_move)
{
    enum { KEYS = 2500, TIMES = 5 };
    struct rig rig =
        open_rig(&timer_actors, "alarm_clock", &(struct rig_opts){ .receiver.capacity = 100 });
    for (uint64_t key = 0; key < KEYS; key++)
        set_alarm(rig.sender, key, TIMES - (int64_t)(key % TIMES), 0);
    tick(rig.sender, TIMES + 1);
    for (int64_t time = 1; time <= TIMES; time++) {
        for (uint64_t key = (uint64_t)(TIMES - time); key < KEYS; key += TIMES)
            expect_alarm(rig.receiver, key, time);
        if (time == 3)
            MUST(rk_move(rig.actor, RK_BACKEND_SIMD));
    }
    expect_no_more(rig.actor, rig.receiver);
    MUST(rk_close(rig.runtime));
}

static struct rig open_with_lifetime(const char *type, int64_t lifetime, int64_t tick_ns)
{
    return open_rig(&timer_actors, type,
                    &(struct rig_opts){ .actor = { .key_ttl_ns = lifetime, .tick_ns = tick_ns } });
}

Test(lifetimes, count_from_the_newest_time_or_from_the_next_tick_and_wait_for_a_timer)
{
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        struct rig rig = open_with_lifetime(types[type], 100, RK_FOREVER);
        send_at(rig.sender, 1, 10);
        send_at(rig.sender, 2, 50);
        send_at(rig.sender, 2, 5); /* out of order */
        send_at(rig.sender, 3, 500);
        send_at(rig.sender, 3, 0);
        send_order(rig.sender, 4, 10, (alarm_order){ .at = 300 });
        tick(rig.sender, 110);
        expect_report(rig.receiver, 1, BY_EXPIRY, 0);
        tick(rig.sender, 149);
        expect_no_more(rig.actor, rig.receiver);
        tick(rig.sender, 209);
        expect_report(rig.receiver, 2, BY_EXPIRY, 0);
        expect_no_more(rig.actor, rig.receiver);
        tick(rig.sender, 210);
        expect_report(rig.receiver, 3, BY_EXPIRY, 0);
        tick(rig.sender, 301);
        expect_alarm(rig.receiver, 4, 300);
        expect_report(rig.receiver, 4, BY_EXPIRY, 0);
        MUST(rk_close(rig.runtime));
    }
}

Test(lifetimes, on_the_timer_go_by_neither_the_times_of_messages_nor_those_of_ticks)
{
    const int64_t lifetime = 40 * MILLISECOND;
    for (size_t type = 0; type < COUNT_OF(types); type++) {
        struct rig rig = open_with_lifetime(types[type], lifetime, 0);
        const int64_t times[] = { 1, INT64_MAX / 2 };
        for (size_t at = 0; at < COUNT_OF(times); at++) {
            const int64_t sent = rk_now_ns();
            send_at(rig.sender, 1, times[at]);
            tick(rig.sender, INT64_MAX - 1);
            cr_assert_geq(expect_report(rig.receiver, 1, BY_EXPIRY, 0).time, sent + lifetime);
        }
        MUST(rk_close(rig.runtime));
    }
}
