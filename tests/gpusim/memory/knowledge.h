/* A set of accesses that happened before something: a sparse vector clock, with one entry for a
 * whole block where a barrier allows it. Sets never change and are shared; null is the empty set.
 */
#ifndef GPUSIM_KNOWLEDGE_H
#define GPUSIM_KNOWLEDGE_H

#include "base/support.h"

enum { THREAD_BITS = 10, BLOCK_SERIALS = 1 << (32 - THREAD_BITS) };

static inline uint32_t thread_id(uint32_t block_serial, uint32_t thread)
{
    return block_serial << THREAD_BITS | thread;
}

/* Whatever these lanes did, up to that time. */
struct fact {
    uint32_t owner; /* a block, followed in order by its warps */
    uint32_t lanes;
    uint64_t time;
};

struct knowledge {
    uint32_t references, count;
    uint64_t serial;
    uint64_t floor; /* whatever anyone did, up to this time */
    uint64_t view;  /* no load may give a value that was overwritten before this time */
    struct fact facts[];
};

static inline struct knowledge *knowledge_keep(struct knowledge *set)
{
    if (set)
        set->references++;
    return set;
}

void knowledge_drop(struct knowledge *set);

static inline void knowledge_assign(struct knowledge **to, struct knowledge *set)
{
    if (*to != set) {
        knowledge_keep(set);
        knowledge_drop(*to);
        *to = set;
    }
}

/* Each of these replaces `*to` with a set that holds more. */
void knowledge_merge(struct knowledge **to, struct knowledge *set);
void knowledge_add_block(struct knowledge **to, uint32_t block_serial, uint64_t time);
void knowledge_add_lanes(struct knowledge **to, uint32_t first_thread, uint32_t lanes,
                         uint64_t time, uint64_t view);
void knowledge_add_floor(struct knowledge **to, uint64_t time);

bool knowledge_covers(const struct knowledge *set, uint32_t thread, uint64_t time);

#endif
