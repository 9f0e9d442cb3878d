#include "processes/remote.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

struct host open_unstarted_host(void)
{
    int ends[2];
    MUST_EQUAL(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    const struct host host = { spawn_child(HOST_PROGRAM, NULL, ends[1]), ends[0] };
    close(ends[1]);
    MUST_EQUAL(await_answer(host), 0);
    return host;
}

struct host open_host(void)
{
    const struct host host = open_unstarted_host();
    carry_out(host, START);
    return host;
}

void give_order(struct host host, enum order order)
{
    MUST_EQUAL(send(host.socket, &(unsigned char){ order }, 1, MSG_NOSIGNAL), 1);
}

int await_answer(struct host host)
{
    int status = 0;
    cr_assert(is_readable(host.socket, 2 * PATIENCE), "the host does not answer");
    MUST_EQUAL(read(host.socket, &status, sizeof status), sizeof status);
    return status;
}

void carry_out(struct host host, enum order order)
{
    give_order(host, order);
    MUST_EQUAL(await_answer(host), 0);
}

void dismiss_host(struct host host)
{
    close(host.socket);
    MUST_EQUAL(await_child(host.pid), 0);
}

void close_host(struct host host)
{
    carry_out(host, CLOSE);
    dismiss_host(host);
}

rk_sender *attach_sender(const char *actor, const rk_sender_opts *given)
{
    rk_sender_opts opts = given ? *given : (rk_sender_opts){ 0 };
    rk_sender *sender = NULL;
    opts.size = sizeof opts;
    MUST(rk_sender_attach(RUNTIME, actor, RK_TYPE(entry), &opts, &sender, PATIENCE));
    return sender;
}

rk_receiver *attach_receiver(const char *actor, const rk_receiver_opts *given)
{
    rk_receiver_opts opts = given ? *given : (rk_receiver_opts){ 0 };
    rk_receiver *receiver = NULL;
    opts.size = sizeof opts;
    MUST(rk_receiver_attach(RUNTIME, actor, RK_TYPE(entry), &opts, &receiver, PATIENCE));
    return receiver;
}

void send_entries(rk_sender *sender, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++)
        MUST(try_entry(sender, WRITER, number, PATIENCE));
}

void expect_entries(rk_receiver *receiver, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++) {
        const entry got = receive_entry(receiver);
        MUST_EQUAL(got.number, number);
        MUST_EQUAL(is_entry(&got, WRITER, number), true);
    }
}

uint64_t fill_ring(rk_sender *sender)
{
    uint64_t sent = 0;
    int status;
    while (!(status = try_entry(sender, WRITER, sent, 0)))
        sent++;
    MUST_EQUAL(status, -EAGAIN);
    return sent;
}

void send_deed(rk_sender *sender, enum deed deed, uint64_t tag)
{
    const rk_send_opts opts = { .size = sizeof opts, .key = WRITER, .tag = tag };
    MUST(rk_send_with(sender, &opts, &(entry){ .deed = deed }, sizeof(entry), PATIENCE));
}

entry receive_entry(rk_receiver *receiver)
{
    entry got;
    MUST_EQUAL(receive(receiver, &got, sizeof got).length, sizeof got);
    return got;
}

int try_receive(rk_receiver *receiver, int64_t timeout_ns)
{
    entry got;
    return rk_recv(receiver, &got, sizeof got, NULL, timeout_ns);
}

void expect_end(rk_receiver *receiver, uint64_t count)
{
    const entry last = receive_entry(receiver);
    MUST_EQUAL(last.deed, ENDED);
    MUST_EQUAL(last.count, count);
    MUST_EQUAL(try_receive(receiver, PATIENCE), -ENODATA);
}

bool is_readable(int fd, int64_t timeout_ns)
{
    return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, (int)(timeout_ns / MILLISECOND)) > 0;
}

rk_actor_stats published_actor(const char *name)
{
    rk_actor_stats actor = { .size = sizeof actor };
    rk_stats *stats;
    size_t at = 0;
    MUST(rk_stats_read(RUNTIME, &stats));
    while (!rk_stats_actor(stats, at, &actor) && strcmp(actor.name, name) != 0)
        at++;
    rk_stats_free(stats);
    return strcmp(actor.name, name) ? (rk_actor_stats){ 0 } : actor;
}

rk_link_stats published_link(const char *name)
{
    rk_link_stats link = { .size = sizeof link };
    rk_stats *stats;
    size_t at = 0;
    MUST(rk_stats_read(RUNTIME, &stats));
    while (!rk_stats_link(stats, at, &link) && strcmp(link.name, name) != 0)
        at++;
    rk_stats_free(stats);
    return strcmp(link.name, name) ? (rk_link_stats){ 0 } : link;
}
