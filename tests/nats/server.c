#include "server.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct server server;

/* Debian puts it in /usr/sbin, which is not on every user's PATH. */
static const char *find_server(void)
{
    const char *path = getenv("PATH");
    for (char *rest = format("%s:/usr/sbin", path ? path : ""); rest;) {
        const char *program = format("%s/nats-server", strsep(&rest, ":"));
        if (access(program, X_OK) == 0)
            return program;
    }
    cr_skip_test("nats-server is not installed");
    return NULL;
}

static bool read_port(const char *ports_file)
{
    static const char before_port[] = "nats://127.0.0.1:";
    cr_assert_eq(waitpid(server.pid, NULL, WNOHANG), 0, "nats-server ended: %s",
                 read_file("server.log", NULL));
    const char *url =
        access(ports_file, R_OK) ? NULL : strstr(read_file(ports_file, NULL), before_port);
    if (!url || !strchr(url, '"'))
        return false;
    server.port = (int)strtol(url + strlen(before_port), NULL, 10);
    server.url = format("%s%d", before_port, server.port);
    return true;
}

void start_server(void)
{
    const char *program = find_server(), *port = format("%d", server.port ? server.port : -1);
    server.pid = fork();
    if (server.pid == 0) {
        /* It ends with the test, however that ends. */
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
            execl(program, "nats-server", "--addr", "127.0.0.1", "--port", port, "--jetstream",
                  "--store_dir", "store", "--ports_file_dir", ".", "--log", "server.log", NULL);
        _exit(127);
    }
    cr_assert(server.pid > 0);
    const char *ports_file = format("nats-server_%d.ports", server.pid);
    WAIT_UNTIL(read_port(ports_file));

    natsOptions *options;
    MUST_NATS(natsOptions_Create(&options));
    MUST_NATS(natsOptions_SetURL(options, server.url));
    MUST_NATS(natsOptions_SetAllowReconnect(options, false));
    MUST_NATS(natsOptions_SetTimeout(options, PATIENCE / MILLISECOND));
    MUST_NATS(natsConnection_Connect(&server.connection, options));
    natsOptions_Destroy(options);
    MUST_NATS(natsConnection_JetStream(&server.jetstream, server.connection, NULL));
}

void kill_server(void)
{
    jsCtx_Destroy(server.jetstream);
    natsConnection_Destroy(server.connection);
    if (server.pid > 0 && (kill(server.pid, SIGKILL) || waitpid(server.pid, NULL, 0) < 0))
        perror("cannot end nats-server");
    server = (struct server){ .port = server.port, .url = server.url };
}

jsStreamConfig stream_config(const char *name, const char *subject)
{
    jsStreamConfig config;
    MUST_NATS(jsStreamConfig_Init(&config));
    config.Name = name;
    config.Subjects = keep(malloc(sizeof *config.Subjects));
    config.Subjects[0] = subject;
    config.SubjectsLen = 1;
    config.Duplicates = 100 * MILLISECOND; /* the least that servers allow */
    return config;
}

void replace_stream(jsStreamConfig config)
{
    natsStatus deleted = js_DeleteStream(server.jetstream, config.Name, NULL, NULL);
    cr_assert(deleted == NATS_OK || deleted == NATS_NOT_FOUND);
    MUST_NATS(js_AddStream(NULL, server.jetstream, &config, NULL, NULL));
}

void start_with_streams(void)
{
    start_server();
    replace_stream(stream_config("IN", "in.>"));
    replace_stream(stream_config("OUT", "out.>"));
}

void end_nats_test(void)
{
    kill_server();
    leave_scratch_folder();
}
