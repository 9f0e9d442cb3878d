/* What the warps of a block share.
 *
 * A block works in rounds, each for one shard or one fused chain. Within a round the front warp
 * cuts the input into numbered pieces: lone messages, which it runs itself, and chunks, which it
 * deals to the workers. Whoever runs a piece leaves a note, and the keeper retires the notes in
 * order. So during a round each part of the plan has one writer:
 *
 *   the front     how far each input has been dealt, and its index
 *   the runners   tables, dead letters, spans, the replay log and rk_route_progress, in turns
 *   the keeper    the meter, each input's `next`, and each route's `tail` and `consumed`
 *
 * The front is a runner while no chunk is open. A table's list of changed rows is the exception:
 * runners and the keeper all add to it, atomically.
 *
 * Between rounds the first warp has all of it. docs/architecture.md has the whole picture. */
#ifndef RK_DEVICE_GPU_BLOCK_CUH
#define RK_DEVICE_GPU_BLOCK_CUH

#include "../doorbell.h"
#include "../plan.h"
#include "warp.cuh"

enum : uint32_t { RK_FRONT_WARP, RK_KEEPER_WARP, RK_FIRST_WORKER_WARP };
enum : uint32_t { RK_GROUPS = RK_CHUNK / RK_WARP, RK_TICKET_COUNTERS = 2048 };

/* How long a warp that waits for another rests, so as to leave it the issue slots. */
enum : uint32_t { RK_SPIN_NS = 64 };

enum : uint32_t {
    RK_NO_INPUT = UINT32_MAX,
    RK_ADMIT_WITH_CARE = RK_NO_INPUT,
    RK_ADMIT_NONE = RK_NO_INPUT - 1
};

enum rk_round_kind {
    RK_ROUND_MESSAGES,
    RK_ROUND_SWEEP,
    RK_ROUND_ATTACH,
    RK_ROUND_SAVE,
    RK_ROUND_EXIT
};

/* It does not change while the round runs. */
struct rk_round {
    struct rk_placement *place; /* a chain's first */
    uint32_t kind;
    uint32_t shards; /* more than one in a fused chain */
    bool stays;      /* it polls for more; or else it ends with what was known to wait */
};

/* What a round leaves for its end to do. */
struct rk_round_result {
    struct rk_input *controlled; /* whose next record is `control`; or NULL */
    struct rk_input *turned;     /* whose turn has ended; or NULL */
    rk_envelope control;
    int32_t attach_status;
    uint32_t halted; /* the errno at which `halter` has, or 0 */
    struct rk_shard_view *halter;
    bool took_step; /* one that took no message */
    bool logged_entry;
    uint32_t swept; /* the part of a sweep that it has finished, or 0 */
};

/* Records that lie side by side in a ring. */
struct rk_source {
    const rk_envelope *envelopes;
    const uint64_t *extras; /* of the first kind */
    const char *payloads;
    uint32_t bytes;
    uint32_t count;
};

/* A piece for a worker, or a run of messages for a team. Hooks have a source with only a count. */
struct rk_order {
    alignas(16) struct rk_source source;
    uint32_t input, piece;
    uint32_t offset;   /* how many records the round has dealt before it */
    uint32_t expected; /* the input's, as it was then */
};

enum rk_note_kind {
    RK_NOTE_DENSE,    /* each message gave one output, and they are in the only route */
    RK_NOTE_ROUTED,   /* anything else: see `tally`, and each route's progress */
    RK_NOTE_REPLIED,  /* a lone message, whose reply is in the doorbell and not yet in the ring */
    RK_NOTE_SILENT,   /* a lone message without output */
    RK_NOTE_FORWARDED /* a lone message whose output went straight to the next fused shard */
};

struct rk_tally {
    alignas(16) uint64_t handler_ns;
    uint32_t bytes_out, last_error;
    int32_t cause_of_drops;
    uint8_t processed, failed, dropped;
};

/* A finished piece. A lone message's has no tally, and only a dense one's `handler_ns` is set. */
struct rk_note {
    alignas(16) uint32_t input;
    uint32_t changed_row; /* that the keeper is to mark, or RK_NO_ROW */
    uint16_t kind, count;
    uint32_t bytes_in;
    uint64_t began, ended;
    struct rk_tally tally;
};

