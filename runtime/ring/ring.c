#include "ring/ring.h"

#include <rk/sender.h>

enum { PAGE = 4096, LINE = 64, MOST_CLAIMED_BYTES = 4096 };
enum { RENEWAL_BITS = 20 }; /* tags are renewed as these bits of a position wrap */
enum { USUAL_RETENTION = 16, FEWEST_RETAINING_SLOTS = 256, USUAL_RETAINED_BYTES = 16 << 20 };

uint32_t rk_ring_least_slots(uint32_t capacity)
{
    uint32_t slots = 2;
    while (slots <= capacity)
        slots *= 2;
    return slots;
}

/* At least twice the least, so that a blocked consumer's ring still fills to its capacity. */
uint32_t rk_ring_retaining_slots(struct rk_ring_shape shape, uint32_t rings, uint64_t retention)
{
    uint64_t least = rk_ring_least_slots(shape.capacity);
    if (retention)
        return (uint32_t)RK_MIN(least * retention, 2 * (RK_MAX_CAPACITY + 1));
    uint64_t slots = RK_MAX(least * USUAL_RETENTION, FEWEST_RETAINING_SLOTS);
    uint64_t slot_bytes = shape.stride + sizeof(rk_envelope) + RK_EXTRA_COUNT * sizeof(uint64_t);
    while (slots > 2 * least && slots * slot_bytes * rings > USUAL_RETAINED_BYTES)
        slots /= 2;
    return (uint32_t)slots;
}

static size_t slots_for(struct rk_ring_shape shape)
{
    return shape.retaining_slots ? shape.retaining_slots : rk_ring_least_slots(shape.capacity);
}

static size_t payloads_offset(size_t slots)
{
    size_t beside = slots * (sizeof(rk_envelope) + RK_EXTRA_COUNT * sizeof(uint64_t));
    return sizeof(struct rk_ring_head) + RK_ROUND_UP(beside, PAGE);
}

size_t rk_ring_bytes(struct rk_ring_shape shape)
{
    size_t slots = slots_for(shape);
    return payloads_offset(slots) + RK_ROUND_UP(slots * shape.stride, PAGE);
}

/* Device memory is not aligned as a head is, so it is never seen as one. */
#define HEAD_WORD(base, member) ((uint64_t *)((base) + offsetof(struct rk_ring_head, member)))

/* `home` holds the slots and the positions that count; `shown` what the host sees of those. */
static struct rk_ring_view view_at(const struct rk_ring *ring, char *home, char *shown)
{
    const struct rk_ring_shape shape = ring->shape;
    size_t slots = slots_for(shape);
    rk_envelope *envelopes = (rk_envelope *)(home + sizeof(struct rk_ring_head));
    return (struct rk_ring_view){ .doorbell = HEAD_WORD(home, doorbell),
                                  .consumed = HEAD_WORD(home, consumed),
                                  .envelopes = envelopes,
                                  .extras = (uint64_t *)(envelopes + slots),
                                  .payloads = home + payloads_offset(slots),
                                  .controls = HEAD_WORD(shown, doorbell) + RK_DOORBELL_CONTROLS,
                                  .shown_index = HEAD_WORD(shown, doorbell),
                                  .shown_consumed = HEAD_WORD(shown, consumed),
                                  .owner = (struct rk_ring *)ring,
                                  .mask = (uint32_t)slots - 1,
                                  .capacity = shape.capacity,
                                  .stride = shape.stride,
                                  .medium = shape.medium,
                                  .copies_newest = shape.copies_newest };
}

struct rk_ring_view rk_ring_view_at(const struct rk_ring *ring, char *base)
{
    return view_at(ring, base, base);
}

void rk_ring_set_positions(const struct rk_ring_view *ring, uint64_t consumed, uint64_t index,
                           uint64_t controls)
{
    *ring->consumed = consumed;
    *ring->controls = controls;
    ring->doorbell[RK_DOORBELL_INDEX] = index;
    for (int word = RK_DOORBELL_HEADER; word < RK_INLINE_MOST_WORDS; word++)
        ring->doorbell[word] = rk_doorbell_word(index - 1, 0);
    ring->doorbell[RK_DOORBELL_CHOICES] = rk_doorbell_word(index - 1, 0);
}

