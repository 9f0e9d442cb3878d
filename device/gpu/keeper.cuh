/* The keeper warp retires finished pieces in order. It counts them, fences, and publishes indices,
 * credits and statistics, so that none of that delays the next message. */
#ifndef RK_DEVICE_GPU_KEEPER_CUH
#define RK_DEVICE_GPU_KEEPER_CUH

#include "routing.cuh"
#include "signals.cuh"

/* A keeper that never catches up still reports this often. */
enum : uint64_t { RK_REPORT_NS = 100000 };
/* One that has nothing to retire looks for progress this often. */
enum : uint32_t { RK_NAPS_TO_BEAT = 256 };

RK_INLINE void rk_refresh_room(struct rk_route *route, uint32_t wanted)
{
    /* Pairs with the release in rk_ring_give_back() or rk_return_credit(): the consumer has read
     * the slots that we shall write. One that took an inline record may be ahead of the tail, and
     * another process may write any position. Room that was promised must never be taken back. */
    if (rk_room(&route->ring, route->tail, route->consumed) >= wanted)
        return;
    const uint64_t consumed = RK_ACQUIRE(credit_read, route->ring.consumed);
    if ((int64_t)(consumed - route->consumed) > 0)
        route->consumed = (int64_t)(consumed - route->tail) > 0 ? route->tail : consumed;
}

/* One warp. How many more messages are sure to find room for their outputs, so that no handler ever
 * waits. A ring that looks more than half full is asked. */
RK_INLINE uint32_t rk_messages_with_room(const struct rk_placement *place)
{
    const uint32_t max_outputs = place->shard.max_outputs;
    uint32_t room = 1u << 30;
#pragma unroll 1
    for (uint32_t at = rk_lane(); at < place->shard.route_count; at += RK_WARP) {
        struct rk_route *route = rk_routes_of(place) + at;
        rk_refresh_room(route, max(route->ring.capacity / 2 + 1, max_outputs));
        room =
            min(room, RK_KEEPS(room_checked) ? rk_room(&route->ring, route->tail, route->consumed)
                                             : route->ring.capacity);
    }
    rk_rejoin();
    room = rk_warp_min(room);
    return rk_uniform(max_outputs == 1) ? room : room / max_outputs;
}

/* One warp: shows the consumers how far the routes of `shards` shards have got. The fences also
 * release the reads of the input, for rk_return_credit(). Neighbours on the GPU hear first, as they
 * need not wait for the slow fence. */
RK_INLINE void rk_announce(const struct rk_placement *place, uint32_t shards, bool owes_host)
{
    struct rk_route *first = rk_routes_of(place) + rk_lane();
    const struct rk_route *end =
        rk_routes_of(place + shards - 1) + place[shards - 1].shard.route_count;
    bool owes_gpu = false;
#pragma unroll 1
    for (const struct rk_route *route = first; route < end; route += RK_WARP) {
        owes_gpu |= route->ring.medium == RK_RING_ON_DEVICE;
        owes_host |= route->ring.medium == RK_RING_FROM_DEVICE;
    }
    owes_host = rk_any(owes_host);
    if (rk_any(owes_gpu) || !owes_host) {
        /* Pairs with the acquires in rk_absorb_poll(), rk_scan_inputs() and rk_await_move_order().
         */
        RK_FENCE_FOR_GPU(hop_announced);
#pragma unroll 1
        for (const struct rk_route *route = first; route < end; route += RK_WARP)
            if (route->ring.medium == RK_RING_ON_DEVICE)
                rk_store_relaxed(route->ring.doorbell, route->tail);
    }
    rk_converge(); /* or the lanes might pay for a fence each */
    if (owes_host)
        RK_FENCE_FOR_HOST(outputs_announced); /* pairs with the acquire in rk_ring_visible() */
#pragma unroll 1
    for (struct rk_route *route = first; route < end; route += RK_WARP) {
        if (const uint64_t controls = rk_load_relaxed(&route->controls)) /* only counted */
            rk_store_relaxed(route->ring.controls, controls);
        rk_store_relaxed(route->ring.shown_index, route->tail);
    }
}

