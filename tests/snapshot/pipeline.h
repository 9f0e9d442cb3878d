/* A small pipeline with all that a snapshot must hold, and a seeded stream for it. The committed
 * files of version 1 were made from these, so neither may change what it computes.
 *
 *   sender -> ledger -> fan (3 ordered shards) -> last     and a receiver on each
 *
 * With an odd seed the ledger has three shards, and stands alone. */
#ifndef TESTS_SNAPSHOT_PIPELINE_H
#define TESTS_SNAPSHOT_PIPELINE_H

#include <rk/rk.h>
#include <stdbool.h>

#include "snapshot/messages.h"

extern const rk_module ledger_module;

enum { STAGES = 3, KEYS = 24 };

/* For `flags`, beside a bit for each stage that must run on SIMD workers. */
enum { ROOM_FOR_ALL_KEYS = 1 << STAGES };

/* Of all that the receivers have got. It serves as a snapshot's note. */
struct digest {
    uint64_t messages[STAGES];
    uint64_t sums[STAGES][KEYS];
};

struct pipeline {
    uint64_t seed;
    rk_runtime *runtime;
    uint32_t stages;
    rk_actor *actors[STAGES];
    rk_sender *sender; /* NULL once closed */
    rk_receiver *receivers[STAGES];
    bool ended[STAGES];
    uint64_t sent; /* messages, ticks and params changes */
    struct digest digest;
};

/* Each returns 0 or what failed. */
int pipeline_build(struct pipeline *pipeline, uint64_t seed, uint32_t flags);
int pipeline_restore(struct pipeline *pipeline, const rk_snapshot *snapshot);
int pipeline_save(struct pipeline *pipeline, const char *path);

/* These two never wait. The first sends up to entry `end`, the second reads `most` results. */
int pipeline_send(struct pipeline *pipeline, uint64_t end);
int pipeline_read(struct pipeline *pipeline, uint32_t stage, uint64_t most);
int pipeline_read_all(struct pipeline *pipeline);

/* Sends up to entry `end`, and reads meanwhile. */
int pipeline_advance(struct pipeline *pipeline, uint64_t end);

/* Sends what a journal holds, and reads meanwhile. `given` gets its progress, or is NULL. */
int pipeline_replay(struct pipeline *pipeline, const char *path, rk_replay_progress *given);

/* Advances, and then ends the stream and reads it out. */
int pipeline_finish(struct pipeline *pipeline, uint64_t end);

#endif
