/* A shard, and the decisions that a SIMD worker and a thread block must take alike. */
#ifndef RK_DEVICE_SHARD_H
#define RK_DEVICE_SHARD_H

#include <rk/graph.h>

#include "backlog.h"
#include "eviction.h"
#include "meter.h"
#include "route.h"
#include "type.h"
#include "untrusted.h"

/* The parts of a sweep, in the order in which they run; see sweep.h. */
enum rk_sweep {
    RK_SWEEP_TIMERS = 1,      /* those that the clock has passed */
    RK_SWEEP_TICK = 2,        /* each key's tick or expiry */
    RK_SWEEP_WATERMARK = 4,   /* tells the actors that read the shard of its clock */
    RK_SWEEP_LAST_TIMERS = 8, /* all that are left */
    RK_SWEEP_END = 16,
    RK_SWEEP_EVICT = 32,
    RK_SWEEP_ENDING = RK_SWEEP_LAST_TIMERS | RK_SWEEP_END
};

/* Whether the actors that read a shard take it to hold their clocks. */
enum rk_told { RK_TOLD_IDLE, RK_TOLD_HELD, RK_TOLD_UNKNOWN };

/* Event time; see clock.h. */
struct rk_clock {
    int64_t time;
    int64_t newest;         /* watermark that any input has brought */
    struct rk_ring *holder; /* of the input that holds it back; or NULL if none does */
    bool is_shared;         /* two links have held it at once, and it has been held ever since */
    bool is_used;           /* an input has brought a tick or an idle record */
    uint8_t told;           /* an enum rk_told */
};

/* In place of a handler's errno: the shard waits for the supervisor to enlarge its table. */
#define RK_HALTED_TO_GROW UINT32_MAX

/* Pointers are those of the side that runs the shard. */
struct rk_shard_view {
    uint32_t type, actor_id;
    uint32_t kind, hooks, when_full;
    uint32_t max_outputs;
    uint32_t out_sizes[RK_MAX_PORTS];
    uint32_t batch_most;
    uint32_t params_size;
    int64_t key_ttl_ns;
    void *params, *scratch, *local;
    void *const *buffers;
    struct rk_report *report;
    uint64_t *tiles; /* NULL while the profiler is off */
    uint32_t input_count, route_count;

    struct rk_table table;
    struct rk_meter meter;
    struct rk_clock clock;
    int64_t tick_time;
    int64_t firing_time; /* of the timers that a sweep is firing */
    uint32_t sweep;      /* the parts that are left of it, or 0 */
    uint32_t sweep_row, sweep_end;
    bool is_at_due_row;   /* a search of an index has stopped at `sweep_row` for lack of room */
    bool tick_expires;    /* the last tick is of the clock that lifetimes go by */
    bool ticks_by_period; /* it has `tick_ns`, and lifetimes go by that */
    uint32_t most_keys;   /* that its table may grow to */
    uint32_t evictions;   /* so far, modulo the table's capacity */
    uint64_t next_stamp;  /* above every row's; see eviction.h */
    uint32_t open_inputs; /* whose end is still to come; the timer's is not among them */
    int32_t attach_status;
    bool attached, ended;
    bool halts;      /* at a handler's error, until the supervisor has applied the policy */
    uint32_t halted; /* that error's errno, RK_HALTED_TO_GROW, or 0 */
    struct rk_dead_letters dead_letters;
    uint32_t unread_ports; /* a bit for each that has a backlog */
    struct rk_backlog backlogs[RK_MAX_PORTS];

    /* For failover. A step takes one record, or else makes room in the table for it. */
    uint32_t steps, log_entry;
    uint64_t saved_epoch, saved_batches;
    bool params_changed;
};

RK_INLINE void rk_shard_forget_changes(struct rk_shard_view *shard)
{
    shard->saved_batches = shard->meter.batches;
    shard->params_changed = false;
    shard->table.changed = 0;
    shard->table.least_freed = shard->table.freed;
    shard->table.least_listed = shard->table.listed;
}

RK_INLINE bool rk_shard_has(const struct rk_shard_view *shard, int event)
{
    return shard->hooks >> event & 1;
}

RK_INLINE bool rk_shard_evicts(const struct rk_shard_view *shard)
{
    return shard->when_full == RK_TABLE_EVICT;
}

/* A tick that only looks for expired keys leaves the others as they were. */
RK_INLINE bool rk_shard_call_changes_row(const struct rk_shard_view *shard, uint32_t event)
{
    return event != RK_CALL_tick || rk_shard_has(shard, RK_CALL_tick);
}

/* The event for a record that does not steer, or why no handler sees it and with what result. */
RK_INLINE uint32_t rk_shard_admit(const struct rk_shard_view *shard, uint32_t port,
                                  rk_envelope record, bool expired, int32_t *result)
{
    if ((record.mark & RK_MARK_KIND) != RK_RECORD_MESSAGE) {
        *result = (int32_t)(0u - record.length);
        return RK_SKIP_UNCOUNTED;
    }
    *result = expired ? -ETIME : shard->attach_status;
    if (*result)
        return expired ? RK_SKIP_DROPPED : RK_SKIP_FAILED;
    return port;
}

/* Applies the policy to a message that found the table full. RK_SKIP_UNCOUNTED means that it stays
 * in its ring, and that rk_shard_make_room() is to follow. */
