#include "relay.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "server.h"

enum { LOOK_MS = 5 };

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){ .sin_family = AF_INET,
                                 .sin_port = htons(port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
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
            if (from && memmem(bytes, length, receipt, strlen(receipt)))
                losing |= atomic_exchange(&relay->loses_receipts, false);
            if (!(from && losing) && send(ends[!from].fd, bytes, length, MSG_NOSIGNAL) != length)
                return;
        }
}

static void *serve(void *argument)
{
    struct relay *relay = argument;
    const struct sockaddr_in address = loopback(relay->server_port);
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

void start_relay(struct relay *relay)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    *relay = (struct relay){ .listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
                             .server_port = server.port };
    cr_assert(!bind(relay->listener, (struct sockaddr *)&address, size) &&
              !listen(relay->listener, 4) &&
              !getsockname(relay->listener, (struct sockaddr *)&address, &size));
    relay->url = format("nats://127.0.0.1:%d", ntohs(address.sin_port));
    MUST_EQUAL(pthread_create(&relay->thread, NULL, serve, relay), 0);
}

void end_relay(struct relay *relay)
{
    relay->ending = true;
    MUST_EQUAL(pthread_join(relay->thread, NULL), 0);
    MUST_EQUAL(close(relay->listener), 0);
}
