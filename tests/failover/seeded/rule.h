/* What every actor of a seeded run does, for handlers and for the result.
 *
 * A key's state is a running hash of all that happened to it, and every output depends on that
 * hash. The key also keeps a diary of those events, which leaves on port 1 a page at a time. So
 * the diaries tell which of the fault-free runs took place, and they tell it late: a replay that
 * departs from an output already delivered leaves a diary that does not lead to that output. */
#ifndef FAILOVER_SEEDED_RULE_H
#define FAILOVER_SEEDED_RULE_H

#include <rk/actor.h>

enum { KEY_COUNT = 12, PAGE_ENTRIES = 5, MOST_COPIES = 2, DIARY_PORT = 1, MOST_VERSIONS = 64 };
enum { ON_MESSAGE, ON_TICK, ON_EXPIRY, ON_END };

/* An id and words that follow from it, or else a hash and a page of entries. Short items fit a
 * doorbell, and long ones with a tag do not. */
typedef struct item {
    uint64_t words[1 + PAGE_ENTRIES];
} item;

typedef struct rule {
    uint32_t salt, version;
    uint32_t least, most; /* outputs of one message */
    uint32_t new_keys;    /* outputs get one of this many keys; 0 keeps the input's */
    uint32_t fail_one_in, forget_one_in; /* 0 for never */
} rule;

typedef struct diary {
    uint64_t hash, entries[PAGE_ENTRIES], count;
} diary;

typedef struct deed {
    uint64_t cause;
    int count; /* of outputs on port 0, or an error */
    bool turns_page, forgets;
} deed;

RK_FUNCTION uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t value = (a + 0x7f4a7c15) * UINT64_C(0xd1342543de82ef95) + b;
    value = (value ^ value >> 31) * UINT64_C(0xaf251af3b0f025b5);
    return value ^ value >> 29;
}

RK_FUNCTION bool happens(uint64_t chance, uint32_t one_in)
{
    return one_in && (uint32_t)chance % one_in == 0;
}

/* An entry is an event, the version of the params, and a message's id or a tick's time. */

RK_FUNCTION uint64_t value_of(uint64_t entry)
{
    return entry << 8 >> 8;
}

RK_FUNCTION uint32_t version_of(uint64_t entry)
{
    return (uint32_t)(entry >> 56) % MOST_VERSIONS;
}

RK_FUNCTION uint32_t event_of(uint64_t entry)
{
    return (uint32_t)(entry >> 62);
}

RK_FUNCTION uint64_t entry_of(uint32_t event, uint32_t version, uint64_t value)
{
    return (uint64_t)event << 62 | (uint64_t)version << 56 | value_of(value);
}

RK_FUNCTION uint32_t length_of(uint64_t id)
{
    return id >> 40 & 3 ? 16 : (uint32_t)sizeof(item);
}

RK_FUNCTION void fill(item *message, uint64_t id)
{
    for (uint32_t at = 0; at < length_of(id) / 8; at++)
        message->words[at] = id + at * (id << 7);
}

/* 0 for a damaged item. */
RK_FUNCTION uint64_t id_of(const item *message, uint32_t length)
{
    uint64_t id = message->words[0];
    bool whole = length == length_of(id);
    for (uint32_t at = 1; whole && at < length / 8; at++)
        whole = message->words[at] == id + at * (id << 7);
    return whole ? id : 0;
}

RK_FUNCTION uint64_t child_of(uint64_t cause, int index)
{
    return value_of(mix(cause, (uint64_t)index));
}

RK_FUNCTION uint64_t key_of_child(const rule *how, uint64_t id, uint64_t key)
{
    return how->new_keys ? (uint32_t)id % how->new_keys : key;
}

RK_FUNCTION uint64_t absorb(const rule *how, uint64_t hash, uint64_t entry, uint64_t key)
{
    return mix(hash + key + ((uint64_t)how->salt << 32), entry);
}

RK_FUNCTION deed plain_deed(const rule *how, uint64_t cause)
{
    deed done = { cause, (int)(how->least + (uint32_t)cause % (how->most - how->least + 1)) };
    if (happens(cause >> 32, how->fail_one_in))
        done.count = -EDOM;
    return done;
}

RK_FUNCTION void write_down(const rule *how, diary *state, uint64_t entry, uint64_t key)
{
    if (state->count == PAGE_ENTRIES)
        state->count = 0;
    state->entries[state->count++] = entry;
    state->hash = absorb(how, state->hash, entry, key);
}

/* After write_down(). A call that turns a page never fails, as that would discard the page. */
RK_FUNCTION deed deed_after(const rule *how, const diary *state, uint32_t event)
{
    deed done = plain_deed(how, state->hash);
    done.forgets =
        event == ON_MESSAGE ? happens(state->hash >> 16, how->forget_one_in) : event == ON_EXPIRY;
    done.turns_page = done.forgets || event == ON_END || state->count == PAGE_ENTRIES;
    if (event != ON_MESSAGE)
        done.count = happens(state->hash >> 8, 4);
    if (done.turns_page && done.count < 0)
        done.count = 0;
    return done;
}

#endif
