/* The rings of a link: their shape and memory, which follow where its shards run. All of it needs
 * their engines quiesced. */
#ifndef RK_GRAPH_RINGS_H
#define RK_GRAPH_RINGS_H

#include "graph/link.h"

/* The engines of a ring's two shards; NULL at a handle. */
struct rk_ring_ends {
    struct rk_engine *producer, *consumer;
};

#define RK_RING_FOR_HOST ((struct rk_ring_ends){ NULL, NULL })

/* NULL at a handle. */
static inline struct rk_shard *rk_link_producer(const struct rk_link *link, uint32_t ring)
{
    return link->spec.from ? &link->spec.from->shards[ring / link->consumers] : NULL;
}

static inline struct rk_shard *rk_link_consumer(const struct rk_link *link, uint32_t ring)
{
    return link->spec.to ? &link->spec.to->shards[ring % link->consumers] : NULL;
}

struct rk_ring_ends rk_link_ends(const struct rk_link *link, uint32_t ring);

/* A ring that has a handle at one end never changes, but for a failover: the handle's thread is
 * never quiesced. So in a runtime with a GPU it is fit for that, wherever its shard runs, and all
 * rings of such a link have one shape. */
int rk_ring_choose_shape(const struct rk_link_spec *spec, struct rk_ring_ends ends,
                         struct rk_ring_shape *shape);

/* What a ring starts with. */
struct rk_ring_contents {
    const struct rk_ring_view *source; /* has the records from `next` to `tail` */
    uint64_t consumed, next, tail, controls;
};

/* `ring` is zeroed, but for `shared` if that is given. `contents` may be NULL. After a failure it
 * is still to be freed. */
int rk_ring_make(rk_runtime *runtime, struct rk_ring_shape shape, struct rk_ring_ends ends,
                 const struct rk_ring_contents *contents, struct rk_ring *ring);
void rk_ring_free(struct rk_ring *ring);

/* The addresses that each end uses. */
struct rk_ring_view rk_link_producer_view(const struct rk_link *link, const struct rk_ring *ring);
struct rk_ring_view rk_link_consumer_view(const struct rk_link *link, const struct rk_ring *ring);

/* A ring's ends in its actors' shards; NULL at a handle. */
struct rk_route *rk_link_find_route(const struct rk_link *link, uint32_t ring);
struct rk_input *rk_link_find_input(const struct rk_link *link, uint32_t ring);

/* What a quiesced consumer has given back: a sweep holds back the record that began it. */
uint64_t rk_input_credit(const struct rk_shard_view *view, const struct rk_input *input);

void rk_link_set_notifiers(struct rk_link *link, uint32_t ring);

/* After shards of the actor have changed engines, and its rings to other actors have changed with
 * it. */
void rk_actor_rebind_links(const rk_actor *actor);

#endif
