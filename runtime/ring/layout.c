#include "ring/layout.h"

#include <rk/sender.h>
#include <unistd.h>

enum { SMALLEST_PAGE = 4096 };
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
    return RK_MAX(RK_MAX(shape.retaining_slots, shape.least_slots),
                  rk_ring_least_slots(shape.capacity));
}

/* A client's rights go by the machine's real pages. */
static size_t page_of(struct rk_ring_shape shape)
{
    return shape.sharing ? (size_t)getpagesize() : SMALLEST_PAGE;
}

static size_t doorbell_offset(struct rk_ring_shape shape)
{
    const size_t notifiers = offsetof(struct rk_ring_head, doorbell);
    return page_of(shape) + (shape.sharing == RK_RING_CLIENT_PRODUCES ? notifiers : 0);
}

size_t rk_ring_head_bytes(struct rk_ring_shape shape)
{
    return RK_ROUND_UP(doorbell_offset(shape) + sizeof(struct rk_ring_head), page_of(shape));
}

static size_t payloads_offset(struct rk_ring_shape shape)
{
    const size_t seal = rk_ring_has_seals(shape) ? sizeof(uint32_t) : 0;
    size_t beside =
        slots_for(shape) * (sizeof(rk_envelope) + RK_EXTRA_COUNT * sizeof(uint64_t) + seal);
    return rk_ring_head_bytes(shape) + RK_ROUND_UP(beside, page_of(shape));
}

size_t rk_ring_bytes(struct rk_ring_shape shape)
{
    return payloads_offset(shape) + RK_ROUND_UP(slots_for(shape) * shape.stride, page_of(shape));
}

struct rk_ring_part rk_ring_client_part(struct rk_ring_shape shape)
{
    if (shape.sharing == RK_RING_CLIENT_CONSUMES)
        return (struct rk_ring_part){ 0, page_of(shape) };
    return (struct rk_ring_part){ page_of(shape), rk_ring_bytes(shape) - page_of(shape) };
}

struct rk_ring_view rk_ring_view_of(struct rk_ring_shape shape, char *home, char *shown)
{
    const size_t slots = slots_for(shape), doorbell = doorbell_offset(shape);
    const size_t consumed = offsetof(struct rk_ring_credits, consumed);
    rk_envelope *envelopes = (rk_envelope *)(home + rk_ring_head_bytes(shape));
    return (struct rk_ring_view){ .doorbell = (uint64_t *)(home + doorbell),
                                  .consumed = (uint64_t *)(home + consumed),
                                  .envelopes = envelopes,
                                  .extras = (uint64_t *)(envelopes + slots),
                                  .payloads = home + payloads_offset(shape),
                                  .controls = (uint64_t *)(shown + doorbell) + RK_DOORBELL_CONTROLS,
                                  .shown_index = (uint64_t *)(shown + doorbell),
                                  .shown_consumed = (uint64_t *)(shown + consumed),
                                  .mask = (uint32_t)slots - 1,
                                  .capacity = shape.capacity,
                                  .stride = shape.stride,
                                  .medium = shape.medium,
                                  .has_inline_record = shape.has_inline_record };
}