/* What the front keeps from one poll to the next. */
struct rk_front {
    uint32_t input;           /* the one whose doorbell it polls */
    uint32_t dealt;           /* records in this round */
    uint32_t pieces;          /* likewise */
    uint32_t chunks, chunked; /* and the records in them */
    uint32_t next_input;      /* another that has records, or RK_NO_INPUT */
    uint32_t window;          /* where it looks among the block's other inputs */
    uint32_t chores_due;      /* the low half of a time */
    uint32_t dealt_at_chores, retired_at_chores;
    uint32_t pause_ns; /* between two fruitless polls */
};

/* A lone message of up to RK_INLINE_MOST_BYTES passes through these, one further for each shard. */
struct rk_lone {
    alignas(128) char buffers[RK_MOST_FUSED + 1][RK_INLINE_MOST_BYTES];
    alignas(16) uint32_t words[RK_DOORBELL_WORDS]; /* of its inline record, and then its reply's */
};

/* The message that a team is about to handle. */
struct rk_team_call {
    uint64_t began;
    uint32_t event, row;
    uint8_t time_flags;
    bool is_fresh;  /* its state is still to be zeroed */
    bool is_inline; /* it came in the doorbell, and the front has prepared the call */
    bool is_moved;  /* the fetchers have brought its payload */
};

struct rk_block {
    struct rk_lone lone;
    struct rk_block_plan *plan;
    struct rk_placement *shards;
    struct rk_input *inputs;
    struct rk_route *routes;
    struct rk_route_progress *progress;
    uint32_t input_count;
    bool polls_host;

    /* The first warp's. */
    uint64_t started, last_active, last_beat;
    uint64_t control, control_seen_at;
    const uint64_t *signal_words[3];
    uint32_t signals[3]; /* as last heeded */
    bool had_turn, told_to_exit, idle;
    bool unsaved;      /* some shard has yet to save in this epoch */
    bool skips_fusing; /* the chain's next message is not a lone one */
    uint64_t epoch;
    uint32_t next_to_save;
    uint32_t rounds_to_scan; /* how many more a fused chain may have without one */
    struct rk_front front;   /* while a team's handler needs the registers */

    uint64_t clock_offset; /* added to the GPU's clock, it never passes the host's */
    uint64_t log_length;   /* that a reply without a fence has to name, or 0 */
    uint32_t log_entries_left;

    struct rk_round round;
    struct rk_round_result result;
    struct rk_team_call call;
    uint32_t team_orders;     /* that the front has given in this round; the keeper polls it */
    uint32_t team_orders_run; /* the same count, written after the barrier that ends its polling */
    uint32_t moved_bytes;     /* in a mover: of its batch */
    uint32_t closing;         /* no further chunk is admitted */
    uint32_t progressed;      /* see rk_show_progress() */
    uint32_t last_waking;     /* once all pieces are retired: the one at which the workers return */
    uint32_t chunks;          /* twice those dealt, plus one if the workers are to sleep */
    /* The chunk whose turn it is to be admitted. Above it, the input of the one before if that was
     * an ordinary one; or else RK_ADMIT_WITH_CARE or RK_ADMIT_NONE. */
    uint64_t admitted;
    uint32_t placed;              /* the chunk whose turn it is to place its outputs */
    uint32_t lone_pieces;         /* all pieces below this are finished */
    uint32_t finished[RK_PIECES]; /* for a chunk's note: its piece, plus one */
    struct rk_order orders[RK_PIECES];
    struct rk_note notes[RK_PIECES];
    union {
        uint32_t replies[RK_PIECES][RK_DOORBELL_WORDS];
        uint32_t due_rows[RK_WORKERS * RK_CHUNK]; /* of a sweep; see rk_sweep_plan() */
    };
    uint32_t planned_rows;
    uint16_t tickets_drawn[RK_TICKET_COUNTERS], tickets_served[RK_TICKET_COUNTERS];

    /* The keeper's. */
    uint64_t gate; /* pieces retired, and above them how many records the round may deal */
    uint32_t handled[RK_MOST_FUSED]; /* records, by each shard of the round */
    uint32_t last_input;
    uint64_t busy_until, reported_at;
    uint64_t report[RK_REPORT_WORDS];
};

