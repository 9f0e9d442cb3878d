/* TCP: who connects to whom, and who is slowed. */
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>

#include "io/kit.h"

TEST_BOTH_WAYS(sockets, a_source_connects_and_a_sink_listens)
{
    bytes input = random_bytes(50 * PACKET_BYTES);
    struct line line = open_line("echo");
    uint32_t port;
    int listener = bound_socket(SOCK_STREAM, &port);
    rk_sink *sink = open_sink(line.actor, "tcp-listen://:0", (rk_sink_opts){ 0 });
    open_source(line.actor, loopback("tcp", port), (rk_source_opts){ 0 });
    int writer = accept(listener, NULL, NULL);
    write_all(writer, input.data, input.length);
    MUST_CALL(close(writer));
    int reader = connected_socket(SOCK_STREAM, sink_stats(sink).port);
    expect_bytes(read_all(reader, input.length), input.data, input.length);
    MUST_EQUAL(sink_stats(sink).peers, 1);
    finish_line(&line);
}

TEST_BOTH_WAYS(sockets, one_connection_carries_requests_and_replies)
{
    struct line line = open_line("echo");
    uint32_t port;
    int listener = bound_socket(SOCK_STREAM, &port), client = connected_socket(SOCK_STREAM, port);
    int server = accept(listener, NULL, NULL);
    open_sink_fd(line.actor, dup(server), (rk_sink_opts){ 0 });
    open_source_fd(line.actor, server, (rk_source_opts){ 0 });
    for (int round = 0; round < 5; round++) {
        bytes request = random_bytes(PACKET_BYTES), reply = random_bytes(PACKET_BYTES);
        write_all(client, request.data, request.length);
        MUST_EQUAL(recv(client, reply.data, reply.length, MSG_WAITALL), reply.length);
        expect_bytes(reply, request.data, request.length);
    }
    MUST_CALL(shutdown(client, SHUT_WR));
    MUST_EQUAL(read_all(client, 1).length, 0);
    finish_line(&line);
}

TEST_BOTH_WAYS(sockets, a_full_ring_slows_the_peer_and_loses_nothing)
{
    bytes input = random_bytes(1 << 20);
    struct line line = open_line("echo");
    MUST(rk_pause(line.actor));
    open_sink(line.actor, "out", (rk_sink_opts){ .framing = RK_FRAME_SAMPLES });
    rk_source *source = open_source(
        line.actor, "tcp-listen://:0",
        (rk_source_opts){ .framing = RK_FRAME_SAMPLES,
                          .socket_buffer = 2048,
                          .sender = &(rk_sender_opts){ sizeof(rk_sender_opts), .capacity = 127 } });
    int peer = connected_socket(SOCK_STREAM, source_stats(source).port);
    size_t sent = 0;
    MUST_CALL(setsockopt(peer, SOL_SOCKET, SO_SNDBUF, &(int){ 1 }, sizeof(int)));
    do {
        ssize_t done = send(peer, input.data + sent, 1000, MSG_DONTWAIT);
        sent += done > 0 ? (size_t)done : 0;
        cr_assert(sent < input.length / 2, "the peer was never slowed");
    } while (poll(&(struct pollfd){ peer, POLLOUT }, 1, 30));
    MUST(rk_resume(line.actor));
    MUST_CALL(close(peer));
    finish_line(&line);
    expect_file("out", input.data, sent);
}

TEST_BOTH_WAYS(sockets, a_listener_that_keeps_listening_outlasts_bad_peers)
{
    struct line line = open_line("echo");
    uint32_t port;
    const rk_source_opts opts = { .framing = RK_FRAME_PREFIXED,
                                  .flags = RK_SOURCE_KEEP_LISTENING,
                                  .prefix_size = 1 };
    open_sink(line.actor, "out", (rk_sink_opts){ .framing = RK_FRAME_SAMPLES });
    rk_source *source = open_source_fd(line.actor, bound_socket(SOCK_STREAM, &port), opts);
    const char *inputs[] = { "\1g\2h", "\1i\177", "\1j", "\1k" }; /* cut, too long, reset, good */
    for (size_t at = 0; at < COUNT_OF(inputs); at++) {
        int peer = connected_socket(SOCK_STREAM, port);
        write_all(peer, inputs[at], strlen(inputs[at]));
        WAIT_UNTIL(source_stats(source).messages == at + 1);
        if (at == 2)
            reset_connection(peer);
        else
            MUST_CALL(close(peer));
    }
    MUST_EQUAL(source_stats(source).peers, 4);
    MUST_EQUAL(source_stats(source).failed_peers, 3);
    rk_source_stop(source);
    finish_line(&line);
    expect_file("out", "gijk", 4);
}

/* A socket that was bound to every address would be in the way of this one. */
TEST_IN_FOLDER(sockets, listeners_bind_to_loopback_alone)
{
    struct line line = open_line("echo");
    const char *addresses[] = { "tcp-listen://:0", "udp://:0" };
    for (int at = 0; at < 2; at++) {
        uint32_t port =
            source_stats(open_source(line.actor, addresses[at], (rk_source_opts){ 0 })).port;
        struct sockaddr_in own = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
        int fd = socket(AF_INET, at ? SOCK_DGRAM : SOCK_STREAM, 0);
        cr_assert(bind(fd, (struct sockaddr *)&own, sizeof own) && errno == EADDRINUSE);
        own.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1);
        MUST_CALL(bind(fd, (struct sockaddr *)&own, sizeof own));
        MUST_CALL(close(fd));
    }
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(sockets, a_sink_feeds_a_source_over_ipv6)
{
    struct sockaddr_in6 own = { .sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
    if (bind(socket(AF_INET6, SOCK_STREAM, 0), (struct sockaddr *)&own, sizeof own))
        cr_skip_test("this machine has no IPv6 loopback");
    bytes input = random_bytes(30 * PACKET_BYTES);
    struct line line = open_line("echo");
    rk_actor *second = spawn_actor(line.runtime, "echo", NULL);
    char address[64];
    write_file("in", input);
    open_sink(second, "out", (rk_sink_opts){ 0 });
    snprintf(address, sizeof address, "tcp://[::1]:%u",
             source_stats(open_source(second, "tcp-listen://[::1]:0", (rk_source_opts){ 0 })).port);
    open_sink(line.actor, address, (rk_sink_opts){ 0 });
    open_source(line.actor, "in", (rk_source_opts){ 0 });
    finish_line(&line);
    expect_file("out", input.data, input.length);
}
