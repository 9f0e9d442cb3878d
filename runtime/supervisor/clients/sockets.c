/* The clients' sockets, and the thread that listens to them. */
#include "base/clock.h"
#include "base/pages.h"
#include "base/thread.h"
#include "supervisor/clients/clients.h"
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

/* No client that floods its socket keeps the others waiting for long. */
enum { SOCKETS_AT_ONCE = 64, BYTES_AT_ONCE = 16 };

/* Relaxed: see rk_notifier_retarget(). An executor outlasts every link of its actor that is in use.
 */
static void wake_unless_client(const struct rk_link *link, struct rk_waiter *const *target)
{
    struct rk_waiter *waiter = rk_load_relaxed(target);
    if (waiter && waiter != &link->waiter)
        rk_waiter_wake(waiter);
}

void rk_link_wake_shards(const struct rk_link *link)
{
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
        for (int event = 0; event < RK_RING_EVENTS; event++) {
            wake_unless_client(link, &link->rings[at].targets[event].sleeper);
            wake_unless_client(link, &link->rings[at].targets[event].watcher);
        }
}

/* A peer that leaves wakes unread gives one ECONNRESET, ahead of what it has sent. */
static uint32_t read_socket(struct rk_link *link)
{
    uint32_t news = 0;
    char byte;
    for (int left = BYTES_AT_ONCE; left; left--) {
        ssize_t size = recv(link->waiter.fd, &byte, 1, MSG_DONTWAIT);
        if (size < 0 && errno == ECONNRESET)
            continue;
        if (size <= 0)
            return news | (size && errno == EAGAIN ? 0 : RK_CLIENT_HUNG_UP);
        if (byte == RK_PING_BYTE)
            rk_waiter_wake(&link->waiter);
        news |= byte == RK_CLOSE_BYTE ? RK_CLIENT_CLOSED : 0;
    }
    return news;
}

/* It fails only for a socket that was taken out before. */
static void stop_listening(const struct rk_clients *clients, const struct rk_link *link)
{
    (void)epoll_ctl(clients->epoll, EPOLL_CTL_DEL, link->waiter.fd, NULL);
}

/* Returns how many had something to say. */
static int hear_some(struct rk_clients *clients)
{
    struct epoll_event events[SOCKETS_AT_ONCE];
    pthread_mutex_lock(&clients->lock);
    const int count = epoll_wait(clients->epoll, events, SOCKETS_AT_ONCE, 0);
    for (int at = 0; at < count; at++) {
        struct rk_client *client = events[at].data.ptr;
        const uint32_t news = read_socket(client->link);
        rk_link_wake_shards(client->link);
        if (news & RK_CLIENT_HUNG_UP)
            stop_listening(clients, client->link);
        if (!news)
            continue;
        /* Relaxed: the wake publishes both. */
        __atomic_fetch_or(&client->news, news, __ATOMIC_RELAXED);
        rk_store_relaxed(&clients->has_news, true);
        rk_waiter_wake(&clients->runtime->wakes_supervisor);
    }
    pthread_mutex_unlock(&clients->lock);
    return count;
}

void rk_clients_hear(struct rk_clients *clients)
{
    for (int left = RK_MAX_ORIGIN / SOCKETS_AT_ONCE; left && hear_some(clients) == SOCKETS_AT_ONCE;
         left--)
        continue;
}

/* It asks which sockets are ready only once it has the lock, so it meets no client that is gone. */
static void *listen_to_clients(void *argument)
{
    struct rk_clients *clients = argument;
    struct pollfd polled[] = { { clients->stop, POLLIN, 0 }, { clients->epoll, POLLIN, 0 } };
    while (!polled[0].revents) {
        if (poll(polled, 2, -1) < 0) /* memory is short, as signals are blocked */
            rk_nap(10 * RK_MS);
        (void)hear_some(clients);
    }
    return NULL;
}

