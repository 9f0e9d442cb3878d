/* A ring with one producer and one consumer, and what a host thread does at either end of it. The
 * hot path uses only a view, and so only the ring's own mapping. */
#ifndef RK_RING_RING_H
#define RK_RING_RING_H

#include <rk/detail/cursor.h>

#include "base/memory.h"
#include "device/input.h"
#include "device/route.h"
#include "ring/layout.h"

/* What one process knows of a ring beside its mapping. */
struct rk_ring {
    struct rk_notifier_targets targets[RK_RING_EVENTS];
    struct rk_ring_shape shape;
    struct rk_ring_view host;

    /* The mapping. A ring in device memory has only its head here, or else a twin for the device to
     * copy unread records into. */
    struct rk_memory shared;
    struct rk_memory on_device;
    char *host_mirror;         /* the host's own copy of a ring in device memory, or NULL */
    struct rk_backup *backup;  /* in the runtime, if the ring has seals; or NULL */
    struct rk_memory replaced; /* the consumer may still have a pointer into it */
    char *successor;           /* in a client: where a ring that replaces this one will lie */
    void *link;                /* what the ring is a part of */
    void *producer, *consumer; /* for an engine to note who is at each end */
    const uint32_t *waits;     /* of the thread that sends into it, or NULL; see distance.h */
};

/* Makes an empty ring in `shared`, which is zeroed. */
void rk_ring_lay_out(struct rk_ring *ring, struct rk_ring_shape shape);

/* The host's view of a copy of the ring at `base`, and a device's view of the ring itself for
 * either end. */
struct rk_ring_view rk_ring_view_at(const struct rk_ring *ring, char *base);
struct rk_ring_view rk_ring_device_view(const struct rk_ring *ring, bool produces);

/* For a ring that nobody uses yet. */
void rk_ring_set_positions(const struct rk_ring_view *ring, uint64_t consumed, uint64_t index,
                           uint64_t controls);

/* The two rings may have different numbers of slots. */
void rk_ring_copy_records(const struct rk_ring_view *to, const struct rk_ring_view *from,
                          uint64_t first, uint64_t end);

/* For a ring without runs: where the stamped records end, from `first` on. */
uint64_t rk_ring_find_end(const struct rk_ring_view *ring, uint64_t first);

/* How many of the records from `first` to `end` are no messages. */
uint32_t rk_ring_count_controls(const struct rk_ring_view *ring, uint64_t first, uint64_t end);

/* Positions as a third thread sees them. */
static inline uint64_t rk_ring_index(const struct rk_ring *ring)
{
    return rk_load_acquire(ring->host.doorbell); /* pairs with rk_ring_publish() */
}

static inline bool rk_ring_device_consumes(const struct rk_ring_view *ring)
{
    /* Pairs with the release in rk_ring_hand_to(). */
    return rk_load_acquire(&rk_ring_credits_of(ring)->device_consumes);
}

static inline uint64_t rk_ring_consumed(const struct rk_ring *ring)
{
    const struct rk_ring_credits *credits = rk_ring_credits_of(&ring->host);
    const uint64_t *word =
        rk_ring_device_consumes(&ring->host) ? &credits->of_device : &credits->consumed;
    return rk_load_acquire(word); /* pairs with rk_ring_give_back() */
}

static inline bool rk_ring_is_damaged(const struct rk_ring *ring)
{
    const struct rk_ring_credits *credits = rk_ring_credits_of(&ring->host);
    return rk_load_relaxed(&credits->device_found_damage) || /* see rk_report_damage() */
           rk_load_relaxed(&credits->host_found_damage);
}

/* A consumer that is another process may write any position, and one that has closed writes a
 * position far ahead. So a producer believes none beyond its own. */
static inline uint64_t rk_ring_at_most(uint64_t consumed, uint64_t tail)
{
    return (int64_t)(consumed - tail) > 0 ? tail : consumed;
}

/* For a ring that retains records: the producer may write over those below `position`. */
void rk_ring_release_slots(struct rk_ring *ring, uint64_t position);

/* Relaxed: it only tells whether a kernel would find room, and that kernel acquires it. */
static inline uint64_t rk_ring_released(const struct rk_ring *ring)
{
    return rk_load_relaxed(ring->host.consumed);
}

/* ---- Sleeping and waking; see notifier.h. Only these follow a view's `owner`. ---- */

static inline struct rk_notifier *rk_ring_notifier(const struct rk_ring_view *ring,
                                                   enum rk_ring_event event)
{
    return &rk_ring_head_of(ring)->notifiers[event];
}

static inline bool rk_ring_arm(const struct rk_ring_view *ring, enum rk_ring_event event,
                               uint64_t seen)
{
    return rk_notifier_arm(rk_ring_notifier(ring, event), &ring->owner->targets[event], seen);
}

static inline void rk_ring_fire(const struct rk_ring_view *ring, enum rk_ring_event event)
{
    rk_notifier_fire(rk_ring_notifier(ring, event), &ring->owner->targets[event]);
}

