/* Copying a batch's outputs into any number of routes. */
#include "backend/simd/simd.h"

/* `out` may be the route's own slots, at or ahead of where each output belongs. */
static void scatter_to(struct rk_route *route, const struct rk_simd_node *node,
                       const struct rk_handled *handled)
{
    const struct rk_shard *shard = &node->node.shard;
    uint64_t before = route->tail, extras[RK_EXTRA_COUNT] = { 0 };
    for (uint32_t at = handled->first; at < handled->count; at++) {
        size_t first = (size_t)at * shard->max_outputs;
        struct rk_outcome outcome = { handled->inputs[at], node->results[at], node->outputs + first,
                                      route->ordinal++ };
        for (int extra = 0;
             RK_UNLIKELY(outcome.input.mark & RK_MARK_EXTRAS) && extra < RK_EXTRA_COUNT; extra++)
            if (outcome.input.mark & RK_HAS(extra))
                extras[extra] = handled->extras[extra * handled->extras_stride + at];
        for (int32_t index = 0; index < RK_MAX(outcome.result, 1); index++) {
            rk_envelope record;
            if (!rk_route_record(route, &outcome, index, &record))
                continue;
            char *slot = rk_payload(&route->ring, route->tail);
            const char *output = handled->out + (first + index) * shard->out_sizes[0];
            if (slot != output)
                rk_copy_message(slot, output, rk_payload_length(record));
            rk_ring_append(route, record, extras);
        }
    }
    uint32_t count = (uint32_t)(route->tail - before) + handled->first;
    if (count)
        rk_ring_publish(route, count);
}

void rk_simd_scatter(struct rk_simd_node *node, const struct rk_handled *handled)
{
    for (uint32_t at = 0; at < node->node.shard.route_count; at++)
        scatter_to(&node->node.routes[at], node, handled);
}

void rk_simd_review_routes(struct rk_simd_node *node)
{
    const struct rk_route *route = node->node.routes;
    node->direct = node->node.shard.route_count == 1 && node->node.shard.max_outputs == 1 &&
                   route->port == 0 && route->spreader.shards == 1 && !route->origin;
    node->next_input = 0;
}