void rk_ring_lay_out(struct rk_ring *ring, struct rk_ring_shape shape)
{
    char *mapped = ring->shared.native;
    ring->shape = shape;
    ring->host = rk_ring_view_at(ring, ring->shared.host);
    ring->device = view_at(ring, ring->on_device.native ? ring->on_device.native : mapped, mapped);
    if (shape.medium == RK_RING_TO_GPU)
        ring->device.consumed = HEAD_WORD(mapped, kernel_consumed);
    ring->wanted_released = RK_FIRST_POSITION;
    rk_ring_set_positions(&ring->host, RK_FIRST_POSITION, RK_FIRST_POSITION, 0);
}

void rk_ring_copy_records(const struct rk_ring_view *to, const struct rk_ring_view *from,
                          uint64_t first, uint64_t end)
{
    for (uint64_t position = first; rk_records_between(position, end); position++) {
        rk_envelope record = from->envelopes[rk_slot(from, position)];
        record.mark = (record.mark & ~(uint32_t)RK_MARK_STAMP) | rk_lap_stamp(to, position);
        to->envelopes[rk_slot(to, position)] = record;
        for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
            if (record.mark & RK_HAS(extra))
                *rk_extra_at(to, extra, position) = *rk_extra_at(from, extra, position);
        /* A zombie may be writing over a record that has been read, so no length is trusted. */
        rk_copy_message(rk_payload(to, position), rk_payload(from, position),
                        RK_MIN(rk_payload_length(record), to->stride));
    }
}

void rk_ring_hand_to(struct rk_ring *ring, bool kernel, uint64_t consumed)
{
    uint64_t *word = kernel ? HEAD_WORD((char *)ring->shared.host, kernel_consumed) : NULL;
    /* Each pairs with an acquire in rk_ring_credit() or rk_ring_kernel_credit(). */
    rk_store_release(ring->host.consumed, consumed);
    if (word)
        rk_store_release(word, consumed);
    rk_store_release(&ring->kernel_consumed, word);
}

uint64_t rk_ring_disown_kernel(struct rk_ring *ring)
{
    /* Pairs with the second look in rk_ring_kernel_credit(). */
    const uint64_t *word = __atomic_exchange_n(&ring->kernel_consumed, NULL, __ATOMIC_SEQ_CST);
    return rk_load_acquire(word); /* pairs with rk_return_credit() */
}

uint64_t rk_ring_kernel_credit(const struct rk_ring_view *ring, const uint64_t *kernel_consumed)
{
    uint64_t consumed = rk_load_acquire(kernel_consumed); /* pairs with rk_return_credit() */
    /* Pairs with rk_ring_disown_kernel(). If that came between, the word may be a zombie's. */
    bool believed = rk_load_acquire(&ring->owner->kernel_consumed);
    uint64_t released = rk_load_acquire(ring->consumed); /* pairs with rk_ring_release_slots() */
    uint64_t furthest = released + ring->mask - ring->capacity;
    if (!believed)
        return released;
    return ring->owner->shape.retaining_slots && rk_records_between(furthest, consumed) ? furthest
                                                                                        : consumed;
}

void rk_ring_release_slots(struct rk_ring *ring, uint64_t position)
{
    rk_store_release(ring->host.consumed, position); /* pairs with rk_ring_kernel_credit() */
    rk_bell_strike(&ring->drained);
}

void rk_ring_swap(struct rk_ring *ring, struct rk_ring *made)
{
    const struct rk_ring old = { .shared = ring->shared,
                                 .on_device = ring->on_device,
                                 .kept = ring->kept };
    ring->kernel_consumed = NULL;
    ring->wanted_released = rk_ring_index(made);
    ring->shape = made->shape;
    ring->host = made->host;
    ring->device = made->device;
    ring->host.owner = ring->device.owner = ring;
    ring->shared = made->shared;
    ring->on_device = made->on_device;
    ring->kept = made->kept;
    *made = old;
}

