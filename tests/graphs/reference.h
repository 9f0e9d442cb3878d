/* What a graph must do, worked out one node after another on one thread. */
#ifndef GRAPHS_REFERENCE_H
#define GRAPHS_REFERENCE_H

#include "plan.h"

/* Only a source's stream holds the last two. New params raise the salt by one. */
enum role { PLAIN, TICK, NEW_PARAMS };

struct message {
    enum role role;
    item body;
    uint64_t key, tag;
    int64_t time;
    uint32_t length, port;
    int source; /* NO_SOURCE for what a tick or the end led to */
    /* Messages of one strand are promised to keep their order. A strand starts as a sender's whole
     * stream, and splits wherever edges or shards part. */
    uint64_t strand;
};

struct stream {
    struct message *messages;
    size_t count, room;
};

struct fate {
    struct stream outputs;
    uint64_t offered, failed;
    tally states[KEY_COUNT];
};

struct reference {
    struct stream sent[MOST_SOURCES];
    struct fate nodes[MOST_NODES];
};

/* Also finishes the plan: which nodes may be chained, and which must not multiply their inputs,
 * shows only on the way. */
void work_out(struct plan *plan, struct reference *reference);
void free_reference(struct reference *reference);

void append(struct stream *stream, const struct message *message);

/* The inverse of key_at(). */
static inline uint64_t index_of_key(uint64_t key)
{
    return key < KEY_COUNT ? 2 * key : 2 * (UINT64_MAX - key) + 1;
}

static inline uint64_t id_of(const struct message *message)
{
    return (uint64_t)message->body.words[1] << 32 | message->body.words[0];
}

#endif
