/* rk_send() and rk_recv() as an optimised program has them: inline, over a cursor. Each test opens
 * one, and then does something that the inline code must not miss. */
#include <rk/actor.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"

/* Halves a message that has its top bit set. */
RK_LANE_ACTOR(echo, rk_none, rk_none, uint64_t, uint64_t)
{
    *out = *in;
    if (*in >> 63)
        rk_set_length(0, sizeof *out / 2);
    return 1;
}

RK_MODULE(cursor_module, echo);

enum { BURST = 200 };

/* The linker sends the inline functions' calls of the library through these. */
static _Thread_local uint64_t library_sends, library_receives;
__typeof__(rk_send) __real_rk_impl_send, __wrap_rk_impl_send;
__typeof__(rk_recv) __real_rk_impl_recv, __wrap_rk_impl_recv;

int __wrap_rk_impl_send(rk_sender *sender, uint64_t key, const void *data, size_t length,
                        int64_t timeout_ns)
{
    library_sends++;
    return __real_rk_impl_send(sender, key, data, length, timeout_ns);
}

int __wrap_rk_impl_recv(rk_receiver *receiver, void *data, size_t capacity, rk_info *info,
                        int64_t timeout_ns)
{
    library_receives++;
    return __real_rk_impl_recv(receiver, data, capacity, info, timeout_ns);
}

static struct rig rig;
static uint64_t sent, received;

static int try_send(void)
{
    const uint64_t number = sent;
    const int status = rk_send(rig.sender, 3 * number, &number, sizeof number, PATIENCE);
    sent += !status;
    return status;
}

static int try_receive(void)
{
    uint64_t number = 0;
    rk_info info = { sizeof info, .tag = 1 };
    const int status = rk_recv(rig.receiver, &number, sizeof number, &info, PATIENCE);
    if (status)
        return status;
    const bool is_right = number == received && info.key == 3 * received && !info.tag &&
                          info.length == sizeof number && info.size == sizeof info;
    received++;
    return is_right ? 0 : -EBADMSG;
}

static void send_some(int count)
{
    while (count--)
        MUST(try_send());
}

static void receive_all(void)
{
    while (received < sent)
        MUST(try_receive());
}

static bool has_slots(const void *handle, uint64_t least)
{
    const rk_impl_cursor *cursor = handle;
    return cursor->size && cursor->end - *cursor->position >= least;
}

static void open_senders_cursor(void)
{
    for (int64_t end = rk_now_ns() + PATIENCE; !has_slots(rig.sender, 2);) {
        cr_assert_lt(rk_now_ns(), end, "the sender's cursor never opened");
        MUST(try_send());
        if (sent - received == BURST)
            receive_all();
    }
}

/* Leaves messages unread. */
static void open_receivers_cursor(void)
{
    for (int64_t end = rk_now_ns() + PATIENCE; !has_slots(rig.receiver, 2);) {
        cr_assert_lt(rk_now_ns(), end, "the receiver's cursor never opened");
        if (sent == received) {
            send_some(BURST);
            MUST(rk_sender_drain(rig.sender, PATIENCE));
        }
        MUST(try_receive());
    }
}

static void start_with(struct rig_opts opts)
{
    opts.runtime.backend = RK_BACKEND_SIMD;
    rig = open_rig(&cursor_module, "echo", &opts);
}

static void start(void)
{
    start_with((struct rig_opts){ 0 });
}

static void finish(void)
{
    MUST(rk_close(rig.runtime));
}

Test(cursor, carries_messages_without_a_call, .init = start, .fini = finish)
{
    open_senders_cursor();
    uint64_t before = library_sends;
    send_some(2);
    MUST_EQUAL(library_sends, before);
    open_receivers_cursor();
    before = library_receives;
    MUST(try_receive());
    MUST(try_receive());
    MUST_EQUAL(library_receives, before);
}

/* Positions wrap after 256 messages, and rings every few. */
Test(cursor, keeps_a_stream_whole_over_many_laps)
{
    const uint64_t capacities[] = { 1, 7, 100, 1023 };
    uint64_t random = 1;
    for (size_t at = 0; at < COUNT_OF(capacities); at++) {
        start_with((struct rig_opts){ .sender.capacity = capacities[at],
                                      .receiver.capacity = capacities[at] });
        for (sent = received = 0; sent < 20000;) {
            send_some((int)random_below(&random, capacities[at] - (sent - received) + 1));
            for (uint64_t left = random_below(&random, sent - received + 1); left; left--)
                MUST(try_receive());
        }
        receive_all();
        MUST(rk_drain(rig.actor, PATIENCE));
        MUST_EQUAL(actor_stats(rig.actor).block.messages_processed, sent);
        finish();
    }
}

Test(cursor, refuses_the_first_send_after_a_stop, .init = start, .fini = finish)
{
    open_senders_cursor();
    MUST(rk_stop(rig.actor));
    MUST_FAIL(try_send(), -EPIPE, "stopped");
}

Test(cursor, refuses_a_send_during_a_reservation, .init = start, .fini = finish)
{
    void *room;
    size_t count;
    open_senders_cursor();
    MUST(rk_reserve(rig.sender, 1, &room, &count, PATIENCE));
    MUST_FAIL(try_send(), -EBUSY, "reservation");
    *(uint64_t *)room = sent;
    MUST(rk_commit(rig.sender, 1, &(uint64_t){ 3 * sent++ }, NULL));
    send_some(2);
    receive_all();
}

Test(cursor, refuses_a_receive_during_a_peek, .init = start, .fini = finish)
{
    rk_burst burst;
    open_receivers_cursor();
    MUST(rk_peek(rig.receiver, 1, &burst, PATIENCE));
    MUST_FAIL(try_receive(), -EBUSY, "peeked");
    MUST_EQUAL(*(const uint64_t *)burst.messages, received++);
    MUST(rk_release(rig.receiver, 1));
    receive_all();
}

