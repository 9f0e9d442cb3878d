/* What a client sees when its runtime's process is killed. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "processes/remote.h"

PROCESS_SUITE(deaths);

/* A sender whose ring is full, and a receiver with nothing to read. */
struct stuck {
    struct host host;
    rk_sender *sender;
    rk_receiver *receiver;
};

enum { QUEUED = 5 };

static struct stuck get_stuck(int64_t spin_ns)
{
    struct stuck stuck = { open_host() };
    stuck.sender =
        attach_sender("ledger", &(rk_sender_opts){ .capacity = QUEUED, .spin_ns = spin_ns });
    stuck.receiver = attach_receiver("ledger", &(rk_receiver_opts){ .spin_ns = spin_ns });
    carry_out(stuck.host, PAUSE);
    MUST_EQUAL(fill_ring(stuck.sender), QUEUED);
    return stuck;
}

static void give_up(const struct stuck *stuck)
{
    MUST_FAIL(try_entry(stuck->sender, WRITER, 0, PATIENCE), -ECONNRESET, "is dead");
    MUST_FAIL(rk_sender_drain(stuck->sender, PATIENCE), -ECONNRESET, "is dead");
    MUST_FAIL(try_receive(stuck->receiver, PATIENCE), -ECONNRESET, "is dead");
    MUST_FAIL(rk_sender_close(stuck->sender), -ECONNRESET, "5 of this sender's messages");
    MUST(rk_receiver_close(stuck->receiver));
    close(stuck->host.socket);
}

struct call {
    const struct stuck *stuck;
    pthread_t thread;
    int status;
};

static void *block_in_send(void *argument)
{
    struct call *call = argument;
    call->status = try_entry(call->stuck->sender, WRITER, 0, PATIENCE);
    return NULL;
}

static void *block_in_receive(void *argument)
{
    struct call *call = argument;
    call->status = try_receive(call->stuck->receiver, PATIENCE);
    return NULL;
}

/* The nap lets the threads begin to wait; the test holds if they have not. */
static void kill_under_waits(int64_t spin_ns)
{
    const struct stuck stuck = get_stuck(spin_ns);
    struct call sending = { &stuck }, receiving = { &stuck };
    MUST_EQUAL(pthread_create(&sending.thread, NULL, block_in_send, &sending), 0);
    MUST_EQUAL(pthread_create(&receiving.thread, NULL, block_in_receive, &receiving), 0);
    sleep_ns(10 * MILLISECOND);
    kill_child(stuck.host.pid);
    MUST_EQUAL(pthread_join(sending.thread, NULL), 0);
    MUST_EQUAL(pthread_join(receiving.thread, NULL), 0);
    MUST_EQUAL(sending.status, -ECONNRESET);
    MUST_EQUAL(receiving.status, -ECONNRESET);
    give_up(&stuck);
}

Test(deaths, sleeping_waits_end)
{
    kill_under_waits(0);
}

Test(deaths, spinning_waits_end)
{
    kill_under_waits(RK_FOREVER);
}

Test(deaths, calls_that_do_not_wait_fail)
{
    const struct stuck stuck = get_stuck(0);
    kill_child(stuck.host.pid);
    WAIT_UNTIL(try_entry(stuck.sender, WRITER, 0, 0) == -ECONNRESET);
    WAIT_UNTIL(try_receive(stuck.receiver, 0) == -ECONNRESET);
    give_up(&stuck);
}

Test(deaths, descriptors_turn_readable_though_a_child_of_the_runtime_lives)
{
    const struct stuck stuck = get_stuck(0);
    int sending, receiving;
    MUST(rk_sender_fd(stuck.sender, &sending));
    MUST(rk_receiver_fd(stuck.receiver, &receiving));
    carry_out(stuck.host, FORK);
    WAIT_UNTIL(try_entry(stuck.sender, WRITER, 0, 0) == -EAGAIN && !is_readable(sending, 0));
    WAIT_UNTIL(try_receive(stuck.receiver, 0) == -EAGAIN && !is_readable(receiving, 0));
    kill_child(stuck.host.pid);
    cr_assert(is_readable(sending, PATIENCE) && is_readable(receiving, PATIENCE));
    MUST_EQUAL(try_entry(stuck.sender, WRITER, 0, 0), -ECONNRESET);
    MUST_EQUAL(try_receive(stuck.receiver, 0), -ECONNRESET);
    MUST(rk_wait_any(&stuck.sender, 1, &stuck.receiver, 1, PATIENCE));
    give_up(&stuck);
}

Test(deaths, outputs_that_were_made_are_still_read)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", NULL), *late;
    rk_receiver *receiver = attach_receiver("ledger", &(rk_receiver_opts){ .name = "audit" });
    send_entries(sender, 0, 40);
    MUST(rk_sender_drain(sender, PATIENCE));
    WAIT_UNTIL(published_link("audit").messages == 40);
    kill_child(host.pid);
    expect_entries(receiver, 0, 40);
    MUST_EQUAL(try_receive(receiver, PATIENCE), -ECONNRESET);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    MUST_FAIL(rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), NULL, &late, PATIENCE),
              -ECONNREFUSED, "is dead");
}

Test(deaths, a_slow_sender_learns_of_it_before_its_ring_is_full)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", NULL);
    int status = 0;
    kill_child(host.pid);
    for (uint64_t number = 0; !status; number++, sleep_ns(5 * MILLISECOND)) {
        cr_assert_lt(number, 1000);
        status = try_entry(sender, WRITER, number, 0);
    }
    MUST_EQUAL(status, -ECONNRESET);
    (void)rk_sender_close(sender); /* it fails unless the very first send did */
}
