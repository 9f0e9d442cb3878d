/* Numbered inputs for an actor that keeps each key's count and sum, and what must come of them. */
#ifndef TESTS_NATS_TRAFFIC_H
#define TESTS_NATS_TRAFFIC_H

#include "streams.h"

enum { KEYS = 10 };

struct stored {
    uint64_t key, time, count, sum;
};

/* Publishes inputs `first` to `end` - 1. Input N has the key N % KEYS and the time N + 1, and goes
 * to the subject in.P, where P is its key modulo `partitions`. */
void publish_inputs(uint64_t first, uint64_t end, unsigned partitions);

/* The stream keeps the order of messages, so the last one's receipt stands for all. */
void publish_timed(const char *subject, const void *data, int length, uint64_t key, uint64_t time,
                   bool is_last);
void publish_raw(const char *subject, const void *data, int length, const char *key);

/* All that the stream holds on the subject. */
struct stored *read_outputs(const char *stream, const char *subject, size_t *count);

/* OUT's subject out.P holds just what inputs 0 to `end` - 1 lead to, in order. */
void expect_outputs(uint64_t end, unsigned partition, unsigned partitions);

#endif
