#include "io/socket.h"

#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "graph/abort.h"
#include "graph/graph.h"
#include "io/multicast.h"

enum { USUAL_DATAGRAM_BUFFER = 4 << 20, BACKLOG = RK_MAX_PEERS };
enum { QUIET_SECONDS = 15, PROBE_SECONDS = 5, PROBES = 3 };

int rk_socket_set_option(int fd, int level, int option, int value)
{
    return setsockopt(fd, level, option, &value, sizeof value);
}

static int get_option(int fd, int option, int *value)
{
    return getsockopt(fd, SOL_SOCKET, option, value, &(socklen_t){ sizeof *value });
}

/* A lone message never waits for more. A silent peer whose machine has vanished is noticed within
 * half a minute, where the system's default takes over two hours. */
static int tune_connection(int fd)
{
    return rk_socket_set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) ||
           rk_socket_set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, QUIET_SECONDS) ||
           rk_socket_set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS) ||
           rk_socket_set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, PROBES) ||
           rk_socket_set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

/* The error that is waiting on the socket becomes errno. */
static bool has_error(int fd)
{
    int code = 0;
    if (get_option(fd, SO_ERROR, &code))
        return true;
    errno = code;
    return code;
}

/* A connection, a listener or a UDP socket that is being opened. */
struct opening {
    struct rk_endpoint *endpoint;
    const struct rk_address *address;
    const rk_actor *actor;
    struct rk_patience patience;
};

/* Waits one slice of time at most for `watched`, which may have no descriptor. */
static int await_answer(const struct opening *opening, struct pollfd *watched)
{
    const uint32_t *give_up = opening->endpoint->give_up;
    int status = rk_actor_abort_reason(opening->actor, 0);
    if (status)
        return status;
    if (rk_patience_check(opening->patience) || (give_up && rk_load_relaxed(give_up))) /* a flag */
        return rk_fail(-ETIMEDOUT, "%.300s did not answer by the runtime's deadline",
                       opening->address->name);
    if (poll(watched, 1, RK_PATIENCE_SLICE_MS) < 0 && errno != EINTR)
        return rk_fail_errno("cannot wait for %.300s", opening->address->name);
    return 0;
}

/* With nobody listening on a local port, TCP may pick that very port for its own end, and connect
 * to itself. That becomes errno. */
static bool is_own_peer(int fd, const struct addrinfo *peer)
{
    struct sockaddr_storage own = { 0 };
    socklen_t size = sizeof own;
    if (peer->ai_protocol != IPPROTO_TCP || getsockname(fd, (struct sockaddr *)&own, &size) ||
        size != peer->ai_addrlen || memcmp(&own, peer->ai_addr, size) != 0)
        return false;
    errno = ECONNREFUSED;
    return true;
}

static int connect_to(const struct opening *opening, const struct addrinfo *peer)
{
    const int fd = opening->endpoint->fd;
    int status = 0;
    while (!status && connect(fd, peer->ai_addr, peer->ai_addrlen) && errno != EINPROGRESS)
        status = errno == EAGAIN /* a Unix listener's queue is full */
                     ? await_answer(opening, &(struct pollfd){ -1 })
                     : rk_fail_errno("cannot connect to %.300s", opening->address->name);
    for (struct pollfd watched = { fd, POLLOUT }; !status && !watched.revents;)
        status = await_answer(opening, &watched);
    if (!status && (has_error(fd) || is_own_peer(fd, peer)))
        return rk_fail_errno("cannot connect to %.300s", opening->address->name);
    return status;
}

static int bind_to(const struct opening *opening, const struct addrinfo *place)
{
    struct rk_endpoint *endpoint = opening->endpoint;
    const int fd = endpoint->fd;
    const bool listens = place->ai_socktype == SOCK_STREAM, is_unix = opening->address->is_unix;
    int status =
        is_unix ? rk_socket_file_make(&endpoint->socket_file, fd, (const void *)place->ai_addr) : 0;
    if (status)
        return status;
    if ((!is_unix && ((listens && rk_socket_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1)) ||
                      bind(fd, place->ai_addr, place->ai_addrlen))) ||
        (listens && listen(fd, BACKLOG)))
        return rk_fail_errno("cannot listen on %.300s", opening->address->name);
    return 0;
}

static bool binds(const struct rk_endpoint *endpoint, const struct rk_address *address)
{
    return address->transport == RK_BY_LISTENING ||
           (address->transport == RK_BY_UDP && !endpoint->writes);
}

static int open_at(const struct opening *opening, struct addrinfo *place)
{
    struct rk_endpoint *endpoint = opening->endpoint;
    const struct rk_address *address = opening->address;
    const bool is_udp = address->transport == RK_BY_UDP;
    if (!is_udp && rk_is_multicast(place))
        return rk_fail(-EINVAL, "%.300s is a multicast group, which needs udp://", address->name);
    int fd = endpoint->fd =
        socket(place->ai_family, place->ai_socktype | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 ||
        (address->transport == RK_BY_CONNECTING && !address->is_unix && tune_connection(fd)))
        return rk_fail_errno("cannot make a socket for %.300s", address->name);
    if (is_udp && !endpoint->writes && !endpoint->socket_buffer)
        endpoint->socket_buffer = USUAL_DATAGRAM_BUFFER;
    int status = is_udp ? rk_multicast_prepare(fd, endpoint->writes, address, place) : 0;
    if (status)
        return status;
    return binds(endpoint, address) ? bind_to(opening, place) : connect_to(opening, place);
}

