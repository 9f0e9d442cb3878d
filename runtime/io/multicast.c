#include "io/multicast.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/socket.h"

bool rk_is_multicast(const struct addrinfo *place)
{
    const struct sockaddr_in *four = (const void *)place->ai_addr;
    const struct sockaddr_in6 *six = (const void *)place->ai_addr;
    return place->ai_family == AF_INET
               ? IN_MULTICAST(ntohl(four->sin_addr.s_addr))
               : place->ai_family == AF_INET6 && IN6_IS_ADDR_MULTICAST(&six->sin6_addr);
}

/* Other programs may listen to the same group. By default a socket would also get what they have
 * joined on other interfaces, and so each datagram of a redundant feed twice. IPv6 has no such
 * switch, so there the socket is bound to the interface. */
static int join(int fd, const struct addrinfo *group, unsigned interface)
{
    const bool is_four = group->ai_family == AF_INET;
    struct group_req request = { .gr_interface = interface };
    memcpy(&request.gr_group, group->ai_addr, group->ai_addrlen);
    return rk_socket_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) ||
           (is_four ? rk_socket_set_option(fd, IPPROTO_IP, IP_MULTICAST_ALL, 0)
                    : interface &&
                          rk_socket_set_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, (int)interface)) ||
           setsockopt(fd, is_four ? IPPROTO_IP : IPPROTO_IPV6, MCAST_JOIN_GROUP, &request,
                      sizeof request);
}

static int send_through(int fd, const struct addrinfo *group, unsigned interface)
{
    const struct ip_mreqn choice = { .imr_ifindex = (int)interface };
    return group->ai_family == AF_INET
               ? setsockopt(fd, IPPROTO_IP, IP_MULTICAST_IF, &choice, sizeof choice)
               : rk_socket_set_option(fd, IPPROTO_IPV6, IPV6_MULTICAST_IF, (int)interface);
}

/* As in any address of IPv6, the interface may be given by its number. */
static unsigned find_interface(const char *name)
{
    char *end;
    const unsigned long number = strtoul(name, &end, 10);
    return *end || number > INT32_MAX ? if_nametoindex(name) : (unsigned)number;
}

int rk_multicast_prepare(int fd, bool writes, const struct rk_address *address,
                         struct addrinfo *place)
{
    const unsigned interface = find_interface(address->interface);
    if (*address->interface && !interface)
        return rk_fail(-ENODEV, "%.300s: this machine has no network interface '%s'", address->name,
                       address->interface);
    if (place->ai_family == AF_INET6)
        ((struct sockaddr_in6 *)(void *)place->ai_addr)->sin6_scope_id = interface;
    if (!rk_is_multicast(place))
        return interface && place->ai_family == AF_INET
                   ? rk_fail(-EINVAL, "%.300s names an interface, but no multicast group",
                             address->name)
                   : 0;
    if (!(writes ? send_through(fd, place, interface) : join(fd, place, interface)))
        return 0;
    if (errno == ENODEV && !interface)
        return rk_fail(-ENODEV,
                       "no route leads to the group %.300s; name the interface, as in "
                       "udp://239.1.2.3%%eth0:5000",
                       address->name);
    return rk_fail_errno("cannot %s the group %.300s", writes ? "send to" : "join", address->name);
}
