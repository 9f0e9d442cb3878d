/* Stands between one worker and the test's server, and loses what the test tells it to. */
#ifndef TESTS_NATS_RELAY_H
#define TESTS_NATS_RELAY_H

#include <pthread.h>
#include <stdatomic.h>

struct relay {
    const char *url;
    /* The server's answers are lost, from its next receipt for an output until it hangs up. */
    atomic_bool loses_receipts;
    /* The worker is cut off, and cannot connect again. */
    atomic_bool is_cut;
    atomic_bool is_carrying, ending;
    int listener, server_port;
    pthread_t thread;
};

void start_relay(struct relay *relay);
void end_relay(struct relay *relay);

#endif
