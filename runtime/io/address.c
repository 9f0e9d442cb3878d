#include "io/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"

static const struct {
    const char *scheme;
    enum rk_transport transport;
    bool is_unix;
} schemes[] = { { "file://", RK_BY_PATH },
                { "tcp://", RK_BY_CONNECTING },
                { "tcp-listen://", RK_BY_LISTENING },
                { "unix://", RK_BY_CONNECTING, true },
                { "unix-listen://", RK_BY_LISTENING, true },
                { "udp://", RK_BY_UDP } };

static int parse_socket_path(const char *path, struct rk_address *address)
{
    const size_t length = strlen(path), most = sizeof((struct sockaddr_un *)NULL)->sun_path - 1;
    if (!length || length > most)
        return rk_fail(-EINVAL,
                       "the path of a Unix socket has 1 to %zu bytes, and '%.300s' has %zu", most,
                       path, length);
    memcpy(address->host, path, length);
    address->is_unix = true;
    return 0;
}

static int split_off_interface(struct rk_address *address)
{
    char *percent = strchr(address->host, '%');
    if (!percent)
        return 0;
    const size_t length = strlen(percent + 1);
    if (!length || length >= sizeof address->interface)
        return rk_fail(-EINVAL, "in '%.300s', the name of a network interface has 1 to %zu bytes",
                       address->name, sizeof address->interface - 1);
    memcpy(address->interface, percent + 1, length);
    *percent = '\0';
    return 0;
}

static int parse_host_and_port(const char *text, struct rk_address *address)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : "";
    size_t digits = strspn(port, "0123456789"), length = colon ? (size_t)(colon - text) : 0;
    unsigned long number = strtoul(port, NULL, 10);
    if (!digits || port[digits] || number > UINT16_MAX)
        return rk_fail(-EINVAL, "'%.300s' must end in a colon and a port from 0 to 65535",
                       address->name);
    if (length > 2 && text[0] == '[' && text[length - 1] == ']') {
        text++;
        length -= 2;
    } else if (strcspn(text, ":[]") < length) {
        return rk_fail(-EINVAL, "in '%.300s', write an IPv6 address in brackets, as in [::1]:9000",
                       address->name);
    }
    if (length >= sizeof address->host)
        return rk_fail(-EINVAL, "a host's name has %zu bytes; the most is %zu", length,
                       sizeof address->host - 1);
    memcpy(address->host, text, length);
    if (!length)
        snprintf(address->host, sizeof address->host, "127.0.0.1");
    address->port = (uint16_t)number;
    return address->transport == RK_BY_UDP ? split_off_interface(address) : 0;
}

int rk_address_parse(const char *text, int standard_fd, struct rk_address *address)
{
    *address = (struct rk_address){ .transport = RK_BY_PATH, .name = text };
    if (!text || !*text)
        return rk_fail(-EINVAL, "the address is empty");
    if (!strcmp(text, "-")) {
        address->transport = RK_BY_DESCRIPTOR;
        address->name = standard_fd == STDIN_FILENO ? "standard input" : "standard output";
        address->fd = standard_fd;
        return 0;
    }
    size_t word = strcspn(text, ":/");
    if (strncmp(text + word, "://", 3) != 0)
        return 0;
    for (size_t at = 0; at < sizeof schemes / sizeof *schemes; at++) {
        if (strncmp(text, schemes[at].scheme, word + 3) != 0)
            continue;
        address->transport = schemes[at].transport;
        if (schemes[at].is_unix)
            return parse_socket_path(text + word + 3, address);
        if (address->transport != RK_BY_PATH)
            return parse_host_and_port(text + word + 3, address);
        address->name = text + word + 3;
        return 0;
    }
    return rk_fail(-EINVAL,
                   "'%.300s' is none of a path, file://, tcp://, tcp-listen://, unix://, "
                   "unix-listen:// and udp://",
                   text);
}
