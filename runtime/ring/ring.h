/* A ring's memory, and what a host thread does at either end of it. */
#ifndef RK_RING_RING_H
#define RK_RING_RING_H

#include "device/doorbell.h"
#include "device/shard.h"
#include "ring/bell.h"

/* Memory as the host and a back end address it. */
struct rk_memory {
    void *host; /* NULL for device memory */
    void *native;
    size_t bytes;
    bool of_gpu; /* that engine's to free */
};

struct rk_ring_shape {
    enum rk_medium medium;
    uint32_t capacity, stride;
    bool copies_newest;
    /* Slots beyond the capacity keep records for a replay. 0: none do, and there are just enough.
     */
    uint32_t retaining_slots;
};

/* What has become of a ring that a kernel wrote. */
enum rk_ring_fate {
    RK_RING_LIVE,
    RK_RING_FROZEN,  /* the GPU is lost: nothing more that it writes may be believed */
    RK_RING_REPLACED /* `host` is a new ring, with the same positions up to `replaced_at` */
};

struct rk_ring {
    alignas(128) struct rk_bell filled; /* the consumer's */
    struct rk_bell drained;             /* the producer's */
    uint32_t fate;
    /* While a kernel consumes, its word. The host's own then says which slots may be reused. */
    const uint64_t *kernel_consumed;
    uint64_t wanted_released; /* the producer will wait for the host's word to get here */
    uint64_t replaced_at;
    struct rk_ring_shape shape;
    struct rk_ring_view host, device;
    /* All of it. For a ring in device memory only its head or, with failover, its twin. */
    struct rk_memory shared;
    struct rk_memory on_device;
    struct rk_memory replaced; /* a receiver may still have a pointer into it */
    char *kept;                /* a ring in device memory as of the last checkpoint, or NULL */
    bool producer_saves;
    void *consumer; /* while a kernel is planned: the back end's node that reads it, or NULL */
};

/* The start of a ring's memory. What each side writes lies in pages of its own. */
struct rk_ring_head {
    alignas(4096) uint64_t kernel_consumed;
    alignas(128) uint64_t consumed;
    alignas(4096) uint64_t doorbell[RK_DOORBELL_ALL_WORDS];
};

/* At least one slot stays free, for the end of the stream. */
uint32_t rk_ring_least_slots(uint32_t capacity);

/* For each of a sender's `rings`. `retention` is that of rk_runtime_opts, where 0 is the default.
 */
uint32_t rk_ring_retaining_slots(struct rk_ring_shape shape, uint32_t rings, uint64_t retention);

size_t rk_ring_bytes(struct rk_ring_shape shape);

/* Fills in the views, once `shared` and `on_device` are allocated and zeroed. */
void rk_ring_lay_out(struct rk_ring *ring, struct rk_ring_shape shape);

/* A host's view of a copy of the ring at `base`. */
struct rk_ring_view rk_ring_view_at(const struct rk_ring *ring, char *base);

/* For a ring that nobody uses yet. */
void rk_ring_set_positions(const struct rk_ring_view *ring, uint64_t consumed, uint64_t index,
                           uint64_t controls);

/* The two rings may have different numbers of slots. */
void rk_ring_copy_records(const struct rk_ring_view *to, const struct rk_ring_view *from,
                          uint64_t first, uint64_t end);

/* Positions as a third thread sees them. */
static inline uint64_t rk_ring_index(const struct rk_ring *ring)
{
    return rk_load_acquire(ring->host.doorbell); /* pairs with rk_ring_publish() */
}

static inline uint64_t rk_ring_consumed(const struct rk_ring *ring)
{
    const uint64_t *word = ring->kernel_consumed ? ring->kernel_consumed : ring->host.consumed;
    return rk_load_acquire(word); /* pairs with rk_ring_give_back() */
}

/* With its consumer held: that has taken all below `consumed`, and from now on is or is not a
 * kernel. The producer may be at work. */
void rk_ring_hand_to(struct rk_ring *ring, bool kernel, uint64_t consumed);

/* For a lost kernel's input: the producer stops believing its word. Returns a position that is no
 * less than any that it did believe. */
uint64_t rk_ring_disown_kernel(struct rk_ring *ring);

/* A checkpoint covers the records below `position`, so the producer may write over them. */
void rk_ring_release_slots(struct rk_ring *ring, uint64_t position);

/* From now on, whatever a receiver takes from the ring lies below the index that is read next, or
 * is a copy whose choices are in the log. */
static inline void rk_ring_freeze(struct rk_ring *ring)
{
    (void)__atomic_exchange_n(&ring->fate, RK_RING_FROZEN, __ATOMIC_SEQ_CST); /* rk_ring_fate() */
}

/* A receiver calls it after reading the index or the copy, and believes those only if it is live.
 * Pairs with rk_ring_freeze() and rk_ring_replace(). */
static inline enum rk_ring_fate rk_ring_fate(const struct rk_ring *ring)
{
    return rk_load_acquire(&ring->fate);
}

/* Gives `ring` the memory of `made`, which gets what is to be freed. */
void rk_ring_swap(struct rk_ring *ring, struct rk_ring *made);

/* The same for a frozen ring whose receiver is at work. */
void rk_ring_replace(struct rk_ring *ring, struct rk_ring *made);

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

uint64_t rk_ring_kernel_credit(const struct rk_ring_view *ring, const uint64_t *kernel_consumed);

/* The position from which the ring's capacity counts. */
static inline uint64_t rk_ring_credit(const struct rk_ring_view *ring)
{
    /* Pairs with the release in rk_ring_hand_to(). */
    const uint64_t *kernel_consumed = rk_load_acquire(&ring->owner->kernel_consumed);
    if (RK_UNLIKELY(kernel_consumed))
        return rk_ring_kernel_credit(ring, kernel_consumed);
    return rk_load_acquire(ring->consumed); /* pairs with the release in rk_ring_give_back() */
}

