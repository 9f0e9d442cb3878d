#include "server.h"

#include <arpa/inet.h>
#include <libgen.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ANSWER_MS = 500 };

struct server server;
static json_t *last_answer;

static bool is_asked_for(const char *word)
{
    const char *words = getenv("RK_TEST_NATS");
    return words && strstr(words, word);
}

bool uses_current_server(void)
{
    return is_asked_for("current");
}

/* Debian puts its server in /usr/sbin, which is not on every user's PATH. The current one is in the
 * build folder, and the sanitizers' builds are one level below that. */
static const char *find_program(void)
{
    const char *path = getenv("PATH"), *tests = dirname(keep(realpath("/proc/self/exe", NULL)));
    char *rest = uses_current_server()
                     ? format("%s/../nats-server/bin:%s/../../nats-server/bin", tests, tests)
                     : format("%s:/usr/sbin", path ? path : "");
    while (rest) {
        const char *program = format("%s/nats-server", strsep(&rest, ":"));
        if (access(program, X_OK) == 0)
            return program;
    }
    cr_skip_test("this nats-server is not installed; tools/dev test installs it");
    return NULL;
}

int bind_loopback(int *port)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t size = sizeof address;
    int bound = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(!bind(bound, (struct sockaddr *)&address, size) &&
              !getsockname(bound, (struct sockaddr *)&address, &size));
    *port = ntohs(address.sin_port);
    return bound;
}

/* The socket stays open until the test ends, so that no other test is given the port while a node
 * is down. With SO_REUSEADDR the node can listen there all the same. */
static int reserve_port(void)
{
    int port;
    cr_assert(
        !setsockopt(bind_loopback(&port), SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
    return port;
}

static void configure_nodes(void)
{
    const char *routes = "";
    server.is_cluster |= is_asked_for("cluster");
    server.node_count = server.is_cluster ? CLUSTER_SIZE : 1;
    for (int at = 0; at < server.node_count; at++) {
        struct node *node = &server.nodes[at];
        *node = (struct node){ .port = reserve_port(), .route_port = reserve_port() };
        server.url =
            format("%s%snats://127.0.0.1:%d", at ? server.url : "", at ? "," : "", node->port);
        routes = format("%s\"nats://127.0.0.1:%d\"\n", routes, node->route_port);
    }
    for (int at = 0; at < server.node_count; at++) {
        const struct node *node = &server.nodes[at];
        const char *cluster = format("cluster { name: rk, listen: \"127.0.0.1:%d\", routes: [%s] }",
                                     node->route_port, routes);
        write_text(format("node%d.conf", at),
                   format("server_name: node%d\nlisten: \"127.0.0.1:%d\"\nlog_file: node%d.log\n"
                          "jetstream {\nstore_dir: store%d\n%s\n}\n%s\n",
                          at, node->port, at, at, server.settings ? server.settings : "",
                          server.is_cluster ? cluster : ""));
    }
}

static void disconnect(void)
{
    jsCtx_Destroy(server.jetstream);
    natsConnection_Destroy(server.connection);
    server.jetstream = NULL;
    server.connection = NULL;
}

static bool try_to_connect(void)
{
    const struct node *node = server.nodes;
    natsOptions *options;
    cr_assert_eq(waitpid(node->pid, NULL, WNOHANG), 0, "nats-server ended: %s",
                 read_file("node0.log", NULL));
    MUST_NATS(natsOptions_Create(&options));
    MUST_NATS(natsOptions_SetURL(options, format("nats://127.0.0.1:%d", node->port)));
    MUST_NATS(natsOptions_SetAllowReconnect(options, false));
    MUST_NATS(natsOptions_SetTimeout(options, PATIENCE / MILLISECOND));
    natsStatus status = natsConnection_Connect(&server.connection, options);
    natsOptions_Destroy(options);
    if (status)
        sleep_ns(5 * MILLISECOND);
    return !status;
}

static pid_t launch(const char *program, const char *configuration)
{
    pid_t pid = fork();
    if (pid == 0) {
        /* It ends with the test, however that ends. */
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
            execl(program, "nats-server", "--config", configuration, NULL);
        _exit(127);
    }
    cr_assert(pid > 0);
    return pid;
}

void start_server(void)
{
    const char *program = find_program();
    if (!server.node_count)
        configure_nodes();
    for (int at = 0; at < server.node_count; at++)
        if (!server.nodes[at].pid)
            server.nodes[at].pid = launch(program, format("node%d.conf", at));
    disconnect();
    WAIT_UNTIL(try_to_connect());
    MUST_NATS(natsConnection_JetStream(&server.jetstream, server.connection, NULL));
}

void kill_node(struct node *node)
{
    if (node->pid > 0 && (kill(node->pid, SIGKILL) || waitpid(node->pid, NULL, 0) < 0))
        perror("cannot end nats-server");
    node->pid = 0;
}

void stop_process(pid_t pid)
{
    int how;
    cr_assert(!kill(pid, SIGSTOP) && waitpid(pid, &how, WUNTRACED) == pid && WIFSTOPPED(how));
}

void kill_server(void)
{
    disconnect();
    for (int at = 0; at < server.node_count; at++)
        kill_node(&server.nodes[at]);
}

json_t *try_api(const char *subject, const char *body)
{
    natsMsg *answer;
    json_decref(last_answer);
    last_answer = NULL;
    if (natsConnection_RequestString(&answer, server.connection, format("$JS.API.%s", subject),
                                     body, ANSWER_MS))
        return NULL;
    last_answer = json_loadb(natsMsg_GetData(answer), natsMsg_GetDataLength(answer), 0, NULL);
    natsMsg_Destroy(answer);
    return last_answer;
}

json_t *call_api(const char *subject, const char *body)
{
    int64_t deadline = rk_now_ns() + PATIENCE;
    while (!try_api(subject, body) || json_object_get(last_answer, "error")) {
        cr_assert_lt(rk_now_ns(), deadline, "%s gave %s", subject,
                     last_answer ? (char *)keep(json_dumps(last_answer, 0)) : "no answer");
        sleep_ns(20 * MILLISECOND);
    }
    return last_answer;
}

void end_nats_test(void)
{
    kill_server();
    json_decref(last_answer);
    leave_scratch_folder();
}
