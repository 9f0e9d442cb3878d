/* The rings between a sender or an actor and a receiver or an actor: one from each producing shard
 * to each consuming shard. */
#ifndef RK_GRAPH_LINK_H
#define RK_GRAPH_LINK_H

#include "graph/client.h"
#include "graph/identity.h"

struct rk_link_spec {
    rk_actor *from, *to; /* NULL for a sender, and for a receiver */
    uint32_t from_port, to_port;
    uint64_t capacity;
    uint16_t origin; /* the sender's, or the one whose replies a receiver takes */
    bool is_timer;
    bool is_for_client;  /* its sender or receiver is in another process */
    bool has_event_time; /* its sender was opened with RK_EVENT_TIME */
};

/* Why a sender may send no more. The bits above these count the times that it was alerted. */
enum {
    RK_LINK_REFUSED = 1,    /* its actor was stopped, or has failed */
    RK_LINK_ENDED = 2,      /* it was closed before the snapshot that is restored */
    RK_LINK_UNANSWERED = 4, /* the sink for its replies has failed */
    RK_LINK_ALERT = 8,
    RK_LINK_REFUSALS = RK_LINK_ALERT - 1
};

struct rk_link {
    struct rk_link_spec spec;
    struct rk_link *next_feed, *next_reader, *next_spare;
    struct rk_link **feed_place, **reader_place; /* what points to it in those two lists */
    uint32_t producers, consumers;
    bool attached;            /* its actors' shards have its rings */
    bool is_spare;            /* no sender or receiver has ever had it */
    bool is_given_up;         /* and none will */
    void *handle;             /* its sender or receiver, while that is open in this process */
    struct rk_client *client; /* if it is for another process */
    uint32_t pins;            /* threads that use it without the lock */
    struct rk_memory mailbox;
    struct rk_identity *identity; /* NULL unless the program opened a handle on it */
    bool has_end;                 /* the end of the stream has been put into it from the host */
    bool brings_watermarks;       /* its sender has ticked, or has RK_EVENT_TIME */
    int64_t opened_at;

    /* The state of the layers above, or NULL. Each is freed with the link. */
    struct rk_reception *reception;
    struct rk_rate_window *flow;

    alignas(64) uint32_t attention; /* any change takes its sender off the fast path */
    uint64_t dropped;               /* by its sender, whose thread writes it */

    alignas(64) struct rk_waiter waiter; /* the handle's; it lasts as long as the rings */
    struct rk_ring rings[];              /* by producer, then consumer */
};

static inline uint32_t rk_link_ring_count(const struct rk_link *link)
{
    return link->producers * link->consumers;
}

/* The consumer, or for a receiver's link the producer. */
static inline rk_actor *rk_link_actor(const struct rk_link_spec *spec)
{
    rk_actor *actor = spec->to ? spec->to : spec->from;
    if (!actor)
        __builtin_unreachable(); /* a link has an actor at one end at least */
    return actor;
}

static inline rk_runtime *rk_link_runtime(const struct rk_link_spec *spec)
{
    return rk_link_actor(spec)->runtime;
}

/* With the lock. The link is not freed until it is unpinned, which needs no lock. */
static inline void rk_link_pin(struct rk_link *link)
{
    __atomic_add_fetch(&link->pins, 1, __ATOMIC_RELAXED);
}

static inline void rk_link_unpin(struct rk_link *link)
{
    __atomic_sub_fetch(&link->pins, 1, __ATOMIC_RELEASE); /* pairs with rk_link_is_in_use() */
}

static inline bool rk_link_is_open(const struct rk_link *link)
{
    return link->handle || (link->client && link->client->is_open);
}

/* A client's link is in use until its messages have been taken, and it has been closed. */
static inline bool rk_link_is_in_use(const struct rk_link *link)
{
    return link->handle || (link->client && link->client->is_served) ||
           rk_load_acquire(&link->pins); /* pairs with rk_link_unpin() */
}

/* Its shards check every record, and expect no end of the stream from it. */
static inline bool rk_link_is_untrusted(const struct rk_link *link)
{
    return link->spec.is_for_client && link->spec.to;
}

static inline bool rk_link_brings_end(const struct rk_link *link)
{
    return !link->spec.is_timer && !rk_link_is_untrusted(link);
}

/* The host does not see the ticks of an actor or of a client, so those links always may. */
static inline bool rk_link_may_bring_watermarks(const struct rk_link *link)
{
    return link->brings_watermarks || link->spec.from || link->client;
}

/* A receiver's link whose receiver has gone. It takes outputs and drops them until it is freed. */
static inline bool rk_link_is_abandoned(const struct rk_link *link)
{
    return !link->spec.to && (link->is_spare ? link->is_given_up : !rk_link_is_open(link));
}

/* Where a ring's producer has got to. A client's index is clamped to what is possible. */
uint64_t rk_link_index(const struct rk_link *link, uint32_t at);

/* In statistics. */
static inline bool rk_link_is_shown(const struct rk_link *link)
{
    return !link->spec.is_timer && !link->is_spare && !rk_link_is_abandoned(link);
}

/* With the lock, these take a sender off its fast path. The second gives it a reason from
 * RK_LINK_REFUSALS, and wakes it. */
void rk_link_alert(struct rk_link *link);
void rk_link_refuse(struct rk_link *link, uint32_t why);

/* With the lock: wakes the actor's senders and receivers, to check whether their waits must end. */
void rk_actor_wake_handles(const rk_actor *actor);

/* With the lock, for a link from the host that no thread sends on: puts a tick or an end into each
 * ring. False if a ring has no room, which for an end never happens. */
bool rk_link_send_control(struct rk_link *link, rk_envelope record);

/* Ends such a link's stream, unless that has been done or no shard reads it any more. */
void rk_link_send_end(struct rk_link *link);

/* Those below that change a link or its shards need the engines of its actors quiesced. */

int rk_link_open(const struct rk_link_spec *spec, struct rk_link **opened);

/* The two ends of a ring as a host thread or an engine uses them. */
struct rk_route rk_link_route(struct rk_link *link, uint32_t producer, uint32_t consumer);
struct rk_input rk_link_input(struct rk_link *link, uint32_t producer, uint32_t consumer);

static inline size_t rk_mailbox_bytes(const struct rk_type *type)
{
    return RK_ROUND_UP(RK_MAX(type->params.size, 1), 16);
}

/* Gives a sender's link a place for new params. */
int rk_link_add_mailbox(struct rk_link *link);

/* For a handle's link: lets an engine address one shard's part, before that moves there. */
int rk_link_expose(struct rk_link *link, uint32_t ring, struct rk_engine *engine);

/* Takes the rings away from the shards, whatever is in them. For many links of one actor it is
 * quicker to call the second on each, and then the third. */
void rk_link_detach(struct rk_link *link);
void rk_link_mark_detached(struct rk_link *link);
void rk_actor_drop_detached_rings(rk_actor *actor);

/* Detaches it, and frees it unless it is in use. */
void rk_link_close(struct rk_link *link);

bool rk_link_is_read_out(const struct rk_link *link);

/* Messages put into it so far, without and with those that its sender dropped. These need only the
 * lock. */
uint64_t rk_link_messages(const struct rk_link *link);
uint64_t rk_link_offered(const struct rk_link *link);

#endif
