/* Timeouts, full rings, expiry, interruption and the end of a stream. */
#include <pthread.h>
#include <signal.h>

#include "support/numbers.h"

enum { RING = 4 };

#define SHORT_WAIT (5 * MILLISECOND)

/* The ring holds the numbers below RING, and no handler has run. */
static struct rig full_rig(uint32_t flags)
{
    struct rig rig = open_rig(
        &number_module, "echo",
        &(struct rig_opts){ .sender = { .capacity = RING, .flags = flags }, .unstarted = true });
    MUST(rk_pause(rig.actor));
    MUST(rk_start(rig.runtime));
    send_numbers(rig.sender, 0, RING);
    return rig;
}

Test(timeouts, a_receive_gives_up_no_sooner_than_told)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_burst burst;
    MUST_FAIL(try_receive(rig.receiver, 0), -EAGAIN, "no output");
    MUST_FAIL(try_receive(rig.receiver, INT64_MIN), -EAGAIN, "no output");
    int64_t began = rk_now_ns();
    MUST_FAIL(try_receive(rig.receiver, SHORT_WAIT), -ETIMEDOUT, "no output");
    MUST_FAIL(rk_peek(rig.receiver, 1, &burst, SHORT_WAIT), -ETIMEDOUT, "no output");
    cr_assert_geq(rk_now_ns() - began, 2 * SHORT_WAIT);
    echo_numbers(&rig, 0, 1);
    finish_rig(&rig);
}

Test(timeouts, a_receiver_that_never_sleeps_still_gives_up)
{
    struct rig rig =
        open_rig(&number_module, "echo", &(struct rig_opts){ .receiver.spin_ns = RK_FOREVER });
    MUST_EQUAL(try_receive(rig.receiver, SHORT_WAIT), -ETIMEDOUT);
    echo_numbers(&rig, 0, 1);
    finish_rig(&rig);
}

Test(timeouts, a_send_that_gives_up_has_offered_nothing)
{
    struct rig rig = full_rig(0);
    MUST_FAIL(try_number(rig.sender, 98, 0), -EAGAIN, "full");
    int64_t began = rk_now_ns();
    MUST_FAIL(try_number(rig.sender, 99, SHORT_WAIT), -ETIMEDOUT, "full");
    cr_assert_geq(rk_now_ns() - began, SHORT_WAIT);
    MUST(rk_resume(rig.actor));
    expect_numbers(rig.receiver, 0, RING);
    rk_actor_stats stats = finish_rig(&rig);
    MUST_EQUAL(stats.messages_offered, RING);
    MUST_EQUAL(stats.block.messages_dropped, 0);
}

struct later {
    pthread_t thread;
    struct rig *rig;
    int (*act)(struct rig *);
    int status;
};

static void *act_after_a_pause(void *argument)
{
    struct later *later = argument;
    sleep_ns(2 * SHORT_WAIT);
    later->status = later->act(later->rig);
    return NULL;
}

static void begin_later(struct later *later, struct rig *rig, int (*act)(struct rig *))
{
    *later = (struct later){ .rig = rig, .act = act };
    MUST_EQUAL(pthread_create(&later->thread, NULL, act_after_a_pause, later), 0);
}

static void join_later(struct later *later)
{
    MUST_EQUAL(pthread_join(later->thread, NULL), 0);
    MUST_EQUAL(later->status, 0);
}

static int resume_actor(struct rig *rig)
{
    return rk_resume(rig->actor);
}

Test(full_rings, make_the_sender_wait_until_there_is_room)
{
    struct rig rig = full_rig(0);
    struct later later;
    begin_later(&later, &rig, resume_actor);
    MUST(try_number(rig.sender, RING, RK_FOREVER));
    join_later(&later);
    expect_numbers(rig.receiver, 0, RING + 1);
    finish_rig(&rig);
}

Test(full_rings, drop_the_newest_message_if_the_sender_chose_so)
{
    struct rig rig = full_rig(RK_DROP_WHEN_FULL);
    for (int dropped = 0; dropped < 3; dropped++)
        MUST_FAIL(try_number(rig.sender, 99, RK_FOREVER), -ENOBUFS, "dropped");
    MUST(rk_resume(rig.actor));
    expect_numbers(rig.receiver, 0, RING);
    MUST(rk_drain(rig.actor, PATIENCE));
    echo_numbers(&rig, RING, RING + 1);
    rk_actor_stats stats = finish_rig(&rig);
    MUST_EQUAL(stats.block.messages_dropped, 3);
    MUST_EQUAL(stats.messages_offered, RING + 4);
}

Test(full_rings, of_outputs_hold_the_actor_back_and_lose_nothing)
{
    struct rig rig = open_rig(&number_module, "echo", &(struct rig_opts){ .receiver.capacity = 2 });
    send_numbers(rig.sender, 0, 10);
    WAIT_UNTIL(actor_stats(rig.actor).block.messages_processed == 2);
    MUST_FAIL(rk_drain(rig.actor, SHORT_WAIT), -ETIMEDOUT, "nobody reads");
    MUST_EQUAL(actor_stats(rig.actor).block.messages_processed, 2);
    expect_numbers(rig.receiver, 0, 10);
    finish_rig(&rig);
}

static void send_aging(rk_sender *sender, uint64_t number, int64_t max_age_ns)
{
    numbered message = make_numbered(number);
    MUST(rk_send_with(sender, &(rk_send_opts){ sizeof(rk_send_opts), .max_age_ns = max_age_ns },
                      &message, sizeof message, 0));
}

