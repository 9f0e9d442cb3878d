/* Reading the replay log that a kernel writes; see device/checkpoint.h. */
#ifndef RK_ENGINE_REPLAY_LOG_H
#define RK_ENGINE_REPLAY_LOG_H

#include "device/checkpoint.h"
#include "device/doorbell.h"

/* Receivers in other processes map this too. */
struct rk_replay_pages {
    uint64_t words[2 * RK_REPLAY_LOG_ENTRIES];
    uint64_t whole; /* every entry below this has arrived */
};

struct rk_replay_log {
    struct rk_replay_pages *pages; /* NULL without failover */
    int fd;                        /* of those, or -1 if they cannot be shared */
};

#define RK_NO_REPLAY_LOG \
    {                    \
        NULL, -1         \
    }

/* Relaxed: for the thread that writes it, and for statistics. */
static inline uint64_t rk_replay_log_length(const struct rk_replay_log *log)
{
    return log->pages ? rk_load_relaxed(&log->pages->whole) : 0;
}

/* Returns the number of the first entry from `from` on that has not arrived, or else `to`. */
static inline uint64_t rk_replay_log_scan(const struct rk_replay_log *log, uint64_t from,
                                          uint64_t to)
{
    for (; from != to; from++) {
        const uint64_t *entry = rk_log_entry_at(log->pages->words, from);
        /* Acquired only to come before a receiver's look at the ring's state. */
        if (!rk_doorbell_word_is_of(rk_load_acquire(entry), from) ||
            !rk_doorbell_word_is_of(rk_load_acquire(entry + 1), from))
            break;
    }
    return from;
}

/* Whether the first `count` entries have arrived. Only the low half of that count is given. `seen`
 * is the caller's. A wrong "no" only makes the caller wait for a fence, so this scans only a short
 * way. */
static inline bool rk_replay_log_has(const struct rk_replay_log *log, uint64_t *seen,
                                     uint32_t count)
{
    const int32_t furthest = 64;
    if ((int32_t)(count - (uint32_t)*seen) == 0)
        return true;
    if (!log->pages)
        return false;
    uint64_t whole = rk_load_acquire(&log->pages->whole); /* pairs with rk_checkpoints_pass() */
    *seen = RK_MAX(*seen, whole);
    int32_t missing = (int32_t)(count - (uint32_t)*seen);
    if (missing > 0)
        *seen = rk_replay_log_scan(log, *seen, *seen + (uint64_t)RK_MIN(missing, furthest));
    return (int32_t)(count - (uint32_t)*seen) <= 0;
}

#endif
