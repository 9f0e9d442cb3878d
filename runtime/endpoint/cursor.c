#include "endpoint/receiver.h"
#include "endpoint/sender.h"

int rk_impl_cursor_wake(rk_impl_cursor *cursor)
{
    if (((struct rk_handle *)cursor)->is_receiver)
        rk_ring_notify(&((rk_receiver *)cursor)->inputs->ring, RK_RING_DRAINED);
    else
        rk_ring_notify(&((rk_sender *)cursor)->routes->ring, RK_RING_FILLED);
    return 0;
}
