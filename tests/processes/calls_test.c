/* The ordinary calls, on handles that are attached to another process. */
#include <unistd.h>

#include "processes/remote.h"

PROCESS_SUITE(calls);

Test(calls, messages_make_the_round_trip_without_cuda_in_the_client)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", &(rk_sender_opts){ .capacity = 50 });
    rk_receiver *receiver = attach_receiver("ledger", &(rk_receiver_opts){ .capacity = 50 });
    uint64_t next = 0;
    for (uint64_t count = 1; next < 1200; next += count, count = count % 41 + 1) {
        send_entries(sender, next, next + count);
        expect_entries(receiver, next, next + count);
    }
    MUST_EQUAL(try_receive(receiver, 0), -EAGAIN);
    MUST_EQUAL(try_receive(receiver, MILLISECOND), -ETIMEDOUT);
    MUST_FAIL(rk_send(sender, 0, (entry[2]){ 0 }, sizeof(entry) + 1, 0), -EMSGSIZE, "entry");

    WAIT_UNTIL(published_actor("ledger").block.messages_processed == next);
    if (backend_under_test())
        MUST_EQUAL(published_actor("ledger").backend, backend_under_test());
    if (backend_under_test() == RK_BACKEND_CUDA)
        cr_assert_gt(count_mappings(host.pid, "libcuda"), 0);
    MUST_EQUAL(count_mappings(getpid(), "libcuda"), 0);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

Test(calls, keys_tags_times_and_lengths_come_back)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", NULL);
    rk_receiver *receiver = attach_receiver("ledger", NULL);
    for (uint64_t number = 1; number <= 20; number++) {
        const rk_send_opts opts = {
            .size = sizeof opts, .key = number % 3, .tag = ~number, .time = (int64_t)number * SECOND
        };
        entry message = make_entry(WRITER, number);
        const size_t length = number % 2 ? sizeof message : sizeof message.writer;
        MUST(rk_send_with(sender, &opts, &message, length, PATIENCE));
        const rk_info info = receive(receiver, &message, sizeof message);
        MUST_EQUAL(info.key, opts.key);
        MUST_EQUAL(info.tag, opts.tag);
        MUST_EQUAL(info.time, opts.time);
        MUST_EQUAL(message.time, opts.time);
        MUST_EQUAL(message.number, number % 2 ? number : 0);
    }
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

static void echo_bursts(const char *actor)
{
    rk_sender *sender = attach_sender(actor, &(rk_sender_opts){ .capacity = 63 });
    rk_receiver *receiver = attach_receiver(actor, &(rk_receiver_opts){ .capacity = 63 });
    uint64_t random = test_seed(), sent = 0, checked = 0;
    while (sent < 600) {
        MUST(try_burst(sender, WRITER, &sent, 1 + random_below(&random, LONGEST_BURST), PATIENCE));
        while (checked < sent) {
            rk_burst burst;
            MUST(rk_peek(receiver, LONGEST_BURST, &burst, PATIENCE));
            for (size_t at = 0; at < burst.count; at++) {
                MUST_EQUAL(is_entry((const entry *)burst.messages + at, WRITER, checked + at),
                           true);
                MUST_EQUAL(burst.envelopes[at].key, WRITER);
            }
            const size_t taken = (burst.count + 1) / 2;
            MUST(rk_release(receiver, taken));
            checked += taken;
        }
    }
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
}

Test(calls, bursts_are_committed_and_peeked)
{
    const struct host host = open_host();
    echo_bursts("ledger");
    echo_bursts("spread");
    close_host(host);
}

