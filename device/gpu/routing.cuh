/* Writing outputs into a shard's routes. Only the inline record of a lone output counts at once;
 * the rest waits for the keeper's fence. */
#ifndef RK_DEVICE_GPU_ROUTING_CUH
#define RK_DEVICE_GPU_ROUTING_CUH

#include "movers.cuh"

/* Up to this size whole slots are copied, all at once; larger ones go singly, by their length. */
enum : uint32_t { RK_WHOLE_SLOT_BYTES = 512 };

RK_INLINE void rk_write_envelope(const struct rk_ring_view *ring, uint32_t position,
                                 rk_envelope record)
{
    record.mark |= rk_lap_stamp(ring, position);
    rk_store_envelope(&ring->envelopes[rk_slot(ring, position)], record);
}

RK_INLINE void rk_write_extras(const struct rk_ring_view *ring, uint32_t position, uint32_t mark,
                               const struct rk_stage *stage, uint32_t message)
{
#pragma unroll
    for (int extra = 0; extra < RK_EXTRA_DEADLINE; extra++)
        if (mark & RK_HAS(extra))
            *rk_extra_at(ring, extra, position) = stage->extras[extra][message];
}

/* Word `at` of a payload, which may be unaligned or end early. */
RK_INLINE uint32_t rk_payload_word(const char *payload, uint32_t length, uint32_t at)
{
    uint32_t word = 0;
    if ((uintptr_t)payload % 4 == 0 && 4 * at + 4 <= length)
        return ((const uint32_t *)payload)[at];
#pragma unroll 1
    for (uint32_t byte = 4 * at; byte < min(4 * at + 4, length); byte++)
        word |= (uint32_t)(unsigned char)payload[byte] << 8 * (byte % 4);
    return word;
}

/* The count that an inline reply to the host has to name, or 0. */
RK_INLINE uint64_t rk_log_length_to_name(const struct rk_ring_view *ring)
{
    const uint64_t choices = rk_load_shared(&rk_block.log_length);
    return ring->medium == RK_RING_FROM_DEVICE ? choices : 0;
}

/* Word `at` of a payload that is too long for the first 128 bytes of an inline record. */
RK_INLINE void rk_write_wide_word(uint64_t *doorbell, uint32_t position, uint32_t at, uint32_t data)
{
    rk_store_relaxed(doorbell + RK_DOORBELL_WORDS + at, rk_doorbell_word(position, data));
}

/* One thread copies an extra from the words of an inline record to the same record in the ring. */
RK_INLINE void rk_copy_inline_extra(const struct rk_ring_view *ring, uint32_t position,
                                    const uint32_t *words, uint32_t mark, int extra)
{
    if (mark & RK_HAS(extra))
        *rk_extra_at(ring, extra, position) =
            rk_doorbell_pair(words, rk_doorbell_extra_word(mark, extra));
}

/* One warp writes the first 128 bytes of an inline record. No fence: each word carries its own tag.
 * `data` is this lane's word of the payload or the extras. */
RK_INLINE void rk_write_inline_words(uint64_t *doorbell, uint32_t position, uint32_t header,
                                     uint64_t key, uint64_t log_length_to_name, uint32_t data)
{
    const uint32_t lane = rk_lane();
    const bool names_log = log_length_to_name;
    data = lane / 2 == RK_DOORBELL_KEY / 2 ? (uint32_t)(key >> 32 * (lane % 2)) : data;
    data = lane == RK_DOORBELL_HEADER ? header | (names_log ? RK_HEADER_NAMES_LOG : 0) : data;
    data = lane / RK_DOORBELL_WORDS ? (uint32_t)log_length_to_name : data;
    if (lane - 1 < RK_DOORBELL_WORDS - !names_log)
        rk_store_relaxed(doorbell + (lane / RK_DOORBELL_WORDS ? RK_DOORBELL_LOG_LENGTH : lane),
                         rk_doorbell_word(position, data));
}

