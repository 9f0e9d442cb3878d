/* One thread that waits for a sender and a receiver together. */
#include <pthread.h>

#include "support/numbers.h"

/* A sleep ends by itself after a second, so a test of wakes must take far less for each. */
enum { WAKES = 60 };

static const struct rig_opts narrow = { .runtime = { .spin_ns = 1 },
                                        .sender = { .capacity = 1 },
                                        .receiver = { .capacity = 1 } };

static uint64_t fill(rk_sender *sender)
{
    uint64_t sent = 0;
    while (!try_number(sender, sent, 0))
        sent++;
    return sent;
}

Test(wait_any, one_thread_passes_a_stream_through_tiny_rings_of_ordered_shards)
{
    enum { COUNT = 300 };
    struct rig_opts opts = narrow;
    opts.actor = (rk_actor_opts){ .shards = 2, .spread = RK_SPREAD_ORDERED };
    struct rig rig = open_rig(&number_module, "echo", &opts);
    uint64_t sent = 0, received = 0;
    for (int status = 0; status != -ENODATA;) {
        numbered message;
        MUST(rk_wait_any(&rig.sender, 1, &rig.receiver, 1, PATIENCE));
        while (sent < COUNT && !try_number(rig.sender, sent, 0))
            sent++;
        if (sent == COUNT) {
            MUST(rk_sender_close(rig.sender));
            rig.sender = NULL;
        }
        while (!(status = rk_recv(rig.receiver, &message, sizeof message, NULL, 0)))
            cr_assert(is_numbered(&message, received++));
        cr_assert(status == -EAGAIN || status == -ENODATA, "%s", rk_last_error());
    }
    MUST_EQUAL(received, COUNT);
    MUST(rk_close(rig.runtime));
}

Test(wait_any, a_sleeper_is_woken_by_room_and_by_outputs)
{
    struct rig rig = open_rig(&number_module, "dawdle", &narrow);
    rk_receiver *receivers[] = { open_receiver(spawn_actor(rig.runtime, "echo", NULL), NULL), NULL,
                                 rig.receiver };
    int64_t began = rk_now_ns(), answer;
    for (int round = 0; round < WAKES; round++) {
        send_delay(rig.sender, 2 * MILLISECOND);
        if (round % 2) {
            MUST(rk_wait_any(&rig.sender, 1, receivers, 2, PATIENCE));
            await_delay(rig.receiver, 2 * MILLISECOND);
        } else {
            MUST(rk_wait_any(NULL, 0, receivers, 3, PATIENCE));
            MUST(rk_recv(rig.receiver, &answer, sizeof answer, NULL, 0));
        }
    }
    cr_assert_lt(rk_now_ns() - began, WAKES * SECOND / 4, "the waits ended only by their naps");
    finish_rig(&rig);
}

Test(wait_any, it_times_out_while_nothing_can_move_and_takes_nothing)
{
    struct rig rig = open_rig(&number_module, "echo", &narrow);
    MUST(rk_pause(rig.actor));
    MUST(rk_wait_any(&rig.sender, 1, &rig.receiver, 1, 0));
    uint64_t sent = fill(rig.sender);
    MUST_FAIL(rk_wait_any(&rig.sender, 1, &rig.receiver, 1, 0), -EAGAIN, "no sender has room");
    MUST_FAIL(rk_wait_any(&rig.sender, 1, &rig.receiver, 1, 5 * MILLISECOND), -ETIMEDOUT, "room");
    MUST_FAIL(rk_wait_any(&(rk_sender *){ NULL }, 1, NULL, 0, PATIENCE), -EINVAL, "no sender");
    MUST_FAIL(rk_wait_any(NULL, 1, NULL, 0, PATIENCE), -EINVAL, "array");
    MUST(rk_resume(rig.actor));
    for (int again = 0; again < 3; again++)
        MUST(rk_wait_any(NULL, 0, &rig.receiver, 1, PATIENCE));
    expect_numbers(rig.receiver, 0, sent);
    finish_rig(&rig);
}

Test(wait_any, it_leaves_a_refusal_for_the_receiver_to_report)
{
    struct rig rig =
        open_rig(&number_module, "recount", &(struct rig_opts){ .actor = { .keys = 1 } });
    numbered message = make_numbered(0);
    rk_info info = RK_INIT(rk_info);
    echo_numbers(&rig, 0, 1);
    MUST(rk_send(rig.sender, 9, &message, sizeof message, PATIENCE));
    MUST(rk_wait_any(NULL, 0, &rig.receiver, 1, PATIENCE));
    MUST_EQUAL(rk_recv(rig.receiver, &message, sizeof message, &info, 0), -ENOSPC);
    MUST_EQUAL(info.key, 9);
    finish_rig(&rig);
}

static void *interrupt_soon(void *runtime)
{
    sleep_ns(10 * MILLISECOND);
    rk_interrupt(runtime);
    return NULL;
}

Test(wait_any, an_interrupt_or_a_stop_ends_it)
{
    pthread_t thread;
    struct rig rig = open_rig(&number_module, "echo", &narrow);
    rk_actor *other = spawn_actor(rig.runtime, "echo", NULL);
    rk_sender *sender = open_sender(other, &narrow.sender);
    MUST(rk_pause(other));
    fill(sender);
    MUST(rk_stop(other));
    MUST(rk_wait_any(&sender, 1, NULL, 0, PATIENCE));
    MUST_EQUAL(try_number(sender, 0, 0), -EPIPE);

    MUST(pthread_create(&thread, NULL, interrupt_soon, rig.runtime));
    MUST_EQUAL(rk_wait_any(NULL, 0, &rig.receiver, 1, RK_FOREVER), -ECANCELED);
    MUST(pthread_join(thread, NULL));
    MUST(rk_close(rig.runtime));
}

Test(wait_any, a_runtime_that_is_never_started_is_no_hang)
{
    struct rig rig = open_rig(&number_module, "echo", &(struct rig_opts){ .unstarted = true });
    MUST_FAIL(rk_wait_any(NULL, 0, &rig.receiver, 1, RK_FOREVER), -ENOTCONN, "rk_start");
    MUST(rk_close(rig.runtime));
}