Test(calls, each_key_keeps_its_order_across_shards)
{
    enum { KEYS = 16, ROUNDS = 20 };
    const struct host host = open_host();
    rk_sender *sender = attach_sender("spread", NULL);
    rk_receiver *receiver = attach_receiver("spread", &(rk_receiver_opts){ .replies_to = sender });
    uint64_t next[KEYS] = { 0 };
    for (int at = 0; at < KEYS * ROUNDS; at++)
        MUST(try_entry(sender, at % KEYS, at / KEYS, PATIENCE));
    for (int left = KEYS * ROUNDS; left; left--) {
        const entry got = receive_entry(receiver);
        MUST_EQUAL(got.count, next[got.writer % KEYS]);
        MUST_EQUAL(is_entry(&got, got.writer % KEYS, next[got.writer % KEYS]++), true);
    }
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

Test(calls, params_and_ticks_keep_their_place_in_the_stream)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("spread", NULL);
    rk_receiver *receiver = attach_receiver("spread", NULL);
    MUST_FAIL(rk_send_params(sender, &(uint32_t){ 1 }, sizeof(uint32_t), 0), -EINVAL, "uint64_t");
    for (uint64_t salt = 1; salt <= 5; salt++) {
        MUST(rk_send_params(sender, &salt, sizeof salt, PATIENCE));
        send_entries(sender, salt, salt + 1);
        MUST(rk_send_tick(sender, (int64_t)salt * SECOND, PATIENCE));
    }
    for (uint64_t salt = 1; salt <= 5; salt++) {
        MUST_EQUAL(receive_entry(receiver).salt, salt);
        const entry tick = receive_entry(receiver);
        MUST_EQUAL(tick.deed, TICKED);
        MUST_EQUAL(tick.count, salt);
        MUST_EQUAL(tick.time, salt * SECOND);
    }
    WAIT_UNTIL(published_actor("spread").block.messages_processed == 5);
    MUST_EQUAL(published_actor("spread").messages_offered, 5);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

static void expect_completion(rk_receiver *receiver, uint64_t tag, int status, int error)
{
    rk_info info = { .size = sizeof info };
    entry got;
    MUST_EQUAL(rk_recv(receiver, &got, sizeof got, &info, PATIENCE), status);
    MUST_EQUAL(info.tag, tag);
    MUST_EQUAL(info.flags, RK_COMPLETE);
    MUST_EQUAL(info.error, error);
}

Test(calls, completions_answer_every_request)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", &(rk_sender_opts){ .flags = RK_COMPLETIONS });
    rk_receiver *receiver = attach_receiver("ledger", &(rk_receiver_opts){ .replies_to = sender });
    send_deed(sender, FILTER, 1);
    send_deed(sender, FAIL, 2);
    send_deed(sender, COUNT, 3);
    expect_completion(receiver, 1, -ENOMSG, 0);
    expect_completion(receiver, 2, -ENOMSG, -EDOM);
    expect_completion(receiver, 3, 0, 0);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));

    /* The runtime cannot know what a client has read, so it tells its own program too. */
    give_order(host, CLOSE);
    MUST_EQUAL(await_answer(host), -ENOMSG);
    dismiss_host(host);
}

/* So many that some take spare links. */
Test(calls, replies_go_only_to_their_own_sender)
{
    enum { PAIRS = 12, ROUNDS = 5 };
    const struct host host = open_host();
    rk_sender *senders[PAIRS];
    rk_receiver *receivers[PAIRS];
    for (int at = 0; at < PAIRS; at++) {
        senders[at] = attach_sender("ledger", NULL);
        receivers[at] = attach_receiver("ledger", &(rk_receiver_opts){ .replies_to = senders[at] });
    }
    for (int at = 0; at < PAIRS * ROUNDS; at++)
        MUST(try_entry(senders[at % PAIRS], at % PAIRS, at / PAIRS, PATIENCE));
    for (int at = 0; at < PAIRS * ROUNDS; at++) {
        const entry got = receive_entry(receivers[at % PAIRS]);
        MUST_EQUAL(is_entry(&got, at % PAIRS, at / PAIRS), true);
    }
    for (int at = 0; at < PAIRS; at++) {
        MUST_EQUAL(try_receive(receivers[at], 0), -EAGAIN);
        MUST(rk_sender_close(senders[at]));
        MUST(rk_receiver_close(receivers[at]));
    }
    close_host(host);
}