/* One warp, for the output of the stage's first message. */
RK_INLINE void rk_write_inline(const struct rk_ring_view *ring, uint32_t position,
                               rk_envelope record, const char *payload,
                               const struct rk_stage *stage)
{
    const uint32_t lane = rk_lane(), stride = rk_uniform(ring->stride);
    const uint32_t header = rk_doorbell_header(record, stride);
    if (!header)
        return;
    const uint32_t length = rk_payload_length(record), wide = rk_wide_words(stride);
    uint32_t data = 0;
    if (!wide && lane >= RK_DOORBELL_DATA && lane < RK_DOORBELL_WORDS)
        data = rk_payload_word(payload, length, lane - RK_DOORBELL_DATA);
#pragma unroll
    for (int extra = 0; extra < RK_EXTRA_DEADLINE; extra++)
        if ((record.mark & RK_HAS(extra)) &&
            lane / 2 == rk_doorbell_extra_word(record.mark, extra) / 2)
            data = (uint32_t)(stage->extras[extra][0] >> 32 * (lane % 2));
    rk_write_inline_words(ring->doorbell, position, header, record.key,
                          rk_from_lane(0, rk_log_length_to_name(ring)), data);
#pragma unroll 1
    for (uint32_t at = lane; at < wide; at += RK_WARP)
        rk_write_wide_word(ring->doorbell, position, at, rk_payload_word(payload, length, at));
}

/* One warp, between rounds. No tag may get old enough to come round again, so all are set to one
 * that the consumer is past. The header's keeps telling a takeover how far we have got. */
RK_INLINE void rk_renew_tags(const struct rk_route *route)
{
    const struct rk_ring_view *ring = &route->ring;
    const uint64_t past = route->tail - ring->capacity - 2;
#pragma unroll 1
    for (uint32_t word = rk_lane(); word < RK_DOORBELL_WORDS + rk_wide_words(ring->stride);
         word += RK_WARP)
        rk_store_relaxed(ring->doorbell +
                             (word == RK_DOORBELL_INDEX ? RK_DOORBELL_LOG_LENGTH : word),
                         rk_doorbell_word(word == RK_DOORBELL_HEADER ? route->tail - 1 : past, 0));
}

/* One warp. Each lane of `takers` holds the staged `output` that it sends. */
RK_INLINE void rk_write_whole_slots(const struct rk_batch_in_hand &batch,
                                    const struct rk_ring_view *ring, uint32_t tail, uint32_t takers,
                                    uint32_t output)
{
    const uint32_t size = batch.place->shard.out_sizes[0], stride = ring->stride;
    const uint32_t width = rk_access_width(stride | size), units = stride / width;
    if (takers >> rk_lane() & 1)
        batch.stage->sources[rk_rank_among(takers)] = output;
    RK_WARP_SYNC(sources_listed);
#pragma unroll 1
    for (uint32_t unit = rk_lane(); unit < __popc(takers) * units; unit += RK_WARP) {
        const uint32_t record = unit / units, at = (unit - record * units) * width;
        rk_copy_unit(rk_payload(ring, tail + record) + at,
                     batch.out + (size_t)batch.stage->sources[record] * size + at, width);
    }
    RK_WARP_SYNC(sources_read);
}

/* Returns the bytes written. */
template <bool has_writers>
RK_INLINE uint32_t rk_write_large_payloads(struct rk_thread_group group,
                                           const struct rk_batch_in_hand &batch,
                                           const struct rk_ring_view *ring, uint32_t tail,
                                           uint32_t takers, uint32_t output, uint32_t length)
{
    const uint32_t size = batch.place->shard.out_sizes[0];
    uint32_t bytes = 0;
#pragma unroll 1
    for (; takers; takers &= takers - 1) {
        const uint32_t taker = rk_lowest(takers), its_length = rk_from_lane(taker, length);
        const struct rk_move move = { rk_payload(ring, tail++),
                                      batch.out + (size_t)rk_from_lane(taker, output) * size,
                                      its_length, rk_access_width(ring->stride | size) };
        if (has_writers && rk_uniform(batch.place->movers[RK_WRITERS].count) &&
            its_length >= RK_LEAST_MOVED_BYTES)
            rk_post_write(batch.place, batch.slot, move);
        else
            rk_copy(group, move.to, move.from, move.bytes, move.width);
        bytes += its_length;
    }
    return bytes;
}

