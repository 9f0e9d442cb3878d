/* Bringing records from their ring into a stage. */
#ifndef RK_DEVICE_GPU_FETCH_CUH
#define RK_DEVICE_GPU_FETCH_CUH

#include "block.cuh"

/* One bus trip: every load is issued before any is used. Returns how far the group got.
 * `to` and `from` are aligned to 16 bytes, and `bytes` is a multiple of 16. */
template <uint32_t loads>
RK_INLINE uint32_t rk_fetch_trip(struct rk_thread_group group, char *to, const char *from,
                                 uint32_t done, uint32_t bytes)
{
    const uint32_t first = done + 16 * group.rank, step = 16 * group.size;
    /* Without the zeros, ptxas would keep a register that is not always loaded for the whole
     * kernel. */
    ulonglong2 values[loads] = {};
    to += first;
    from += first;
#pragma unroll
    for (uint32_t load = 0; load < loads; load++)
        if (first + load * step < bytes)
            values[load] = rk_load_slot16(from + load * step);
#pragma unroll
    for (uint32_t load = 0; load < loads; load++)
        if (first + load * step < bytes)
            *(ulonglong2 *)(to + load * step) = values[load];
    return min(bytes, done + loads * step);
}

template <uint32_t loads = 4>
RK_INLINE uint32_t rk_fetch_rest(struct rk_thread_group group, char *to, const char *from,
                                 uint32_t done, uint32_t bytes)
{
#pragma unroll 1
    while (done < bytes)
        done = rk_fetch_trip<loads>(group, to, from, done, bytes);
    return done;
}

/* The records do not cross the end of their ring. */
RK_INLINE struct rk_source rk_source_of(const struct rk_ring_view *ring, uint32_t position,
                                        uint32_t count)
{
    return { ring->envelopes + rk_slot(ring, position), rk_extra_at(ring, 0, position),
             rk_payload(ring, position), count * ring->stride, count };
}

struct rk_fetched {
    char *in;
    uint32_t bytes;
    uint32_t marks[RK_GROUPS]; /* of this thread's records; 0 where it has none */
    uint32_t traced;           /* whether one of them is */
    uint32_t shortest;         /* of their lengths, or 0 where it lacks one */
};

/* This thread's extras of one kind. */
template <uint32_t groups> struct rk_fetched_extras {
    uint64_t values[groups] = {};

    __device__ __forceinline__ void load(const uint64_t *mine, uint32_t rank, uint32_t count)
    {
#pragma unroll
        for (uint32_t at = 0; at < groups; at++)
            if (rank + at * RK_WARP < count)
                values[at] = rk_load_relaxed(mine + at * RK_WARP);
    }

    __device__ __forceinline__ void store(uint64_t *mine, uint32_t rank, uint32_t count) const
    {
#pragma unroll
        for (uint32_t at = 0; at < groups; at++)
            if (rank + at * RK_WARP < count)
                mine[at * RK_WARP] = values[at];
    }
};

/* One bus trip for envelopes, send times and as much of the payloads as `fetch_payloads` loads. */
template <uint32_t groups, class Payloads>
RK_INLINE void rk_fetch_trip_with(uint32_t rank, const struct rk_source &source, uint32_t count,
                                  struct rk_stage *stage, struct rk_fetched &fetched,
                                  Payloads fetch_payloads)
{
    ulonglong2 envelopes[groups] = {};
    struct rk_fetched_extras<groups> sent;
#pragma unroll
    for (uint32_t at = 0; at < groups; at++)
        if (rank + at * RK_WARP < count)
            envelopes[at] = rk_load_slot16(source.envelopes + rank + at * RK_WARP);
    sent.load(source.extras + rank, rank, count);
    fetch_payloads();
    sent.store(&stage->extras[RK_EXTRA_SENT][rank], rank, count);
    uint32_t traced = 0;
#pragma unroll
    for (uint32_t at = 0; at < groups; at++) {
        if (rank + at * RK_WARP < count)
            *(ulonglong2 *)&stage->envelopes[rank + at * RK_WARP] = envelopes[at];
        fetched.marks[at] = envelopes[at].y >> 32;
        fetched.shortest = min((uint32_t)envelopes[at].y, at ? fetched.shortest : UINT32_MAX);
        traced |= fetched.marks[at] / RK_HAS(RK_EXTRA_SENT) & (uint32_t)sent.values[at];
    }
    fetched.traced = rk_is_traced(traced);
}

