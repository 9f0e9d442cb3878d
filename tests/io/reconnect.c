/* A source that connects again and again. */
#include <poll.h>
#include <sys/un.h>

#include "io/kit.h"

static const rk_source_opts reconnects = { .flags = RK_SOURCE_RECONNECT };

static int take_connection(int listener)
{
    struct pollfd watched = { listener, POLLIN };
    MUST_EQUAL(poll(&watched, 1, PATIENCE / MILLISECOND), 1);
    return accept(listener, NULL, NULL);
}

static void pass_packet(int peer, rk_receiver *receiver)
{
    const bytes sent = random_bytes(PACKET_BYTES);
    packet got;
    write_all(peer, sent.data, sent.length);
    receive(receiver, &got, sizeof got);
    expect_bytes((bytes){ (char *)&got, sizeof got }, sent.data, sent.length);
}

static rk_health health_of(rk_runtime *runtime)
{
    rk_health health = { .size = sizeof health };
    MUST(rk_get_health(runtime, &health));
    return health;
}

TEST_BOTH_WAYS(reconnect, after_a_close_a_reset_and_a_cut_record)
{
    uint32_t port;
    const int listener = bound_socket(SOCK_STREAM, &port);
    struct line line = open_line("echo");
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    rk_source *source = open_source(line.actor, loopback("tcp", port), reconnects);
    for (int ending = 0; ending < 3; ending++) {
        const int peer = take_connection(listener);
        pass_packet(peer, receiver);
        if (ending == 2)
            write_all(peer, "part", 4);
        if (ending == 1)
            reset_connection(peer);
        else
            MUST_CALL(close(peer));
    }
    pass_packet(take_connection(listener), receiver);
    cr_assert(source_stats(source).peers == 4 && source_stats(source).failed_peers == 2);
    rk_source_stop(source);
    MUST(rk_source_wait(source, PATIENCE));
    MUST_EQUAL(rk_recv(receiver, NULL, 0, NULL, PATIENCE), -ENODATA);
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(reconnect, is_not_ready_until_its_peer_comes)
{
    struct line line = open_line("echo");
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    open_source(line.actor, "unix://feed", reconnects);
    WAIT_UNTIL(strstr(health_of(line.runtime).reason, "has no connection: cannot connect"));
    cr_assert(!health_of(line.runtime).ready);
    rk_event event = { .size = sizeof event };
    do
        MUST(rk_get_event(line.runtime, event.number, &event));
    while (event.kind != RK_EVENT_PEER);
    cr_assert(strstr(event.text, "No such file"));

    const struct sockaddr_un place = { AF_UNIX, "feed" };
    const int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    MUST_CALL(bind(listener, (const struct sockaddr *)&place, sizeof place));
    MUST_CALL(listen(listener, 1));
    pass_packet(take_connection(listener), receiver);
    WAIT_UNTIL(health_of(line.runtime).ready);
    MUST(rk_close(line.runtime));
}

/* The waits before the second to the sixth connection are at least 5, 10, 20, 40 and 80 ms. */
TEST_IN_FOLDER(reconnect, backs_off_from_a_peer_that_only_hangs_up)
{
    uint32_t port;
    const int listener = bound_socket(SOCK_STREAM, &port);
    struct line line = open_line("echo");
    const int64_t began = rk_now_ns();
    rk_source *source = open_source(line.actor, loopback("tcp", port), reconnects);
    for (int connections = 0; connections < 6; connections++)
        MUST_CALL(close(take_connection(listener)));
    cr_assert(rk_now_ns() - began >= 155 * MILLISECOND);
    rk_interrupt(line.runtime);
    MUST_EQUAL(rk_source_wait(source, PATIENCE), -ECANCELED);
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(reconnect, needs_a_peer_to_connect_to)
{
    struct line line = open_line("echo");
    const rk_source_opts *opts = RK_OPTS(rk_source_opts, .flags = RK_SOURCE_RECONNECT);
    rk_source *source;
    MUST_FAIL(rk_source_open(line.actor, "udp://:0", opts, &source), -EINVAL, "only for tcp://");
    MUST_FAIL(rk_source_open(line.actor, "tcp://:0", opts, &source), -EINVAL, "cannot be 0");
    MUST(rk_close(line.runtime));
}