RK_INLINE uint32_t rk_shard_turn_away(struct rk_shard_view *shard, rk_envelope *copy,
                                      int32_t *result)
{
    *result = -ENOSPC;
    if (rk_table_reclaim(&shard->table) || shard->table.capacity < shard->most_keys ||
        rk_shard_evicts(shard))
        return RK_SKIP_UNCOUNTED;
    if (shard->when_full == RK_TABLE_DROP)
        return RK_SKIP_DROPPED;
    copy->mark |= RK_RECORD_REFUSAL;
    copy->length = shard->actor_id;
    return RK_SKIP_FAILED;
}

/* Once every earlier message has stamped its row. */
RK_INLINE void rk_shard_make_room(struct rk_shard_view *shard)
{
    if (rk_table_room(&shard->table))
        return;
    if (shard->table.capacity < shard->most_keys) {
        shard->halted = RK_HALTED_TO_GROW;
        return;
    }
    shard->sweep = RK_SWEEP_EVICT;
    shard->sweep_row = rk_table_idlest_row(&shard->table, shard->evictions);
    shard->sweep_end = shard->sweep_row + 1;
    shard->evictions = shard->evictions + 1 < shard->table.capacity ? shard->evictions + 1 : 0;
}

/* `result` is that of the messages, which says why. */
RK_INLINE void rk_shard_count_drops(struct rk_shard_view *shard, uint32_t messages, int32_t result)
{
    shard->meter.dropped += messages;
    *(result == -ETIME ? &shard->meter.expired : &shard->meter.turned_away) += messages;
}

/* Fails a handler that emitted more, or longer, than it declared. Without `outputs`, no length was
 * set. */
RK_INLINE int32_t rk_shard_settle_at_most(const struct rk_shard_view *shard, uint32_t max_outputs,
                                          int32_t result, const rk_envelope *outputs)
{
    if (result > (int32_t)max_outputs)
        return -EOVERFLOW;
    for (int32_t at = 0; outputs && at < result && at < (int32_t)max_outputs; at++)
        if (outputs[at].length > shard->out_sizes[outputs[at].mark])
            return -EMSGSIZE;
    return result;
}

RK_INLINE int32_t rk_shard_settle(const struct rk_shard_view *shard, int32_t result,
                                  const rk_envelope *outputs)
{
    return rk_shard_settle_at_most(shard, shard->max_outputs, result, outputs);
}

RK_INLINE void rk_shard_begin_call(const struct rk_shard_view *shard, uint32_t event,
                                   rk_envelope input, int64_t time, rk_envelope *outputs,
                                   struct rk_call *call)
{
    call->key = input.key;
    call->time = time;
    call->length = input.length;
    call->port = event < RK_MAX_PORTS ? event : 0;
    call->outputs = outputs;
    call->scratch = shard->scratch;
    call->local = shard->local;
    call->buffers = shard->buffers;
    call->max_outputs = shard->max_outputs;
    call->forget = event == RK_CALL_expire;
    call->shaped = false;
    call->time_flags = 0;
#if RK_ON_GPU
    call->block = 0;
    call->blocks = 1;
    call->board = NULL;
#else
    call->lacks_scratch = call->lacks_local = false;
    call->probe = NULL;
#endif
    call->tiles = shard->tiles;
    call->operations = call->bytes = call->reduce_began = 0;
}

/* For whichever one thread speaks for the shard. */
RK_INLINE void rk_shard_count_work(struct rk_shard_view *shard, uint64_t operations, uint64_t bytes)
{
    if (!(operations | bytes))
        return;
    shard->meter.operations += operations;
    shard->meter.work_bytes += bytes;
}

/* On the GPU, handlers go on adding to the counts that are loaded as relaxed here. */
RK_INLINE void rk_shard_compose_report(const struct rk_shard_view *shard, uint32_t input_depth,
                                       uint32_t output_depth, uint64_t *words)
{
    const struct rk_meter *meter = &shard->meter;
    const uint64_t operations = rk_load_relaxed(&meter->operations); /* first, so they overlap */
    const uint64_t work_bytes = rk_load_relaxed(&meter->work_bytes);
    const uint64_t late = rk_load_relaxed(&meter->late);
    words[RK_REPORT_PROCESSED] = meter->processed;
    words[RK_REPORT_DROPPED] = meter->dropped;
    words[RK_REPORT_TOTAL_US] = meter->total_ns / 1000;
    words[RK_REPORT_MIN_US] = meter->min_ns == UINT64_MAX ? UINT64_MAX : meter->min_ns / 1000;
    words[RK_REPORT_MAX_US] = meter->max_ns / 1000;
    words[RK_REPORT_DEPTHS] = (uint64_t)output_depth << 32 | input_depth;
    words[RK_REPORT_ERROR] = meter->batches << 32 | meter->last_error;
    words[RK_REPORT_CHECKSUM] = rk_block_checksum(words);
    words[RK_REPORT_FAILED] = meter->failed;
    words[RK_REPORT_MAX_NS] = meter->max_ns;
    words[RK_REPORT_KEYS] = rk_load_relaxed(&shard->table.count);
    words[RK_REPORT_BYTES_IN] = meter->bytes_in;
    words[RK_REPORT_BYTES_OUT] = meter->bytes_out;
    words[RK_REPORT_ENDED] = shard->ended;
    words[RK_REPORT_HALTED] = shard->halted;
    words[RK_REPORT_BUSY_NS] = meter->busy_ns;
    words[RK_REPORT_EXPIRED] = meter->expired;
    words[RK_REPORT_TURNED_AWAY] = meter->turned_away;
    words[RK_REPORT_OPERATIONS] = operations;
    words[RK_REPORT_WORK_BYTES] = work_bytes;
    words[RK_REPORT_FAST] = meter->fast;
    words[RK_REPORT_FAILED_HOOKS] = meter->failed_hooks;
    words[RK_REPORT_LATE] = late;
}

#endif