/* The state counts messages, so it shows that no handler saw the expired ones. */
Test(expiry, drops_only_the_messages_that_waited_too_long)
{
    struct rig rig =
        open_rig(&number_module, "recount",
                 &(struct rig_opts){ .sender.max_age_ns = MILLISECOND, .unstarted = true });
    size_t count;
    void *slots;
    send_numbers(rig.sender, 90, 92);
    send_aging(rig.sender, 0, PATIENCE);
    MUST(rk_reserve(rig.sender, 3, &slots, &count, 0));
    MUST(rk_commit(rig.sender, 3, NULL, NULL));
    send_aging(rig.sender, 1, RK_FOREVER);
    send_aging(rig.sender, 92, 1);
    sleep_ns(SHORT_WAIT);
    MUST(rk_start(rig.runtime));
    expect_numbers(rig.receiver, 0, 2);
    rk_actor_stats stats = finish_rig(&rig);
    MUST_EQUAL(stats.block.messages_dropped, 6);
    MUST_EQUAL(stats.block.messages_processed, 2);
}

Test(expiry, counts_the_wait_behind_a_slow_handler)
{
    struct rig rig = open_rig(&number_module, "dawdle", NULL);
    const int64_t instant = 0, slow = 100 * MILLISECOND;
    int64_t began = rk_now_ns();
    send_delay(rig.sender, instant);
    await_delay(rig.receiver, instant);
    send_delay(rig.sender, slow);
    /* Behind more than one batch, as a batch is admitted as a whole. */
    for (int filler = 0; filler < 600; filler++)
        send_delay(rig.sender, instant);
    MUST(rk_send_with(rig.sender,
                      &(rk_send_opts){ sizeof(rk_send_opts), .max_age_ns = MILLISECOND }, &instant,
                      sizeof instant, 0));
    bool sent_in_time = rk_now_ns() - began < slow / 2;
    MUST(rk_drain(rig.actor, PATIENCE));
    uint64_t dropped = actor_stats(rig.actor).block.messages_dropped;
    MUST(rk_close(rig.runtime));
    if (!sent_in_time)
        cr_skip_test("the machine was too busy to send while the handler ran");
    MUST_EQUAL(dropped, 1);
}

static int interrupt(struct rig *rig)
{
    rk_interrupt(rig->runtime);
    return 0;
}

Test(interrupts, end_a_sleeping_send_and_every_later_wait)
{
    struct rig rig = full_rig(0);
    struct later later;
    begin_later(&later, &rig, interrupt);
    MUST_FAIL(try_number(rig.sender, RING, RK_FOREVER), -ECANCELED, "rk_interrupt");
    join_later(&later);
    MUST_EQUAL(try_receive(rig.receiver, RK_FOREVER), -ECANCELED);
    MUST_EQUAL(rk_drain(rig.actor, RK_FOREVER), -ECANCELED);
    MUST(rk_close(rig.runtime));
}

Test(interrupts, leave_what_has_arrived_readable)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    send_numbers(rig.sender, 0, 3);
    MUST(rk_drain(rig.actor, PATIENCE));
    rk_interrupt(rig.runtime);
    expect_numbers(rig.receiver, 0, 3);
    MUST_EQUAL(try_receive(rig.receiver, RK_FOREVER), -ECANCELED);
    MUST(rk_close(rig.runtime));
}

static rk_runtime *signalled_runtime;

static void on_signal(int number)
{
    (void)number;
    rk_interrupt(signalled_runtime); /* NOLINT(bugprone-signal-handler): it is declared safe */
}

static int raise_signal(struct rig *rig)
{
    (void)rig;
    return raise(SIGUSR2);
}

Test(interrupts, from_a_signal_handler_end_a_sleeping_receive)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    struct later later;
    signalled_runtime = rig.runtime;
    cr_assert_neq(signal(SIGUSR2, on_signal), SIG_ERR);
    begin_later(&later, &rig, raise_signal);
    MUST_EQUAL(try_receive(rig.receiver, RK_FOREVER), -ECANCELED);
    join_later(&later);
    MUST(rk_close(rig.runtime));
}

Test(the_end, comes_after_everything_queued_even_from_a_full_ring)
{
    struct rig rig = full_rig(0);
    rk_sender *late;
    MUST(rk_sender_close(rig.sender));
    MUST(rk_resume(rig.actor));
    expect_numbers(rig.receiver, 0, RING);
    MUST_FAIL(try_receive(rig.receiver, PATIENCE), -ENODATA, "ended");
    MUST_FAIL(try_receive(rig.receiver, 0), -ENODATA, "ended");
    MUST_EQUAL(actor_stats(rig.actor).state, RK_ACTOR_ENDED);
    MUST_FAIL(rk_sender_open(rig.actor, NULL, &late), -EPIPE, "ended");
    MUST_EQUAL(try_receive(open_receiver(rig.actor, NULL), PATIENCE), -ENODATA);
    MUST(rk_close(rig.runtime));
}

Test(the_end, waits_for_the_last_sender)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_sender *other = open_sender(rig.actor, NULL);
    send_numbers(other, 0, 2);
    MUST(rk_sender_close(other));
    expect_numbers(rig.receiver, 0, 2);
    MUST_EQUAL(try_receive(rig.receiver, SHORT_WAIT), -ETIMEDOUT);
    echo_numbers(&rig, 2, 4);
    finish_rig(&rig);
}

static int close_sender(struct rig *rig)
{
    return rk_sender_close(rig->sender);
}

Test(the_end, of_an_empty_stream_wakes_a_sleeping_receiver)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    struct later later;
    begin_later(&later, &rig, close_sender);
    MUST_EQUAL(try_receive(rig.receiver, PATIENCE), -ENODATA);
    join_later(&later);
    MUST(rk_close(rig.runtime));
}
