/* What the host hands a kernel.
 *
 * The plan lies in mapped host memory, one part for each block. A block copies its part on chip
 * when it starts and back when it leaves, so between launches the host holds every position. */
#ifndef RK_DEVICE_PLAN_H
#define RK_DEVICE_PLAN_H

#include "checkpoint.h"

enum {
    RK_GPU_BATCH = 256,           /* most messages in a batch */
    RK_GPU_FETCH_BYTES = 16 << 10 /* what 256 threads read in one bus trip */
};

/* One call of a wide team's handler, for the blocks that help. */
struct rk_team_order {
    uint32_t type, event;
    const void *params, *in;
    void *state, *out;
    struct rk_call call;
};

/* In device memory, zeroed. */
struct rk_team_board {
    uint64_t arrivals;
    uint64_t partials[RK_MOST_BLOCKS];
    struct rk_team_order order;
};

struct rk_gpu_shard {
    struct rk_shard shard;
    char *stage;       /* for messages too large for the chip, and wide teams; or else NULL */
    uint64_t *buckets; /* device memory: the GPU may not add to the report's own */
    uint64_t out_offset, outputs_offset;   /* in the stage, after the input */
    uint32_t scratch_offset, local_offset; /* in dynamic shared memory */
    uint32_t first_input, first_route;
    struct rk_shard_save *saved;
    char *delta;
    uint32_t first_choice; /* what it adds to its choices in the log */
    uint32_t sees_choices; /* its unfenced replies may follow from other shards' choices */
};

/* Heads a block's part. Its shards, inputs and routes follow, in that order. */
struct rk_block_plan {
    alignas(16) uint32_t bytes;
    uint32_t shard_count, input_count;
    uint32_t stage_offset, local_offset; /* in dynamic shared memory */
    uint32_t polls_host, tells_epochs;
    uint32_t hot, cursor; /* the input that last had work, and the one to look at next */
    uint32_t team_rank, team_blocks;
    struct rk_team_board *board;
};

/* In device memory, zeroed. */
struct rk_grid_state {
    uint64_t leaving;     /* the number of the last launch that some block decided to end */
    uint64_t idle_blocks; /* those that would leave for lack of work */
    uint64_t epoch;       /* of the newest checkpoint that the host has asked for */
    uint64_t choices;     /* entries of the log that have been taken */
};

/* The control word is the host's clock, but for its lowest bits. One asks the kernel to leave, and
 * two are the end of the epoch's number: a new epoch asks for a checkpoint. */
enum { RK_CONTROL_LEAVE = 1, RK_CONTROL_EPOCH = 6, RK_CONTROL_BITS = 7 };

RK_INLINE uint64_t rk_control_epoch(uint64_t epoch)
{
    return epoch << 1 & RK_CONTROL_EPOCH;
}

/* A block's sign of life is 0 until it begins, then an odd time, and this once it has left. */
enum { RK_BEAT_LEFT = 2 };

struct rk_launch {
    char *plan;
    char *overflow; /* device memory, for parts too large for the chip */
    const uint64_t *control;
    struct rk_grid_state *grid;
    uint64_t *beats;      /* host memory: each block's sign of life */
    uint64_t *choice_log; /* host memory; NULL without failover */
    uint64_t number, epoch;
    uint32_t choice_quota; /* entries that one block may log in one epoch */
    uint32_t only_saves;   /* it finishes the epoch and leaves */
    uint64_t lease_ns, idle_ns;
    uint32_t pollers; /* blocks that look for work: all but a wide team's helpers */
    uint32_t part_stride;
    uint32_t part_on_chip; /* bytes at the start of dynamic shared memory */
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
