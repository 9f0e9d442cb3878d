/* An actor whose outputs depend on the order of all that a key has seen, and go to another key; a
 * chain of such actors; and what that chain computes, one message after another. */
#ifndef TESTS_SNAPSHOT_MIXER_H
#define TESTS_SNAPSHOT_MIXER_H

#include <rk/rk.h>
#include <stdbool.h>

#include "snapshot/mixer_rules.h"

extern const rk_module mixer_module;

enum { MIXERS = 3 };

/* Of the outputs of each stage, by key and in order. */
struct mixed {
    uint64_t counts[MIXERS], sums[MIXERS][MIXER_KEYS];
};

void mixed_add(struct mixed *mixed, uint32_t stage, entry output);

/* Zero it. */
struct reference {
    uint64_t factor; /* of the first stage; the others have 0 */
    uint64_t states[MIXERS][MIXER_KEYS];
    bool has_key[MIXERS][MIXER_KEYS];
    struct mixed mixed;
};

void reference_send(struct reference *reference, uint64_t key, uint64_t value);
void reference_tick(struct reference *reference, int64_t time);
void reference_end(struct reference *reference);

/* Spawns and connects the stages, with shards and spreads that follow from `shape`. */
int mixer_chain(rk_runtime *runtime, uint64_t shape, uint64_t capacity, rk_actor *actors[MIXERS]);

/* What mixer_subject.c has synced, in a file that it shares with the test. */
struct synced {
    uint64_t output_size;
    bool has_output_name;
    bool has_unsynced_snapshot;
};

#endif
