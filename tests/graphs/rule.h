/* What every actor of a random graph does to a message, for handlers and for the reference.
 *
 * An output is a function of a hash of all that its handler saw. So a wrong byte, key, time or port
 * on any hop turns up at a receiver as a message that the reference never made. */
#ifndef GRAPHS_RULE_H
#define GRAPHS_RULE_H

#include <rk/actor.h>

enum { KEY_COUNT = 64, MOST_OUTPUTS = 3 };

/* An item goes out on port 0 and comes in on port 0 or 2; a brief uses port 1. Items vary in
 * length, from those that fit a doorbell to those that do not. Both start with their id. */
enum { BRIEF_PORT = 1, SECOND_ITEM_PORT = 2 };

typedef struct brief {
    uint32_t words[3];
} brief;

typedef struct item {
    uint32_t words[14];
} item;

typedef struct rule {
    uint32_t salt;
    uint32_t least, most;  /* outputs of one message */
    uint32_t new_keys;     /* outputs get one of this many keys; 0 keeps the input's */
    uint32_t fail_one_in;  /* 0 for never, as in the next */
    uint32_t brief_one_in; /* outputs that take port 1 */
    uint32_t chained;      /* outputs depend on the order of their key's earlier messages */
    uint32_t flushes;      /* each key emits its tally at a tick and at the end of the stream */
} rule;

typedef struct tally {
    uint64_t count, sum, chain;
} tally;

typedef struct shape {
    uint64_t id, key;
    uint32_t port, length;
} shape;

RK_FUNCTION uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t value = (a + 0x51ed27) * UINT64_C(0xd1342543de82ef95) + b;
    value = (value ^ value >> 31) * UINT64_C(0xaf251af3b0f025b5);
    return value ^ value >> 29;
}

/* The keys lie at both ends of the range. */
RK_FUNCTION uint64_t key_at(uint32_t index)
{
    return index % 2 ? UINT64_MAX - index / 2 : index / 2;
}

RK_FUNCTION bool happens(uint64_t chance, uint32_t one_in)
{
    return one_in && (uint32_t)chance % one_in == 0;
}

RK_FUNCTION uint64_t weigh_byte(const void *message, int at)
{
    return mix(((const uint8_t *)message)[at], (uint64_t)at);
}

RK_FUNCTION uint64_t weigh(const void *message, uint32_t length)
{
    uint64_t weight = 0;
    for (int at = 0; at < (int)length; at++)
        weight += weigh_byte(message, at);
    return weight;
}

RK_FUNCTION uint64_t cause_of(const rule *how, uint64_t weight, uint64_t key, uint32_t port,
                              int64_t time)
{
    return mix(mix(weight, key), mix((uint64_t)time, (uint64_t)how->salt << 8 | port));
}

/* Leaves in `chain` what the outputs may depend on. */
RK_FUNCTION void remember(const rule *how, tally *state, uint64_t cause)
{
    state->count++;
    state->sum += cause;
    if (how->chained)
        state->chain = mix(state->chain, cause);
}

/* `time` is the tick's, or 0 at the end. */
RK_FUNCTION uint64_t cause_of_flush(const rule *how, const tally *state, uint64_t key, int64_t time)
{
    return cause_of(how, mix(mix(state->sum, state->count), state->chain), key, 0, time);
}

RK_FUNCTION int outputs_of(const rule *how, uint64_t cause)
{
    if (happens(cause >> 32, how->fail_one_in))
        return -EDOM;
    return (int)(how->least + (uint32_t)cause % (how->most - how->least + 1));
}

RK_FUNCTION uint32_t item_length(uint64_t id)
{
    return 8 + (uint32_t)(id >> 40) % (uint32_t)(sizeof(item) - 7);
}

RK_FUNCTION shape shape_of(const rule *how, uint64_t cause, uint64_t key, int index)
{
    shape made;
    made.id = mix(cause, (uint64_t)index);
    made.key = how->new_keys ? key_at((uint32_t)made.id % how->new_keys) : key;
    made.port = happens(made.id >> 20, how->brief_one_in) ? BRIEF_PORT : 0;
    made.length = made.port ? (uint32_t)sizeof(brief) : item_length(made.id);
    return made;
}

RK_FUNCTION void fill(uint32_t *words, uint64_t id, uint32_t length)
{
    words[0] = (uint32_t)id;
    words[1] = (uint32_t)(id >> 32);
    for (uint32_t at = 2; 4 * at < length; at++)
        words[at] = (uint32_t)id * at + (uint32_t)(id >> 32);
}

#endif
