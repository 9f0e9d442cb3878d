/* A listener with several peers at once. */
#include <sys/resource.h>

#include "io/kit.h"

struct server {
    struct line line;
    rk_source *source;
    rk_receiver *receiver;
    uint32_t port;
};

static struct server open_server(rk_framing framing)
{
    struct server server = { .line = open_line("echo") };
    server.receiver = open_receiver(server.line.actor, &short_receiver);
    server.source = open_source(server.line.actor, "tcp-listen://:0",
                                (rk_source_opts){ .framing = framing,
                                                  .flags = RK_SOURCE_KEEP_LISTENING,
                                                  .sender = &short_sender });
    server.port = source_stats(server.source).port;
    return server;
}

static void expect_packets(const struct server *server, const char *data, size_t count)
{
    for (packet got; count--; data += sizeof got) {
        receive(server->receiver, &got, sizeof got);
        expect_bytes((bytes){ (char *)got.bytes, sizeof got }, data, sizeof got);
    }
}

TEST_IN_FOLDER(peers, that_are_silent_or_inside_a_record_shut_nobody_out)
{
    enum { PEERS = 20 };
    struct server server = open_server(RK_FRAME_FIXED);
    bytes input = random_bytes(PEERS * PACKET_BYTES);
    int peers[PEERS];
    for (size_t at = 0; at < PEERS; at++) {
        peers[at] = connected_socket(SOCK_STREAM, server.port);
        write_all(peers[at], input.data + at * PACKET_BYTES, at);
    }
    for (size_t at = PEERS; at-- > 0;) {
        write_all(peers[at], input.data + at * PACKET_BYTES + at, PACKET_BYTES - at);
        expect_packets(&server, input.data + at * PACKET_BYTES, 1);
    }
    MUST_EQUAL(source_stats(server.source).peers, PEERS);
    MUST(rk_close(server.line.runtime));
}

/* The first connection's second half, and all the others, wait while the actor is held back. */
TEST_IN_FOLDER(peers, that_connect_one_after_another_keep_their_order)
{
    enum { CONNECTIONS = 4, EACH = 100 };
    struct server server = open_server(RK_FRAME_FIXED);
    bytes input = random_bytes(CONNECTIONS * EACH * PACKET_BYTES);
    for (size_t at = 0; at < CONNECTIONS; at++) {
        int peer = connected_socket(SOCK_STREAM, server.port);
        const char *part = input.data + at * EACH * PACKET_BYTES;
        write_all(peer, part, EACH / 2 * PACKET_BYTES);
        if (!at)
            WAIT_UNTIL(source_stats(server.source).messages > 0);
        write_all(peer, part + EACH / 2 * PACKET_BYTES, EACH / 2 * PACKET_BYTES);
        MUST_CALL(close(peer));
    }
    expect_packets(&server, input.data, CONNECTIONS * EACH);
    MUST(rk_close(server.line.runtime));
}

TEST_IN_FOLDER(peers, that_send_samples_are_read_one_at_a_time_until_one_falls_silent)
{
    enum { EACH = 8, BYTES = EACH * PACKET_BYTES };
    struct server server = open_server(RK_FRAME_SAMPLES);
    bytes input = random_bytes(2 * BYTES);
    int first = connected_socket(SOCK_STREAM, server.port);
    int second = connected_socket(SOCK_STREAM, server.port);
    WAIT_UNTIL(source_stats(server.source).peers == 2);
    for (size_t at = 0; at < BYTES; at += PACKET_BYTES) {
        write_all(first, input.data + at, PACKET_BYTES);
        expect_packets(&server, input.data + at, 1);
        write_all(second, input.data + BYTES + at, PACKET_BYTES);
    }
    expect_packets(&server, input.data + BYTES, EACH);
    MUST(rk_close(server.line.runtime));
}

TEST_IN_FOLDER(peers, wait_while_the_process_has_no_descriptor_left)
{
    struct server server = open_server(RK_FRAME_FIXED);
    bytes input = random_bytes(PACKET_BYTES);
    struct rlimit usual;
    rk_event event = { .size = sizeof event };
    int spare = dup(STDERR_FILENO); /* the lowest that is free, which the peer then takes */
    MUST_CALL(close(spare));
    MUST_CALL(getrlimit(RLIMIT_NOFILE, &usual));
    MUST_CALL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ (rlim_t)spare + 1, usual.rlim_max }));
    write_all(connected_socket(SOCK_STREAM, server.port), input.data, input.length);
    WAIT_UNTIL(!rk_get_event(server.line.runtime, event.number, &event) &&
               event.kind == RK_EVENT_PEER);
    MUST_CALL(setrlimit(RLIMIT_NOFILE, &usual));
    expect_packets(&server, input.data, 1);
    MUST(rk_close(server.line.runtime));
}
