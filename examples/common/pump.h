/* Feeds a pipeline and empties it from one thread.
 *
 * A thread that only waits to send can wait for ever: the rings fill, because nobody takes the
 * results. So every wait here is a poll() that also watches the receiver, and each result goes to
 * `consume` as soon as it exists. */
#ifndef EXAMPLES_PUMP_H
#define EXAMPLES_PUMP_H

#include <rk/rk.h>

typedef void consume_fn(void *context, const void *result, const rk_envelope *envelope);

typedef struct pump {
    /* The caller sets these. */
    size_t result_size; /* of the last actor's output type */
    consume_fn *consume;
    void *context;
    uint64_t capacity; /* of the sender's ring; 0 for the default */

    rk_sender *sender;
    rk_receiver *receiver;
    int sender_fd, receiver_fd;
} pump;

/* Sends to `first`, and receives from `last`. */
void pump_open(pump *self, rk_actor *first, rk_actor *last);

void pump_send(pump *self, uint64_t key, const void *message, size_t length);

/* Reads whatever has arrived on `fd`: at least one byte, or none at the end of the input. */
size_t pump_read(pump *self, int fd, const char *path, void *buffer, size_t capacity);

/* Ends the stream, and consumes the results that are still to come. */
void pump_finish(pump *self);

#endif
