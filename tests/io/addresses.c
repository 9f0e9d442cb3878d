/* Unix sockets and multicast groups. */
#include <sys/stat.h>
#include <sys/un.h>

#include "io/kit.h"

/* Sends `count` packets from a sink at `to` to a source that is open already. */
static void expect_passage(struct line line, rk_receiver *const *receivers, size_t receiver_count,
                           const char *to)
{
    enum { PACKETS = 10 };
    const bytes input = random_bytes((size_t)PACKETS * PACKET_BYTES);
    rk_actor *origin = spawn_actor(line.runtime, "echo", NULL);
    rk_sink *sink = open_sink(origin, to, (rk_sink_opts){ 0 });
    rk_sender *sender = open_sender(origin, NULL);
    for (size_t at = 0; at < PACKETS; at++) {
        MUST(rk_send(sender, 0, input.data + at * PACKET_BYTES, PACKET_BYTES, PATIENCE));
        for (size_t reader = 0; reader < receiver_count; reader++) {
            packet got;
            receive(receivers[reader], &got, sizeof got);
            cr_assert(!memcmp(&got, input.data + at * PACKET_BYTES, sizeof got));
        }
    }
    MUST(rk_sender_close(sender));
    MUST(rk_sink_wait(sink, PATIENCE));
}

TEST_BOTH_WAYS(addresses, a_unix_listener_takes_peers_and_removes_its_file)
{
    struct line line = open_line("echo");
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    rk_source *source = open_source(line.actor, "unix-listen://feed",
                                    (rk_source_opts){ .flags = RK_SOURCE_KEEP_LISTENING });
    expect_passage(line, &receiver, 1, "unix://feed");
    expect_passage(line, &receiver, 1, "unix://feed");
    MUST_EQUAL(source_stats(source).peers, 2);
    MUST(rk_close(line.runtime));
    cr_assert(access("feed", F_OK) && errno == ENOENT);
}

TEST_IN_FOLDER(addresses, only_a_dead_socket_makes_way_for_a_listener)
{
    const struct sockaddr_un place = { AF_UNIX, "feed" };
    const int dead = socket(AF_UNIX, SOCK_STREAM, 0);
    MUST_CALL(bind(dead, (const struct sockaddr *)&place, sizeof place));
    MUST_CALL(close(dead));
    write_file("notes", (bytes){ "mine", 4 });
    char too_long[128] = "unix://";
    memset(too_long + 7, 'x', 108);

    struct line line = open_line("echo");
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    rk_source *source;
    MUST_FAIL(rk_source_open(line.actor, "unix://feed", NULL, &source), -ECONNREFUSED, "connect");
    MUST_FAIL(rk_source_open(line.actor, too_long, NULL, &source), -EINVAL, "1 to 107 bytes");
    MUST_FAIL(rk_source_open(line.actor, "unix-listen://notes", NULL, &source), -EADDRINUSE,
              "is no socket");
    expect_file("notes", "mine", 4);
    open_source(line.actor, "unix-listen://feed", (rk_source_opts){ 0 });
    MUST_FAIL(rk_source_open(line.actor, "unix-listen://feed", NULL, &source), -EADDRINUSE,
              "in use");
    expect_passage(line, &receiver, 1, "unix://feed"); /* the refused one was not its one peer */
    finish_line(&line);
}

TEST_BOTH_WAYS(addresses, each_member_of_a_group_gets_its_datagrams_and_no_others)
{
    skip_under_qemu("lacks the socket options of multicast");
    struct line line = open_line("echo");
    rk_actor *actors[3] = { line.actor, spawn_actor(line.runtime, "echo", NULL),
                            spawn_actor(line.runtime, "echo", NULL) };
    rk_receiver *receivers[3];
    char group[64] = "udp://239.255.7.1%lo:0", other[64];
    for (size_t at = 0; at < 3; at++) {
        receivers[at] = open_receiver(actors[at], NULL);
        const uint32_t port =
            source_stats(open_source(actors[at], at < 2 ? group : other, (rk_source_opts){ 0 }))
                .port;
        snprintf(group, sizeof group, "udp://239.255.7.1%%lo:%u", port);
        snprintf(other, sizeof other, "udp://239.255.7.2%%lo:%u", port);
    }
    expect_passage(line, receivers, 2, group);
    expect_passage(line, receivers + 2, 1, other);
    expect_passage(line, receivers, 2, group);
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(addresses, of_groups_that_cannot_work_are_refused)
{
    struct line line = open_line("echo");
    rk_source *source;
    MUST_FAIL(rk_source_open(line.actor, "udp://239.255.7.1%absent:0", NULL, &source), -ENODEV,
              "no network interface 'absent'");
    MUST_FAIL(rk_source_open(line.actor, "udp://239.255.7.1%:0", NULL, &source), -EINVAL,
              "1 to 15 bytes");
    MUST_FAIL(rk_source_open(line.actor, "udp://127.0.0.1%lo:0", NULL, &source), -EINVAL,
              "no multicast group");
    MUST_FAIL(rk_source_open(line.actor, "tcp-listen://239.255.7.1:0", NULL, &source), -EINVAL,
              "needs udp://");
    MUST(rk_close(line.runtime));
}