/* After rk_announce(). Pairs with the acquire in rk_ring_device_credit() or rk_refresh_room(). */
RK_INLINE void rk_return_credit(const struct rk_input *input)
{
    rk_store_relaxed(input->ring.consumed, input->next);
    if (input->ring.medium == RK_RING_ON_DEVICE)
        rk_store_relaxed(input->ring.shown_consumed, input->next);
}

/* One warp. The depth is that of `input`. */
RK_INLINE void rk_write_report(struct rk_placement *place, const struct rk_input *input)
{
    struct rk_shard_view *shard = &place->shard;
    const uint32_t lane = rk_lane();
    if (rk_first_lane()) {
        const struct rk_route *route = rk_routes_of(place);
        shard->meter.batches++;
        rk_shard_compose_report(
            shard, rk_records_between(input->next, rk_load_relaxed(&input->index)),
            shard->route_count ? rk_records_between(route->consumed, route->tail) : 0,
            rk_block.report);
    }
    RK_WARP_SYNC(report_composed);
    if (lane < RK_REPORT_WORDS)
        rk_store_relaxed(&shard->report->words[lane], rk_block.report[lane]);
    if (shard->tiles && lane < RK_ALL_TILE_WORDS) /* only counted */
        rk_store_relaxed(&shard->report->tiles[lane], rk_load_relaxed(&shard->tiles[lane]));
    RK_WARP_SYNC(report_read);
}

/* A receiver that looks late, or sleeps, finds a lone reply in the ring like any other record. The
 * front has written a wide payload there itself. Returns the bytes of the record. */
RK_INLINE uint32_t rk_copy_reply_to_ring(const struct rk_route *route, const uint32_t *words)
{
    const struct rk_ring_view *ring = &route->ring;
    const uint32_t lane = rk_lane(), position = (uint32_t)route->tail;
    rk_envelope record = rk_doorbell_envelope(words);
    record.mark &= ~RK_HEADER_NAMES_LOG;
    if (lane == 0)
        rk_write_envelope(ring, position, record);
    if (lane < RK_EXTRA_DEADLINE)
        rk_copy_inline_extra(ring, position, words, record.mark, lane);
    if (!rk_wide_words(ring->stride))
        rk_copy(rk_this_warp(), rk_payload(ring, position), words + RK_DOORBELL_DATA, record.length,
                ring->stride % 4 ? 1 : 4);
    return sizeof record + record.length;
}

/* One piece, or several dense ones from one input, taken together. */
struct rk_step {
    uint32_t pieces, records, bytes_in;
    uint64_t began, ended;
    struct rk_tally tally;
    uint32_t processed;
};

/* Lanes run side by side, so each message took as long as the slowest chunk's handlers. */
RK_INLINE struct rk_step rk_sum_dense_notes(uint32_t first, uint32_t finished)
{
    const struct rk_note *head = &rk_block.notes[first % RK_PIECES];
    const struct rk_note *mine = &rk_block.notes[(first + rk_lane()) % RK_PIECES];
    struct rk_step step = {};
    step.pieces = rk_lowest(~rk_ballot(rk_only(rk_lane() < finished) &&
                                       mine->kind == RK_NOTE_DENSE && mine->input == head->input));
    uint32_t records = 0, bytes = 0, ns = 0;
    if (rk_only(rk_lane() < step.pieces)) {
        records = mine->count;
        bytes = mine->bytes_in;
        ns = (uint32_t)min(mine->tally.handler_ns, (uint64_t)UINT32_MAX);
    }
    step.processed = step.records = rk_warp_sum(records);
    step.bytes_in = rk_warp_sum(bytes);
    step.tally.handler_ns = rk_warp_max(ns);
    step.began = head->began;
    step.ended = rk_block.notes[(first + step.pieces - 1) % RK_PIECES].ended;
    return step;
}