static int open_unix(const struct opening *opening)
{
    struct sockaddr_un path = { .sun_family = AF_UNIX };
    memcpy(path.sun_path, opening->address->host, sizeof path.sun_path);
    return open_at(opening, &(struct addrinfo){ .ai_family = AF_UNIX,
                                                .ai_socktype = SOCK_STREAM,
                                                .ai_addrlen = sizeof path,
                                                .ai_addr = (struct sockaddr *)&path });
}

int rk_socket_check_port(const struct rk_endpoint *endpoint, const struct rk_address *address)
{
    if (address->is_unix || address->port || binds(endpoint, address))
        return 0;
    return rk_fail(-EINVAL, "%.300s needs the peer's port, which cannot be 0", address->name);
}

int rk_socket_open(struct rk_endpoint *endpoint, const struct rk_address *address,
                   const rk_actor *actor)
{
    const int64_t deadline_ns = actor->runtime->setup.opts.deadline_ns;
    struct opening opening = { endpoint, address, actor, rk_patience_of(deadline_ns) };
    struct addrinfo *places;
    struct addrinfo wanted = { .ai_flags = AI_NUMERICSERV,
                               .ai_socktype =
                                   address->transport == RK_BY_UDP ? SOCK_DGRAM : SOCK_STREAM };
    char port[8];
    int status = rk_socket_check_port(endpoint, address);
    if (status || address->is_unix)
        return status ? status : open_unix(&opening);
    snprintf(port, sizeof port, "%u", address->port);
    status = getaddrinfo(address->host, port, &wanted, &places);
    if (status)
        return rk_fail(-EHOSTUNREACH, "cannot find the host '%s': %s", address->host,
                       gai_strerror(status));
    opening.patience = rk_patience_of(deadline_ns); /* the resolver's time does not count */
    for (struct addrinfo *place = places; place; place = place->ai_next) {
        status = open_at(&opening, place);
        if (!status || status == -EADDRINUSE) /* another address would hide the clash */
            break;
        (void)rk_endpoint_close_peer(endpoint); /* nothing was written */
    }
    freeaddrinfo(places);
    return status;
}

int rk_socket_examine(struct rk_endpoint *endpoint, const char *name)
{
    union {
        struct sockaddr_storage room;
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } own = { 0 };
    int fd = endpoint->fd, type, protocol, listens;
    if (get_option(fd, SO_TYPE, &type) || get_option(fd, SO_PROTOCOL, &protocol) ||
        get_option(fd, SO_ACCEPTCONN, &listens) ||
        getsockname(fd, &own.any, &(socklen_t){ sizeof own }))
        return rk_fail_errno("cannot examine %.300s", name);
    if (type != SOCK_STREAM && type != SOCK_DGRAM)
        return rk_fail(-EINVAL, "%.300s is neither a stream socket nor a datagram socket", name);
    if (endpoint->socket_buffer &&
        rk_socket_set_option(fd, SOL_SOCKET, SO_RCVBUF,
                             (int)RK_MIN(endpoint->socket_buffer, INT32_MAX)))
        return rk_fail_errno("cannot set the buffer of %.300s", name);
    endpoint->is_datagram = type == SOCK_DGRAM;
    endpoint->is_tcp = protocol == IPPROTO_TCP;
    endpoint->port = own.any.sa_family == AF_INET    ? ntohs(own.four.sin_port)
                     : own.any.sa_family == AF_INET6 ? ntohs(own.six.sin6_port)
                                                     : 0;
    if (listens) {
        endpoint->listener = fd;
        endpoint->fd = -1;
        endpoint->is_given = false;
    }
    return 0;
}

int rk_socket_accept(struct rk_endpoint *endpoint)
{
    struct pollfd watched = { endpoint->listener, POLLIN }; /* a caller's listener may block */
    if (poll(&watched, 1, 0) < 0 && errno != EINTR)
        return rk_fail_errno("cannot wait for a peer");
    if (!watched.revents)
        return -EAGAIN;
    endpoint->fd = accept4(endpoint->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (endpoint->fd < 0 &&
        (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED || errno == EPROTO))
        return -EAGAIN;
    if (endpoint->fd < 0 || (endpoint->is_tcp && tune_connection(endpoint->fd)))
        return rk_fail_errno("cannot accept a peer");
    return 0;
}

int rk_socket_drops(int fd, uint32_t *drops)
{
    uint32_t figures[SK_MEMINFO_VARS] = { 0 };
    if (getsockopt(fd, SOL_SOCKET, SO_MEMINFO, figures, &(socklen_t){ sizeof figures }))
        return rk_fail_errno("cannot ask the kernel for its losses");
    *drops = figures[SK_MEMINFO_DROPS];
    return 0;
}

int rk_socket_check_delivered(const struct rk_endpoint *endpoint)
{
    int unacknowledged;
    if (ioctl(endpoint->fd, SIOCOUTQ, &unacknowledged) ||
        (unacknowledged && has_error(endpoint->fd)))
        return rk_fail_errno("the peer did not get the last bytes");
    return unacknowledged ? -EAGAIN : 0;
}
