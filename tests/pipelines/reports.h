/* Checking what the actors of time_actors.c report. */
#ifndef PIPELINES_REPORTS_H
#define PIPELINES_REPORTS_H

#include "kit.h"

/* Lanes and teams run their sweeps in different code on the GPU. */
static const char *const window_types[] = { "window", "team_window" };

struct keyed_report {
    uint64_t key;
    report body;
};

/* The next `count` reports are these, in any order. */
static inline void expect_reports(rk_receiver *receiver, const struct keyed_report *wanted,
                                  size_t count)
{
    uint64_t seen = 0;
    cr_assert_leq(count, 64);
    for (size_t left = count; left; left--) {
        report got;
        uint64_t key = receive(receiver, &got, sizeof got).key;
        size_t at = 0;
        while (at < count && (seen >> at & 1 || wanted[at].key != key ||
                              memcmp(&wanted[at].body, &got, sizeof got) != 0))
            at++;
        cr_assert_lt(at, count, "unexpected: key %llu, cause %llu, sum %llu, time %lld",
                     (unsigned long long)key, (unsigned long long)got.cause,
                     (unsigned long long)got.sum, (long long)got.time);
        seen |= UINT64_C(1) << at;
    }
}

/* Each argument is { key, { cause, sum, time } }. */
#define EXPECT_REPORTS(receiver, ...)                               \
    do {                                                            \
        const struct keyed_report wanted_now[] = { __VA_ARGS__ };   \
        expect_reports(receiver, wanted_now, COUNT_OF(wanted_now)); \
    } while (0)

static inline void send_at(rk_sender *sender, int64_t time, uint64_t key, uint64_t value)
{
    send_labelled(sender, (rk_send_opts){ .key = key, .time = time }, value);
}

#endif
