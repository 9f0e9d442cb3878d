/* Taking a lone message from the polled words, and answering it in the same form. */
#ifndef RK_DEVICE_GPU_INLINE_RECORD_CUH
#define RK_DEVICE_GPU_INLINE_RECORD_CUH

#include "routing.cuh"
#include "settle.cuh"
#include "watch.cuh"

/* Leaves the header, key and extras in `words`, and the payload at `in`. That has room
 * for RK_DOORBELL_BYTES at least. */
template <uint32_t wide_loads>
RK_INLINE void rk_unpack_inline(const struct rk_watch &watch, uint32_t *words, char *in)
{
    const uint32_t lane = rk_lane();
    if (lane < RK_DOORBELL_WORDS)
        words[lane] = (uint32_t)watch.word;
    if (!(wide_loads && watch.wide_words) && lane - RK_DOORBELL_DATA < RK_DOORBELL_BYTES / 4)
        ((uint32_t *)in)[lane - RK_DOORBELL_DATA] = (uint32_t)watch.word;
#pragma unroll
    for (uint32_t at = 0; at != wide_loads; at++)
        if (lane + at * RK_WARP < watch.wide_words)
            ((uint32_t *)in)[lane + at * RK_WARP] = watch.wide[at];
    RK_WARP_SYNC(inline_unpacked);
}

/* The poll has checked the header's mark, but an untrusted input may have sent any length. */
RK_INLINE rk_envelope rk_inline_envelope(const uint32_t *words, uint32_t stride)
{
    rk_envelope record = rk_doorbell_envelope(words);
    record.length = min(record.length, stride);
    return record;
}

RK_INLINE uint64_t rk_inline_extra(const uint32_t *words, uint32_t mark, int extra)
{
    return *(const uint64_t *)&words[rk_doorbell_extra_word(mark, extra)];
}

/* Of the message in hand, if it has one. That is always in the last two words. */
RK_INLINE uint64_t rk_inline_send_time(void)
{
    return rk_inline_extra(rk_block.lone.words, RK_HAS(RK_EXTRA_SENT), RK_EXTRA_SENT);
}

RK_INLINE bool rk_is_inline_traced(uint32_t mark)
{
    return (mark & RK_HAS(RK_EXTRA_SENT)) && rk_is_traced(rk_inline_send_time());
}

RK_INLINE int64_t rk_inline_time(const uint32_t *words, uint32_t mark)
{
    if (!(mark & RK_HAS(RK_EXTRA_TIME)))
        return 0;
    asm volatile("" : "+r"(mark)); /* or messages without a time would work out its place too */
    return rk_time_from(rk_inline_extra(words, mark, RK_EXTRA_TIME));
}

/* One thread: puts the record where one that was fetched would be. */
RK_INLINE void rk_stage_inline(struct rk_stage *stage, rk_envelope record)
{
    rk_store_envelope(stage->envelopes, record);
#pragma unroll
    for (int extra = 0; extra < RK_EXTRA_DEADLINE; extra++)
        if (record.mark & RK_HAS(extra))
            stage->extras[extra][0] = rk_inline_extra(rk_block.lone.words, record.mark, extra);
}

/* This lane's part in a reply. A reply has the extras of its message, in the same words. */
struct rk_reply_path {
    struct rk_direct_route direct;
    uint64_t *to;
    const uint32_t *from;
    uint32_t tail;
    uint32_t named; /* RK_HEADER_NAMES_LOG, or 0 */
    bool sends;
};