Test(cursor, refuses_a_forked_child, .init = start, .fini = finish)
{
    do {
        open_senders_cursor();
        open_receivers_cursor();
    } while (!has_slots(rig.sender, 1) && !try_send());
    int status;
    const pid_t child = fork();
    if (!child)
        _exit(try_send() == -ECHILD && try_receive() == -ECHILD ? 0 : 1);
    MUST_EQUAL(waitpid(child, &status, 0), child);
    MUST_EQUAL(status, 0);
    receive_all();
}

Test(cursor, marks_requests_from_the_moment_that_replies_are_wanted, .init = start, .fini = finish)
{
    open_senders_cursor();
    MUST(rk_sender_drain(rig.sender, PATIENCE));
    rig.receiver = open_receiver(rig.actor, &(rk_receiver_opts){ .replies_to = rig.sender });
    received = sent;
    send_some(2);
    receive_all();
}

Test(cursor, gives_a_short_output_its_own_length, .init = start, .fini = finish)
{
    for (uint64_t at = 0; at < BURST; at++)
        MUST(rk_send(rig.sender, 0, &(uint64_t){ at | (uint64_t)(at % 9 == 8) << 63 }, sizeof at,
                     PATIENCE));
    MUST(rk_sender_drain(rig.sender, PATIENCE));
    for (uint64_t at = 0; at < BURST; at++) {
        uint64_t reply = UINT64_C(7) << 32;
        MUST(rk_recv(rig.receiver, &reply, sizeof reply, NULL, PATIENCE));
        MUST_EQUAL(reply, at % 9 == 8 ? UINT64_C(7) << 32 | at : at);
    }
}

static bool has_sleeper(const void *handle)
{
    return __atomic_load_n(((const rk_impl_cursor *)handle)->sleeper, __ATOMIC_RELAXED);
}

/* The supervisor closes every cursor at each review, so these two may need several tries. */
enum { MOST_TRIES = 100 };

Test(cursor, wakes_a_worker_that_sleeps_for_want_of_messages, .init = start, .fini = finish)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        open_senders_cursor();
        receive_all();
        WAIT_UNTIL(has_sleeper(rig.sender));
        sleep_ns(10 * MILLISECOND);
        const uint64_t before = library_sends;
        MUST(try_send());
        receive_all();
        if (library_sends == before)
            return;
    }
    cr_assert_fail("no send was inline");
}

Test(cursor, wakes_a_worker_that_sleeps_for_want_of_room, .fini = finish)
{
    start_with((struct rig_opts){ .receiver.capacity = BURST });
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        open_receivers_cursor();
        send_some(2 * BURST);
        WAIT_UNTIL(has_sleeper(rig.receiver));
        sleep_ns(10 * MILLISECOND);
        const uint64_t before = library_receives;
        MUST(try_receive());
        WAIT_UNTIL(actor_stats(rig.actor).block.messages_processed == received + BURST);
        if (library_receives == before)
            return;
        receive_all();
    }
    cr_assert_fail("no receive was inline");
}

/* Leaves the outputs unread, in runs of up to 64. */
static void send_burst(void)
{
    for (const uint64_t end = sent + BURST; sent < end;) {
        uint64_t keys[BURST];
        void *room;
        size_t count;
        MUST(rk_reserve(rig.sender, end - sent, &room, &count, PATIENCE));
        for (size_t at = 0; at < count; at++)
            keys[at] = 3 * (((uint64_t *)room)[at] = sent++);
        MUST(rk_commit(rig.sender, count, keys, NULL));
    }
    MUST(rk_sender_drain(rig.sender, PATIENCE));
}

Test(cursor, outlasts_a_wait_that_looks_at_the_head_of_a_run, .init = start, .fini = finish)
{
    for (uint64_t first = 1; first < 100; first++) {
        send_burst();
        while (sent - received > BURST - first)
            MUST(try_receive());
        MUST(rk_wait_any(NULL, 0, &rig.receiver, 1, 0));
        while (sent - received > 3)
            MUST(try_receive());
        MUST(rk_wait_any(NULL, 0, &rig.receiver, 1, 0));
        receive_all();
    }
}

Test(cursor, finds_the_rest_of_a_burst_that_was_peeked_twice, .init = start, .fini = finish)
{
    for (size_t first = 0; first < 100; first++) {
        rk_burst burst;
        send_burst();
        MUST(rk_peek(rig.receiver, BURST, &burst, 0));
        MUST(rk_release(rig.receiver, first % burst.count));
        received += first % burst.count;
        MUST(rk_peek(rig.receiver, BURST, &burst, 0));
        MUST(rk_release(rig.receiver, burst.count - 1));
        received += burst.count - 1;
        MUST(rk_wait_any(NULL, 0, &rig.receiver, 1, 0));
        receive_all();
    }
}

/* Both rings are full, and the new runtime's are too small, so the restore replaces them. */
Test(cursor, follows_the_rings_that_a_restore_makes, .fini = finish)
{
    rk_snapshot *snapshot;
    start_with((struct rig_opts){ .sender.capacity = BURST, .receiver.capacity = BURST });
    send_some(2 * BURST);
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    finish();
    start_with(
        (struct rig_opts){ .sender.capacity = 1, .receiver.capacity = 1, .unstarted = true });
    MUST(rk_restore(rig.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(rig.runtime));
    receive_all();
    open_senders_cursor();
    send_some(2);
    receive_all();
    MUST(rk_drain(rig.actor, PATIENCE));
}