/* Each lane takes one possible output, and those that the route wants close ranks. In a group of
 * several warps each comes to the same decisions, and all but the first only help with large
 * payloads. Returns the bytes written. */
template <bool has_writers>
RK_INLINE uint32_t rk_write_route(struct rk_thread_group group,
                                  const struct rk_batch_in_hand &batch, struct rk_route *route,
                                  struct rk_route_progress *progress)
{
    const struct rk_ring_view *ring = &route->ring;
    const struct rk_stage *stage = batch.stage;
    const bool leads = rk_uniform(group.rank < RK_WARP);
    const bool is_large = rk_uniform(ring->stride > RK_WHOLE_SLOT_BYTES);
    const uint32_t each =
        rk_uniform(batch.count == 1 ? max(stage->results[0], 1) : batch.place->shard.max_outputs);
    const uint32_t possible = batch.count * each;
    uint32_t tail = progress->reserved, bytes = 0, controls = 0;
#pragma unroll 1
    for (uint32_t first = 0; first < possible; first += RK_WARP) {
        const uint32_t output = first + rk_lane(), message = each == 1 ? output : output / each;
        rk_envelope record = {};
        bool taken = rk_only(output < possible);
        if (taken) {
            struct rk_outcome outcome = { stage->envelopes[message], stage->results[message],
                                          batch.outputs + message * each,
                                          route->ordinal + batch.offset + message };
            taken = rk_route_record(route, &outcome, output - message * each, &record);
        }
        const uint32_t takers = rk_ballot(taken), records = __popc(takers);
        if (!takers)
            continue;
        if (leads && batch.count == 1 && records == 1 && possible <= RK_WARP &&
            rk_uniform(ring->has_inline_record && batch.place->may_write_inline)) {
            const uint32_t taker = rk_lowest(takers);
            rk_write_inline(ring, tail, rk_envelope_from_lane(taker, record),
                            batch.out + (size_t)taker * batch.place->shard.out_sizes[0], stage);
        }
        if (leads && taken) {
            const uint32_t position = tail + rk_rank_among(takers);
            rk_write_envelope(ring, position, record);
            rk_write_extras(ring, position, record.mark, stage, message);
        }
        controls += __popc(rk_ballot(taken && (record.mark & RK_MARK_KIND)));
        bytes += records * sizeof record;
        if (is_large) {
            bytes += rk_write_large_payloads<has_writers>(group, batch, ring, tail, takers, output,
                                                          rk_payload_length(record));
        } else if (leads) {
            rk_write_whole_slots(batch, ring, tail, takers, output);
            bytes += records * ring->stride;
        }
        tail += records;
    }
    if (rk_only(group.rank == 0)) {
        progress->after[batch.slot] = tail;
        if (controls) /* relaxed: the keeper only counts them */
            rk_store_relaxed(&route->controls, route->controls + controls);
    }
    rk_converge();
    return ring->medium == RK_RING_FROM_DEVICE ? bytes : 0;
}

/* A batch without records still says where each route stands. A barrier of the group and
 * rk_reserve_routed() must follow. Returns the bytes that went to the host. */
template <bool has_writers = false>
RK_INLINE uint32_t rk_write_routes(struct rk_thread_group group,
                                   const struct rk_batch_in_hand &batch)
{
    const uint32_t routes = rk_uniform(batch.place->shard.route_count);
    uint32_t bytes = 0;
#pragma unroll 1
    for (uint32_t at = 0; at < routes; at++)
        bytes += rk_write_route<has_writers>(group, batch, rk_routes_of(batch.place) + at,
                                             rk_progress_of(batch.place) + at);
    return bytes;
}