/* `out` holds the one output of `size` bytes that `place` may give. */
RK_INLINE struct rk_reply_path rk_reply_path_of(const struct rk_placement *place, const char *out,
                                                uint32_t size)
{
    const uint32_t lane = rk_lane(), at = lane - RK_DOORBELL_DATA;
    struct rk_reply_path path = { RK_NO_DIRECT_ROUTE, NULL,
                                  &rk_block.lone.words[lane % RK_DOORBELL_WORDS] };
    if (!rk_uniform(place->replies_directly))
        return path;
    const struct rk_ring_view *ring = &rk_routes_of(place)->ring;
    path.direct = place->direct;
    path.tail = rk_progress_of(place)->reserved;
    path.named = rk_from_lane(0, rk_log_length_to_name(ring)) ? RK_HEADER_NAMES_LOG : 0;
    path.sends = lane - 1 < RK_DOORBELL_WORDS - (path.named ? 0 : 1);
    path.to = ring->doorbell + lane;
    if (size <= RK_NARROW_BYTES && at < (size + 3) / 4)
        path.from = (const uint32_t *)out + at;
    if (path.named && lane == RK_DOORBELL_WORDS) {
        path.to = ring->doorbell + RK_DOORBELL_LOG_LENGTH;
        path.from = (const uint32_t *)&rk_block.log_length;
    }
    return path;
}

/* One thread. Says what kind of note the message gets. For RK_NOTE_REPLIED it turns the words of
 * the message into those of its reply. Word 0 takes the answer to the other lanes, with `above`. */
RK_INLINE uint32_t rk_compose_reply(uint32_t *words, const struct rk_reply_path &path,
                                    uint32_t size, uint32_t mark, int32_t result,
                                    rk_envelope output, uint32_t above)
{
    const uint32_t three = RK_MARK_EXTRAS & ~RK_HAS(RK_EXTRA_DEADLINE); /* two always fit */
    const bool fits = rk_fits_doorbell(size, three, size) | ((mark & three) != three);
    const uint32_t kind = rk_goes_direct(path.direct, mark, result, output) & fits ? RK_NOTE_REPLIED
                          : rk_goes_nowhere(path.direct, mark, result)             ? RK_NOTE_SILENT
                                                                                   : RK_NOTE_ROUTED;
    *(uint4 *)words = { kind | above,
                        rk_header_of(output.length, mark & path.direct.kept_marks) | path.named,
                        (uint32_t)output.key, (uint32_t)(output.key >> 32) };
    return kind;
}

/* One coalesced store, with no fence. */
template <uint32_t wide_stores>
RK_INLINE void rk_send_reply(struct rk_reply_path &path, const struct rk_placement *place,
                             uint32_t data, const char *out, uint32_t size)
{
    const uint32_t lane = rk_lane(), position = path.tail++;
    if (path.sends)
        rk_store_relaxed(path.to, rk_doorbell_word(position, data));
    if (wide_stores && rk_wide_words(size)) {
        const struct rk_ring_view *ring = &rk_routes_of(place)->ring;
#pragma unroll
        for (uint32_t at = 0; at != wide_stores; at++)
            if (rk_only(lane + at * RK_WARP < rk_wide_words(size)))
                rk_write_wide_word(ring->doorbell, position, lane + at * RK_WARP,
                                   ((const uint32_t *)out)[lane + at * RK_WARP]);
        rk_copy(rk_this_warp(), rk_payload(ring, position), out, size, rk_access_width(size));
    }
}

/* The keeper copies the reply into the ring from there. */
RK_INLINE void rk_keep_reply(struct rk_block &block, uint32_t piece, uint32_t data)
{
    if (rk_lane() < RK_DOORBELL_WORDS)
        block.replies[piece % RK_PIECES][rk_lane()] = data;
}

/* One thread, after a barrier of the warp. Pairs with the acquire in rk_count_finished(). */
RK_INLINE void rk_finish_lone_pieces(struct rk_block &block, uint32_t pieces)
{
    RK_RELEASE_SHARED(lone_finished, &block.lone_pieces, pieces);
}

/* A variant to measure: a pause lets the next poll find the next request. */
RK_INLINE void rk_pause_after_reply(void)
{
#ifdef RK_BET_PAUSE_NS
    for (const uint32_t began = rk_gpu_now_low(); rk_gpu_now_low() - began < RK_BET_PAUSE_NS;)
        ;
#endif
}

#endif
