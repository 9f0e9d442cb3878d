/* Opening and closing the file or socket of a source or a sink. */
#ifndef RK_IO_ENDPOINT_H
#define RK_IO_ENDPOINT_H

#include <rk/base.h>
#include <stdbool.h>
#include <sys/types.h>

#include "io/address.h"
#include "io/socket_file.h"

struct rk_endpoint {
    /* The caller sets these. */
    bool writes, appends;
    uint32_t socket_buffer;
    const uint32_t *give_up; /* or NULL. Connecting times out once this is not 0 */

    int fd, listener;  /* either may be -1 */
    char *unread_pipe; /* the path of a named pipe that had no reader yet */
    struct rk_socket_file socket_file;
    bool is_given; /* `fd` is the duplicate of a caller's, or of a standard stream */
    bool is_socket, is_datagram, is_tcp, is_pipe, is_regular, is_on_disk;
    bool may_block; /* an ordinary read or write could wait for a peer */
    dev_t device;
    ino_t inode;
    uint16_t port;
};

/* It does not empty a file. Connecting may take until the runtime's deadline. After a failure too,
 * the caller closes the endpoint. */
int rk_endpoint_open(struct rk_endpoint *endpoint, const struct rk_address *address,
                     const rk_actor *actor);

/* Gets `fd` from the listener or the named pipe. -EAGAIN: there is no peer yet. */
int rk_endpoint_take_peer(struct rk_endpoint *endpoint);

/* These two may be repeated. */
int rk_endpoint_close_peer(struct rk_endpoint *endpoint);
void rk_endpoint_stop_listening(struct rk_endpoint *endpoint);

int rk_endpoint_close(struct rk_endpoint *endpoint);

#endif
