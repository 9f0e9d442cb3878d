/* rkctl metrics --listen. */
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "samples.h"

TestSuite(metrics_served, .init = stats_folder_make, .fini = stats_folder_remove);

/* Returns the reply with its headers. */
static const char *request(const char *method, const char *url)
{
    struct outcome run =
        run_program("", "curl", "--disable", "--silent", "--show-error", "--include", "--globoff",
                    "--noproxy", "*", "--request", method, url);
    cr_assert_eq(run.code, 0, "%s", run.errors);
    return run.out;
}

Test(metrics_served, it_listens_on_loopback_and_follows_a_runtime_that_comes_and_goes)
{
    require_program("curl");
    struct server server = start_server("0", "pipe");
    expect_holds(server.url, "http://127.0.0.1:");
    const char *reply = request("GET", server.url);
    expect_holds(reply, "200 OK");
    expect_holds(reply, "Content-Type: text/plain; version=0.0.4; charset=utf-8");
    expect_sample(reply, "rk_runtime_state{runtime=\"pipe\",state=\"absent\"}", 1);

    rk_runtime_stats runtime = made_up_runtime("pipe", 0);
    struct rk_stats_file *file = publish_live(&runtime, NULL);
    expect_sample(request("GET", server.url), "rk_runtime_up{runtime=\"pipe\"}", 1);
    abandon(file);
    reply = request("GET", server.url);
    expect_sample(reply, "rk_runtime_state{runtime=\"pipe\",state=\"dead\"}", 1);

    char elsewhere[128];
    snprintf(elsewhere, sizeof elsewhere, "http://%s/other", server.address);
    expect_holds(request("GET", elsewhere), "404 Not Found");
    expect_holds(request("POST", server.url), "405 Method Not Allowed");
    cr_expect_eq(end_child(server.child, SIGINT).code, 0);
}

/* Connects from the address `from`, and stops in the middle of a header. */
static int begin_request(const struct server *server, in_addr_t from)
{
    static const char beginning[] = "GET /metrics HTTP/1.0\r\nPadding: x";
    uint16_t port = (uint16_t)strtoul(strchr(server->address, ':') + 1, NULL, 10);
    struct sockaddr_in own = { AF_INET, 0, { htonl(from) } };
    struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    MUST(bind(fd, (struct sockaddr *)&own, sizeof own));
    MUST(connect(fd, (struct sockaddr *)&address, sizeof address));
    MUST_EQUAL(send(fd, beginning, strlen(beginning), MSG_NOSIGNAL), strlen(beginning));
    return fd;
}

static void end_request(int fd)
{
    MUST_EQUAL(send(fd, "\r\n\r\n", 4, MSG_NOSIGNAL), 4);
}

enum { SLOW_CLIENTS = 200 };

/* Meanwhile each slow client sends a byte now and then, so that none is ever silent for long. */
static void finish_request_among(int fd, const int slow[SLOW_CLIENTS])
{
    char reply[16] = "";
    end_request(fd);
    for (int64_t end = rk_now_ns() + PATIENCE; !poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 200);) {
        cr_assert_lt(rk_now_ns(), end, "the request was never answered");
        for (int at = 0; at < SLOW_CLIENTS; at++)
            (void)send(slow[at], "x", 1, MSG_NOSIGNAL); /* it may have been dismissed */
    }
    MUST_EQUAL(recv(fd, reply, sizeof reply - 1, MSG_WAITALL), sizeof reply - 1);
    expect_holds(reply, "200 OK");
    close(fd);
}

Test(metrics_served, slow_connections_make_room_and_spare_other_addresses)
{
    struct server server = start_server("0", NULL);
    int slow[SLOW_CLIENTS], from_elsewhere = begin_request(&server, INADDR_LOOPBACK + 1);
    for (int at = 0; at < SLOW_CLIENTS; at++)
        slow[at] = begin_request(&server, INADDR_LOOPBACK);
    finish_request_among(begin_request(&server, INADDR_LOOPBACK), slow);
    finish_request_among(from_elsewhere, slow);
    cr_expect_eq(end_child(server.child, SIGTERM).code, 0);
    for (int at = 0; at < SLOW_CLIENTS; at++)
        close(slow[at]);
}

Test(metrics_served, a_page_that_is_being_read_outlasts_connections_that_never_ask)
{
    static rk_actor_stats actors[2000]; /* their page is larger than a socket's buffers */
    static char part[1 << 16];
    for (size_t at = 0; at < COUNT_OF(actors); at++) {
        actors[at] = made_up_actor(0);
        snprintf(actors[at].name, RK_NAME_SIZE, "%040zu", at);
    }
    rk_runtime_stats runtime = made_up_runtime("pipe", COUNT_OF(actors));
    struct rk_stats_file *file = publish_live(&runtime, actors);
    struct server server = start_server("0", NULL);
    int slow[SLOW_CLIENTS], reader = begin_request(&server, INADDR_LOOPBACK);
    end_request(reader);
    ssize_t got = recv(reader, part, 1024, MSG_WAITALL);
    const char *length = strstr(part, "Content-Length:"), *body = strstr(part, "\r\n\r\n");
    cr_assert(length && body);
    long long left = strtoll(strchr(length, ' '), NULL, 10) + (body + 4 - part);

    for (int at = 0; at < SLOW_CLIENTS; at++)
        slow[at] = begin_request(&server, INADDR_LOOPBACK);
    WAIT_UNTIL(poll(&(struct pollfd){ slow[0], POLLIN, 0 }, 1, 0) == 1); /* it is dismissed */
    for (; got > 0; got = recv(reader, part, sizeof part, 0))
        left -= got;
    MUST_EQUAL(left, 0);
    cr_expect_eq(end_child(server.child, SIGTERM).code, 0);
    for (int at = 0; at < SLOW_CLIENTS; at++)
        close(slow[at]);
    close(reader);
    rk_stats_file_remove(file);
}

Test(metrics_served, a_silent_client_keeps_nobody_waiting_and_a_taken_port_is_named)
{
    require_program("curl");
    struct server server = start_server("localhost:0", NULL);
    int silent = begin_request(&server, INADDR_LOOPBACK);
    expect_holds(request("GET", server.url), "rk_exporter_build_info");

    struct outcome second = rkctl("metrics", "--listen", server.address);
    cr_expect_eq(second.code, 1);
    expect_holds(second.errors, server.address);
    expect_holds(second.errors, strerror(EADDRINUSE));
    cr_expect_eq(end_child(server.child, SIGTERM).code, 0);
    close(silent);
}

Test(metrics_served, it_listens_on_ipv6)
{
    require_program("curl");
    struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
    int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0 || bind(probe, (struct sockaddr *)&address, sizeof address) != 0)
        cr_skip_test("this machine has no IPv6 loopback");
    close(probe);
    struct server server = start_server("[::1]:0", NULL);
    expect_holds(server.url, "http://[::1]:");
    expect_holds(request("GET", server.url), "rk_exporter_build_info");
    cr_expect_eq(end_child(server.child, SIGTERM).code, 0);
}
