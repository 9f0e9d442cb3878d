/* How the first warp begins and ends a round, while it has the block to itself. */
#ifndef RK_DEVICE_GPU_ROUND_CUH
#define RK_DEVICE_GPU_ROUND_CUH

#include "fetch.cuh"
#include "front.cuh"
#include "keeper.cuh"

/* `room` is for how many records the readers have. */
RK_INLINE void rk_begin_round(const struct rk_launch &launch, struct rk_round round, uint32_t input,
                              uint32_t room)
{
    const uint32_t lane = rk_lane();
    static_assert((int)RK_PIECES == (int)RK_WARP, "each lane looks after one note");
    rk_block.finished[lane] = 0;
    if (lane < RK_MOST_FUSED)
        rk_block.handled[lane] = 0;
    if (!rk_first_lane())
        return;
    rk_block.round = round;
    rk_block.result = {};
    rk_block.front = { input };
    rk_block.front.next_input = RK_NO_INPUT;
    rk_block.front.chores_due = rk_next_chores(launch, rk_gpu_now());
    rk_block.closing = rk_block.last_waking = rk_block.placed = 0;
    rk_block.admitted = (uint64_t)RK_ADMIT_WITH_CARE << 32;
    rk_block.lone_pieces = rk_block.team_orders = rk_block.team_orders_run = 0;
    rk_block.chunks = 1;
    rk_block.gate = (uint64_t)room << 32;
    rk_block.last_input = input;
    if (round.kind == RK_ROUND_SWEEP) {
        struct rk_shard_view *shard = &round.place->shard;
        const uint32_t most = min(max(round.place->workers, 1u) * shard->batch_most,
                                  (uint32_t)(RK_WORKERS * RK_CHUNK));
        rk_block.planned_rows = rk_sweep_plan(shard, min(room, most), rk_block.due_rows);
    }
}

/* The whole block. A zombie can meet params from a sender that had no mailbox when it was launched.
 */
RK_INLINE void rk_fetch_params(void)
{
    const struct rk_input *input = rk_block.result.controlled;
    const struct rk_shard_view *shard = &rk_block.round.place->shard;
    if (input && input->mailbox &&
        (rk_block.result.control.mark & RK_MARK_KIND) == RK_RECORD_PARAMS)
        rk_fetch_rest(rk_this_block(), (char *)shard->params, (const char *)input->mailbox, 0,
                      RK_ROUND_UP(shard->params_size, 16));
}

/* One thread. */
RK_INLINE void rk_apply_round_result(void)
{
    struct rk_round_result &result = rk_block.result;
    struct rk_placement *place = rk_block.round.place;
    struct rk_shard_view *shard = &place->shard;
    if (result.halted)
        result.halter->halted = result.halted;
    if (rk_block.round.kind == RK_ROUND_ATTACH) {
        shard->attached = true;
        shard->attach_status = result.attach_status;
    } else if (rk_block.round.kind == RK_ROUND_SWEEP) {
        result.swept =
            rk_sweep_advance(shard, rk_block.due_rows, rk_block.planned_rows, rk_block.handled[0]);
    } else {
#pragma unroll 1
        for (uint32_t at = 0; at < rk_block.round.shards; at++) {
            rk_block.round.place[at].shard.steps += rk_block.handled[at];
            rk_block.round.place[at].shard.next_stamp += rk_block.front.dealt;
        }
        shard->steps += result.took_step;
        if (result.turned)
            rk_pass_turn(result.turned);
        if (result.controlled)
            rk_shard_apply_control(shard, rk_block.inputs + place->first_input, rk_routes_of(place),
                                   result.controlled, result.control);
        else if (result.took_step)
            rk_shard_make_room(shard);
    }
}

/* After a `part` of a sweep. A sweep holds back the credit for the record that began it, so that
 * whoever waits for that record waits for the sweep. */
RK_INLINE void rk_close_sweep_part(struct rk_placement *place, uint32_t part)
{
    const struct rk_shard_view *shard = &place->shard;
    const rk_envelope record =
        part == RK_SWEEP_END ? rk_envelope{ 0, 0, RK_RECORD_END } : rk_clock_record(shard);
#pragma unroll 1
    for (uint32_t at = rk_lane(); at < shard->route_count; at += RK_WARP) {
        struct rk_route *route = rk_routes_of(place) + at;
        if (part == RK_SWEEP_END ||
            (part == RK_SWEEP_WATERMARK && rk_route_takes_watermark(route))) {
            rk_write_envelope(&route->ring, (uint32_t)route->tail++, record);
            route->controls++;
        }
    }
    rk_rejoin();
    rk_announce(place, 1, true);
#pragma unroll 1
    for (uint32_t at = rk_lane(); !shard->sweep && at < shard->input_count; at += RK_WARP)
        rk_return_credit(&rk_block.inputs[place->first_input + at]);
}

/* What the next round starts from, for one shard that has had `handled` records. */
RK_INLINE void rk_reset_progress(struct rk_placement *place, uint32_t handled)
{
#pragma unroll 1
    for (uint32_t at = rk_lane(); at < place->shard.input_count; at += RK_WARP) {
        struct rk_input *input = &rk_block.inputs[place->first_input + at];
        input->dealt = input->next;
    }
#pragma unroll 1
    for (uint32_t at = rk_lane(); at < place->shard.route_count; at += RK_WARP) {
        rk_routes_of(place)[at].ordinal += handled;
        rk_progress_of(place)[at].reserved = (uint32_t)rk_routes_of(place)[at].tail;
    }
#pragma unroll 1
    for (uint32_t at = 0; (handled || rk_block.result.swept) && at < place->shard.route_count; at++)
        if (rk_routes_of(place)[at].ring.has_inline_record)
            rk_renew_tags(rk_routes_of(place) + at);
}

RK_INLINE void rk_end_round(void)
{
    const struct rk_round round = rk_block.round;
    const struct rk_round_result &result = rk_block.result;
    const struct rk_shard_view *shard = &round.place->shard;
    if (rk_first_lane()) {
        rk_apply_round_result();
        if (round.kind == RK_ROUND_MESSAGES) {
            const int32_t more = 2 * rk_block.front.chunked - rk_block.front.dealt;
            round.place->burstiness =
                min(max((int32_t)round.place->burstiness + more, 0), RK_BURSTY);
            rk_block.plan->hot = rk_block.front.input;
        }
        if (round.kind != RK_ROUND_MESSAGES || result.took_step ||
            rk_block.handled[0] != rk_block.front.dealt_at_chores)
            rk_block.last_active = rk_gpu_now();
    }
    rk_converge();
    /* The keeper has reported its pieces. A report also tells a checkpoint of a change, and its
     * barriers show the other lanes a sweep or a halt that the first lane has just recorded. */
    if (round.kind != RK_ROUND_MESSAGES || result.took_step || result.halted || result.logged_entry)
        rk_report_round();
    if (result.swept && (!shard->sweep || result.swept == RK_SWEEP_WATERMARK)) {
        rk_close_sweep_part(round.place, result.swept);
    } else if (result.controlled && !shard->sweep) {
        rk_announce(round.place, 1, true);
        if (rk_first_lane())
            rk_return_credit(result.controlled);
    }
    RK_WARP_SYNC(round_announced);
#pragma unroll 1
    for (uint32_t at = 0; at < round.shards; at++)
        rk_reset_progress(round.place + at,
                          round.kind == RK_ROUND_ATTACH ? 0 : rk_block.handled[at]);
}

#endif
