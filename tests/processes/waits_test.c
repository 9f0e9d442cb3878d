/* Sleeping on attached handles. A lost wake shows as a descriptor that never turns readable. */
#include <pthread.h>

#include "processes/remote.h"

PROCESS_SUITE(waits);

/* Long enough for a worker to fall asleep, and for a leased kernel to exit. */
#define LULL (15 * MILLISECOND)

static entry receive_by_descriptor(rk_receiver *receiver, int fd)
{
    entry got;
    int status;
    while ((status = rk_recv(receiver, &got, sizeof got, NULL, 0)) == -EAGAIN)
        MUST_EQUAL(is_readable(fd, PATIENCE), true);
    MUST(status);
    return got;
}

Test(waits, an_output_raises_the_descriptor_of_a_receiver)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", NULL);
    rk_receiver *receiver = attach_receiver("ledger", NULL);
    uint64_t random = test_seed();
    int fd;
    MUST(rk_receiver_fd(receiver, &fd));
    cr_assert(is_readable(fd, PATIENCE), "a descriptor starts readable");
    for (uint64_t number = 0; number < 100; number++) {
        WAIT_UNTIL(try_receive(receiver, 0) == -EAGAIN && !is_readable(fd, 0));
        sleep_ns(number < 4 ? LULL : (int64_t)random_below(&random, 100 * MICROSECOND));
        send_entries(sender, number, number + 1);
        MUST_EQUAL(is_readable(fd, PATIENCE), true);
        MUST_EQUAL(receive_by_descriptor(receiver, fd).number, number);
    }
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

Test(waits, room_raises_the_descriptor_of_a_sender)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", &(rk_sender_opts){ .capacity = 3 });
    rk_receiver *receiver = attach_receiver("ledger", &(rk_receiver_opts){ .capacity = 3 });
    uint64_t sent = 0;
    int fd, status;
    MUST(rk_sender_fd(sender, &fd));
    for (uint64_t checked = 0; checked < 30; checked++) {
        for (; sent < checked + 6; sent += !status) {
            status = try_entry(sender, WRITER, sent, 0);
            MUST_EQUAL(!status || (status == -EAGAIN && is_readable(fd, PATIENCE)), true);
        }
        WAIT_UNTIL(try_entry(sender, WRITER, sent, 0) == -EAGAIN && !is_readable(fd, 0));
        sleep_ns(checked < 4 ? LULL : 0);
        expect_entries(receiver, checked, checked + 1);
        MUST_EQUAL(is_readable(fd, PATIENCE), true);
    }
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

static void *send_after_a_lull(void *sender)
{
    sleep_ns(LULL);
    return try_entry(sender, WRITER, 0, PATIENCE) ? sender : NULL;
}

static void wake_by(rk_sender *sender, rk_receiver *const receivers[2], int which)
{
    pthread_t thread;
    void *failure;
    MUST_EQUAL(rk_wait_any(NULL, 0, receivers, 2, MILLISECOND), -ETIMEDOUT);
    MUST_EQUAL(pthread_create(&thread, NULL, send_after_a_lull, sender), 0);
    MUST(rk_wait_any(NULL, 0, receivers, 2, PATIENCE));
    MUST_EQUAL(try_receive(receivers[!which], 0), -EAGAIN);
    MUST(try_receive(receivers[which], 0));
    MUST_EQUAL(pthread_join(thread, &failure), 0);
    cr_assert_null(failure);
}

Test(waits, one_wait_serves_attached_handles_and_own_ones)
{
    extern const rk_module ledger_module;
    const struct host host = open_host();
    struct rig own = open_rig(&ledger_module, "relay", NULL);
    rk_sender *sender = attach_sender("ledger", &(rk_sender_opts){ .capacity = 3 });
    rk_receiver *const receivers[] = { own.receiver, attach_receiver("ledger", NULL) };
    for (int round = 0; round < 4; round++)
        wake_by(round % 2 ? sender : own.sender, receivers, round % 2);

    MUST(rk_sender_drain(sender, PATIENCE));
    carry_out(host, PAUSE);
    MUST_EQUAL(fill_ring(sender), 3);
    MUST_EQUAL(rk_wait_any(&sender, 1, &own.receiver, 1, MILLISECOND), -ETIMEDOUT);
    give_order(host, RESUME);
    MUST(rk_wait_any(&sender, 1, &own.receiver, 1, PATIENCE));
    MUST(try_entry(sender, WRITER, 3, 0));
    MUST_EQUAL(await_answer(host), 0);

    const rk_receiver_opts to_attached = { .size = sizeof to_attached, .replies_to = sender };
    const rk_receiver_opts to_own = { .size = sizeof to_own, .replies_to = own.sender };
    rk_receiver *refused;
    MUST_FAIL(rk_receiver_open(own.actor, &to_attached, &refused), -EINVAL, "rk_receiver_attach");
    MUST_FAIL(rk_receiver_attach(RUNTIME, "ledger", RK_TYPE(entry), &to_own, &refused, PATIENCE),
              -EINVAL, "rk_receiver_open");
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receivers[1]));
    finish_rig(&own);
    close_host(host);
}