/* One thread: the next piece's outputs go behind this one's. */
RK_INLINE void rk_reserve_routed(const struct rk_batch_in_hand &batch)
{
    struct rk_route_progress *progress = rk_progress_of(batch.place);
#pragma unroll 1
    for (uint32_t at = 0; at < batch.place->shard.route_count; at++)
        progress[at].reserved = progress[at].after[batch.slot];
}

/* Copies up to four units a lane, with all loads ahead of the stores. */
template <class Unit> RK_INLINE void rk_copy_four_units(char *to, const char *from, uint32_t bytes)
{
    const uint32_t step = RK_WARP * sizeof(Unit), first = rk_lane() * sizeof(Unit);
    Unit units[4] = {};
#pragma unroll
    for (uint32_t at = 0; at < 4; at++)
        if (first + at * step < bytes)
            units[at] = *(const Unit *)(from + first + at * step);
#pragma unroll
    for (uint32_t at = 0; at < 4; at++)
        if (first + at * step < bytes)
            *(Unit *)(to + first + at * step) = units[at];
}

/* Whole slots that go into the ring from `tail` on, and maybe past its end. */
RK_INLINE void rk_write_slots(const struct rk_ring_view &ring, uint32_t tail, const char *from,
                              uint32_t count)
{
    const uint32_t bytes = count * ring.stride, before_end = rk_slots_to_wrap(&ring, tail);
    char *to = rk_payload(&ring, tail);
    if (RK_LIKELY(count <= before_end && ((uint32_t)(uintptr_t)to | bytes) % 16 == 0 &&
                  bytes <= 4 * 16 * RK_WARP)) {
        rk_copy_in_one_go(bytes, [&](uint32_t size) { rk_copy_four_units<uint4>(to, from, size); });
    } else if (count <= before_end && ring.stride % 8 == 0 && bytes <= 4 * 8 * RK_WARP) {
        rk_copy_four_units<uint2>(to, from, bytes);
    } else {
        const uint32_t first = min(count, before_end) * ring.stride;
        const uint32_t width = rk_access_width(ring.stride);
        rk_copy(rk_this_warp(), to, from, first, width);
        rk_copy(rk_this_warp(), ring.payloads, from + first, bytes - first, width);
    }
}

/* All but the payloads of `count` dense outputs. */
RK_INLINE void rk_write_dense_envelopes(const struct rk_batch_in_hand &batch,
                                        const struct rk_ring_view &ring, uint32_t tail,
                                        uint32_t count, const uint32_t (&marks)[RK_GROUPS],
                                        uint32_t kept_marks)
{
    const uint32_t sent = RK_HAS(RK_EXTRA_SENT); /* the one extra that is usual */
    uint32_t kept[RK_GROUPS], all_kept = 0;
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++) {
        const uint32_t message = group * RK_WARP + rk_lane();
        all_kept |= kept[group] = message < count ? marks[group] & kept_marks : 0;
        if (message < count) {
            rk_envelope record = rk_load_envelope(&batch.outputs[message]);
            record.mark = kept[group];
            rk_write_envelope(&ring, tail + message, record);
        }
        rk_write_extras(&ring, tail + message, kept[group] & sent, batch.stage, message);
    }
    if (!rk_any(all_kept & RK_MARK_EXTRAS & ~sent))
        return;
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++)
        rk_write_extras(&ring, tail + group * RK_WARP + rk_lane(), kept[group] & ~sent, batch.stage,
                        group * RK_WARP + rk_lane());
}

/* One warp, for a batch in which every message gave one output for a direct route. `marks` are
 * those of this lane's messages. */
RK_INLINE void rk_write_dense(const struct rk_batch_in_hand &batch, const struct rk_ring_view &ring,
                              uint32_t tail, const uint32_t (&marks)[RK_GROUPS],
                              uint32_t kept_marks)
{
    if (rk_uniform(batch.count == RK_CHUNK)) /* no lane has to test its part */
        rk_write_dense_envelopes(batch, ring, tail, RK_CHUNK, marks, kept_marks);
    else
        rk_write_dense_envelopes(batch, ring, tail, batch.count, marks, kept_marks);
    rk_write_slots(ring, tail, batch.out, batch.count);
}

#endif
