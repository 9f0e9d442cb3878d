#include "ring/ring.h"

enum { PAGE = 4096 };

/* At least one slot stays free, for the end of the stream. */
static size_t slots_for(uint32_t capacity)
{
    size_t slots = 2;
    while (slots <= capacity)
        slots *= 2;
    return slots;
}

static size_t payloads_offset(size_t slots)
{
    size_t beside = slots * (sizeof(rk_envelope) + RK_EXTRA_COUNT * sizeof(uint64_t));
    return sizeof(struct rk_ring_head) + RK_ROUND_UP(beside, PAGE);
}

size_t rk_ring_bytes(struct rk_ring_shape shape)
{
    size_t slots = slots_for(shape.capacity);
    return payloads_offset(slots) + RK_ROUND_UP(slots * shape.stride, PAGE);
}

/* Device memory is not aligned as a head is, so it is never seen as one. */
#define HEAD_WORD(base, member) ((uint64_t *)((base) + offsetof(struct rk_ring_head, member)))

/* `home` holds the slots and the positions that count; `shown` what the host sees of those. */
static struct rk_ring_view view_at(struct rk_ring *ring, struct rk_ring_shape shape, char *home,
                                   char *shown)
{
    size_t slots = slots_for(shape.capacity);
    rk_envelope *envelopes = (rk_envelope *)(home + sizeof(struct rk_ring_head));
    return (struct rk_ring_view){ .doorbell = HEAD_WORD(home, doorbell),
                                  .consumed = HEAD_WORD(home, consumed),
                                  .envelopes = envelopes,
                                  .extras = (uint64_t *)(envelopes + slots),
                                  .payloads = home + payloads_offset(slots),
                                  .controls = HEAD_WORD(shown, controls),
                                  .shown_index = HEAD_WORD(shown, doorbell),
                                  .shown_consumed = HEAD_WORD(shown, consumed),
                                  .owner = ring,
                                  .mask = (uint32_t)slots - 1,
                                  .capacity = shape.capacity,
                                  .stride = shape.stride,
                                  .medium = shape.medium,
                                  .copies_newest = shape.copies_newest };
}

void rk_ring_lay_out(struct rk_ring *ring, struct rk_ring_shape shape)
{
    struct rk_ring_head *head = ring->shared.host;
    void *mapped = ring->shared.native;
    head->consumed = head->doorbell[RK_DOORBELL_INDEX] = RK_FIRST_POSITION;
    for (int word = RK_DOORBELL_HEADER; word < RK_DOORBELL_WORDS; word++)
        head->doorbell[word] = rk_doorbell_word(RK_FIRST_POSITION - 1, 0);
    ring->host = view_at(ring, shape, ring->shared.host, ring->shared.host);
    ring->device =
        view_at(ring, shape, ring->on_device.native ? ring->on_device.native : mapped, mapped);
}

void rk_ring_copy_newest(const struct rk_route *route, bool lone)
{
    const struct rk_ring_view *ring = &route->ring;
    uint64_t position = route->tail - 1;
    rk_envelope record = ring->envelopes[rk_slot(ring, position)];
    uint32_t data[RK_DOORBELL_WORDS] = { [RK_DOORBELL_HEADER] =
                                             lone ? rk_doorbell_header(record) : 0 };
    if (data[RK_DOORBELL_HEADER]) {
        memcpy(data + RK_DOORBELL_KEY, &record.key, sizeof record.key);
        rk_copy_message(data + RK_DOORBELL_DATA, rk_payload(ring, position),
                        rk_payload_length(record));
        for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
            if (record.mark & RK_HAS(extra))
                memcpy(data + rk_doorbell_extra_word(record.mark, extra),
                       rk_extra_at(ring, extra, position), sizeof(uint64_t));
    }
    /* The tags make the copy whole. The release is for buffers that the program shares with its
     * handlers, and pairs with the acquire in rk_poll(). */
    for (int word = RK_DOORBELL_HEADER; word < RK_DOORBELL_WORDS; word++)
        rk_store_release(ring->doorbell + word, rk_doorbell_word(position, data[word]));
}

bool rk_ring_read_copy(const struct rk_input *input, uint32_t data[RK_DOORBELL_WORDS])
{
    for (int at = RK_DOORBELL_HEADER; at < RK_DOORBELL_WORDS; at++) {
        uint64_t word = rk_load_relaxed(input->ring.doorbell + at); /* its tag vouches for it */
        data[at] = (uint32_t)word;
        if (!rk_doorbell_word_is_of(word, input->next) || !data[RK_DOORBELL_HEADER])
            return false;
    }
    return true;
}