/* Payloads of any size and alignment, and the `expected` extras other than the send time. Returns
 * how many bytes lie before the first 16-byte boundary, and sets `done` to those fetched after it.
 * The ragged ends go byte by byte: the bytes beside them may be the producer's just now. */
template <uint32_t groups, uint32_t loads>
RK_INLINE uint32_t rk_fetch_irregular(struct rk_thread_group group, const struct rk_order &order,
                                      struct rk_stage *stage, char *in, bool is_there,
                                      uint32_t &done)
{
    const struct rk_source &source = order.source;
    const size_t slots = rk_block.inputs[order.input].ring.mask + 1;
    struct rk_fetched_extras<groups> extras[RK_EXTRA_COUNT];
#pragma unroll
    for (int extra = RK_EXTRA_SENT + 1; extra < RK_EXTRA_COUNT; extra++)
        if (order.expected & RK_HAS(extra))
            extras[extra].load(source.extras + extra * slots + group.rank, group.rank,
                               source.count);
    const uint32_t head = min(source.bytes, (uint32_t)(0 - (uintptr_t)source.payloads) % 16);
    const uint32_t body = (source.bytes - head) / 16 * 16;
    const uint32_t ragged_at = group.rank < head ? group.rank : group.rank + body;
    const uint32_t ragged =
        ragged_at < source.bytes ? rk_load_slot1(source.payloads + ragged_at) : 0;
    done = rk_fetch_trip<loads>(group, in + head, source.payloads + head, 0, is_there ? 0 : body);
    if (ragged_at < source.bytes)
        in[ragged_at] = (char)ragged;
#pragma unroll
    for (int extra = RK_EXTRA_SENT + 1; extra < RK_EXTRA_COUNT; extra++)
        if (order.expected & RK_HAS(extra))
            extras[extra].store(&stage->extras[extra][group.rank], group.rank, source.count);
    return head;
}

/* One warp. Extras are fetched unasked only once the input has had them, so the first use of each
 * takes a second trip. */
template <uint32_t groups>
RK_INLINE void rk_fetch_unexpected(const struct rk_order &order, struct rk_stage *stage,
                                   uint32_t unexpected)
{
    struct rk_input *input = &rk_block.inputs[order.input];
    const uint32_t lane = rk_lane();
#pragma unroll 1
    for (int extra = RK_EXTRA_SENT + 1; extra < RK_EXTRA_COUNT; extra++) {
        if (!rk_any(unexpected & RK_HAS(extra)))
            continue;
        struct rk_fetched_extras<groups> late;
        late.load(order.source.extras + (size_t)extra * (input->ring.mask + 1) + lane, lane,
                  order.source.count);
        late.store(&stage->extras[extra][lane], lane, order.source.count);
        if (rk_first_lane())
            atomicOr(&input->expected, RK_HAS(extra));
        rk_rejoin();
    }
}

/* Each thread checks the envelopes that it has fetched from an untrusted input. A notice, which has
 * no effect, takes the place of one that is not sound. */
template <uint32_t groups>
RK_INLINE void rk_check_untrusted(uint32_t rank, const struct rk_order &order,
                                  struct rk_stage *stage, struct rk_fetched &fetched)
{
    struct rk_input *input = &rk_block.inputs[order.input];
    /* The records lie less than a lap past those that the keeper has retired; see
     * rk_slots_to_deal(). A wrong stamp shows that the index is ahead of what was sent. */
    const uint32_t retired = (uint32_t)rk_load_relaxed(&input->next);
    const uint32_t slot = (uint32_t)(order.source.envelopes - input->ring.envelopes);
    const uint32_t stamp =
        rk_lap_stamp(&input->ring, retired + rk_slot(&input->ring, slot - retired));
    uint32_t learnt = 0;
#pragma unroll
    for (uint32_t at = 0; at < groups; at++) {
        if (rank + at * RK_WARP >= order.source.count)
            continue;
        rk_envelope *staged = &stage->envelopes[rank + at * RK_WARP];
        const rk_envelope record = rk_load_envelope(staged);
        if (!(order.expected & RK_EXPECT_NOTHING) && (record.mark & RK_MARK_LAP) == stamp &&
            rk_record_is_sound(input, record)) {
            learnt |= record.mark & RK_MARK_ORIGIN;
        } else {
            learnt |= RK_EXPECT_NOTHING;
            rk_store_envelope(staged, { 0, 0, fetched.marks[at] = RK_RECORD_NOTICE });
        }
    }
    if (learnt & ~order.expected) {
        atomicOr(&input->expected, learnt);
        if (learnt & RK_EXPECT_NOTHING)
            rk_report_damage(input);
        else /* relaxed: see rk_watch_for() */
            rk_store_relaxed(&input->lone_rule, rk_lone_rule(input, learnt));
    }
}

