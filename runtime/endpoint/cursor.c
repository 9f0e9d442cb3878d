#include "endpoint/receiver.h"
#include "endpoint/sender.h"

void rk_cursor_init(struct rk_handle *handle, const struct rk_ring_view *ring,
                    enum rk_ring_event event, uint64_t *position)
{
    rk_impl_cursor *cursor = &handle->cursor;
    cursor->position = position;
    cursor->published = event == RK_RING_FILLED ? ring->doorbell : ring->consumed;
    cursor->sleeper = &rk_ring_notifier(ring, event)->state;
    cursor->epoch = &rk_cursor_epoch;
}

int rk_impl_cursor_wake(rk_impl_cursor *cursor)
{
    if (((struct rk_handle *)cursor)->is_receiver)
        rk_ring_notify(&((rk_receiver *)cursor)->inputs->ring, RK_RING_DRAINED);
    else
        rk_ring_notify(&((rk_sender *)cursor)->routes->ring, RK_RING_FILLED);
    return 0;
}
