/* What shards and receivers note of traced messages. A sender marks one by making its send time
 * odd, and that time names it all the way.
 *
 * A writer goes round its slots without a fence, and never waits for the supervisor. That tells a
 * new slot from an old one, and a whole one from a torn one, by its last word. */
#ifndef RK_DEVICE_SPAN_H
#define RK_DEVICE_SPAN_H

#include "order.h"

enum { RK_SPAN_SLOTS = 64 };

enum rk_span_word {
    RK_SPAN_SENT,
    RK_SPAN_BEGAN, /* on the writer's own clock */
    RK_SPAN_NS,
    RK_SPAN_REDUCE_NS, /* the last part of those */
    /* 0 from the host. A block gives what it adds to its clock to stay just behind the host's, made
     * odd; or RK_SPAN_UNKNOWN_OFFSET. */
    RK_SPAN_OFFSET,
    RK_SPAN_ORDINAL, /* counts the writer's from 1 */
    RK_SPAN_CHECKSUM,
    RK_SPAN_WORDS
};

enum { RK_SPAN_UNKNOWN_OFFSET = 1 };

struct rk_span_slots {
    uint64_t words[RK_SPAN_SLOTS][RK_SPAN_WORDS];
};

struct rk_span_writer {
    uint64_t written, last_sent;
};

RK_INLINE bool rk_is_traced(uint64_t sent)
{
    return sent & 1;
}

RK_INLINE uint64_t rk_span_checksum(const uint64_t *words)
{
    uint64_t sum = 1;
    for (int at = 0; at < RK_SPAN_CHECKSUM; at++)
        sum = (sum ^ sum >> 32) * UINT64_C(0x9e3779b97f4a7c15) + words[at];
    return sum;
}

/* Of the many outputs that one message can lead to, only the first is noted. */
RK_INLINE void rk_span_write(struct rk_span_writer *writer, struct rk_span_slots *slots,
                             uint64_t sent, uint64_t began, uint64_t ns, uint64_t reduce_ns,
                             uint64_t offset)
{
    if (sent == writer->last_sent)
        return;
    writer->last_sent = sent;
    uint64_t *slot = slots->words[writer->written++ % RK_SPAN_SLOTS];
    uint64_t words[RK_SPAN_WORDS] = { sent, began, ns, reduce_ns, offset, writer->written, 0 };
    words[RK_SPAN_CHECKSUM] = rk_span_checksum(words);
    for (int at = 0; at < RK_SPAN_WORDS; at++)
        rk_store_relaxed(&slot[at], words[at]);
}

#endif
