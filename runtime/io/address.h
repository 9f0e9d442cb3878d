/* The addresses of <rk/stream.h>. */
#ifndef RK_IO_ADDRESS_H
#define RK_IO_ADDRESS_H

#include <stdint.h>

enum rk_transport { RK_BY_PATH, RK_BY_DESCRIPTOR, RK_BY_TCP, RK_BY_TCP_LISTENER, RK_BY_UDP };

struct rk_address {
    enum rk_transport transport;
    const char *name; /* for sentences; the path is the caller's */
    int fd;
    char host[256];
    uint16_t port;
};

/* `standard_fd` is what "-" stands for. */
int rk_address_parse(const char *text, int standard_fd, struct rk_address *address);

#endif
