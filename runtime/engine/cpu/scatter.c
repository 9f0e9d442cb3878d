/* Copying a batch's outputs into any number of routes, and into backlogs. */
#include "engine/cpu/simd.h"

static void read_extras(const struct rk_handled *handled, uint32_t at,
                        uint64_t extras[RK_EXTRA_COUNT])
{
    uint32_t mark = handled->inputs[at].mark;
    for (int extra = 0; RK_UNLIKELY(mark & RK_MARK_EXTRAS) && extra < RK_EXTRA_COUNT; extra++)
        if (mark & RK_HAS(extra))
            extras[extra] = handled->extras[extra * handled->extras_stride + at];
}

/* `out` may be the route's own slots, at or ahead of where each output belongs. */
static void scatter_to(struct rk_route *route, const struct rk_simd_executor *executor,
                       const struct rk_handled *handled)
{
    const struct rk_shard_view *view = &executor->base.shard->view;
    uint64_t before = route->tail, extras[RK_EXTRA_COUNT] = { 0 };
    for (uint32_t at = handled->first; at < handled->count; at++) {
        size_t first = (size_t)at * view->max_outputs;
        struct rk_outcome outcome = { handled->inputs[at], executor->results[at],
                                      executor->outputs + first, route->ordinal++ };
        read_extras(handled, at, extras);
        for (int32_t index = 0; index < RK_MAX(outcome.result, 1); index++) {
            rk_envelope record;
            if (!rk_route_record(route, &outcome, index, &record))
                continue;
            char *slot = rk_payload(&route->ring, route->tail);
            const char *output = handled->out + (first + index) * view->out_sizes[0];
            if (slot != output)
                rk_copy_message(slot, output, rk_payload_length(record));
            rk_ring_append(route, record, extras);
        }
    }
    uint32_t count = (uint32_t)(route->tail - before) + handled->first;
    if (count)
        rk_ring_publish(route, count);
}

static void keep_unread_outputs(struct rk_simd_executor *executor, const struct rk_handled *handled)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    uint64_t extras[RK_EXTRA_COUNT] = { 0 };
    for (uint32_t at = handled->first; at < handled->count; at++)
        for (int32_t index = 0; index < executor->results[at]; index++) {
            size_t place = (size_t)at * view->max_outputs + (size_t)index;
            rk_envelope output = executor->outputs[place];
            struct rk_backlog *backlog = &view->backlogs[output.mark];
            struct rk_dead_record *entry = view->unread_ports >> output.mark & 1
                                               ? rk_backlog_entry(backlog, backlog->made++)
                                               : NULL;
            if (!entry)
                continue;
            read_extras(handled, at, extras);
            rk_backlog_describe(entry, output, handled->inputs[at].mark, extras[RK_EXTRA_TAG],
                                extras[RK_EXTRA_TIME]);
            rk_copy_message(entry + 1, handled->out + place * view->out_sizes[0], output.length);
        }
}

void rk_simd_scatter(struct rk_simd_executor *executor, const struct rk_handled *handled)
{
    if (RK_UNLIKELY(
            executor->base.shard->view.unread_ports)) /* first, as a route may move the outputs */
        keep_unread_outputs(executor, handled);
    for (uint32_t at = 0; at < executor->base.shard->view.route_count; at++)
        scatter_to(&executor->base.shard->routes[at], executor, handled);
}

void rk_simd_review_routes(struct rk_simd_executor *executor)
{
    const struct rk_route *route = executor->base.shard->routes;
    const bool takes_all = executor->base.shard->view.route_count == 1 &&
                           executor->base.shard->view.max_outputs == 1 && route->port == 0 &&
                           route->spreader.shards == 1;
    executor->direct = takes_all && !route->origin;
    executor->replies_directly = takes_all && route->origin;
    executor->next_input = 0;
    executor->distance = (struct rk_distance){ 0 };
}
