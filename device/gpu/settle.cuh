/* What follows from the results of a batch, other than routing: halting, dead letters, backlogs,
 * spans and counts. One warp does it, in the order of the pieces. */
#ifndef RK_DEVICE_GPU_SETTLE_CUH
#define RK_DEVICE_GPU_SETTLE_CUH

#include "backlog.cuh"

/* Relaxed: a chunk that has to see it does so through a turn. */
RK_INLINE void rk_close_round(void)
{
    rk_store_shared(&rk_block.closing, 1u);
}

/* One thread, for a control record. It is taken when the round has ended. */
RK_INLINE void rk_defer_control(struct rk_input *input, rk_envelope record)
{
    rk_block.result.controlled = input;
    rk_block.result.control = record;
    rk_block.result.took_step = true;
}

/* One thread, for the stage's first message, which has found the table full. False if the message
 * stays in its ring. */
RK_INLINE bool rk_turn_away(struct rk_shard_view *shard, struct rk_stage *stage)
{
    stage->refused_length = stage->envelopes->length;
    stage->events[0] = rk_shard_turn_away(shard, stage->envelopes, stage->results);
    rk_block.result.took_step = stage->events[0] == RK_SKIP_UNCOUNTED;
    return stage->events[0] != RK_SKIP_UNCOUNTED;
}

/* One thread. */
RK_INLINE void rk_note_span(struct rk_shard_view *shard, uint64_t sent, uint64_t began, uint64_t ns,
                            uint64_t reduce_ns)
{
    rk_span_write(&shard->meter.spans, &shard->report->spans, sent, began, ns, reduce_ns,
                  rk_load_shared(&rk_block.clock_offset) | 1);
}

/* `dead` has a bit for each message from `first` on. */
RK_INLINE void rk_post_dead_letters(const struct rk_batch_in_hand &batch, uint32_t first,
                                    uint32_t dead)
{
    struct rk_dead_letters *letters = &batch.place->shard.dead_letters;
    const struct rk_stage *stage = batch.stage;
    const uint32_t stride = batch.input->ring.stride;
    bool posted = false;
    if (rk_first_lane())
        rk_dead_letters_refresh(letters);
    RK_WARP_SYNC(letter_room_known); /* every lane writes over what the host has read */
#pragma unroll 1
    for (; dead; dead &= dead - 1) {
        const uint32_t at = first + rk_lowest(dead);
        rk_envelope record = stage->envelopes[at];
        if (rk_only(record.mark & RK_MARK_KIND))
            record.length = stage->refused_length;
        struct rk_dead_record *letter = NULL;
        if (rk_first_lane() && (letter = rk_dead_letters_add(letters)))
            rk_dead_record_fill(letter, record, batch.input->port, stage->results[at],
                                stage->extras[RK_EXTRA_TAG][at], stage->extras[RK_EXTRA_TIME][at]);
        letter = (struct rk_dead_record *)rk_from_lane(0, (unsigned long long)letter);
        posted = posted || letter;
        if (letter)
            rk_copy(rk_this_warp(), letter + 1, batch.in + (size_t)at * stride, record.length,
                    rk_access_width(stride));
    }
    RK_WARP_REJOIN(letters_written);
    if (rk_first_lane() && posted) {
        RK_FENCE_FOR_HOST(
            letters_posted); /* pairs with the acquire in rk_shard_dead_letters_posted() */
        rk_store_relaxed(&letters->box->posted, rk_dead_letters_word(letters));
    }
    rk_converge();
}

/* When the handlers of a batch ran. */
struct rk_timing {
    uint64_t began, ns, reduce_ns;
};

/* Cuts the batch after a message that halts the shard. Those behind it have run too, but stay in
 * their ring. Returns the tally for its note. */
RK_INLINE struct rk_tally rk_settle(struct rk_batch_in_hand &batch, struct rk_timing timing)
{
    struct rk_shard_view *shard = &batch.place->shard;
    const struct rk_stage *stage = batch.stage;
    const bool are_messages = rk_block.round.kind == RK_ROUND_MESSAGES;
    struct rk_tally tally = { timing.ns };
#pragma unroll 1
    for (uint32_t first = 0; first < batch.count; first += RK_WARP) {
        const uint32_t at = first + rk_lane();
        uint32_t event = RK_SKIP_UNCOUNTED;
        int32_t result = 0;
        if (rk_only(at < batch.count)) {
            event = stage->events[at];
            result = stage->results[at];
        }
        const uint32_t erred = rk_ballot(event < RK_CALL_COUNT && result < 0);
        if (erred && rk_uniform(shard->halts)) {
            batch.count = first + rk_lowest(erred) + 1;
            event = at < batch.count ? event : (uint32_t)RK_SKIP_UNCOUNTED;
            if (rk_only(at + 1 == batch.count)) {
                rk_block.result.halted = 0u - (uint32_t)result;
                rk_block.result.halter = shard;
                rk_close_round();
            }
            rk_converge();
        }
        const bool ran = event < RK_CALL_COUNT;
        const uint32_t failed = rk_ballot(event == RK_SKIP_FAILED || (ran && result < 0));
        const uint32_t dropped = rk_ballot(event == RK_SKIP_DROPPED);
        if (failed)
            tally.last_error = 0u - (uint32_t)rk_from_lane(31 - __clz(failed), result);
        tally.failed += __popc(failed);
        if (!are_messages)
            continue;
        if (dropped) /* a batch's drops have one cause */
            tally.cause_of_drops = rk_from_lane(rk_lowest(dropped), result);
        if (failed | dropped)
            rk_post_dead_letters(batch, first, failed | dropped);
        tally.processed += __popc(rk_ballot(ran) & ~failed);
        tally.dropped += __popc(dropped);
        uint32_t traced =
            rk_ballot(rk_only(ran) && (stage->envelopes[at].mark & RK_HAS(RK_EXTRA_SENT)) &&
                      rk_is_traced(stage->extras[RK_EXTRA_SENT][at]));
        for (; traced; traced &= traced - 1) {
            if (rk_first_lane())
                rk_note_span(shard, stage->extras[RK_EXTRA_SENT][first + rk_lowest(traced)],
                             timing.began, timing.ns, timing.reduce_ns);
            rk_converge();
        }
    }
    if (RK_UNLIKELY(rk_uniform(shard->unread_ports && rk_block.round.kind != RK_ROUND_ATTACH)))
        rk_keep_unread_outputs(batch);
    if (!rk_first_lane() || !batch.count)
        return tally;
    if (rk_block.round.kind == RK_ROUND_ATTACH) {
        rk_block.result.attach_status = min(stage->results[0], 0);
    } else if (batch.input->turn_step && (stage->envelopes[batch.count - 1].mark & RK_MARK_TURN)) {
        rk_block.result.turned = batch.input;
        rk_close_round();
    }
    return tally;
}

RK_INLINE void rk_describe_piece(struct rk_note *note, enum rk_note_kind kind, uint32_t input,
                                 uint32_t count, uint32_t bytes_in, uint32_t changed_row)
{
    *(uint4 *)note = { input, changed_row, count << 16 | kind, bytes_in };
}

/* One thread. The caller then releases the piece to the keeper. */
RK_INLINE struct rk_note *rk_write_note(struct rk_note *note, enum rk_note_kind kind,
                                        uint32_t input, uint32_t count, uint32_t bytes_in,
                                        uint32_t changed_row, uint64_t began, uint64_t ended)
{
    rk_describe_piece(note, kind, input, count, bytes_in, changed_row);
    *(ulonglong2 *)&note->began = { began, ended };
    return note;
}

#endif