/* Envelopes, extras and payloads come in one trip, unless the payloads are more than the group
 * loads at once. They keep their offset within 16 bytes. The caller adds the barrier. Where movers
 * have been, the payload `is_there` but for its ends. */
template <bool whole_block>
RK_INLINE struct rk_fetched rk_fetch(const struct rk_order &order, struct rk_stage *stage, char *in,
                                     bool is_there)
{
    constexpr uint32_t groups = whole_block ? 1 : RK_GROUPS;
    constexpr uint32_t loads = whole_block ? 4 : RK_WORKER_FETCH_BYTES / RK_WARP / 16;
    const struct rk_thread_group group = whole_block ? rk_this_block() : rk_this_warp();
    const struct rk_source &source = order.source;
    struct rk_fetched fetched = { in, source.count * (uint32_t)sizeof(rk_envelope) + source.bytes };
    const uint32_t oddities = (((uint32_t)(uintptr_t)source.payloads | source.bytes) % 16) |
                              (order.expected & ~RK_HAS(RK_EXTRA_SENT));
    if (!whole_block && RK_LIKELY(!oddities && source.bytes <= 4 * 16 * RK_WARP)) {
        const auto fetch = [&](uint32_t count, uint32_t bytes) {
            rk_fetch_trip_with<groups>(group.rank, source, count, stage, fetched, [&] {
                rk_fetch_trip<4>(group, in, source.payloads, 0, bytes);
            });
        };
        if (source.count == RK_CHUNK)
            rk_copy_in_one_go(source.bytes, [&](uint32_t bytes) { fetch(RK_CHUNK, bytes); });
        else
            fetch(source.count, source.bytes);
    } else {
        uint32_t head, done;
        fetched.in += (uintptr_t)source.payloads % 16;
        rk_fetch_trip_with<groups>(group.rank, source, source.count, stage, fetched, [&] {
            head =
                rk_fetch_irregular<groups, loads>(group, order, stage, fetched.in, is_there, done);
        });
        if (RK_UNLIKELY(order.expected & RK_EXPECT_ANYTHING)) /* it is among the oddities */
            rk_check_untrusted<groups>(group.rank, order, stage, fetched);
        const uint32_t body = (source.bytes - head) / 16 * 16;
        if (done < body) { /* the last message may be a short one */
            whole_block ? RK_BLOCK_SYNC(team_length_known) : RK_WARP_SYNC(length_known);
            const uint32_t needed = source.bytes -
                                    rk_uniform(rk_block.inputs[order.input].ring.stride) +
                                    rk_payload_length(stage->envelopes[source.count - 1]);
            if (whole_block) /* a full table may change that envelope */
                RK_BLOCK_SYNC(team_length_read);
            const uint32_t end = max(done, min(body, RK_ROUND_UP(needed, 16)));
            if (!is_there)
                rk_fetch_rest<loads>(group, fetched.in + head, source.payloads + head, done, end);
            fetched.bytes -= body - end;
        }
    }
    return fetched;
}

RK_INLINE uint32_t rk_all_marks(const struct rk_fetched &fetched)
{
    uint32_t marks = 0;
#pragma unroll
    for (uint32_t group = 0; group < RK_GROUPS; group++)
        marks |= fetched.marks[group];
    return marks;
}

/* One thread. Sweeps and attaches go the way of messages, under envelopes made here. */
RK_INLINE void rk_invent_input(struct rk_shard_view *shard, struct rk_stage *stage,
                               uint32_t message, uint32_t offset)
{
    const uint32_t row = stage->rows[message] = rk_sweep_row(shard, rk_block.due_rows, offset);
    rk_envelope input = {};
    stage->events[message] = rk_block.round.kind == RK_ROUND_SWEEP
                                 ? rk_sweep_event(shard, row, &input)
                                 : (uint32_t)RK_CALL_attach;
    stage->envelopes[message] = input;
    stage->extras[RK_EXTRA_TIME][message] = (uint64_t)rk_sweep_time(shard);
    stage->results[message] = 0;
}

#endif
