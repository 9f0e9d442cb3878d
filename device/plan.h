/* What the host hands a kernel.
 *
 * The plan lies in mapped host memory, one part for each block. A block copies its part on chip
 * when it starts and back when it leaves, so between launches the host holds every position. */
#ifndef RK_DEVICE_PLAN_H
#define RK_DEVICE_PLAN_H

#include "board.h"
#include "checkpoint.h"
#include "doorbell.h"
#include "movers.h"

enum {
    RK_WORKERS = 6,                  /* warps of a block that run a lane actor's bursts */
    RK_CHUNK = 64,                   /* most messages that one of them takes at once */
    RK_WORKER_FETCH_BYTES = 4 << 10, /* what it reads in one bus trip */
    RK_TEAM_FETCH_BYTES = 16 << 10,  /* and a block of 256 threads */
    RK_PIECES = 32,                  /* most that a block has between its front and its keeper */
    RK_MOST_FUSED = 8,               /* shards of a chain in one block */
    RK_BURSTY = 1024                 /* see rk_placement.burstiness */
};

/* What a worker or a team knows of each record of its batch. Dynamic shared memory begins with
 * these. */
struct rk_stage {
    alignas(128) rk_envelope envelopes[RK_CHUNK];
    uint64_t extras[RK_EXTRA_COUNT][RK_CHUNK];
    int32_t results[RK_CHUNK];
    uint32_t rows[RK_CHUNK];
    union {
        uint32_t tickets[RK_CHUNK]; /* until the handlers have run */
        uint32_t sources[RK_CHUNK]; /* the outputs that a route takes, in order */
    };
    uint8_t events[RK_CHUNK];
    uint32_t refused_length; /* a refusal has another use for its envelope's */
};

struct rk_placement {
    struct rk_shard_view shard;
    /* Each worker's messages, room for their outputs, and those outputs' envelopes. NULL if that is
     * on chip. */
    char *staging;
    uint64_t *buckets; /* device memory: the GPU may not add to the report's own */
    uint64_t staging_bytes, out_offset, outputs_offset;    /* of one worker's, and in it */
    uint32_t staging_offset, scratch_offset, local_offset; /* in dynamic shared memory */
    uint32_t first_input, first_route;
    struct rk_shard_save *saved;
    char *delta;
    uint32_t first_log_entry; /* what it adds to its choices in the log */
    uint32_t workers;
    /* Messages that came in bursts, less those that came alone, kept between 0 and RK_BURSTY. A
     * chain is faster fused for lone messages, and with a block for each shard for bursts. */
    uint32_t burstiness;
    struct rk_direct_route direct;
    struct rk_movers movers[RK_MOVER_KINDS];
    uint32_t fetched_input;  /* of the fetchers' last batch */
    uint32_t written_slot;   /* the note of the piece that gave the writers theirs */
    bool had_short_message;  /* so the next is not worth a batch for the fetchers */
    bool has_gpu_neighbours; /* a ring joins it, or its fused chain, to another GPU shard */
    bool may_write_inline;   /* no buffer of the program's needs a fence before its outputs */
    bool may_fan_out;        /* rk_fan_out() can route its lone messages */
    bool replies_directly;   /* its direct route takes its outputs inline */
};

/* How far the outputs of a round have taken a route, in the low halves of positions. */
struct rk_route_progress {
    uint32_t reserved;
    uint32_t after[RK_PIECES]; /* each piece that has an RK_NOTE_ROUTED */
};

/* Heads a block's part. Its shards, inputs, routes and their progress follow, in that order. */
struct rk_block_plan {
    alignas(16) uint32_t bytes;
    uint32_t shard_count, input_count, route_count;
    uint32_t local_offset; /* in dynamic shared memory */
    bool polls_host, tells_epochs;
    bool is_fused;        /* its shards are a chain, in order */
    uint32_t hot, cursor; /* the input that last had work, and the one to look at next */
    uint32_t team_rank, team_blocks;
    struct rk_team_board *board;
    struct rk_movers movers; /* that this block is one of, with the rank above; or else none */
    uint64_t fused_types;    /* a byte for each shard of the chain, the first one's lowest */
};

RK_INLINE struct rk_placement *rk_part_shards(struct rk_block_plan *plan)
{
    return (struct rk_placement *)(void *)(plan + 1);
}

