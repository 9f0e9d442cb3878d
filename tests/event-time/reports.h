/* Driving the actors of timer_actors.c. */
#ifndef TESTS_EVENT_TIME_REPORTS_H
#define TESTS_EVENT_TIME_REPORTS_H

#include "support/support.h"

#include "messages.h"

extern const rk_module timer_actors;

#define TIMED (&(rk_sender_opts){ .flags = RK_EVENT_TIME })

static inline void send_order(rk_sender *sender, uint64_t key, int64_t time, alarm_order order)
{
    MUST(rk_send_with(sender, RK_OPTS(rk_send_opts, .key = key, .time = time), &order, sizeof order,
                      PATIENCE));
}

static inline void send_at(rk_sender *sender, uint64_t key, int64_t time)
{
    send_order(sender, key, time, (alarm_order){ 0 });
}

static inline void tick(rk_sender *sender, int64_t time)
{
    MUST(rk_send_tick(sender, time, PATIENCE));
}

static inline rk_info expect_report(rk_receiver *receiver, uint64_t key, int64_t cause,
                                    int64_t time)
{
    report got;
    const rk_info info = receive(receiver, &got, sizeof got);
    cr_assert(info.key == key && got.cause == cause && got.time == time,
              "key, cause and time are %llu, %lld and %lld, and not %llu, %lld and %lld",
              (unsigned long long)info.key, (long long)got.cause, (long long)got.time,
              (unsigned long long)key, (long long)cause, (long long)time);
    return info;
}

/* All that was sent so far has led to no further report. */
static inline void expect_no_more(rk_actor *actor, rk_receiver *receiver)
{
    report got = { 0 };
    MUST(rk_drain(actor, PATIENCE));
    const int status = rk_recv(receiver, &got, sizeof got, NULL, 0);
    cr_assert(status == -EAGAIN || status == -ENODATA, "unexpected: cause %lld at %lld",
              (long long)got.cause, (long long)got.time);
}

#endif
