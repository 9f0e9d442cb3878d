/* A shard's control records, and the clock that their watermarks drive. docs/event-time.md has the
 * rules as users see them.
 *
 * A tick from a sender or an actor is a watermark. An input holds the clock from its first
 * watermark, or from when the host knows that one will come, until it is idle or has ended. */
#ifndef RK_DEVICE_CLOCK_H
#define RK_DEVICE_CLOCK_H

#include "sweep.h"

/* A message of this input is late if it is older than this. Judging by the input's own promise too
 * keeps the verdict from depending on how far other inputs have come. */
RK_INLINE int64_t rk_late_before(const struct rk_shard_view *shard, const struct rk_input *input)
{
    return RK_MAX(shard->clock.time, input->watermark);
}

/* What a handler's call starts with. `late_before` is 0 for a hook. */
RK_INLINE uint8_t rk_time_flags(uint32_t hooks, int64_t time, int64_t late_before)
{
    const uint32_t timed = 1u << RK_CALL_tick | 1u << RK_CALL_expire | 1u << RK_CALL_timer;
    return (uint8_t)((time && time < late_before ? RK_CALL_IS_LATE : 0) |
                     (hooks & timed ? RK_CALL_COUNTS_LATE : 0) |
                     (hooks >> RK_CALL_timer & 1 ? RK_CALL_HAS_TIMER : 0));
}

RK_INLINE bool rk_call_counts_as_late(const struct rk_call *call)
{
    return (call->time_flags & RK_CALL_COUNTS_LATE) && (call->time_flags & RK_CALL_IS_LATE);
}

/* The ring by which a link holds the clock, or NULL. `*next` is the link's first, and moves on to
 * the next link's. The shards upstream all get the same watermarks, so one that looks idle is only
 * behind if a sibling holds the clock or has told of a later time. */
RK_INLINE const struct rk_input *rk_link_holder(const struct rk_input **next,
                                                const struct rk_input *end)
{
    const struct rk_input *input = *next, *lowest = NULL;
    int64_t highest = 0;
    bool holds = false;
    do {
        holds |= input->holds_clock;
        highest = RK_MAX(highest, input->watermark);
        if (!input->has_ended && (!lowest || input->watermark < lowest->watermark))
            lowest = input;
    } while (++input < end && input->continues_link);
    *next = input;
    return lowest && (holds || lowest->watermark < highest) ? lowest : NULL;
}

/* Finds the input that holds the clock, and returns the time that the inputs allow. If none holds
 * it, that is the newest watermark, whichever input was the last to let go. */
RK_INLINE int64_t rk_clock_survey(struct rk_shard_view *shard, const struct rk_input *inputs)
{
    const struct rk_input *end = inputs + (shard->open_inputs ? shard->input_count : 0);
    const struct rk_input *holder = NULL;
    uint32_t holders = 0;
    for (const struct rk_input *next = inputs; next < end;) {
        const struct rk_input *found = rk_link_holder(&next, end);
        holders += found != NULL;
        holder = found && (!holder || found->watermark < holder->watermark) ? found : holder;
    }
    shard->clock.holder = holder ? holder->ring.owner : NULL;
    shard->clock.is_shared = holders > 1 || (holders && shard->clock.is_shared);
    return holder ? holder->watermark : shard->clock.newest;
}

/* `report` is the shard's, as the caller addresses it. Each word stands alone. */
RK_INLINE void rk_clock_report(const struct rk_shard_view *shard, struct rk_report *report)
{
    rk_store_relaxed(&report->words[RK_REPORT_CLOCK], (uint64_t)shard->clock.time);
    rk_store_relaxed(&report->words[RK_REPORT_CLOCK_HOLDER], (uintptr_t)shard->clock.holder);
}

/* The rings from an ordered actor are read as one stream, so a watermark in one is that of all. */
RK_INLINE void rk_input_set_watermark(struct rk_input *input, int64_t time, bool holds_clock)
{
    struct rk_input *ring = input;
    do {
        ring->watermark = RK_MAX(ring->watermark, time);
        ring->holds_clock = holds_clock;
        ring->has_told_time = true;
        ring += ring->turn_step;
    } while (ring != input);
}

