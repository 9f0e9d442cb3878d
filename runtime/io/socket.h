/* The endpoints that are sockets. */
#ifndef RK_IO_SOCKET_H
#define RK_IO_SOCKET_H

#include "io/endpoint.h"

/* Returns what setsockopt() does. */
int rk_socket_set_option(int fd, int level, int option, int value);

/* Refuses port 0 where the endpoint would connect. */
int rk_socket_check_port(const struct rk_endpoint *endpoint, const struct rk_address *address);

/* Connects, listens or binds. */
int rk_socket_open(struct rk_endpoint *endpoint, const struct rk_address *address,
                   const rk_actor *actor);

/* Learns the kind and the port of `fd`, and makes it `listener` if it is one. */
int rk_socket_examine(struct rk_endpoint *endpoint, const char *name);

int rk_socket_accept(struct rk_endpoint *endpoint);

/* The kernel's count of the datagrams that it dropped, which wraps. */
int rk_socket_drops(int fd, uint32_t *drops);

/* -EAGAIN until the peer has acknowledged every byte written. */
int rk_socket_check_delivered(const struct rk_endpoint *endpoint);

#endif
