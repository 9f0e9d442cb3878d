/* A shard is one part of an actor: its share of the keys, its inputs and its routes. It belongs to
 * its engine, except while that is quiesced. */
#ifndef RK_ENGINE_SHARD_H
#define RK_ENGINE_SHARD_H

#include "device/checkpoint.h"
#include "device/module.h"
#include "ring/ring.h"

/* The entries that a shard logged after its last checkpoint, in order. Steps count from there. */
struct rk_shard_log {
    const struct rk_logged_entry {
        uint32_t step, log_entry;
        uint32_t
            number; /* of two entries for one step the later counts, as the first had no effect */
    } * next, *end;
};

/* In place of a handler's errno: RK_CHECK has found a mistake, which no restart would mend. */
#define RK_HALTED_BY_CHECK (RK_HALTED_TO_GROW - 1)

/* What a device was running when its engine was lost, if the host keeps the shard. */
struct rk_unfinished {
    uint32_t input;
    uint32_t steps; /* messages of that input; or 1 for a step of a sweep or an attach; or 0 */
};

/* What an engine keeps in order to run one shard. Each kind has this as its first member. */
struct rk_executor {
    struct rk_shard *shard; /* NULL while it is retired */
    struct rk_engine *engine;
    struct rk_waiter *waiter; /* whom the shard's rings wake */
    size_t engine_bytes,
        pinned_bytes;        /* allocated for it: the engine's memory, and pinned memory */
    uint64_t *buckets;       /* the engine's own copy of the report's buckets and tiles, or NULL */
    struct rk_shard_log log; /* after a roll back */
    struct rk_unfinished unfinished;
    struct rk_executor *next_retired;
    const char *finding; /* once the shard has halted with RK_HALTED_BY_CHECK */
};

struct rk_shard {
    alignas(128) struct rk_shard_view view; /* all that handlers and a kernel see of it */
    struct rk_input *inputs;
    struct rk_route *routes;
    struct rk_executor *executor;
    bool paused;

    /* The rest changes only while the engine is quiesced, so other threads may read it. */
    alignas(128) const struct rk_type *type;
    const char *name; /* the actor's */
    uint32_t blocks;  /* of its team */
    uint32_t key_capacity;
    struct rk_executor *retired; /* those that it has moved away from; one for each engine */

    struct rk_memory report; /* the dead letters follow it */
    struct rk_memory memory; /* params, buffer addresses, and from `table_offset` on the table */
    size_t table_offset;
    /* For a shard on a device, the host's copy of `memory`. Uploads go to both. With failover it is
     * whole, and as of the last checkpoint. Without, it ends before the table. */
    struct rk_memory mirror;
    struct rk_memory backlogs[RK_MAX_PORTS];

    struct rk_dead_letters dead_letters; /* the reader's end, under the graph's lock */
};

/* Sets up a zeroed shard as every engine needs it. `blocks` may be 0. */
void rk_shard_init(struct rk_shard *shard, const struct rk_type *types, uint32_t type,
                   uint32_t blocks, const char *name);

static inline struct rk_engine *rk_shard_engine(const struct rk_shard *shard)
{
    return shard->executor->engine;
}

static inline bool rk_shard_is_active(const struct rk_shard *shard)
{
    return shard->view.input_count && !shard->paused && !shard->view.ended;
}

static inline struct rk_report *rk_shard_report(const struct rk_shard *shard)
{
    return shard->report.host;
}

/* The engine need not be quiesced. The block has a checksum, and each other word stands alone. */
static inline uint64_t rk_shard_word(const struct rk_shard *shard, int word)
{
    return rk_load_relaxed(&rk_shard_report(shard)->words[word]);
}

/* Writes the report on behalf of a quiesced shard. */
void rk_shard_write_report(struct rk_shard *shard);

static inline struct rk_dead_letter_ring *rk_shard_dead_letter_ring(const struct rk_shard *shard)
{
    return (struct rk_dead_letter_ring *)(rk_shard_report(shard) + 1);
}

/* The reader's view of the dead letters, as far as they have reached the host. */
struct rk_dead_letters rk_shard_dead_letters_posted(const struct rk_shard *shard);

/* A port's backlog as the host addresses it. */
static inline struct rk_backlog rk_shard_backlog(const struct rk_shard *shard, uint32_t port)
{
    struct rk_backlog backlog = shard->view.backlogs[port];
    backlog.entries = shard->backlogs[port].host;
    return backlog;
}

/* How many messages fit a batch whose staged outputs may take `bytes`; at least 1. */
uint32_t rk_shard_batch_for(const struct rk_shard *shard, size_t bytes, uint32_t most);

/* On the host: reads no more of an untrusted input, and reports its damage. */
static inline void rk_input_refuse(struct rk_input *input)
{
    input->expected |= RK_EXPECT_NOTHING;
    input->waits_turn = true; /* which never comes */
    rk_report_damage(input);
}

/* On the host: makes a dead letter of `record`, which lies `index` past the input's position. */
void rk_shard_post_dead_letter(struct rk_shard *shard, const struct rk_input *input, uint32_t index,
                               rk_envelope record, int32_t error);
void rk_shard_post_poison(struct rk_shard *shard, const struct rk_dead_record *poison);

/* Arms the notifiers that tell of more input or, if the shard is `blocked` by a reader, of more
 * room. True if rk_notifier_barrier() has to follow. */
bool rk_shard_arm(struct rk_shard *shard, bool blocked);
void rk_shard_disarm(struct rk_shard *shard);

/* Brings the mirror from the checkpoint `before` up to `saved`. */
void rk_shard_update_mirror(const struct rk_shard *shard, const struct rk_shard_view *before,
                            const struct rk_shard_view *saved, struct rk_delta delta);

#endif