/* What the shard tells the actors that read it. */
RK_INLINE rk_envelope rk_clock_record(const struct rk_shard_view *shard)
{
    rk_envelope record = { (uint64_t)shard->clock.time, 0,
                           (uint32_t)(shard->clock.holder ? RK_RECORD_TICK : RK_RECORD_IDLE) };
    return record;
}

RK_INLINE bool rk_shard_feeds_actors(const struct rk_shard_view *shard,
                                     const struct rk_route *routes)
{
    for (uint32_t at = 0; at < shard->route_count; at++)
        if (rk_route_feeds_actor(routes + at))
            return true;
    return false;
}

/* After a tick, an idle record or the end of `input`. Returns the parts of the sweep that follows.
 */
RK_INLINE uint32_t rk_clock_move(struct rk_shard_view *shard, const struct rk_input *inputs,
                                 const struct rk_route *routes, struct rk_input *input,
                                 rk_envelope record)
{
    struct rk_clock *clock = &shard->clock;
    const uint32_t kind = record.mark & RK_MARK_KIND;
    const int64_t told = kind == RK_RECORD_END ? 0 : (int64_t)record.key;
    const bool was_idle = input->has_told_time && !input->holds_clock;
    const bool is_outdated = kind == RK_RECORD_IDLE && (int64_t)(input->held_at - input->next) >= 0;
    rk_input_set_watermark(input, told, kind == RK_RECORD_TICK || is_outdated);
    clock->is_used |= kind != RK_RECORD_END;
    clock->newest = RK_MAX(clock->newest, told);
    const int64_t allowed = rk_clock_survey(shard, inputs);
    const bool moves = allowed > clock->time;
    clock->time = RK_MAX(clock->time, allowed);

    /* Every tick of an actor's only ticking sender is a tick for its keys, whatever its time. An
     * actor with a timer takes no others, as its handlers would see two clocks. */
    const bool is_only_ticker =
        kind == RK_RECORD_TICK && !input->brings_only_watermarks && !was_idle && !clock->is_shared;
    const bool ticks =
        (moves || is_only_ticker) && !(shard->ticks_by_period && input->brings_only_watermarks);
    if (ticks) {
        shard->tick_time = moves ? clock->time : told;
        shard->tick_expires = shard->key_ttl_ns && !shard->ticks_by_period;
    }
    const uint8_t news = clock->holder ? RK_TOLD_HELD : RK_TOLD_IDLE;
    const bool has_news =
        moves || kind == RK_RECORD_IDLE || (shard->open_inputs && clock->told != news);
    clock->told = news;
    return (moves ? RK_SWEEP_TIMERS : 0) | (ticks ? RK_SWEEP_TICK : 0) |
           (has_news && rk_shard_feeds_actors(shard, routes) ? RK_SWEEP_WATERMARK : 0);
}

/* Consumes a record that steers. The caller has already copied new params. */
RK_INLINE void rk_shard_apply_control(struct rk_shard_view *shard, const struct rk_input *inputs,
                                      const struct rk_route *routes, struct rk_input *input,
                                      rk_envelope record)
{
    const uint32_t kind = record.mark & RK_MARK_KIND;
    uint32_t parts = 0;
    input->next++;
    if (kind == RK_RECORD_PARAMS) {
        shard->attached = false;
        shard->params_changed = true;
    } else if (input->is_timer) {
        shard->tick_time = (int64_t)record.key;
        shard->tick_expires = shard->key_ttl_ns;
        parts = RK_SWEEP_TICK;
    } else {
        if (kind == RK_RECORD_END) {
            rk_end_turns(input);
            input->has_ended = true;
            parts = --shard->open_inputs ? 0 : RK_SWEEP_ENDING;
        }
        parts |= rk_clock_move(shard, inputs, routes, input, record);
        rk_clock_report(shard, shard->report);
    }
    rk_sweep_begin(shard, parts);
}

#endif
