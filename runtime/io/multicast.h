/* UDP sockets whose address is a multicast group. */
#ifndef RK_IO_MULTICAST_H
#define RK_IO_MULTICAST_H

#include <netdb.h>

#include "io/address.h"

/* Readies a socket to bind to `place`, or if it `writes` to connect there. For a group it joins or
 * picks the interface, and for IPv6 it sets the scope in `place`. */
int rk_multicast_prepare(int fd, bool writes, const struct rk_address *address,
                         struct addrinfo *place);

bool rk_is_multicast(const struct addrinfo *place);

#endif
