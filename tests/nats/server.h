/* A nats-server of the test's own, on loopback, with its store in the test's folder. */
#ifndef TESTS_NATS_SERVER_H
#define TESTS_NATS_SERVER_H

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

extern struct server {
    pid_t pid;
    int port;
    const char *url;
    natsConnection *connection; /* the test's own */
    jsCtx *jetstream;
} server;

/* The first time the server picks its port, and later it takes the same one. Skips the test if
 * there is no nats-server. */
void start_server(void);
void kill_server(void);

/* Starts it with the streams IN, of in.>, and OUT, of out.>. */
void start_with_streams(void);
jsStreamConfig stream_config(const char *name, const char *subject);
void replace_stream(jsStreamConfig config);

void end_nats_test(void);
#define NATS_SUITE(name) TestSuite(name, .init = enter_scratch_folder, .fini = end_nats_test)

#endif
