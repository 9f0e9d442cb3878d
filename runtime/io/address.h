/* The addresses of <rk/stream.h>. */
#ifndef RK_IO_ADDRESS_H
#define RK_IO_ADDRESS_H

#include <net/if.h>
#include <stdbool.h>
#include <stdint.h>

enum rk_transport { RK_BY_PATH, RK_BY_DESCRIPTOR, RK_BY_CONNECTING, RK_BY_LISTENING, RK_BY_UDP };

struct rk_address {
    enum rk_transport transport;
    const char *name; /* for sentences; the path is the caller's */
    int fd;
    bool is_unix;
    char host[256]; /* or the path of a Unix socket */
    uint16_t port;
    char interface[IF_NAMESIZE]; /* what follows a % in a host for UDP, or "" */
};

/* `standard_fd` is what "-" stands for. */
int rk_address_parse(const char *text, int standard_fd, struct rk_address *address);

#endif
