/* Routing a lone message with at most one output that no direct route takes: for several receivers,
 * clients with replies of their own, a reader with shards, or a notice. Each lane decides for one
 * route, and the inline records go out before anything else is written. */
#ifndef RK_DEVICE_GPU_FAN_OUT_CUH
#define RK_DEVICE_GPU_FAN_OUT_CUH

#include "inline_record.cuh"

/* What the first lane knows of a message that came inline, and whose handler has run. */
struct rk_answered {
    rk_envelope input, output;
    int32_t result;
};

RK_INLINE bool rk_can_fan_out(const struct rk_placement *place, int32_t result)
{
    return rk_any(rk_first_lane() && place->may_fan_out && (uint32_t)result <= 1);
}

/* One warp, for the record `offset` of the round, with the note `slot`. Returns the bytes that went
 * to the host. A barrier of the warp must follow, but rk_reserve_routed() need not. */
RK_INLINE uint32_t rk_fan_out(const struct rk_placement *place, const struct rk_answered &answered,
                              const char *out, uint32_t offset, uint32_t slot)
{
    const uint32_t lane = rk_lane(), *words = rk_block.lone.words;
    const rk_envelope output = rk_envelope_from_lane(0, answered.output);
    struct rk_outcome outcome = { rk_envelope_from_lane(0, answered.input),
                                  rk_from_lane(0, answered.result), &output };
    const uint32_t mark = outcome.input.mark;
    const bool has_route = lane < place->shard.route_count;
    struct rk_route *route = rk_routes_of(place) + (has_route ? lane : 0);
    struct rk_route_progress *progress = rk_progress_of(place) + (has_route ? lane : 0);
    const struct rk_ring_view *ring = &route->ring;

    /* A reply has the extras of its message, in the same words. */
    const uint32_t *from =
        lane - RK_DOORBELL_DATA <
                rk_doorbell_extra_word(mark, RK_EXTRA_COUNT - 1) - RK_DOORBELL_DATA
            ? (const uint32_t *)out + lane - RK_DOORBELL_DATA
            : words + lane % RK_DOORBELL_WORDS;
    const uint32_t data = *from, stride = ring->stride;
    const uint32_t position = rk_only(has_route) ? progress->reserved : 0;
    const uint64_t choices = rk_log_length_to_name(ring);
    const bool is_to_host = ring->medium == RK_RING_FROM_DEVICE;
    outcome.ordinal = route->ordinal + offset;
    rk_envelope record = {};
    const bool takes = has_route && rk_route_record(route, &outcome, 0, &record);
    const uint32_t header =
        takes && ring->has_inline_record ? rk_doorbell_header(record, stride) : 0;
#pragma unroll 1
    for (uint32_t takers = rk_ballot(header); takers; takers &= takers - 1) {
        const uint32_t taker = rk_lowest(takers), its_position = rk_from_lane(taker, position);
        uint64_t *doorbell = (uint64_t *)rk_from_lane(taker, (uintptr_t)ring->doorbell);
        const uint32_t wide = rk_wide_words(rk_from_lane(taker, stride));
        rk_write_inline_words(doorbell, its_position, rk_from_lane(taker, header),
                              rk_from_lane(taker, record.key), rk_from_lane(taker, choices), data);
#pragma unroll 1
        for (uint32_t at = lane; at < wide; at += RK_WARP)
            rk_write_wide_word(doorbell, its_position, at, ((const uint32_t *)out)[at]);
        rk_converge();
    }

    if (has_route)
        progress->after[slot] = progress->reserved = position + takes;
    if (takes) {
        rk_write_envelope(ring, position, record);
#pragma unroll
        for (int extra = 0; extra < RK_EXTRA_DEADLINE; extra++)
            rk_copy_inline_extra(ring, position, words, mark, extra);
        if (record.mark & RK_MARK_KIND) /* relaxed: the keeper only counts them */
            rk_store_relaxed(&route->controls, route->controls + 1);
    }
    const uint32_t length = takes ? rk_payload_length(record) : 0;
#pragma unroll 1
    for (uint32_t takers = rk_ballot(length); takers; takers &= takers - 1) {
        const uint32_t taker = rk_lowest(takers);
        rk_copy(rk_this_warp(), (char *)rk_from_lane(taker, (uintptr_t)rk_payload(ring, position)),
                out, rk_from_lane(taker, length), rk_access_width(rk_from_lane(taker, stride)));
    }
    return rk_warp_sum(takes && is_to_host ? sizeof record + length : 0);
}

#endif
