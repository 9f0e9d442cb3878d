/* The end of a stream, of an actor and of a runtime, with clients attached. */
#include "processes/remote.h"

PROCESS_SUITE(closing);

/* The receiver's ring is small, so most of the messages are queued when the runtime closes. */
static void close_with_messages_queued(const char *actor)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender(actor, NULL), *late;
    rk_receiver *receiver = attach_receiver(actor, &(rk_receiver_opts){ .capacity = 7 });
    rk_sender *idle = attach_sender(actor, NULL);
    send_entries(sender, 0, 100);
    give_order(host, CLOSE);
    void *room;
    size_t count;
    WAIT_UNTIL(rk_reserve(idle, 1, &room, &count, 0) || rk_commit(idle, 0, NULL, NULL));
    MUST_FAIL(try_entry(idle, WRITER, 0, 0), -ESHUTDOWN, "clos");
    expect_entries(receiver, 0, 100);
    expect_end(receiver, 100);
    MUST_EQUAL(await_answer(host), 0);
    MUST_EQUAL(try_entry(sender, WRITER, 100, PATIENCE), -ESHUTDOWN);
    MUST(rk_sender_drain(sender, PATIENCE));
    MUST_EQUAL(try_receive(receiver, 0), -ENODATA);
    MUST(rk_sender_close(sender));
    MUST(rk_sender_close(idle));
    MUST(rk_receiver_close(receiver));
    MUST_EQUAL(rk_sender_attach(RUNTIME, actor, RK_TYPE(entry), NULL, &late, PATIENCE), -ESRCH);
    dismiss_host(host);
}

Test(closing, queued_messages_are_handled_and_end_hooks_run)
{
    close_with_messages_queued("ledger");
}

Test(closing, queued_messages_are_handled_by_several_shards)
{
    close_with_messages_queued("spread");
}

Test(closing, a_sender_that_races_the_close_learns_whether_all_was_handled)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", &(rk_sender_opts){ .capacity = 15 });
    rk_receiver *receiver = attach_receiver("ledger", NULL);
    uint64_t sent = 0, handled = 0;
    int status;
    entry got;
    while (!(status = try_entry(sender, WRITER, sent, PATIENCE))) {
        if (++sent == 50)
            give_order(host, CLOSE);
        if (sent > 500)
            expect_entries(receiver, handled, handled + 1);
        handled += sent > 500;
    }
    MUST_EQUAL(status, -ESHUTDOWN);
    while ((got = receive_entry(receiver)).deed != ENDED)
        MUST_EQUAL(is_entry(&got, WRITER, handled++), true);
    MUST_EQUAL(got.count, handled);
    MUST_EQUAL(await_answer(host), 0);
    MUST_EQUAL(rk_sender_close(sender), handled == sent ? 0 : -ESHUTDOWN);
    MUST(rk_receiver_close(receiver));
    dismiss_host(host);
}

Test(closing, a_receiver_of_an_actor_that_nothing_feeds_is_told)
{
    const struct host host = open_host();
    rk_receiver *receiver = attach_receiver("ledger", NULL);
    close_host(host);
    MUST_FAIL(try_receive(receiver, PATIENCE), -ESHUTDOWN, "closed");
    MUST(rk_receiver_close(receiver));
}

Test(closing, a_receiver_that_reads_nothing_is_cut_off)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", NULL);
    rk_receiver *stuck = attach_receiver("ledger", &(rk_receiver_opts){ .capacity = 7 });
    rk_receiver *roomy = attach_receiver("ledger", NULL);
    send_entries(sender, 0, 100);
    close_host(host);
    expect_entries(roomy, 0, 100);
    expect_end(roomy, 100);
    expect_entries(stuck, 0, 7);
    MUST_FAIL(try_receive(stuck, PATIENCE), -ECONNABORTED, "read nothing");
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(stuck));
    MUST(rk_receiver_close(roomy));
}

Test(closing, a_sender_learns_that_a_paused_actor_never_took_its_messages)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", NULL);
    carry_out(host, PAUSE);
    send_entries(sender, 0, 9);
    give_order(host, CLOSE);
    MUST_EQUAL(rk_sender_drain(sender, PATIENCE), -ESHUTDOWN);
    MUST_FAIL(rk_sender_close(sender), -ESHUTDOWN, "9 of this sender's messages");
    const int status = await_answer(host);
    cr_assert(!status || status == -ENOMSG, "rk_close gave %d", status);
    dismiss_host(host);
}