/* One thread. Every record that a shard takes, and every hook that it runs, is counted here. */
RK_INLINE void rk_count_step(struct rk_placement *place, struct rk_input *input,
                             const struct rk_step &step)
{
    struct rk_meter *meter = &place->shard.meter;
    const uint64_t from = max(step.began, rk_block.busy_until);
    rk_block.busy_until = max(from, step.ended);
    meter->busy_ns += rk_block.busy_until - from;
    meter->bytes_out += step.tally.bytes_out;
    rk_block.handled[place - rk_block.round.place] += step.records;
    if (RK_UNLIKELY(step.tally.last_error | step.tally.dropped)) {
        meter->last_error = step.tally.last_error ? step.tally.last_error : meter->last_error;
        (rk_block.round.kind == RK_ROUND_MESSAGES ? meter->failed : meter->failed_hooks) +=
            step.tally.failed;
        rk_shard_count_drops(&place->shard, step.tally.dropped, step.tally.cause_of_drops);
    }
    if (rk_block.round.kind != RK_ROUND_MESSAGES)
        return;
    rk_store_relaxed(&input->next, input->next + step.records); /* for rk_check_untrusted() */
    meter->bytes_in += input->ring.medium == RK_RING_TO_DEVICE ? step.bytes_in : 0;
    meter->processed += step.processed;
    meter->fast += rk_block.round.stays ? step.processed : 0;
    if (!step.processed)
        return;
    const uint32_t bucket = rk_meter_time(meter, step.tally.handler_ns, step.processed);
    rk_store_relaxed(&place->shard.report->buckets[bucket],
                     place->buckets[bucket] += step.processed);
}

/* One thread, for a lone message or a team's call that is not counted yet. Returns the marks for
 * rk_table_list_change(). */
RK_INLINE uint32_t rk_mark_row_used(struct rk_placement *place, uint32_t row)
{
    struct rk_shard_view *shard = &place->shard;
    uint32_t *bits = shard->table.changed_bits;
    const uint32_t marks = bits ? rk_table_mark_change(bits, row) : UINT32_MAX;
    if (rk_shard_evicts(shard) && rk_block.round.kind == RK_ROUND_MESSAGES)
        rk_row_note_use(&shard->table, row,
                        shard->next_stamp + rk_block.handled[place - rk_block.round.place]);
    return marks;
}

/* Retires the piece `first`, and maybe more of the `finished` ones. Returns how many. */
RK_INLINE uint32_t rk_retire(uint32_t first, uint32_t finished)
{
    const uint32_t slot = first % RK_PIECES;
    const struct rk_note *note = &rk_block.notes[slot];
    const uint32_t kind = note->kind;
    struct rk_input *input = &rk_block.inputs[note->input];
    struct rk_placement *place = &rk_block.shards[input->shard];
    struct rk_route *routes = rk_routes_of(place);
    struct rk_step step = {
        1, note->count, note->bytes_in, note->began, note->ended, { note->ended - note->began }, 1
    };
    if (kind == RK_NOTE_DENSE) {
        step = rk_sum_dense_notes(first, finished);
        step.tally.bytes_out = step.records * (sizeof(rk_envelope) + routes->ring.stride);
    } else if (kind == RK_NOTE_REPLIED) {
        step.tally.bytes_out = rk_copy_reply_to_ring(routes, rk_block.replies[slot]);
        RK_WARP_SYNC(reply_copied);
    } else if (kind == RK_NOTE_ROUTED) {
        step.tally = note->tally;
        step.processed = step.tally.processed;
#pragma unroll 1
        for (uint32_t at = rk_lane(); at < place->shard.route_count; at += RK_WARP)
            routes[at].tail += rk_progress_of(place)[at].after[slot] - (uint32_t)routes[at].tail;
        rk_converge();
    }
    if (rk_first_lane()) {
        if (kind != RK_NOTE_ROUTED && kind != RK_NOTE_SILENT) {
            routes->tail += step.records;
            if (kind == RK_NOTE_FORWARDED)
                routes->consumed = routes->tail;
            if (routes->ring.medium != RK_RING_FROM_DEVICE)
                step.tally.bytes_out = 0;
        }
        const uint32_t row = note->changed_row;
        const uint32_t marks = row == RK_NO_ROW ? UINT32_MAX : rk_mark_row_used(place, row);
        rk_count_step(place, input, step); /* while the marks are on their way from L2 */
        rk_table_list_change(&place->shard.table, row, marks);
        if (place == rk_block.round.place)
            rk_block.last_input = note->input;
    }
    RK_WARP_REJOIN(piece_retired);
    return step.pieces;
}

