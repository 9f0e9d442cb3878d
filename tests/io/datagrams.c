/* UDP: one datagram a message, and every loss counted. */
#include <linux/sock_diag.h>

#include "io/kit.h"

TEST_BOTH_WAYS(datagrams, keep_their_lengths_from_socket_to_socket)
{
    enum { COUNT = 60 };
    bytes input = random_bytes(COUNT + PACKET_BYTES);
    struct line line = open_line("echo");
    uint32_t port;
    int reader = bound_socket(SOCK_DGRAM, &port);
    rk_sink *sink = open_sink(line.actor, loopback("udp", port), (rk_sink_opts){ 0 });
    rk_source *source =
        open_source(line.actor, "udp://:0", (rk_source_opts){ .sender = &short_sender });
    int writer = connected_socket(SOCK_DGRAM, source_stats(source).port);
    for (size_t at = 0; at < COUNT; at++) /* some are empty */
        MUST_CALL(send(writer, input.data + at, at * 5 % (PACKET_BYTES + 1), 0));
    for (size_t at = 0; at < COUNT; at++) {
        char got[2 * PACKET_BYTES];
        ssize_t length = recv(reader, got, sizeof got, 0);
        expect_bytes((bytes){ got, (size_t)length }, input.data + at, at * 5 % (PACKET_BYTES + 1));
    }
    rk_source_stop(source);
    MUST(rk_streams_wait(line.runtime, PATIENCE));
    MUST_EQUAL(source_stats(source).messages, COUNT);
    MUST_EQUAL(source_stats(source).lost, 0);
    MUST_EQUAL(sink_stats(sink).bytes, source_stats(source).bytes);
    MUST(rk_close(line.runtime));
}

TEST_BOTH_WAYS(datagrams, of_a_wrong_length_are_counted_and_left_out)
{
    const size_t lengths[] = { 4, PACKET_BYTES + 1, 3, PACKET_BYTES, 0, 1000, 5 };
    bytes input = random_bytes(2000);
    struct line line = { open_runtime(&io_actors, NULL) };
    line.actor = spawn_actor(line.runtime, "echo", NULL);
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    rk_source *source =
        open_source(line.actor, "udp://:0", (rk_source_opts){ .min_length = 4, .key_size = 1 });
    int writer = connected_socket(SOCK_DGRAM, source_stats(source).port);
    for (size_t at = 0; at < COUNT_OF(lengths); at++)
        MUST_CALL(send(writer, input.data + at, lengths[at], 0));
    MUST(rk_start(line.runtime)); /* so that they come in one batch */
    for (size_t at = 0; at < COUNT_OF(lengths); at += 3) {
        packet got;
        rk_info info = receive(receiver, &got, sizeof got);
        expect_bytes((bytes){ (char *)&got, info.length }, input.data + at, lengths[at]);
        MUST_EQUAL(info.key, (uint8_t)input.data[at]);
    }
    MUST_EQUAL(source_stats(source).too_long, 2);
    MUST_EQUAL(source_stats(source).too_short, 2);
    MUST_FAIL(rk_close(line.runtime), -ENOMSG, "2 datagrams");
}

/* qemu-user passes on only the first of the figures. */
static void require_socket_figures(void)
{
    uint32_t figures[SK_MEMINFO_VARS];
    socklen_t size = sizeof figures;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    MUST(getsockopt(fd, SOL_SOCKET, SO_MEMINFO, figures, &size));
    MUST(close(fd));
    if (size <= SK_MEMINFO_DROPS * sizeof *figures)
        cr_skip_test("this kernel does not tell a socket's drops");
}

TEST_BOTH_WAYS(datagrams, that_the_kernel_drops_are_counted)
{
    enum { COUNT = 300 };
    require_socket_figures();
    struct line line = open_line("echo");
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    MUST(rk_pause(line.actor));
    rk_source *source = open_source(
        line.actor, "udp://:0", (rk_source_opts){ .socket_buffer = 8192, .sender = &short_sender });
    int writer = connected_socket(SOCK_DGRAM, source_stats(source).port);
    for (uint64_t number = 1; number <= COUNT; number++)
        write_all(writer, &number, sizeof number);
    WAIT_UNTIL(source_stats(source).lost); /* while the ring is still full */
    MUST(rk_resume(line.actor));
    WAIT_UNTIL(source_stats(source).lost + source_stats(source).messages == COUNT);
    rk_source_stop(source);
    MUST(rk_source_wait(source, PATIENCE));

    uint64_t number, last = 0, received = 0;
    for (; !rk_recv(receiver, &number, sizeof number, NULL, PATIENCE); received++, last = number)
        cr_assert(number > last);
    MUST_EQUAL(received + source_stats(source).lost, COUNT);
    MUST_EQUAL(actor_stats(line.actor).messages_offered, COUNT);
    MUST_EQUAL(actor_stats(line.actor).block.messages_dropped, COUNT - received);
    MUST_FAIL(rk_close(line.runtime), -ENOMSG, "datagrams did not fit");
}

TEST_IN_FOLDER(datagrams, a_sink_goes_on_while_nobody_listens)
{
    struct line line = open_line("echo");
    uint32_t port, other;
    /* Connected elsewhere, the socket holds the port and takes nothing from the sink. */
    int deaf = bound_socket(SOCK_DGRAM, &port), elsewhere = bound_socket(SOCK_DGRAM, &other);
    struct sockaddr_storage place;
    socklen_t size = sizeof place;
    MUST_CALL(getsockname(elsewhere, (struct sockaddr *)&place, &size));
    MUST_CALL(connect(deaf, (struct sockaddr *)&place, size));
    write_file("in", random_bytes(20 * PACKET_BYTES));
    rk_sink *sink = open_sink(line.actor, loopback("udp", port), (rk_sink_opts){ 0 });
    open_source(line.actor, "in", (rk_source_opts){ 0 });
    MUST(rk_sink_wait(sink, PATIENCE));
    MUST_EQUAL(sink_stats(sink).messages, 20);
    finish_line(&line);
}