Test(calls, drops_are_counted_even_if_the_sender_closes_at_once)
{
    const struct host host = open_host();
    rk_sender *sender =
        attach_sender("ledger", &(rk_sender_opts){ .flags = RK_DROP_WHEN_FULL, .capacity = 10 });
    carry_out(host, PAUSE);
    for (int number = 0; number < 25; number++)
        MUST_EQUAL(try_entry(sender, WRITER, number, PATIENCE), number < 10 ? 0 : -ENOBUFS);
    MUST(rk_sender_close(sender));
    carry_out(host, RESUME);
    WAIT_UNTIL(published_actor("ledger").block.messages_processed == 10);
    WAIT_UNTIL(published_actor("ledger").dropped_ring_full == 15);
    MUST_EQUAL(published_actor("ledger").messages_offered, 25);
    close_host(host);
}

Test(calls, a_drain_waits_until_the_actor_has_taken_everything)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", NULL);
    rk_receiver *receiver = attach_receiver("ledger", NULL);
    MUST(rk_sender_drain(sender, 0));
    carry_out(host, PAUSE);
    send_entries(sender, 0, 30);
    MUST_FAIL(rk_sender_drain(sender, 0), -EAGAIN, "has not taken");
    MUST_FAIL(rk_sender_drain(sender, 5 * MILLISECOND), -ETIMEDOUT, "has not taken");
    give_order(host, RESUME);
    MUST(rk_sender_drain(sender, PATIENCE));
    MUST_EQUAL(await_answer(host), 0);
    expect_entries(receiver, 0, 30);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

Test(calls, a_name_shows_its_process_and_is_free_once_closed)
{
    const struct host host = open_host();
    const rk_sender_opts opts = { .size = sizeof opts, .name = "till" };
    rk_receiver *receiver = attach_receiver("ledger", &(rk_receiver_opts){ .name = "audit" });
    rk_sender *sender = attach_sender("ledger", &opts), *twin;
    MUST_FAIL(rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), &opts, &twin, PATIENCE), -EEXIST,
              "till");
    send_entries(sender, 0, 3);
    WAIT_UNTIL(published_link("till").messages == 3 && published_link("audit").messages == 3);
    MUST_EQUAL(published_link("till").pid, getpid());
    MUST_EQUAL(published_link("audit").pid, getpid());
    expect_entries(receiver, 0, 3);
    for (uint64_t number = 3; number < 10; number++) {
        MUST(rk_sender_close(sender));
        MUST(rk_receiver_close(receiver));
        sender = attach_sender("ledger", &opts);
        receiver = attach_receiver("ledger", &(rk_receiver_opts){ .name = "audit" });
        send_entries(sender, number, number + 1);
        expect_entries(receiver, number, number + 1);
    }
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

/* The first clients leave a spare sender, and a spare receiver for it that the last does not fit.
 */
Test(calls, replies_do_not_pile_up_in_a_spare_receiver)
{
    const struct host host = open_host();
    rk_sender *senders[3];
    rk_receiver *receivers[3];
    for (size_t at = 0; at < 3; at++) {
        senders[at] = attach_sender("ledger", NULL);
        receivers[at] =
            attach_receiver("ledger", &(rk_receiver_opts){ .replies_to = senders[at],
                                                           .capacity = at < 2 ? 1 : 200 });
    }
    const int mappings = count_mappings(host.pid, SHARED_RINGS);
    send_entries(senders[2], 0, 150);
    expect_entries(receivers[2], 0, 150);
    /* A spare that filled would hold the replies back until the runtime had freed it. */
    MUST_EQUAL(count_mappings(host.pid, SHARED_RINGS), mappings);
    for (size_t at = 0; at < 3; at++) {
        MUST(rk_sender_close(senders[at]));
        MUST(rk_receiver_close(receivers[at]));
    }
    close_host(host);
}