/* Free slots. It asks the consumer only when it knows of fewer than `wanted`. */
static inline uint32_t rk_ring_room(struct rk_route *route, uint32_t wanted)
{
    uint32_t room = rk_room(&route->ring, route->tail, route->consumed);
    if (RK_LIKELY(room >= wanted))
        return room;
    route->consumed = rk_ring_credit(&route->ring);
    return rk_room(&route->ring, route->tail, route->consumed);
}

static inline void rk_prefetch_to_write(const void *line)
{
#ifdef __x86_64__ /* without -mprfchw the builtin only fetches to read */
    __asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* Takes a slot's two lines from the consumer's cache at once, and before the stores need them. */
static inline void rk_ring_claim_lines(const struct rk_ring_view *ring, uint64_t position)
{
    rk_prefetch_to_write(rk_payload(ring, position));
    rk_prefetch_to_write(ring->envelopes + rk_slot(ring, position));
}

/* The same for as many of the next `count` slots as are known to be free. A core fetches lines
 * that it reads many at a time, but those that it writes nearly one by one. */
void rk_ring_claim_slots(const struct rk_route *route, uint32_t count, bool with_envelopes);

/* Pairs with the acquire in rk_ring_mark(): the payload and extras are written. */
static inline void rk_stamp(rk_envelope *slot, uint64_t key, uint32_t length, uint32_t mark)
{
    slot->key = key;
    slot->length = length;
    rk_store_release(&slot->mark, mark);
}

/* Between CPU threads, one stamp serves a run of records with one mark. Those after the first often
 * equal what their slots held a lap ago. They are then left alone, so their lines stay in both
 * caches, and a stream without keys costs no more than its payloads. */
static inline void rk_renew_envelope(rk_envelope *slot, rk_envelope record)
{
    uint64_t rest, old_rest;
    memcpy(&rest, (const char *)&record + sizeof record.key, sizeof rest);
    memcpy(&old_rest, (const char *)slot + sizeof slot->key, sizeof old_rest);
    if ((slot->key ^ record.key) | (old_rest ^ rest))
        *slot = record;
}

static inline uint32_t rk_longest_run(const struct rk_ring_view *ring)
{
    return ring->medium == RK_RING_ON_CPU ? RK_LONGEST_RUN : 1;
}

static inline uint32_t rk_run_stamp(const struct rk_ring_view *ring, uint64_t first, uint32_t count)
{
    return rk_lap_stamp(ring, first) | (count - 1) << RK_MARK_RUN_SHIFT;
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
    rk_stamp(ring->envelopes + rk_slot(ring, position), record.key, record.length,
             record.mark | rk_lap_stamp(ring, position));
}

void rk_ring_copy_newest(const struct rk_route *route, uint32_t count);

/* For a producer that writes no more copies, so that the last one's tags cannot come round. */
static inline void rk_ring_void_copy(const struct rk_ring_view *ring, uint64_t tail)
{
    rk_store_relaxed(ring->doorbell + RK_DOORBELL_HEADER, rk_doorbell_word(tail - 1, 0));
}

/* Announces the `count` records just appended. */
static inline void rk_ring_publish(const struct rk_route *route, uint32_t count)
{
    if (route->ring.copies_newest)
        rk_ring_copy_newest(route, count);
    rk_store_release(route->ring.doorbell, route->tail); /* pairs with rk_poll() */
    rk_bell_ring(&route->ring.owner->filled);
}

/* ---- The consumer. ---- */

/* How many records from `next` on may be looked at. Between CPUs, their stamps decide. */
static inline uint32_t rk_ring_visible(struct rk_input *input)
{
    uint32_t in_a_row = rk_slots_to_wrap(&input->ring, input->next);
    if (RK_LIKELY(input->ring.medium == RK_RING_ON_CPU))
        return in_a_row;
    if (!rk_records_between(input->next, input->index))
        input->index = rk_load_acquire(input->ring.doorbell); /* pairs with rk_announce() */
    return RK_MIN(in_a_row, rk_records_between(input->next, input->index));
}

static inline uint32_t rk_ring_mark(const rk_envelope *slot)
{
    return rk_load_acquire(&slot->mark); /* pairs with rk_stamp() */
}

/* Reads the mark of the record `ahead` of the next, which lies in `slot`. Returns how many records
 * from there on are sure to have that mark, which is 0 if it has not come. Ask in order. */
static inline uint32_t rk_ring_alike(struct rk_input *input, const rk_envelope *slot,
                                     uint32_t ahead, uint32_t *mark)
{
    uint64_t position = input->next + ahead;
    *mark = rk_ring_mark(slot);
    if ((*mark & RK_MARK_LAP) != rk_lap_stamp(&input->ring, position))
        return (int64_t)(input->run_end - position) > 0;
    uint32_t followers = *mark >> RK_MARK_RUN_SHIFT;
    if (followers)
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

/* Reads the doorbell's copy into `data`, if it is the next record. If its header has
 * RK_HEADER_CHOICES, data[RK_DOORBELL_INDEX] is their count. */
bool rk_ring_read_copy(const struct rk_input *input, uint32_t data[RK_INLINE_MOST_WORDS]);

/* Pairs with the acquire in rk_ring_room() or rk_refresh_room(): we have done with these slots. */
static inline void rk_ring_give_back(const struct rk_input *input)
{
    rk_store_release(input->ring.consumed, input->next);
    rk_bell_ring(&input->ring.owner->drained);
}

#endif
