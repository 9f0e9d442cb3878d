#include "serve.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clients.h"
#include "commands.h"
#include "text.h"

enum { IDLE_SECONDS = 5, WAKE_MS = 250 };

static volatile sig_atomic_t is_stopping;

struct addrinfo *parse_listen_address(const char *text)
{
    const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
    size_t digits = strspn(port, "0123456789");
    if (digits == 0 || port[digits] || strtoul(port, NULL, 10) > UINT16_MAX)
        return NULL;

    bool is_ipv6 = colon && *text == '[' && colon[-1] == ']';
    char *host = must_have(!colon    ? strdup("localhost")
                           : is_ipv6 ? strndup(text + 1, (size_t)(colon - text) - 2)
                                     : strndup(text, (size_t)(colon - text)));
    struct addrinfo *found, hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                      .ai_family = is_ipv6 ? AF_INET6 : AF_INET,
                                      .ai_socktype = SOCK_STREAM };
    bool is_local = strcmp(host, "localhost") == 0;
    int status = getaddrinfo(is_local ? "127.0.0.1" : host, port, &hints, &found);
    free(host);
    return status == 0 ? found : NULL;
}

static char *address_text(const struct sockaddr *address, socklen_t length)
{
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getnameinfo(address, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return format_text("an unknown address");
    return format_text(address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

/* libmicrohttpd could do this, but would not say why it failed. Returns -1 after a complaint. */
static int open_listener(const struct addrinfo *address, char **bound_text)
{
    struct sockaddr_storage bound = { 0 };
    socklen_t length = sizeof bound;
    int on = 1, fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, (struct sockaddr *)&bound, &length) == 0) {
        *bound_text = address_text((struct sockaddr *)&bound, length);
        return fd;
    }
    int error = errno;
    char *wanted = address_text(address->ai_addr, address->ai_addrlen);
    complain("cannot listen on %s: %s", wanted, strerror(error));
    free(wanted);
    if (fd >= 0)
        close(fd);
    return -1;
}

/* Takes `body`. */
static enum MHD_Result reply(struct MHD_Connection *connection, unsigned code, char *body)
{
    struct MHD_Response *response =
        must_have(MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE));
    const char *type = code == MHD_HTTP_OK ? "text/plain; version=0.0.4; charset=utf-8"
                                           : "text/plain; charset=utf-8";
    enum MHD_Result result = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    if (result == MHD_YES && code == MHD_HTTP_METHOD_NOT_ALLOWED)
        result = MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    if (result == MHD_YES)
        result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

/* It answers on the first call, so the connection then closes and keeps no place from others. */
static enum MHD_Result answer(void *scraper, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    (void)version, (void)upload, (void)upload_size, (void)request;
    clients_note_request(connection);
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, format_text("Use GET.\n"));
    if (strcmp(path, "/metrics") != 0)
        return reply(connection, MHD_HTTP_NOT_FOUND, format_text("The metrics are at /metrics.\n"));
    return reply(connection, MHD_HTTP_OK, scrape(scraper));
}

static void note_stop(int number)
{
    (void)number;
    is_stopping = 1;
}

static int answer_until_stopped(struct MHD_Daemon *server, rk_monitor *monitor)
{
    while (!is_stopping) {
        /* A poll that fails leaves readings unknown, which the page shows. */
        if (monitor)
            (void)rk_monitor_poll(monitor);
        if (MHD_run_wait(server, WAKE_MS) != MHD_YES && !is_stopping) {
            complain("the HTTP server has failed");
            return RKCTL_PROBLEM;
        }
    }
    return RKCTL_OK;
}

int serve(const struct addrinfo *address, struct scraper *scraper)
{
    struct sigaction stop = { .sa_handler = note_stop }, ignore = { .sa_handler = SIG_IGN };
    if (sigaction(SIGINT, &stop, NULL) != 0 || sigaction(SIGTERM, &stop, NULL) != 0 ||
        sigaction(SIGPIPE, &ignore, NULL) != 0) {
        complain("cannot handle signals: %s", strerror(errno));
        return RKCTL_PROBLEM;
    }
    char *bound;
    int fd = open_listener(address, &bound), code = RKCTL_PROBLEM;
    if (fd < 0)
        return code;
    /* The limit leaves room for connections that are dismissed and not closed yet. */
    struct clients clients = { 0 };
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, scraper, MHD_OPTION_LISTEN_SOCKET,
                         fd, MHD_OPTION_CONNECTION_LIMIT, 2u * MOST_CLIENTS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                         MHD_OPTION_NOTIFY_CONNECTION, clients_follow, &clients, MHD_OPTION_END);
    if (server) {
        print_line("http://%s/metrics", bound);
        if (fflush(stdout) == 0) /* or else main() complains */
            code = answer_until_stopped(server, scraper->monitor);
        MHD_stop_daemon(server);
    } else {
        complain("cannot start the HTTP server on %s", bound);
    }
    free(bound);
    return code;
}