RK_INLINE struct rk_input *rk_part_inputs(struct rk_block_plan *plan)
{
    return (struct rk_input *)(void *)(rk_part_shards(plan) + plan->shard_count);
}

RK_INLINE struct rk_route *rk_part_routes(struct rk_block_plan *plan)
{
    return (struct rk_route *)(void *)(rk_part_inputs(plan) + plan->input_count);
}

RK_INLINE struct rk_route_progress *rk_part_progress(struct rk_block_plan *plan)
{
    return (struct rk_route_progress *)(void *)(rk_part_routes(plan) + plan->route_count);
}

RK_FOLDABLE uint64_t rk_largest_input(const struct rk_type *type)
{
    uint64_t largest = 0;
    for (int port = 0; port < RK_MAX_PORTS; port++)
        largest = RK_MAX(largest, type->in[port].size);
    return largest;
}

RK_FOLDABLE bool rk_type_has_one_input(const struct rk_type *type)
{
    return !type->in[1].name && !type->in[2].name && !type->in[3].name;
}

RK_FOLDABLE bool rk_type_wants_movers(const struct rk_type *type, enum rk_mover_kind kind)
{
    return type->kind == RK_KIND_TEAM &&
           rk_is_large(kind == RK_FETCHERS ? rk_largest_input(type) : type->out[0].size);
}

/* Whether its shards can be part of a fused chain. */
RK_FOLDABLE bool rk_type_may_fuse(const struct rk_type *type)
{
    return type->kind == RK_KIND_LANE && rk_type_has_one_input(type) &&
           type->traits.max_outputs == 1 && !type->traits.gpu_local && !type->buffer_count &&
           RK_MAX(type->in[0].size, type->out[0].size) <= RK_INLINE_MOST_BYTES;
}

/* In device memory, zeroed. */
struct rk_grid_state {
    uint64_t exiting;     /* the number of the last launch that some block decided to end */
    uint64_t idle_blocks; /* those that would leave for lack of work */
    uint64_t epoch;       /* of the newest checkpoint that the host has asked for */
    uint64_t log_length;  /* entries of the log that have been taken */
};

/* The control word is the host's clock, but for its lowest bits. One asks the kernel to leave, and
 * two are the end of the epoch's number: a new epoch asks for a checkpoint. */
enum { RK_CONTROL_EXIT = 1, RK_CONTROL_EPOCH = 6, RK_CONTROL_BITS = 7 };

RK_INLINE uint64_t rk_control_epoch(uint64_t epoch)
{
    return epoch << 1 & RK_CONTROL_EPOCH;
}

/* A block's sign of life is 0 until it begins, then an odd time, and this once it has left. */
enum { RK_BEAT_EXITED = 2 };

struct rk_launch {
    char *plan;
    char *overflow; /* device memory, for parts too large for the chip */
    const uint64_t *control;
    struct rk_grid_state *grid;
    uint64_t *beats;      /* host memory: each block's sign of life */
    uint64_t *replay_log; /* host memory; NULL without failover */
    uint64_t number, epoch;
    uint32_t log_quota;  /* entries that one block may log in one epoch */
    uint32_t only_saves; /* it finishes the epoch and leaves */
    uint64_t lease_ns, idle_ns;
    uint32_t pollers; /* blocks that look for work: all but movers and a wide team's helpers */
    uint32_t poll_pause_ns; /* for an idle one, where so many poll that they would crowd the bus */
    uint32_t part_stride;
    uint32_t part_offset,
        part_on_chip; /* in dynamic shared memory, and the bytes that it has there */
};

enum { RK_HANDSHAKE_WORDS = 32 };

/* The host's word after the challenge, and the kernel's `step`, take turns through these. */
enum { RK_SHAKE_LISTENING = 1, RK_SHAKE_ASKED, RK_SHAKE_ANSWERED, RK_SHAKE_HEARD };

/* To a challenge of RK_HANDSHAKE_WORDS words, which it complements. */
struct rk_handshake_reply {
    uint64_t echo[RK_HANDSHAKE_WORDS];
    uint64_t wire_version; /* these two stay where they are in every version */
    uint64_t step;
    uint64_t signature; /* of all the module's types */
};

#endif