/* How many pieces in a row are finished, from `first` on. */
RK_INLINE uint32_t rk_count_finished(uint32_t first)
{
    const uint32_t piece = first + rk_lane();
    /* These pair with the releases in rk_finish_chunk() and rk_finish_lone_pieces(). The first
     * lane's reading of the latter counts, as the pieces of one fused message belong together. */
    const uint32_t chunk = RK_ACQUIRE_SHARED(chunk_seen, &rk_block.finished[piece % RK_PIECES]);
    const uint32_t lone = rk_from_lane(0, RK_ACQUIRE_SHARED(lone_seen, &rk_block.lone_pieces));
    return rk_lowest(~rk_ballot(chunk == piece + 1 || piece < lone));
}

RK_INLINE void rk_report_round(void)
{
#pragma unroll 1
    for (uint32_t at = 0; at < rk_block.round.shards; at++) {
        struct rk_placement *place = rk_block.round.place + at;
        rk_write_report(place, &rk_block.inputs[at ? place->first_input : rk_block.last_input]);
    }
    if (rk_first_lane()) {
        rk_block.reported_at = rk_block.busy_until;
    }
    rk_converge();
}

/* Retires all that is finished, up to `most` pieces. False if nothing was. */
RK_INLINE bool rk_keep_once(uint32_t &retired, uint32_t most = RK_PIECES)
{
    const uint32_t finished = min(rk_count_finished(retired), most);
    if (!finished)
        return false;
    RK_WARP_SYNC(notes_seen);
    const struct rk_round &round = rk_block.round;
    const struct rk_input *credited =
        rk_only(rk_lane() < finished && round.kind == RK_ROUND_MESSAGES)
            ? &rk_block.inputs[rk_block.notes[(retired + rk_lane()) % RK_PIECES].input]
            : NULL;
#pragma unroll 1
    for (uint32_t left = finished; left;) {
        const uint32_t pieces = rk_retire(retired, left);
        retired += pieces;
        left -= pieces;
    }
    rk_announce(round.place, round.shards, credited && credited->ring.medium == RK_RING_TO_DEVICE);
    if (credited)
        rk_return_credit(credited);
    const uint32_t room = rk_messages_with_room(round.place + round.shards - 1);
    RK_WARP_SYNC(room_known);
    if (rk_first_lane()) /* pairs with the acquires in rk_read_gate() and rk_poll() */
        RK_RELEASE_SHARED(gate_moved, &rk_block.gate,
                          (uint64_t)(rk_block.handled[0] + room) << 32 | retired);
    rk_converge();
    return true;
}

/* The front may be in a handler itself, so it is the keeper that answers rk_show_progress(). */
RK_INLINE void rk_beat_on_progress(const struct rk_launch &launch)
{
    if (rk_first_lane() && rk_load_shared(&rk_block.progressed)) {
        rk_store_shared(&rk_block.progressed, 0u);
        rk_write_beat(launch, rk_gpu_now());
    }
    rk_rejoin();
}

/* For a lane actor, whose keeper has nothing else to do. It reports whenever it has caught up. */
RK_INLINE void rk_keep(const struct rk_launch &launch)
{
    uint32_t retired = 0, naps = 0;
    bool owes_report = false;
    rk_rejoin();
    for (;;) {
        const bool is_over = rk_all(rk_load_shared(&rk_block.last_waking));
        const bool has_retired = rk_keep_once(retired);
        owes_report |= has_retired;
        if (owes_report &&
            (!has_retired || rk_any(rk_first_lane() &&
                                    rk_block.busy_until - rk_block.reported_at >= RK_REPORT_NS))) {
            rk_report_round();
            owes_report = false;
        } else if (is_over) {
            return;
        } else if (has_retired) {
            naps = 0;
        } else {
            __nanosleep(RK_SPIN_NS);
            if (RK_UNLIKELY(++naps % RK_NAPS_TO_BEAT == 0))
                rk_beat_on_progress(launch);
        }
    }
}

#endif
