/* Seeded inputs with event times in disorder, and a sequential reference for their windows. */
#ifndef TESTS_NATS_FEED_H
#define TESTS_NATS_FEED_H

#include "traffic.h"

/* The size of a window is also the watermarks' step. */
enum { WINDOW_MS = 10, LATENESS_MS = 5 };
#define WINDOW_NS (WINDOW_MS * MILLISECOND)

struct event {
    uint64_t key, amount;
    int64_t time;
};

struct feed {
    struct event *events;
    bool has_time_in_payload; /* behind the amount; otherwise it is in a header */
};

/* About ten inputs fall in each window, and some are late. */
struct feed make_feed(uint64_t seed, size_t count);

/* Publishes inputs `first` to `end` - 1 on in.0. */
void publish_feed(struct feed feed, size_t first, size_t end);

struct results {
    struct stored *outputs; /* each key's count and sum in each closed window, by time and key */
    size_t count;
    int64_t watermark;
    size_t late, first_late; /* how many inputs were late, and the index of the first */
};

/* What the inputs before `end` lead to if the late ones are left out. */
struct results reference_windows(struct feed feed, size_t end);

/* out.0 holds just these, in order. */
void expect_results(struct results results);

#endif
