/* Several senders and receivers at once, and event loops. */
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "support/numbers.h"

enum { SENDERS = 4, RECEIVERS = 2, EACH = 150 };

struct party {
    pthread_t thread;
    rk_sender *sender;
    rk_receiver *receiver;
    uint64_t key;
    uint64_t seen[SENDERS];
    int status;
};

static void *send_all(void *argument)
{
    struct party *party = argument;
    for (uint64_t number = 0; !party->status && number < EACH; number++) {
        numbered message = make_numbered(number);
        party->status = rk_send(party->sender, party->key, &message, sizeof message, PATIENCE);
    }
    int closed = rk_sender_close(party->sender);
    party->status = party->status ? party->status : closed;
    return NULL;
}

static void *read_all(void *argument)
{
    struct party *party = argument;
    rk_info info = { .size = sizeof info };
    numbered message;
    while (!(party->status = rk_recv(party->receiver, &message, sizeof message, &info, PATIENCE)))
        if (info.key >= SENDERS || !is_numbered(&message, party->seen[info.key]++))
            break;
    return NULL;
}

Test(threads, every_receiver_gets_every_senders_messages_in_order)
{
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    rk_actor *actor = spawn_actor(runtime, "recount", NULL);
    struct party parties[SENDERS + RECEIVERS] = { 0 };
    for (uint64_t at = 0; at < COUNT_OF(parties); at++) {
        parties[at].key = at;
        if (at < SENDERS)
            parties[at].sender = open_sender(actor, &(rk_sender_opts){ .capacity = 5 + 9 * at });
        else
            parties[at].receiver = open_receiver(actor, &(rk_receiver_opts){ .capacity = 8 * at });
    }
    MUST(rk_start(runtime));
    for (struct party *party = parties; party < parties + COUNT_OF(parties); party++)
        MUST_EQUAL(pthread_create(&party->thread, NULL, party->sender ? send_all : read_all, party),
                   0);
    for (size_t at = 0; at < COUNT_OF(parties); at++) {
        MUST_EQUAL(pthread_join(parties[at].thread, NULL), 0);
        MUST_EQUAL(parties[at].status, at < SENDERS ? 0 : -ENODATA);
        for (size_t key = 0; at >= SENDERS && key < SENDERS; key++)
            MUST_EQUAL(parties[at].seen[key], EACH);
    }
    MUST(rk_close(runtime));
}

Test(receivers, get_only_what_is_made_while_they_are_open)
{
    struct rig rig = open_rig(&number_module, "recount", NULL);
    echo_numbers(&rig, 0, 3);
    rk_receiver *late = open_receiver(rig.actor, NULL);
    echo_numbers(&rig, 3, 6);
    expect_numbers(late, 3, 6);
    finish_rig(&rig);
}

Test(receivers, stop_holding_the_actor_back_when_they_close)
{
    struct rig rig = open_rig(&number_module, "recount", NULL);
    rk_receiver *idle = open_receiver(rig.actor, &(rk_receiver_opts){ .capacity = 2 });
    send_numbers(rig.sender, 0, 20);
    expect_numbers(rig.receiver, 0, 2);
    MUST_EQUAL(try_receive(rig.receiver, 2 * MILLISECOND), -ETIMEDOUT);
    MUST(rk_receiver_close(idle));
    expect_numbers(rig.receiver, 2, 20);
    finish_rig(&rig);
}

static bool is_readable(int fd, int64_t timeout_ns)
{
    struct pollfd wanted = { .fd = fd, .events = POLLIN };
    return poll(&wanted, 1, (int)(timeout_ns / MILLISECOND)) == 1;
}

Test(descriptors, are_quiet_after_eagain_until_there_is_news)
{
    struct rig rig = open_rig(&number_module, "echo",
                              &(struct rig_opts){ .sender.capacity = 1, .unstarted = true });
    int room, output;
    MUST(rk_sender_fd(rig.sender, &room));
    MUST(rk_receiver_fd(rig.receiver, &output));
    cr_assert(is_readable(output, 0));
    send_numbers(rig.sender, 0, 1);
    MUST_EQUAL(try_number(rig.sender, 1, 0), -EAGAIN);
    MUST_EQUAL(try_receive(rig.receiver, 0), -EAGAIN);
    cr_assert(!is_readable(room, 2 * MILLISECOND) && !is_readable(output, 0));

    MUST(rk_start(rig.runtime));
    cr_assert(is_readable(room, PATIENCE) && is_readable(output, PATIENCE));
    expect_numbers(rig.receiver, 0, 1);
    MUST_EQUAL(try_receive(rig.receiver, 0), -EAGAIN);
    MUST(rk_sender_close(rig.sender));
    cr_assert(is_readable(output, PATIENCE), "the end of the stream is news too");
    MUST(rk_close(rig.runtime));
}

Test(descriptors, turn_readable_on_an_interrupt)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    int output;
    MUST(rk_receiver_fd(rig.receiver, &output));
    MUST_EQUAL(try_receive(rig.receiver, 0), -EAGAIN);
    rk_interrupt(rig.runtime);
    cr_assert(is_readable(output, PATIENCE));
    MUST_EQUAL(try_receive(rig.receiver, 0), -ECANCELED);
    MUST(rk_close(rig.runtime));
}

/* Each handle is called only when epoll names it, so one lost wake-up stops the stream. */
static void run_event_loop(uint32_t events)
{
    enum { COUNT = 120 };
    struct rig rig = open_rig(&number_module, "recount",
                              &(struct rig_opts){ .sender.capacity = 2, .receiver.capacity = 3 });
    int epoll = epoll_create1(EPOLL_CLOEXEC), fds[2], result = 0;
    uint64_t sent = 0, received = 0;
    MUST(rk_sender_fd(rig.sender, &fds[0]));
    MUST(rk_receiver_fd(rig.receiver, &fds[1]));
    for (uint32_t at = 0; at < 2; at++)
        MUST_EQUAL(epoll_ctl(epoll, EPOLL_CTL_ADD, fds[at],
                             &(struct epoll_event){ events, { .u32 = at } }),
                   0);
    while (result != -ENODATA) {
        struct epoll_event event;
        numbered message;
        cr_assert_eq(epoll_wait(epoll, &event, 1, PATIENCE / MILLISECOND), 1,
                     "no wake-up after %d sent and %d received", (int)sent, (int)received);
        if (event.data.u32) {
            while (!(result = rk_recv(rig.receiver, &message, sizeof message, NULL, 0)))
                cr_assert(is_numbered(&message, received++));
        } else {
            while (sent < COUNT && !(result = try_number(rig.sender, sent, 0)))
                sent++;
            if (sent == COUNT)
                MUST(rk_sender_close(rig.sender));
        }
        cr_assert(!result || result == -EAGAIN || result == -ENODATA, "%s", rk_last_error());
    }
    MUST_EQUAL(received, COUNT);
    close(epoll);
    MUST(rk_close(rig.runtime));
}

Test(descriptors, drive_a_level_triggered_event_loop)
{
    run_event_loop(EPOLLIN);
}

Test(descriptors, drive_an_edge_triggered_event_loop)
{
    run_event_loop(EPOLLIN | EPOLLET);
}
