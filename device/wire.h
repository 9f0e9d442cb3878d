/* The layout of a ring: one producer, one consumer, one writer for every shared word.
 *
 * A record is an envelope, a payload and up to four extras, each in an array of its own, so that
 * a run of payloads is an array of the message type. A consumer learns of a record in one of three
 * ways: from the lap stamp in its envelope or in that of its run's first (between CPU threads),
 * from the index in the doorbell, or from the doorbell's inline record. */
#ifndef RK_DEVICE_WIRE_H
#define RK_DEVICE_WIRE_H

#include "order.h"

/* Raise this with any change to a layout or protocol under device/. */
#define RK_WIRE_VERSION 9

/* Positions start just short of wrapping, so that every run crosses both 2^32 and 2^64. */
#define RK_FIRST_POSITION (UINT64_C(0) - 256)

/* The bits of rk_envelope.mark. */
enum {
    RK_MARK_KIND = 7,
    RK_MARK_EXTRA_SHIFT = 3, /* one bit for each extra that the record has */
    RK_MARK_EXTRAS = 15 << RK_MARK_EXTRA_SHIFT,
    RK_MARK_ANSWER = 1 << 7, /* the last record that a request has led to, so far */
    RK_MARK_TURN = 1 << 8,   /* an ordered stream goes on in the next shard's ring */
    RK_MARK_ORIGIN_SHIFT = 9,
    RK_MAX_ORIGIN = (1 << 14) - 1, /* the sender, if it wants its own replies; or else 0 */
    RK_MARK_ORIGIN = RK_MAX_ORIGIN << RK_MARK_ORIGIN_SHIFT,
    RK_MARK_LAP_SHIFT = 23,
    RK_MARK_LAP = 3 << RK_MARK_LAP_SHIFT,
    /* Between CPU threads: this many more records follow, with the same mark but no stamp. */
    RK_MARK_RUN_SHIFT = 25,
    RK_LONGEST_RUN = 64
};

/* A record of that run may be shorter than its slot. This spares the consumer a look at each. */
#define RK_MARK_RUN_HAS_SHORT (UINT32_C(1) << 31)
#define RK_MARK_STAMP \
    (RK_MARK_LAP | (RK_LONGEST_RUN - 1) << RK_MARK_RUN_SHIFT | RK_MARK_RUN_HAS_SHORT)

enum rk_record_kind {
    RK_RECORD_MESSAGE,
    RK_RECORD_NOTICE,  /* no output came of a message; length is its errno, or 0 */
    RK_RECORD_REFUSAL, /* a full table refused a message; length is that actor's id */
    RK_RECORD_END,     /* this and the later kinds steer the consumer */
    RK_RECORD_TICK,    /* key is the time */
    RK_RECORD_PARAMS,  /* they wait in the sender's mailbox */
    RK_RECORD_IDLE     /* it holds no clock back until its next tick; key is a watermark, or 0 */
};

enum rk_extra { RK_EXTRA_SENT, RK_EXTRA_TAG, RK_EXTRA_TIME, RK_EXTRA_DEADLINE, RK_EXTRA_COUNT };

#define RK_HAS(extra) (1u << (RK_MARK_EXTRA_SHIFT + (extra)))

/* What outputs take over from their input. A deadline holds only for the first handler. */
#define RK_MARK_INHERITED \
    (RK_HAS(RK_EXTRA_SENT) | RK_HAS(RK_EXTRA_TAG) | RK_HAS(RK_EXTRA_TIME) | RK_MARK_ORIGIN)

enum rk_medium {
    RK_RING_ON_HOST = 0,
    RK_RING_TO_DEVICE = 1,
    RK_RING_FROM_DEVICE = 2,
    RK_RING_ON_DEVICE = RK_RING_TO_DEVICE | RK_RING_FROM_DEVICE /* in device memory */
};

/* One side's addresses of a ring. It owns nothing. */
struct rk_ring_view {
    uint64_t *doorbell; /* producer's */
    uint64_t *consumed; /* consumer's; slots below it may be written again */
    rk_envelope *envelopes;
    uint64_t *extras; /* RK_EXTRA_COUNT arrays of mask + 1 */
    char *payloads;
    uint64_t *controls;    /* producer's, in host memory: records that were not messages */
    uint64_t *shown_index; /* a ring in device memory keeps the host informed in these two */
    uint64_t *shown_consumed;
    struct rk_ring *owner; /* a host address on both sides */
    uint32_t mask;
    uint32_t capacity; /* at most mask: a slot is always free for the end of the stream */
    uint32_t stride;
    uint16_t medium;
    uint16_t has_inline_record; /* the consumer reads the inline record */
};

/* Never 0, so fresh memory holds no record. */
RK_INLINE uint32_t rk_lap_stamp(const struct rk_ring_view *ring, uint64_t position)
{
    return (position & (ring->mask + 1)) ? 2u << RK_MARK_LAP_SHIFT : 1u << RK_MARK_LAP_SHIFT;
}

RK_INLINE uint32_t rk_slot(const struct rk_ring_view *ring, uint64_t position)
{
    return (uint32_t)position & ring->mask;
}

RK_INLINE uint32_t rk_slots_to_wrap(const struct rk_ring_view *ring, uint64_t position)
{
    return ring->mask + 1 - rk_slot(ring, position);
}

RK_INLINE char *rk_payload(const struct rk_ring_view *ring, uint64_t position)
{
    return ring->payloads + (size_t)rk_slot(ring, position) * ring->stride;
}

RK_INLINE uint64_t *rk_extra_at(const struct rk_ring_view *ring, int extra, uint64_t position)
{
    return ring->extras + (size_t)extra * (ring->mask + 1) + rk_slot(ring, position);
}

/* A consumer that took the inline record is one ahead of the index for a moment. */
RK_INLINE uint32_t rk_records_between(uint64_t from, uint64_t to)
{
    return (int64_t)(to - from) > 0 ? (uint32_t)(to - from) : 0;
}

RK_INLINE uint32_t rk_room(const struct rk_ring_view *ring, uint64_t tail, uint64_t consumed)
{
    return rk_records_between(tail, consumed + ring->capacity);
}

RK_INLINE uint32_t rk_payload_length(rk_envelope record)
{
    return (record.mark & RK_MARK_KIND) == RK_RECORD_MESSAGE ? record.length : 0;
}

#endif
