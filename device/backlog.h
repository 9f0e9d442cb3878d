/* The outputs of a port that has had no reader yet. A shard keeps the first of them in host memory,
 * and counts the rest, so it never waits. The host reads them only while the shard is held. */
#ifndef RK_DEVICE_BACKLOG_H
#define RK_DEVICE_BACKLOG_H

#include "dead_letters.h"

struct rk_backlog {
    char *entries; /* each is a struct rk_dead_record and its payload */
    uint64_t made; /* outputs so far, kept or not */
    uint32_t capacity, stride;
};

RK_INLINE uint32_t rk_backlog_kept(const struct rk_backlog *backlog)
{
    return (uint32_t)RK_MIN(backlog->made, (uint64_t)backlog->capacity);
}

/* The place of the port's output `number`, or NULL if that is not kept. */
RK_INLINE struct rk_dead_record *rk_backlog_entry(const struct rk_backlog *backlog, uint64_t number)
{
    return number < backlog->capacity
               ? (struct rk_dead_record *)(void *)(backlog->entries + number * backlog->stride)
               : NULL;
}

/* The port has had `made` outputs, of which only the first `kept` are there. No later one may
 * follow a gap. */
RK_INLINE void rk_backlog_set_counts(struct rk_backlog *backlog, uint32_t kept, uint64_t made)
{
    backlog->capacity = made > kept ? kept : backlog->capacity;
    backlog->made = made;
}

/* `output` has its port for a mark, and inherits the tag and the time of an input with `mark`. The
 * caller copies the payload. */
RK_INLINE void rk_backlog_describe(struct rk_dead_record *entry, rk_envelope output, uint32_t mark,
                                   uint64_t tag, uint64_t time)
{
    const rk_envelope record = { output.key, output.length, mark };
    rk_dead_record_fill(entry, record, output.mark, 0, tag, time);
}

#endif