static inline void rk_ring_notify(const struct rk_ring_view *ring, enum rk_ring_event event)
{
    if (RK_UNLIKELY(rk_notifier_is_due(rk_ring_notifier(ring, event))))
        rk_notifier_fire_as_partner(rk_ring_notifier(ring, event), &ring->owner->targets[event]);
}

static inline bool rk_ring_watch(const struct rk_ring_view *ring, enum rk_ring_event event,
                                 uint64_t position)
{
    return rk_notifier_watch(rk_ring_notifier(ring, event), &ring->owner->targets[event], position);
}

/* A call of memcpy would cost more than the rest of a small message's journey. */
static inline void rk_copy_message(void *to, const void *from, size_t bytes)
{
    char *out = to;
    const char *in = from;
    if (bytes - 16 <= 16) {
        memcpy(out, in, 16);
        memcpy(out + bytes - 16, in + bytes - 16, 16);
    } else if (bytes - 8 < 8) {
        memcpy(out, in, 8);
        memcpy(out + bytes - 8, in + bytes - 8, 8);
    } else if (bytes) {
        memmove(out, in, bytes);
    }
}

/* ---- The producer. ---- */

uint64_t rk_ring_device_credit(const struct rk_ring_view *ring);

/* The position from which the ring's capacity counts. */
static inline uint64_t rk_ring_credit(const struct rk_ring_view *ring)
{
    if (RK_UNLIKELY(rk_ring_device_consumes(ring)))
        return rk_ring_device_credit(ring);
    return rk_load_acquire(ring->consumed); /* pairs with the release in rk_ring_give_back() */
}

/* The same for whichever producer the ring has. */
static inline uint64_t rk_ring_producer_credit(const struct rk_ring *ring)
{
    if (rk_ring_is_bound_by_release(ring->shape))
        return rk_ring_released(ring);
    return rk_ring_credit(&ring->host);
}

/* Free slots. It asks the consumer only when it knows of fewer than `wanted`. */
static inline uint32_t rk_ring_room(struct rk_route *route, uint32_t wanted)
{
    uint32_t room = rk_room(&route->ring, route->tail, route->consumed);
    if (RK_LIKELY(room >= wanted))
        return room;
    route->consumed = rk_ring_at_most(rk_ring_credit(&route->ring), route->tail);
    return rk_room(&route->ring, route->tail, route->consumed);
}

/* Takes a slot's two lines from the consumer's cache at once, and before the stores need them. */
static inline void rk_ring_claim_lines(const struct rk_ring_view *ring, uint64_t position)
{
    rk_impl_prefetch_to_write(rk_payload(ring, position));
    rk_impl_prefetch_to_write(ring->envelopes + rk_slot(ring, position));
}

/* The same for as many of the next `count` slots as are known to be free. A core fetches lines
 * that it reads many at a time, but those that it writes nearly one by one. */
void rk_ring_claim_slots(const struct rk_route *route, uint32_t count, bool with_envelopes);

/* Between CPU threads, one stamp serves a run of records with one mark. Those after the first often
 * equal what their slots held a lap ago. They are then left alone, so their lines stay in both
 * caches, and a stream without keys costs no more than its payloads. */
static inline void rk_renew_envelopes(rk_envelope *slots, uint32_t count, rk_envelope record)
{
    typedef uint64_t pair __attribute__((vector_size(16), may_alias));
    const pair wanted = { record.key, (uint64_t)record.mark << 32 | record.length };
    pair differences = { 0, 0 };
#pragma GCC unroll 8
    for (uint32_t at = 0; at < count; at++)
        differences |= ((const pair *)slots)[at] ^ wanted;
    for (uint32_t at = 0; RK_UNLIKELY(differences[0] | differences[1]) && at < count; at++)
        if ((slots[at].key ^ record.key) | (slots[at].length ^ record.length) |
            (slots[at].mark ^ record.mark))
            ((pair *)slots)[at] = wanted;
}

/* Of one that starts at `position`. Runs end at the same slots in each lap, so that their stamps do
 * not wander over the lines that rk_renew_envelopes() would leave alone. */
static inline uint32_t rk_longest_run(const struct rk_ring_view *ring, uint64_t position)
{
    return ring->medium == RK_RING_ON_HOST ? RK_LONGEST_RUN - position % RK_LONGEST_RUN : 1;
}

static inline uint32_t rk_run_stamp(const struct rk_ring_view *ring, uint64_t first, uint32_t count,
                                    bool may_be_short)
{
    return rk_lap_stamp(ring, first) | (count - 1) << RK_MARK_RUN_SHIFT |
           (may_be_short && count > 1 ? RK_MARK_RUN_HAS_SHORT : 0);
}

/* Appends a record whose payload is in place. `extras` holds those that its mark names. */
static inline void rk_ring_append(struct rk_route *route, rk_envelope record,
                                  const uint64_t *extras)
{
    const struct rk_ring_view *ring = &route->ring;
    uint64_t position = route->tail++;
    if (RK_UNLIKELY(record.mark & (RK_MARK_EXTRAS | RK_MARK_KIND))) {
        for (int extra = 0; extras && extra < RK_EXTRA_COUNT; extra++)
            if (record.mark & RK_HAS(extra))
                *rk_extra_at(ring, extra, position) = extras[extra];
        if (record.mark & RK_MARK_KIND)
            rk_store_release(ring->controls, ++route->controls); /* see rk_identity_count() */
    }
    rk_impl_stamp(ring->envelopes + rk_slot(ring, position), record.key, record.length,
                  record.mark | rk_lap_stamp(ring, position));
}

