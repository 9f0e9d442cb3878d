/* The messages and states of actors.c, and the arithmetic that tests repeat. */
#ifndef FAILOVER_NOTES_H
#define FAILOVER_NOTES_H

#include <rk/actor.h>

/* What a note makes an actor do, if its params say that it obeys. */
enum deed {
    COUNT,
    FAIL, /* with -EDOM, after it was counted */
    CRASH,
    SPIN,
    SPIN_ON_GPU,
    DAWDLE_ON_GPU,
    LINGER_ON_CPU,
    ANSWER_ON_GPU_ONLY
};

enum { DAWDLE_NS = 200000000 };

typedef struct note {
    uint64_t number, count, hash;
    uint64_t deed;
} note;

typedef struct manners {
    uint32_t salt, obeys;
} manners;

typedef struct tally {
    uint64_t count, hash;
} tally;

typedef struct ledger {
    uint64_t sum, unused[31];
} ledger;

/* The result depends on every earlier note of the key, and on their order. */
RK_FUNCTION note take_note(tally *state, note in, uint32_t salt)
{
    uint64_t hash = (state->hash ^ in.hash) * UINT64_C(0xd1342543de82ef95) + in.number + salt;
    in.hash = state->hash = hash ^ hash >> 29;
    in.count = ++state->count;
    return in;
}

#if !RK_ON_GPU
/* The hash of the last note that "fold" took on a SIMD worker. */
extern uint64_t last_hash_on_cpu;

/* A handler lingers for as long as this is its process's id, and says that it does. */
extern int lingers_in;
extern bool is_lingering;
#endif

#endif
