/* Which block runs which shard. */
#include <string.h>

#include "engine/cuda/cuda.h"

/* More blocks than this polling host memory without a pause would crowd the bus. */
enum { MOST_POLLERS = 16, HOST_READ_NS = 1300 };

bool rk_shard_has_input_on(const struct rk_shard *shard, enum rk_medium medium)
{
    for (uint32_t at = 0; at < shard->view.input_count; at++)
        if (shard->inputs[at].ring.medium == medium)
            return true;
    return false;
}

bool rk_shard_can_reply_directly(const struct rk_shard *shard)
{
    return rk_is_direct(rk_direct_route_of(shard->routes, shard->view.route_count)) &&
           shard->routes->ring.has_inline_record &&
           shard->view.out_sizes[0] <= RK_INLINE_MOST_BYTES;
}

uint32_t rk_poll_pause_ns(uint32_t host_pollers)
{
    return (RK_MAX(host_pollers, MOST_POLLERS) - MOST_POLLERS) * HOST_READ_NS / MOST_POLLERS;
}

static bool is_fed_by_host(const struct rk_cuda_executor *executor)
{
    return rk_shard_has_input_on(executor->base.shard, RK_RING_TO_DEVICE);
}

/* The shard that takes all of this one's outputs and nothing else, if both can be fused. */
static struct rk_cuda_executor *next_to_fuse(const struct rk_shard *shard)
{
    const struct rk_direct_route fused = RK_FUSED_ROUTE;
    const struct rk_direct_route direct =
        rk_direct_route_of(shard->routes, shard->view.route_count);
    if (!rk_shard_can_reply_directly(shard) || memcmp(&direct, &fused, sizeof fused) != 0 ||
        shard->routes->ring.medium != RK_RING_ON_DEVICE)
        return NULL;
    struct rk_cuda_executor *next = shard->routes->ring.owner->consumer;
    return next && next->base.shard->view.input_count == 1 &&
                   rk_type_may_fuse(next->base.shard->type) &&
                   rk_shard_can_reply_directly(next->base.shard)
               ? next
               : NULL;
}

/* Fuses the longest chain from `head` on that begins and ends with a narrow ring. Returns how many
 * shards follow the head. */
static uint32_t fuse_from(struct rk_cuda_executor *head)
{
    struct rk_cuda_executor *chain[RK_MOST_FUSED] = { head };
    uint32_t found = 1, followers = 0;
    if (head->takes_bursts || !rk_type_may_fuse(head->base.shard->type) ||
        head->base.shard->type->in[0].size > RK_NARROW_BYTES ||
        rk_shard_has_input_on(head->base.shard, RK_RING_ON_DEVICE))
        return 0;
    for (; found < RK_MOST_FUSED && (chain[found] = next_to_fuse(chain[found - 1]->base.shard));
         found++)
        if (chain[found]->base.shard->view.out_sizes[0] <= RK_NARROW_BYTES)
            followers = found;
    for (uint32_t at = 0; at < followers; at++) {
        chain[at]->next_fused = chain[at + 1];
        chain[at + 1]->follows_fused = true;
    }
    return followers;
}

static uint32_t fuse_chains(struct rk_cuda *cuda)
{
    uint32_t followers = 0;
    for (struct rk_cuda_executor *executor = cuda->executors; executor; executor = executor->next)
        for (uint32_t at = 0; at < executor->base.shard->view.input_count; at++)
            executor->base.shard->inputs[at].ring.owner->consumer =
                executor->takes_part ? executor : NULL;
    RK_EACH_LAUNCHED(executor, cuda)
        if (is_fed_by_host(executor))
            followers += fuse_from(executor);
    return followers;
}

/* The shards that have no blocks of their own. */
struct demand {
    uint32_t fed_by_host, fed_by_gpu;
    uint32_t widest; /* most shards of one actor that the host feeds */
    uint32_t own_blocks;
};

/* Places the others on the way. An actor's shards stand side by side in the list. */
static struct demand count_demand(struct rk_cuda *cuda)
{
    struct demand demand = { 0 };
    uint32_t actor = UINT32_MAX, shards = 0;
    RK_EACH_LAUNCHED(executor, cuda) {
        uint32_t blocks = rk_cuda_own_blocks(executor->base.shard);
        executor->next_fused = NULL;
        executor->follows_fused = false;
        executor->block = demand.own_blocks;
        demand.own_blocks += blocks;
        if (blocks)
            continue;
        *(is_fed_by_host(executor) ? &demand.fed_by_host : &demand.fed_by_gpu) += 1;
        shards =
            (executor->base.shard->view.actor_id == actor ? shards : 0) + is_fed_by_host(executor);
        actor = executor->base.shard->view.actor_id;
        demand.widest = RK_MAX(demand.widest, shards);
    }
    return demand;
}

/* Movers take blocks that no shard needs, from `first` on. Fetchers poll, and many shards fill the
 * bus without them, so there are few in all. Returns the first block that is left. */
static uint32_t place_movers(struct rk_cuda *cuda, uint32_t first)
{
    uint32_t kinds = 0;
    RK_EACH_LAUNCHED(executor, cuda)
        for (int kind = 0; kind < RK_MOVER_KINDS; kind++)
            kinds += rk_type_wants_movers(executor->base.shard->type, kind);
    uint32_t each = RK_MIN(cuda->most_blocks - first, 2 * MOST_POLLERS) / RK_MAX(kinds, 1);
    RK_EACH_LAUNCHED(executor, cuda) {
        executor->first_mover = first;
        for (int kind = 0; kind < RK_MOVER_KINDS; kind++) {
            bool wants = rk_type_wants_movers(executor->base.shard->type, kind);
            first += executor->movers[kind].count = wants ? RK_MIN(each, RK_MOST_MOVERS) : 0;
        }
    }
    return first;
}

/* Shards fed from device memory keep apart from those that poll the host, so that no hop waits for
 * the bus. An actor's shards each get a block if the GPU has that many. A chain is fused only where
 * its head has a block to itself. */
uint32_t rk_place_shards(struct rk_cuda *cuda)
{
    struct demand demand = count_demand(cuda);
    uint32_t own = demand.own_blocks, spare = cuda->most_blocks - own;
    uint32_t pollers = spare - RK_MIN(demand.fed_by_gpu, spare / 2);
    pollers = RK_MIN(RK_MIN(pollers, RK_MAX(MOST_POLLERS, demand.widest)), demand.fed_by_host);
    if (pollers == demand.fed_by_host && (spare > pollers) && !cuda->has_buffers)
        demand.fed_by_gpu -= fuse_chains(cuda);
    uint32_t others = RK_MIN(demand.fed_by_gpu, spare - pollers), next_poller = 0, next_other = 0;
    RK_EACH_LAUNCHED(executor, cuda) {
        if (rk_cuda_own_blocks(executor->base.shard) || executor->follows_fused)
            continue;
        if (others && !is_fed_by_host(executor))
            executor->block = own + pollers + next_other++ % others;
        else
            executor->block = own + next_poller++ % RK_MAX(pollers, 1);
        for (struct rk_cuda_executor *fused = executor->next_fused; fused;
             fused = fused->next_fused)
            fused->block = executor->block;
    }
    return place_movers(cuda, own + pollers + others);
}