static __shared__ struct rk_block rk_block;

/* The same address, but one that ptxas has to keep in a register. In a long kernel it would rather
 * work it out again at each use, which takes 35 cycles on sm_90. */
template <class Value> RK_INLINE Value *rk_pinned(Value *shared)
{
    const uint32_t address = rk_from_lane(0, (uint32_t)__cvta_generic_to_shared(shared));
    return (Value *)__builtin_assume_aligned(__cvta_shared_to_generic(address), alignof(Value));
}

/* After a handler, where another may follow before the piece is finished. The keeper then beats, so
 * that only one slow handler, and no run of them, looks like a silent kernel. Relaxed: it orders
 * nothing. `sign` is any value but 0 that is at hand. */
RK_INLINE void rk_show_progress(struct rk_block &block, uint32_t sign)
{
    rk_store_shared(&block.progressed, sign);
}

/* What finds a key's row, for a loop to keep in registers. */
RK_INLINE struct rk_table rk_geometry_of(const struct rk_table *table)
{
    struct rk_table geometry = {};
    geometry.index = table->index;
    geometry.index_mask = table->index_mask;
    geometry.rows = table->rows;
    geometry.row_size = (uint32_t)table->row_size;
    geometry.state_offset = table->state_offset;
    geometry.timed_mark = table->timed_mark;
    return geometry;
}

/* `mark`, without its time unless that counts as the key's. */
RK_INLINE uint32_t rk_mark_for_row(const struct rk_table &geometry, uint32_t mark)
{
    return mark & (geometry.timed_mark | ~RK_HAS(RK_EXTRA_TIME));
}

RK_INLINE struct rk_route *rk_routes_of(const struct rk_placement *place)
{
    return rk_block.routes + place->first_route;
}

RK_INLINE struct rk_route_progress *rk_progress_of(const struct rk_placement *place)
{
    return rk_block.progress + place->first_route;
}

RK_INLINE struct rk_stage *rk_stage_of(uint32_t worker)
{
    return (struct rk_stage *)rk_chip + worker;
}

/* Handlers see only this copy of a message, so no pointer of theirs can lead the compiler to read a
 * reused slot through a cache. */
RK_INLINE char *rk_staged_in(const struct rk_placement *place, uint32_t worker)
{
    char *first = place->staging ? place->staging : rk_chip + place->staging_offset;
    return first + worker * place->staging_bytes;
}

RK_INLINE char *rk_staged_out(const struct rk_placement *place, uint32_t worker)
{
    return rk_staged_in(place, worker) + place->out_offset;
}

RK_INLINE rk_envelope *rk_staged_outputs(const struct rk_placement *place, uint32_t worker)
{
    return (rk_envelope *)(rk_staged_in(place, worker) + place->outputs_offset);
}

RK_INLINE rk_envelope rk_load_envelope(const rk_envelope *aligned)
{
    const ulonglong2 both = *(const ulonglong2 *)aligned;
    return { both.x, (uint32_t)both.y, (uint32_t)(both.y >> 32) };
}

RK_INLINE void rk_store_envelope(rk_envelope *aligned, rk_envelope record)
{
    *(ulonglong2 *)aligned = { record.key, (uint64_t)record.mark << 32 | record.length };
}

RK_INLINE rk_envelope rk_envelope_from_lane(uint32_t lane, rk_envelope record)
{
    return { rk_from_lane(lane, record.key), rk_from_lane(lane, record.length),
             rk_from_lane(lane, record.mark) };
}

RK_INLINE int64_t rk_time_of(const struct rk_stage *stage, uint32_t message, uint32_t mark)
{
    return mark & RK_HAS(RK_EXTRA_TIME) ? rk_time_from(stage->extras[RK_EXTRA_TIME][message]) : 0;
}

/* Records of one piece, on their way from the handlers to the routes. */
struct rk_batch_in_hand {
    struct rk_placement *place;
    struct rk_input *input;
    struct rk_stage *stage;
    const char *in;
    char *out;
    const rk_envelope *outputs;
    uint32_t count;
    uint32_t offset; /* how many records the shard has had before these, in this round */
    uint32_t slot;   /* of its note */
};

#endif