void rk_ring_write_inline(const struct rk_route *route, uint32_t count);

/* For a producer that writes no more inline records. Otherwise the last one's tags would match
 * again once positions wrap. */
static inline void rk_ring_void_inline(const struct rk_ring_view *ring, uint64_t tail)
{
    rk_store_relaxed(ring->doorbell + RK_DOORBELL_HEADER, rk_doorbell_word(tail - 1, 0));
}

/* Announces the `count` records just appended. */
static inline void rk_ring_publish(const struct rk_route *route, uint32_t count)
{
    if (route->ring.has_inline_record)
        rk_ring_write_inline(route, count);
    rk_store_release(route->ring.doorbell, route->tail); /* pairs with rk_poll() */
    rk_ring_notify(&route->ring, RK_RING_FILLED);
}

/* ---- The consumer. ---- */

/* How many records from `next` on may be looked at. Between CPUs, their stamps decide. */
static inline uint32_t rk_ring_visible(struct rk_input *input)
{
    uint32_t in_a_row = rk_slots_to_wrap(&input->ring, input->next);
    if (RK_LIKELY(input->ring.medium == RK_RING_ON_HOST))
        return in_a_row;
    if (!rk_records_between(input->next, input->index))
        input->index = rk_load_acquire(input->ring.doorbell); /* pairs with rk_announce() */
    return RK_MIN(in_a_row, rk_records_between(input->next, input->index));
}

static inline uint32_t rk_ring_mark(const rk_envelope *slot)
{
    return rk_load_acquire(&slot->mark); /* pairs with rk_impl_stamp() */
}

/* For a ring without runs. */
static inline bool rk_ring_has_stamp(const struct rk_ring_view *ring, uint64_t position)
{
    return (rk_ring_mark(ring->envelopes + rk_slot(ring, position)) & RK_MARK_LAP) ==
           rk_lap_stamp(ring, position);
}

/* For a slot that a client may be writing over: each field is read just once. */
static inline rk_envelope rk_ring_copy_envelope(const rk_envelope *slot)
{
    const uint32_t mark = rk_ring_mark(slot); /* which acquires the others */
    return (rk_envelope){ rk_load_relaxed(&slot->key), rk_load_relaxed(&slot->length), mark };
}

/* Reads the mark of the record `ahead` of the next, which lies in `slot`. Returns how many records
 * from there on are sure to have that mark, which is 0 if it has not come. Ask in order,
 * though you may go back. */
static inline uint32_t rk_ring_alike(struct rk_input *input, const rk_envelope *slot,
                                     uint32_t ahead, uint32_t *mark)
{
    uint64_t position = input->next + ahead;
    *mark = rk_ring_mark(slot);
    if ((*mark & RK_MARK_LAP) != rk_lap_stamp(&input->ring, position))
        return (int64_t)(input->run_end - position) > 0;
    uint32_t followers = *mark >> RK_MARK_RUN_SHIFT & (RK_LONGEST_RUN - 1);
    if (followers && rk_records_between(input->run_end, position + 1 + followers))
        input->run_end = position + 1 + followers;
    return 1 + followers;
}

/* The next record's envelope, or NULL. */
static inline const rk_envelope *rk_ring_front(struct rk_input *input)
{
    const struct rk_ring_view *ring = &input->ring;
    const rk_envelope *slot = ring->envelopes + rk_slot(ring, input->next);
    if (!rk_ring_visible(input))
        return NULL;
    /* So that the misses overlap. */
    __builtin_prefetch(rk_payload(ring, input->next));
    __builtin_prefetch(rk_extra_at(ring, RK_EXTRA_SENT, input->next));
    uint32_t mark;
    return rk_ring_alike(input, slot, 0, &mark) ? slot : NULL;
}

/* Reads the inline record into `data`, if it is the next record. If its header has
 * RK_HEADER_NAMES_LOG, data[RK_DOORBELL_INDEX] is their count. */
bool rk_ring_read_inline(const struct rk_input *input, uint32_t data[RK_INLINE_MOST_WORDS]);

/* Call it after reading the index or the inline record, and believe those only if it is live. Pairs
 * with rk_ring_freeze() and rk_ring_replace(). */
static inline enum rk_ring_state rk_ring_state(const struct rk_ring_view *ring)
{
    return rk_load_acquire(&rk_ring_head_of(ring)->state);
}

/* Pairs with the acquire in rk_ring_room() or rk_refresh_room(): we have done with these slots. */
static inline void rk_ring_give_back(const struct rk_input *input)
{
    rk_store_release(input->ring.consumed, input->next);
    rk_ring_notify(&input->ring, RK_RING_DRAINED);
}

#endif
