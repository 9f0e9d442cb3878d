/* Stands between one worker and a node, and loses, delays or changes what the test tells it to. */
#ifndef TESTS_NATS_RELAY_H
#define TESTS_NATS_RELAY_H

#include <pthread.h>
#include <stdatomic.h>

#include "server.h"

/* Two texts of the same length. */
struct swap {
    const char *from, *to;
};

struct relay {
    const char *url;
    /* The server's answers are lost, from its next receipt for an output until it hangs up. */
    atomic_bool loses_receipts;
    /* The worker is cut off, and cannot connect again. */
    atomic_bool is_cut;
    /* Unless this is negative, so many more outputs pass. From the next on, all that the worker
     * sends waits until thaw(). To the server, it has frozen in the middle of a write. */
    atomic_int outputs_left;
    atomic_bool is_frozen;
    /* Applies in both directions. */
    const struct swap *_Atomic swap;

    atomic_bool is_carrying, ending;
    int listener, server_port;
    pthread_t thread;
};

/* A NULL `node` is the first. */
void start_relay(struct relay *relay, const struct node *node);
void thaw(struct relay *relay);
void end_relay(struct relay *relay);

#endif