/* Async-signal-safe. A forked child that kept the sockets would hide this process's death. */
static void close_descriptors(void *context)
{
    const struct rk_clients *clients = context;
    for (const struct rk_client *client = clients->first; client; client = client->next)
        if (client->link->waiter.fd >= 0)
            (void)close(client->link->waiter.fd); /* none of these has anything to lose */
    if (clients->epoll >= 0)
        (void)close(clients->epoll);
    if (clients->stop >= 0)
        (void)close(clients->stop);
}

static int open_descriptors(void *context)
{
    struct rk_clients *clients = context;
    clients->epoll = epoll_create1(EPOLL_CLOEXEC);
    clients->stop = clients->epoll < 0 ? -1 : eventfd(0, EFD_CLOEXEC);
    return clients->stop < 0 ? rk_fail_errno("cannot make descriptors for clients") : 0;
}

static void free_clients(struct rk_clients *clients)
{
    rk_fork_hook_remove(&clients->fork_hook);
    close_descriptors(clients);
    free(clients);
}

int rk_clients_open(rk_runtime *runtime)
{
    if (runtime->clients)
        return 0;
    struct rk_clients *clients = rk_alloc_lines(sizeof *clients);
    if (!clients)
        return -ENOMEM;
    clients->runtime = runtime;
    clients->last_serial = (uint64_t)rk_now_ns(); /* so no other runtime's client has the same */
    clients->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    clients->epoll = clients->stop = -1;
    clients->fork_hook = (struct rk_fork_hook){ .in_child = close_descriptors, .context = clients };
    int status = rk_fork_hook_add(&clients->fork_hook, open_descriptors);
    if (!status)
        status = rk_thread_start(&clients->thread, "rk-clients", NULL, listen_to_clients, clients);
    if (status)
        free_clients(clients);
    else
        runtime->clients = clients;
    return status;
}

void rk_clients_enlist(struct rk_clients *clients, struct rk_client *client)
{
    client->is_served = true;
    rk_fork_hold_off();
    if ((client->next = clients->first))
        client->next->place = &client->next;
    *(client->place = &clients->first) = client;
    rk_fork_allow();
}

int rk_clients_add(struct rk_clients *clients, struct rk_client *client, int socket)
{
    struct rk_link *link = client->link;
    rk_clients_enlist(clients, client);
    client->is_open = true;
    client->serial = ++clients->last_serial;
    if (link->spec.to)
        clients->senders[link->spec.origin] = client;
    pthread_mutex_lock(&clients->lock);
    rk_fork_hold_off();
    const int fd = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0)
        rk_waiter_adopt_fd(&link->waiter, fd, true);
    struct epoll_event event = { .events = EPOLLIN, .data.ptr = client };
    int status = fd < 0 || epoll_ctl(clients->epoll, EPOLL_CTL_ADD, fd, &event)
                     ? rk_fail_errno("the runtime cannot keep another client's socket")
                     : 0;
    rk_fork_allow();
    pthread_mutex_unlock(&clients->lock);
    return status;
}

void rk_clients_hang_up(struct rk_clients *clients, struct rk_client *client)
{
    if (client->link->waiter.fd < 0)
        return;
    pthread_mutex_lock(&clients->lock);
    stop_listening(clients, client->link);
    rk_fork_hold_off();
    rk_waiter_close_fd(&client->link->waiter);
    rk_fork_allow();
    pthread_mutex_unlock(&clients->lock);
}

void rk_clients_remove(struct rk_clients *clients, struct rk_client *client)
{
    rk_clients_hang_up(clients, client);
    client->is_open = client->is_served = false;
    rk_fork_hold_off();
    if ((*client->place = client->next))
        client->next->place = client->place;
    rk_fork_allow();
}

void rk_clients_close(rk_runtime *runtime)
{
    struct rk_clients *clients = runtime->clients;
    if (!clients)
        return;
    while (clients->first) {
        rk_client_refuse(clients->first->link, -ESHUTDOWN, "the runtime has closed");
        rk_clients_remove(clients, clients->first);
    }
    (void)eventfd_write(clients->stop, 1); /* it fails only on a count near 2^64 */
    pthread_join(clients->thread, NULL);
    free_clients(clients);
    runtime->clients = NULL;
}
