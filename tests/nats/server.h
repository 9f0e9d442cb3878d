/* The test's own nats-server, or cluster of three, on loopback and with stores in the test's
 * folder.
 *
 * It is the system's server, unless RK_TEST_NATS holds the word "current": then it is the one that
 * tools/dev installs. With the word "cluster" there, three run and streams have three replicas. */
#ifndef TESTS_NATS_SERVER_H
#define TESTS_NATS_SERVER_H

#include <jansson.h>
#include <nats/nats.h>

#include "examples/harness.h"
#include "support/support.h"

#define MUST_NATS(call)                                                              \
    do {                                                                             \
        natsStatus must_status = (call);                                             \
        if (must_status)                                                             \
            cr_assert_fail("%s gave %s: %s", #call, natsStatus_GetText(must_status), \
                           nats_GetLastError(NULL));                                 \
    } while (0)

enum { CLUSTER_SIZE = 3 };

struct node {
    pid_t pid;
    int port, route_port;
};

extern struct server {
    /* A test may set these before it starts the server. */
    bool is_cluster;
    const char *settings; /* for the jetstream block of its configuration */

    struct node nodes[CLUSTER_SIZE];
    int node_count;
    const char *url;            /* of every node */
    natsConnection *connection; /* the test's own */
    jsCtx *jetstream;
} server;

/* Starts the nodes that are not running, each on its old port. Skips the test if the program is not
 * installed. */
void start_server(void);
void kill_server(void);
void kill_node(struct node *node);

/* Returns once every thread of that child has stopped, which takes a while on a busy machine. */
void stop_process(pid_t pid);

bool uses_current_server(void);

/* A socket that is bound to a free port of 127.0.0.1. */
int bind_loopback(int *port);

/* Calls $JS.API.`subject`. The answer lasts until the next call, and is NULL if none came. */
json_t *try_api(const char *subject, const char *body);

/* Repeats that until the answer is no error, as a cluster may be between leaders. */
json_t *call_api(const char *subject, const char *body);

void end_nats_test(void);
#define NATS_SUITE(name) TestSuite(name, .init = enter_scratch_folder, .fini = end_nats_test)

#endif
