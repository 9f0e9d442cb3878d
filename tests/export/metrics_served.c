/* rkctl metrics --listen. */
#include <netinet/in.h>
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

Test(metrics_served, a_silent_client_keeps_nobody_waiting_and_a_taken_port_is_named)
{
    require_program("curl");
    struct server server = start_server("localhost:0", NULL);
    uint16_t port = (uint16_t)strtoul(strchr(server.address, ':') + 1, NULL, 10);
    struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    int silent = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert_eq(connect(silent, (struct sockaddr *)&address, sizeof address), 0);
    cr_assert_eq(write(silent, "GET /met", 8), 8);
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
