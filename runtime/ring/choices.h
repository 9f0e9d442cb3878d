/* Reading the log of choices that a kernel writes; see device/checkpoint.h. */
#ifndef RK_RING_CHOICES_H
#define RK_RING_CHOICES_H

#include "device/checkpoint.h"
#include "device/doorbell.h"

struct rk_choice_log {
    uint64_t *words; /* NULL without failover */
    uint64_t whole;  /* every entry below this has arrived */
};

/* Returns the number of the first entry from `from` on that has not arrived, or else `to`. */
static inline uint64_t rk_choice_log_scan(const struct rk_choice_log *log, uint64_t from,
                                          uint64_t to)
{
    for (; from != to; from++) {
        const uint64_t *entry = rk_choice_entry(log->words, from);
        /* Acquired only to come before a receiver's look at the ring's fate. */
        if (!rk_doorbell_word_is_of(rk_load_acquire(entry), from) ||
            !rk_doorbell_word_is_of(rk_load_acquire(entry + 1), from))
            break;
    }
    return from;
}

/* Whether the first `count` entries, given by its low half, have arrived. `seen` is the caller's. A
 * false no only makes the caller wait for a fence, so this does not go far. */
static inline bool rk_choice_log_has(const struct rk_choice_log *log, uint64_t *seen,
                                     uint32_t count)
{
    const int32_t furthest = 64;
    if ((int32_t)(count - (uint32_t)*seen) == 0)
        return true;
    uint64_t whole = rk_load_acquire(&log->whole); /* pairs with rk_checkpoints_pass() */
    *seen = RK_MAX(*seen, whole);
    int32_t missing = (int32_t)(count - (uint32_t)*seen);
    if (missing > 0)
        *seen = rk_choice_log_scan(log, *seen, *seen + (uint64_t)RK_MIN(missing, furthest));
    return (int32_t)(count - (uint32_t)*seen) <= 0;
}

#endif