void rk_ring_replace(struct rk_ring *ring, struct rk_ring *made)
{
    const uint64_t *old_consumed = ring->host.consumed;
    uint64_t copied = *made->host.consumed;
    rk_ring_swap(ring, made);
    ring->replaced = made->shared;
    made->shared = (struct rk_memory){ 0 };
    ring->replaced_at = rk_ring_index(ring);
    rk_store_release(&ring->fate, RK_RING_REPLACED); /* pairs with rk_ring_fate() */

    /* A receiver that gives slots back to the old ring looks at its fate afterwards. So either it
     * gives them to the new ring too, or we see them here. */
    rk_bell_barrier();
    uint64_t consumed = rk_load_acquire(old_consumed); /* pairs with rk_ring_give_back() */
    if (!rk_records_between(ring->replaced_at, consumed))
        __atomic_compare_exchange_n(ring->host.consumed, &copied, consumed, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
}

void rk_ring_claim_slots(const struct rk_route *route, uint32_t count, bool with_envelopes)
{
    const struct rk_ring_view *ring = &route->ring;
    count = RK_MIN(count, rk_room(ring, route->tail, route->consumed));
    count = RK_MIN(count, rk_slots_to_wrap(ring, route->tail));
    const char *payloads = rk_payload(ring, route->tail);
    const char *envelopes = (const char *)(ring->envelopes + rk_slot(ring, route->tail));
    size_t payload_bytes = RK_MIN((size_t)count * ring->stride, MOST_CLAIMED_BYTES);
    size_t envelope_bytes = RK_MIN(count * sizeof(rk_envelope), MOST_CLAIMED_BYTES);
    with_envelopes |= ring->medium != RK_RING_ON_CPU; /* where each gets a new stamp */
    for (size_t at = 0; at < envelope_bytes; at += LINE)
        if (with_envelopes || !at)
            rk_prefetch_to_write(envelopes + at);
        else
            __builtin_prefetch(envelopes + at); /* for rk_renew_envelope() */
    for (size_t at = 0; at < payload_bytes; at += LINE)
        rk_prefetch_to_write(payloads + at);
}

/* A burst leaves a wide payload's words alone, unless their tags are getting old. */
static void write_wide_words(const struct rk_route *route, uint32_t count, uint32_t length)
{
    const struct rk_ring_view *ring = &route->ring;
    const uint64_t position = route->tail - 1;
    uint32_t data[RK_INLINE_MOST_BYTES / 4] = { 0 };
    if (count > 1 && !((route->tail ^ (route->tail - count)) >> RENEWAL_BITS))
        return;
    rk_copy_message(data, rk_payload(ring, position), length);
    for (uint32_t at = 0; at < rk_wide_words(ring->stride); at++) /* the tags make them whole */
        rk_store_relaxed(ring->doorbell + RK_DOORBELL_WORDS + at,
                         rk_doorbell_word(position, data[at]));
}

void rk_ring_copy_newest(const struct rk_route *route, uint32_t count)
{
    const struct rk_ring_view *ring = &route->ring;
    uint64_t position = route->tail - 1;
    rk_envelope record = ring->envelopes[rk_slot(ring, position)];
    uint32_t header = count == 1 ? rk_doorbell_header(record, ring->stride) : 0;
    uint32_t data[RK_DOORBELL_WORDS] = { [RK_DOORBELL_HEADER] = header };
    uint32_t length = header ? rk_payload_length(record) : 0;
    if (rk_wide_words(ring->stride))
        write_wide_words(route, count, length);
    else
        rk_copy_message(data + RK_DOORBELL_DATA, rk_payload(ring, position), length);
    if (header) {
        memcpy(data + RK_DOORBELL_KEY, &record.key, sizeof record.key);
        for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
            if (record.mark & RK_HAS(extra))
                memcpy(data + rk_doorbell_extra_word(record.mark, extra),
                       rk_extra_at(ring, extra, position), sizeof(uint64_t));
    }
    /* The tags make the copy whole. The release is for buffers that the program shares with its
     * handlers, and pairs with the acquire after rk_poll(). */
    for (int word = RK_DOORBELL_HEADER; word < RK_DOORBELL_WORDS; word++)
        rk_store_release(ring->doorbell + word, rk_doorbell_word(position, data[word]));
}

/* Its tag vouches for a word. It is acquired only to come before rk_ring_fate(). */
static bool read_word(const struct rk_input *input, int at, uint32_t *data)
{
    uint64_t word = rk_load_acquire(input->ring.doorbell + at);
    *data = (uint32_t)word;
    return rk_doorbell_word_is_of(word, input->next);
}

bool rk_ring_read_copy(const struct rk_input *input, uint32_t data[RK_INLINE_MOST_WORDS])
{
    const int words = RK_DOORBELL_WORDS + (int)rk_wide_words(input->ring.stride);
    for (int at = RK_DOORBELL_HEADER; at < words; at++)
        if (!read_word(input, at, &data[at]) || !data[RK_DOORBELL_HEADER])
            return false;
    return !(data[RK_DOORBELL_HEADER] & RK_HEADER_CHOICES) ||
           read_word(input, RK_DOORBELL_CHOICES, &data[RK_DOORBELL_INDEX]);
}