Test(closing, a_stop_reaches_clients)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("ledger", NULL), *late;
    rk_receiver *receiver = attach_receiver("ledger", NULL);
    send_entries(sender, 0, 10);
    MUST(rk_sender_drain(sender, PATIENCE));
    carry_out(host, STOP);
    MUST_FAIL(try_entry(sender, WRITER, 10, PATIENCE), -EPIPE, "was stopped");
    expect_entries(receiver, 0, 10);
    expect_end(receiver, 10);
    MUST_EQUAL(rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), NULL, &late, PATIENCE), -EPIPE);
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

Test(closing, a_failure_reaches_clients_after_the_outputs_before_it)
{
    const struct host host = open_host();
    rk_sender *sender = attach_sender("brittle", NULL);
    rk_receiver *receiver = attach_receiver("brittle", NULL);
    send_entries(sender, 0, 10);
    send_deed(sender, FAIL, 0);
    expect_entries(receiver, 0, 10);
    MUST_FAIL(try_receive(receiver, PATIENCE), -EIO, "'brittle' has failed");
    MUST_FAIL(try_entry(sender, WRITER, 10, PATIENCE), -EIO, "'brittle' has failed");
    MUST(rk_sender_close(sender));
    MUST(rk_receiver_close(receiver));
    give_order(host, CLOSE);
    MUST_EQUAL(await_answer(host), -EIO);
    dismiss_host(host);
}

/* Returns once the runtime has seen it close, as its name is free only then. */
static void send_and_leave(uint64_t first, uint64_t end)
{
    rk_sender *sender = attach_sender("ledger", &(rk_sender_opts){ .name = "guest" });
    send_entries(sender, first, end);
    MUST(rk_sender_drain(sender, PATIENCE));
    MUST(rk_sender_close(sender));
    MUST(rk_sender_close(attach_sender("ledger", &(rk_sender_opts){ .name = "guest" })));
}

Test(closing, the_last_client_sender_does_not_end_the_stream)
{
    const struct host host = open_host();
    rk_receiver *receiver = attach_receiver("ledger", NULL);
    send_and_leave(0, 10);
    expect_entries(receiver, 0, 10);
    MUST_EQUAL(try_receive(receiver, 150 * MILLISECOND), -ETIMEDOUT);
    send_and_leave(10, 20);
    expect_entries(receiver, 10, 20);
    close_host(host);
    expect_end(receiver, 20);
    MUST(rk_receiver_close(receiver));
}

Test(closing, the_last_own_sender_ends_the_stream_once_clients_are_read_out)
{
    const struct host host = open_host();
    carry_out(host, OPEN_OWN_SENDER);
    rk_sender *sender = attach_sender("ledger", NULL), *late;
    rk_receiver *receiver = attach_receiver("ledger", &(rk_receiver_opts){ .capacity = 7 });
    carry_out(host, CLOSE_OWN_SENDER);
    MUST_EQUAL(try_receive(receiver, 150 * MILLISECOND), -ETIMEDOUT);
    send_entries(sender, 0, 100);
    MUST(rk_sender_close(sender));
    sleep_ns(20 * MILLISECOND); /* for the runtime to see that with the messages still queued */
    expect_entries(receiver, 0, 100);
    expect_end(receiver, 100);
    MUST_FAIL(rk_sender_attach(RUNTIME, "ledger", RK_TYPE(entry), NULL, &late, PATIENCE), -EPIPE,
              "has ended");
    MUST(rk_receiver_close(receiver));
    receiver = attach_receiver("ledger", NULL);
    MUST_EQUAL(try_receive(receiver, PATIENCE), -ENODATA);
    MUST(rk_receiver_close(receiver));
    close_host(host);
}

Test(closing, the_last_own_sender_ends_the_stream_if_clients_have_gone_before)
{
    const struct host host = open_host();
    rk_receiver *receiver = attach_receiver("ledger", NULL);
    carry_out(host, OPEN_OWN_SENDER);
    send_and_leave(0, 10);
    carry_out(host, CLOSE_OWN_SENDER);
    expect_entries(receiver, 0, 10);
    expect_end(receiver, 10);
    MUST(rk_receiver_close(receiver));
    close_host(host);
}
