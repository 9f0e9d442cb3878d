/* How a service that never waits for its streams hears that one has failed or has lost something.
 */
#include "io/kit.h"

static bool has_event(rk_runtime *runtime, rk_event_kind kind, const char *words)
{
    rk_event event = { .size = sizeof event };
    while (!rk_get_event(runtime, event.number, &event))
        if (event.kind == kind && strstr(event.text, words))
            return true;
    return false;
}

static bool is_ready(rk_runtime *runtime, const char *reason)
{
    rk_health health = { .size = sizeof health };
    MUST(rk_get_health(runtime, &health));
    return health.ready || !strstr(health.reason, reason);
}

static int send_packet(rk_sender *sender)
{
    return rk_send(sender, 0, &(packet){ { 1 } }, sizeof(packet), PATIENCE);
}

static void expect_noticed(const struct line *line, const char *words)
{
    rk_snapshot *snapshot;
    WAIT_UNTIL(has_event(line->runtime, RK_EVENT_STREAM, words));
    WAIT_UNTIL(!is_ready(line->runtime, words));
    MUST_FAIL(rk_snapshot_take(line->runtime, &snapshot), -EIO, words);
}

TEST_IN_FOLDER(notices, a_failed_sink_fails_its_actor)
{
    struct line line = open_line("echo");
    rk_sender *sender = open_sender(line.actor, NULL);
    open_sink(line.actor, "/dev/full", (rk_sink_opts){ 0 });
    MUST(send_packet(sender));
    expect_noticed(&line, "No space");
    WAIT_UNTIL(actor_stats(line.actor).state == RK_ACTOR_FAILED);
    MUST_FAIL(send_packet(sender), -EIO, "sink /dev/full");
    MUST_FAIL(rk_close(line.runtime), -ENOSPC, "sink /dev/full");
}

TEST_IN_FOLDER(notices, an_optional_sink_counts_only_until_it_is_closed)
{
    struct line line = open_line("echo");
    rk_sender *sender = open_sender(line.actor, NULL);
    rk_sink *sink = open_sink(line.actor, "/dev/full", (rk_sink_opts){ .flags = RK_SINK_OPTIONAL });
    rk_snapshot *snapshot;
    MUST(send_packet(sender));
    expect_noticed(&line, "No space");
    MUST_EQUAL(rk_sink_close(sink), -ENOSPC);
    WAIT_UNTIL(is_ready(line.runtime, ""));
    MUST(send_packet(sender));
    MUST(rk_snapshot_take(line.runtime, &snapshot));
    rk_snapshot_free(snapshot);
    finish_line(&line);
}

TEST_IN_FOLDER(notices, a_client_s_failed_sink_ends_only_that_client)
{
    struct line line = open_line("echo");
    rk_sender *client = open_sender(line.actor, NULL), *other = open_sender(line.actor, NULL);
    rk_receiver *replies = open_receiver(line.actor, &(rk_receiver_opts){ .replies_to = other });
    rk_sink *sink =
        open_sink(line.actor, "/dev/full",
                  (rk_sink_opts){ .receiver = RK_OPTS(rk_receiver_opts, .replies_to = client) });
    MUST(send_packet(client));
    MUST_EQUAL(rk_sink_wait(sink, PATIENCE), -ENOSPC);
    MUST_FAIL(send_packet(client), -EPIPE, "replies has failed");
    MUST(send_packet(other));
    receive(replies, &(packet){ 0 }, sizeof(packet));
    finish_line(&line);
}

TEST_IN_FOLDER(notices, a_failed_source_does_not_pass_for_an_ended_one)
{
    struct line line = open_line("echo");
    write_file("in", random_bytes(PACKET_BYTES + 1));
    open_source(line.actor, "in", (rk_source_opts){ 0 });
    expect_noticed(&line, "ends inside a record");
    MUST_EQUAL(rk_close(line.runtime), -EBADMSG);
}

TEST_IN_FOLDER(notices, the_wait_for_streams_tells_of_failed_messages)
{
    struct line line = open_line("fussy");
    write_file("in", (bytes){ (char[3 * PACKET_BYTES]){ 1 }, 3 * PACKET_BYTES });
    open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    open_source(line.actor, "in", (rk_source_opts){ 0 });
    MUST_FAIL(rk_streams_wait(line.runtime, PATIENCE), -ENOMSG, "2 messages failed");
    finish_line(&line);
}

TEST_IN_FOLDER(notices, lost_datagrams_are_told_unless_they_were_to_be_left_out)
{
    struct line line = open_line("echo");
    rk_source *source = open_source(line.actor, "udp://:0", (rk_source_opts){ .min_length = 2 });
    int peer = connected_socket(SOCK_DGRAM, source_stats(source).port);
    write_all(peer, (char[PACKET_BYTES + 1]){ 0 }, PACKET_BYTES + 1);
    write_all(peer, "", 1);
    WAIT_UNTIL(source_stats(source).too_short == 1);
    MUST_FAIL(rk_close(line.runtime), -ENOMSG, "1 datagram did not fit");
}

TEST_IN_FOLDER(notices, a_lost_peer_makes_an_event)
{
    struct line line = open_line("echo");
    rk_source *source = open_source(line.actor, "tcp-listen://:0",
                                    (rk_source_opts){ .flags = RK_SOURCE_KEEP_LISTENING });
    int peer = connected_socket(SOCK_STREAM, source_stats(source).port);
    write_all(peer, "cut", 3);
    MUST_CALL(close(peer));
    WAIT_UNTIL(has_event(line.runtime, RK_EVENT_PEER, "ends inside a record"));
    MUST(rk_close(line.runtime));
}
