/* The library's side of rk/detail/cursor.h: opening and closing a handle's cursor. */
#ifndef RK_ENDPOINT_CURSOR_H
#define RK_ENDPOINT_CURSOR_H

#include "endpoint/handle.h"

/* For a new handle. `position` is the one in its first ring. */
static inline void rk_cursor_init(struct rk_handle *handle, uint64_t *position)
{
    handle->cursor.position = position;
    handle->cursor.epoch = &rk_cursor_epoch;
}

/* Call it before the position moves by any other way, and before the checks that allow opening. */
static inline void rk_cursor_close(struct rk_handle *handle)
{
    handle->has_open_cursor = false;
    handle->cursor.size = 0;
    handle->cursor.epoch_seen = rk_load_acquire(&rk_cursor_epoch); /* see rk_close_all_cursors() */
}

/* Opens the cursor over the ring's next `count` slots, which do not cross its end. After a failover
 * the ring may be another than the last time. */
static inline void rk_cursor_open(struct rk_handle *handle, const struct rk_ring_view *ring,
                                  uint32_t count, bool is_for_program)
{
    rk_impl_cursor *cursor = &handle->cursor;
    const uint64_t first = *cursor->position, slot_0 = first - rk_slot(ring, first);
    handle->has_open_cursor = true;
    cursor->size = is_for_program ? ring->stride : 0;
    cursor->end = first + count;
    cursor->payloads = (uintptr_t)ring->payloads - slot_0 * ring->stride;
    cursor->envelopes = (uintptr_t)ring->envelopes - slot_0 * sizeof(rk_envelope);
    cursor->published = handle->is_receiver ? ring->consumed : ring->doorbell;
    cursor->sleeper =
        &rk_ring_notifier(ring, handle->is_receiver ? RK_RING_DRAINED : RK_RING_FILLED)->state;
}

static inline bool rk_cursor_holds(const struct rk_handle *handle, uint64_t position)
{
    return handle->has_open_cursor && rk_impl_cursor_holds(&handle->cursor, position);
}

#endif
