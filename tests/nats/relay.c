#include "relay.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

enum { LOOK_MS = 5 };

static void apply_swap(const struct swap *swap, char *bytes, size_t length)
{
    for (char *at; swap && (at = memmem(bytes, length, swap->from, strlen(swap->from)));)
        memcpy(at, swap->to, strlen(swap->from));
}

static bool pass_on(int to, const char *bytes, ssize_t length)
{
    return send(to, bytes, length, MSG_NOSIGNAL) == length;
}

static bool pass_to_server(struct relay *relay, int upstream, const char *bytes, ssize_t length)
{
    static const char output[] = "HPUB out.";
    const char *end = bytes + length, *at = bytes;
    while (relay->outputs_left >= 0 && (at = memmem(at, end - at, output, strlen(output)))) {
        if (relay->outputs_left-- == 0) {
            if (!pass_on(upstream, bytes, at - bytes))
                return false;
            bytes = at;
            for (relay->is_frozen = true; relay->is_frozen && !relay->ending;)
                sleep_ns(MILLISECOND);
        }
        at++;
    }
    return pass_on(upstream, bytes, end - bytes);
}

static void carry(struct relay *relay, int worker, int upstream)
{
    static const char receipt[] = ".receipt.";
    struct pollfd ends[] = { { worker, POLLIN }, { upstream, POLLIN } };
    bool losing = false;
    relay->is_carrying = true;
    while (!relay->ending && !relay->is_cut && poll(ends, 2, LOOK_MS) >= 0)
        for (int from = 0; from < 2; from++) {
            char bytes[1 << 16];
            if (!ends[from].revents)
                continue;
            ssize_t length = read(ends[from].fd, bytes, sizeof bytes);
            if (length <= 0)
                return;
            apply_swap(relay->swap, bytes, length);
            if (from && memmem(bytes, length, receipt, strlen(receipt)))
                losing |= atomic_exchange(&relay->loses_receipts, false);
            if (from ? !losing && !pass_on(worker, bytes, length)
                     : !pass_to_server(relay, upstream, bytes, length))
                return;
        }
}

static void *serve(void *argument)
{
    struct relay *relay = argument;
    const struct sockaddr_in address = { .sin_family = AF_INET,
                                         .sin_port = htons(relay->server_port),
                                         .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    const int on = 1;
    while (!relay->ending) {
        if (poll(&(struct pollfd){ relay->listener, POLLIN }, 1, LOOK_MS) != 1)
            continue;
        int worker = accept4(relay->listener, NULL, NULL, SOCK_CLOEXEC);
        int upstream = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (!relay->is_cut && !setsockopt(worker, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) &&
            !setsockopt(upstream, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) &&
            !connect(upstream, (const struct sockaddr *)&address, sizeof address))
            carry(relay, worker, upstream);
        close(worker);
        close(upstream);
        relay->is_carrying = false;
    }
    return NULL;
}

void start_relay(struct relay *relay, const struct node *node)
{
    int port;
    *relay = (struct relay){ .outputs_left = -1,
                             .listener = bind_loopback(&port),
                             .server_port = (node ? node : server.nodes)->port };
    cr_assert(!listen(relay->listener, 4));
    relay->url = format("nats://127.0.0.1:%d", port);
    MUST_EQUAL(pthread_create(&relay->thread, NULL, serve, relay), 0);
}

void thaw(struct relay *relay)
{
    relay->is_frozen = false;
}

void end_relay(struct relay *relay)
{
    relay->ending = true;
    MUST_EQUAL(pthread_join(relay->thread, NULL), 0);
    MUST_EQUAL(close(relay->listener), 0);
}
