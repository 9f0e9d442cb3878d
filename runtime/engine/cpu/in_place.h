/* Stamping outputs that handlers wrote straight into their only reader's ring: the hot path. */
#ifndef RK_ENGINE_CPU_IN_PLACE_H
#define RK_ENGINE_CPU_IN_PLACE_H

#include "engine/cpu/simd.h"

/* A batch whose handlers have run. */
struct rk_written {
    const struct rk_input *input;
    const rk_envelope *inputs;
    const rk_envelope *outputs; /* NULL if the batch was plain */
    uint32_t count;
    uint32_t marks; /* of all its inputs, less their stamps */
};

static inline uint32_t rk_bare_mark(const rk_envelope *input)
{
    return input->mark & ~RK_MARK_STAMP;
}

static inline rk_envelope rk_written_output(const struct rk_written *written, size_t at,
                                            uint32_t size)
{
    return written->outputs ? written->outputs[at]
                            : (rk_envelope){ written->inputs[at].key, size, 0 };
}

/* Another sender's outputs may not even pass through a ring of replies, which a client can read. */
static __attribute__((noinline)) bool rk_are_all_for(const struct rk_route *route,
                                                     const rk_envelope *inputs, uint32_t count)
{
    uint32_t differences = 0;
    for (uint32_t at = 0; at < count; at++)
        differences |= inputs[at].mark ^ (uint32_t)route->origin << RK_MARK_ORIGIN_SHIFT;
    return !(differences & RK_MARK_ORIGIN);
}

/* How many messages in a row gave exactly one output, and pass on their mark as it is. */
static inline uint32_t rk_count_in_place(const struct rk_simd_executor *executor,
                                         const struct rk_written *written)
{
    const struct rk_route *route = executor->base.shard->routes;
    const uint32_t size = route->ring.stride;
    const uint32_t kept = RK_MARK_INHERITED | (route->answers ? RK_MARK_ANSWER : 0);
    uint32_t count = written->count;
    for (uint32_t at = 0; written->outputs && at < count; at++)
        if (executor->results[at] != 1 || written->outputs[at].mark ||
            written->outputs[at].length > size)
            count = at;
    for (uint32_t at = 0; (written->marks & ~kept) && at < count; at++)
        if (rk_bare_mark(written->inputs + at) & ~kept)
            count = at;
    return count;
}

static inline bool rk_have_one_key(const rk_envelope *records, size_t first, size_t end)
{
    uint64_t differences = 0;
#pragma GCC unroll 8
    for (size_t at = first; at < end; at++)
        differences |= records[at].key ^ records[first].key;
    return !differences;
}

static __attribute__((noinline)) void rk_write_followers(const struct rk_written *written,
                                                         rk_envelope *slots, size_t first,
                                                         size_t end, uint32_t size, uint32_t mark)
{
    const rk_envelope *inputs = written->inputs, *outputs = written->outputs;
    if (outputs)
        for (size_t at = first; at < end; at++)
            slots[at] = (rk_envelope){ outputs[at].key, outputs[at].length, mark };
    else if (inputs[first].key != inputs[end - 1].key || !rk_have_one_key(inputs, first, end))
        for (size_t at = first; at < end; at++)
            slots[at] = (rk_envelope){ inputs[at].key, size, mark };
    else
        rk_renew_envelopes(slots + first, (uint32_t)(end - first),
                           (rk_envelope){ inputs[first].key, size, mark });
}

static inline void rk_pass_on_extras(const struct rk_route *route, const struct rk_input *input,
                                     uint32_t at, uint32_t mark)
{
    for (int extra = 0; extra < RK_EXTRA_DEADLINE; extra++)
        if (mark & RK_HAS(extra))
            *rk_extra_at(&route->ring, extra, route->tail + at) =
                *rk_extra_at(&input->ring, extra, input->next + at);
}

/* Returns how many it stamped. The rest are for rk_simd_scatter(). */
RK_INLINE uint32_t rk_stamp_in_place(struct rk_simd_executor *executor,
                                     const struct rk_written *written)
{
    struct rk_route *route = executor->base.shard->routes;
    const struct rk_ring_view *ring = &route->ring;
    rk_envelope *slots = ring->envelopes + rk_slot(ring, route->tail);
    if (written->count == 1 && !written->outputs && !written->marks) { /* a round trip */
        rk_impl_stamp(slots, written->inputs->key, ring->stride, rk_lap_stamp(ring, route->tail++));
        route->ordinal++;
        return 1;
    }
    const uint32_t count = rk_count_in_place(executor, written);
    for (uint32_t head = 0, end; head < count; head = end) {
        uint32_t mark = written->marks ? rk_bare_mark(written->inputs + head) : 0;
        end = mark & RK_MARK_EXTRAS
                  ? head + 1
                  : RK_MIN(count, head + rk_longest_run(ring, route->tail + head));
        for (uint32_t at = head + 1; written->marks && at < end; at++)
            if (rk_bare_mark(written->inputs + at) != mark)
                end = at;
        if (RK_UNLIKELY(mark & RK_MARK_EXTRAS))
            rk_pass_on_extras(route, written->input, head, mark);
        if (end > head + 1)
            rk_write_followers(written, slots, head + 1, end, ring->stride, mark);
        rk_envelope output = rk_written_output(written, head, ring->stride);
        rk_impl_stamp(slots + head, output.key, output.length,
                      mark | rk_run_stamp(ring, route->tail, end - head, written->outputs));
    }
    route->tail += count;
    route->ordinal += count;
    return count;
}

#endif
