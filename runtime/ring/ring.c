#include "ring/ring.h"

enum { LINE = 64, MOST_CLAIMED_BYTES = 4096 };
enum { RENEWAL_BITS = 20 }; /* tags are renewed as these bits of a position wrap */

struct rk_ring_view rk_ring_view_at(const struct rk_ring *ring, char *base)
{
    struct rk_ring_view view = rk_ring_view_of(ring->shape, base, base);
    view.owner = (struct rk_ring *)ring;
    return view;
}

struct rk_ring_view rk_ring_device_view(const struct rk_ring *ring, bool produces)
{
    char *mapped = ring->shared.native;
    struct rk_ring_view view = rk_ring_view_of(
        ring->shape, ring->on_device.native ? ring->on_device.native : mapped, mapped);
    view.owner = (struct rk_ring *)ring;
    if (produces && ring->shape.joins_devices)
        view.medium = RK_RING_FROM_DEVICE;
    if (produces && rk_ring_is_bound_by_release(ring->shape))
        view.capacity = ring->shape.retaining_slots - 1;
    else if (ring->shape.medium == RK_RING_TO_DEVICE)
        view.consumed = (uint64_t *)(mapped + offsetof(struct rk_ring_credits, of_device));
    return view;
}

void rk_ring_set_positions(const struct rk_ring_view *ring, uint64_t consumed, uint64_t index,
                           uint64_t controls)
{
    *ring->consumed = consumed;
    *ring->controls = controls;
    ring->doorbell[RK_DOORBELL_INDEX] = index;
    for (int word = RK_DOORBELL_HEADER; word < RK_INLINE_MOST_WORDS; word++)
        ring->doorbell[word] = rk_doorbell_word(index - 1, 0);
    ring->doorbell[RK_DOORBELL_LOG_LENGTH] = rk_doorbell_word(index - 1, 0);
}

void rk_ring_lay_out(struct rk_ring *ring, struct rk_ring_shape shape)
{
    ring->shape = shape;
    ring->host = rk_ring_view_at(ring, ring->shared.host);
    rk_ring_head_of(&ring->host)->wanted_released = RK_FIRST_POSITION;
    rk_ring_credits_of(&ring->host)->retains = shape.retaining_slots != 0;
    for (int event = 0; event < RK_RING_EVENTS; event++)
        rk_notifier_init(rk_ring_notifier(&ring->host, event));
    rk_ring_set_positions(&ring->host, RK_FIRST_POSITION, RK_FIRST_POSITION, 0);
}

void rk_ring_copy_records(const struct rk_ring_view *to, const struct rk_ring_view *from,
                          uint64_t first, uint64_t end)
{
    for (uint64_t position = first; rk_records_between(position, end); position++) {
        rk_envelope record = from->envelopes[rk_slot(from, position)];
        record.mark = (record.mark & ~RK_MARK_STAMP) | rk_lap_stamp(to, position);
        to->envelopes[rk_slot(to, position)] = record;
        for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
            if (record.mark & RK_HAS(extra))
                *rk_extra_at(to, extra, position) = *rk_extra_at(from, extra, position);
        /* A lost kernel may be overwriting a record that was read, so no length is trusted. */
        rk_copy_message(rk_payload(to, position), rk_payload(from, position),
                        RK_MIN(rk_payload_length(record), to->stride));
    }
}

uint64_t rk_ring_find_end(const struct rk_ring_view *ring, uint64_t first)
{
    uint64_t end = first;
    while (end - first <= ring->mask && rk_ring_has_stamp(ring, end))
        end++;
    return end;
}

uint32_t rk_ring_count_controls(const struct rk_ring_view *ring, uint64_t first, uint64_t end)
{
    uint32_t count = 0;
    for (uint64_t position = first; rk_records_between(position, end); position++)
        count += (rk_ring_mark(ring->envelopes + rk_slot(ring, position)) & RK_MARK_KIND) != 0;
    return count;
}

uint64_t rk_ring_device_credit(const struct rk_ring_view *ring)
{
    const struct rk_ring_credits *credits = rk_ring_credits_of(ring);
    uint64_t consumed = rk_load_acquire(&credits->of_device); /* pairs with rk_return_credit() */
    /* Pairs with rk_ring_disown_device(). If that came between, the word may be a lost kernel's. */
    bool believed = rk_load_acquire(&credits->device_consumes);
    uint64_t released = rk_load_acquire(ring->consumed); /* pairs with rk_ring_release_slots() */
    uint64_t furthest = released + ring->mask - ring->capacity;
    if (!believed)
        return released;
    return credits->retains && rk_records_between(furthest, consumed) ? furthest : consumed;
}

void rk_ring_release_slots(struct rk_ring *ring, uint64_t position)
{
    rk_store_release(ring->host.consumed, position); /* pairs with rk_ring_device_credit() */
    rk_ring_fire(&ring->host, RK_RING_DRAINED);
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
    with_envelopes |= ring->medium != RK_RING_ON_HOST; /* where each gets a new stamp */
    for (size_t at = 0; at < envelope_bytes; at += LINE)
        if (with_envelopes || !at)
            rk_impl_prefetch_to_write(envelopes + at);
        else
            __builtin_prefetch(envelopes + at); /* for rk_renew_envelopes() */
    for (size_t at = 0; at < payload_bytes; at += LINE)
        rk_impl_prefetch_to_write(payloads + at);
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

void rk_ring_write_inline(const struct rk_route *route, uint32_t count)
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
    /* The tags make the record whole. The release is for buffers that the program shares with its
     * handlers, and pairs with the acquire after rk_poll(). */
    for (int word = RK_DOORBELL_HEADER; word < RK_DOORBELL_WORDS; word++)
        rk_store_release(ring->doorbell + word, rk_doorbell_word(position, data[word]));
}

/* Its tag vouches for a word. It is acquired only to come before rk_ring_state(). */
static bool read_word(const struct rk_input *input, int at, uint32_t *data)
{
    uint64_t word = rk_load_acquire(input->ring.doorbell + at);
    *data = (uint32_t)word;
    return rk_doorbell_word_is_of(word, input->next);
}

bool rk_ring_read_inline(const struct rk_input *input, uint32_t data[RK_INLINE_MOST_WORDS])
{
    const int words = RK_DOORBELL_WORDS + (int)rk_wide_words(input->ring.stride);
    for (int at = RK_DOORBELL_HEADER; at < words; at++)
        if (!read_word(input, at, &data[at]) || !data[RK_DOORBELL_HEADER])
            return false;
    return !(data[RK_DOORBELL_HEADER] & RK_HEADER_NAMES_LOG) ||
           read_word(input, RK_DOORBELL_LOG_LENGTH, &data[RK_DOORBELL_INDEX]);
}
