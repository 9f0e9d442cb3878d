/* The rings between a sender or an actor and a receiver or an actor: one from each producing shard
 * to each consuming shard. */
#ifndef RK_GRAPH_LINK_H
#define RK_GRAPH_LINK_H

#include "graph/identity.h"

struct rk_link_spec {
    rk_actor *from, *to; /* NULL for a sender, and for a receiver */
    uint32_t from_port, to_port;
    uint64_t capacity;
    uint16_t origin; /* the sender's, or the one whose replies a receiver takes */
    bool is_timer;
};

/* A receiver's traced messages. */
struct rk_arrivals {
    struct rk_span_writer writer;
    struct rk_span_slots slots;
    struct rk_span_reader reader; /* the supervisor's */
};

struct rk_link {
    struct rk_link_spec spec;
    struct rk_link *next_feed, *next_reader;
    uint32_t producers, consumers;
    bool attached; /* its actors' shards have its rings */
    void *handle;  /* its sender or receiver, while that is open */
    uint32_t pins; /* drains that are looking at it */
    struct rk_memory mailbox;
    struct rk_identity *identity; /* NULL unless the program opened a handle on it */
    bool has_end;                 /* its sender has put the end of the stream into it */
    int64_t opened_at;
    struct rk_rate_window flow; /* the supervisor's */

    /* Written by the handle's thread. */
    uint64_t dropped;
    struct rk_histogram *latency;
    struct rk_arrivals *arrivals;

    alignas(64) struct rk_waiter waiter; /* the handle's; it lasts as long as the rings */
    struct rk_ring rings[];              /* by producer, then consumer */
};

static inline uint32_t rk_link_ring_count(const struct rk_link *link)
{
    return link->producers * link->consumers;
}

static inline rk_runtime *rk_link_runtime(const struct rk_link_spec *spec)
{
    const rk_actor *actor = spec->to ? spec->to : spec->from;
    if (!actor)
        __builtin_unreachable(); /* a link has an actor at one end at least */
    return actor->runtime;
}

/* In statistics. */
static inline bool rk_link_is_shown(const struct rk_link *link)
{
    return !link->spec.is_timer;
}

/* The rest needs the engines held. */

int rk_link_open(const struct rk_link_spec *spec, struct rk_link **opened);

/* The two ends of a ring as a host thread or an engine uses them. */
struct rk_route rk_link_route(struct rk_link *link, uint32_t producer, uint32_t consumer);
struct rk_input rk_link_input(struct rk_link *link, uint32_t producer, uint32_t consumer);

/* Gives a sender's link a place for new params. */
int rk_link_add_mailbox(struct rk_link *link);

/* Takes the rings away from the shards, whatever is in them. */
void rk_link_detach(struct rk_link *link);

/* Detaches it, and frees it unless a handle or a drain still needs it. */
void rk_link_close(struct rk_link *link);

/* Closes the links of senders that are closed and read to the end. */
void rk_links_reclaim(rk_runtime *runtime);

/* Messages put into it so far, without and with those that its sender dropped. These need only the
 * lock. */
uint64_t rk_link_messages(const struct rk_link *link);
uint64_t rk_link_offered(const struct rk_link *link);

#endif
