#include "gpu/stand_in.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "endpoint/receiver.h"
#include "endpoint/sender.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "ring/handover.h"

enum { BATCH = 256 };

struct stand_in {
    struct rk_ring there, back;
    struct ends ends;
    struct rk_route own_route;
    struct rk_input own_input;
    pthread_t thread;
    atomic_bool stops;
};

/* Like the kernel, it writes every envelope with its lap stamp, and passes the extras on. */
WIDE_VECTORS static void echo_batch(const struct rk_ring_view *in, const struct rk_ring_view *out,
                                    uint64_t first, uint32_t count)
{
    const rk_envelope *from = in->envelopes + rk_slot(in, first);
    rk_envelope *to = out->envelopes + rk_slot(out, first);
    const uint32_t stamp = rk_lap_stamp(out, first);
    uint32_t marks = 0;
    memcpy(rk_payload(out, first), rk_payload(in, first), (size_t)count * in->stride);
    for (uint32_t at = 0; at < count; at++) {
        marks |= from[at].mark;
        to[at] = (rk_envelope){ from[at].key, from[at].length,
                                (from[at].mark & RK_MARK_INHERITED) | stamp };
    }
    for (int extra = 0; extra < RK_EXTRA_DEADLINE; extra++)
        for (uint32_t at = 0; (marks & RK_HAS(extra)) && at < count; at++)
            if (from[at].mark & RK_HAS(extra))
                *rk_extra_at(out, extra, first + at) = *rk_extra_at(in, extra, first + at);
}

static void announce(const struct rk_ring_view *in, const struct rk_ring_view *out, uint64_t end)
{
    rk_store_release(out->doorbell, end); /* pairs with rk_ring_visible() */
    rk_store_release(in->consumed, end);  /* pairs with rk_ring_kernel_credit() */
}

/* An echo has one output for each input, so one position serves both rings. */
static void *play_kernel(void *argument)
{
    struct stand_in *stand_in = argument;
    const struct rk_ring_view in = rk_ring_device_view(&stand_in->there, false),
                              out = rk_ring_device_view(&stand_in->back, true);
    uint64_t next = RK_FIRST_POSITION, index = next, read = next, saved = next;
    while (!atomic_load_explicit(&stand_in->stops, memory_order_relaxed)) {
        if (rk_records_between(next, index) < BATCH)
            index = rk_load_acquire(in.doorbell); /* pairs with rk_ring_publish() */
        if (rk_room(&out, next, read) < BATCH)
            read = rk_load_acquire(out.consumed); /* pairs with rk_ring_give_back() */
        uint32_t count = RK_MIN(rk_records_between(next, index), rk_room(&out, next, read));
        count = RK_MIN(RK_MIN(count, BATCH), rk_slots_to_wrap(&out, next));
        if (!count) {
            between_polls(PAUSING);
            continue;
        }
        echo_batch(&in, &out, next, count);
        announce(&in, &out, next += count);
        if (next - saved > in.mask / 4) /* as a checkpoint would */
            rk_ring_release_slots(&stand_in->there, saved = next);
    }
    return NULL;
}

static void make_ring(struct rk_ring *ring, struct rk_ring_shape shape)
{
    ring->shared.host = ring->shared.native = allocate(rk_ring_bytes(shape));
    rk_ring_lay_out(ring, shape);
}

struct stand_in *start_stand_in(const struct ends *ends)
{
    struct stand_in *stand_in = allocate(sizeof *stand_in);
    struct rk_route *route = ends->sender->routes;
    struct rk_input *input = ends->receiver->inputs;
    struct rk_ring_shape shape = { RK_RING_FROM_DEVICE, route->ring.capacity, route->ring.stride,
                                   .has_inline_record = true };
    make_ring(&stand_in->back, shape);
    shape.medium = RK_RING_TO_DEVICE;
    shape.retaining_slots = rk_ring_retaining_slots(shape, 1, 0);
    make_ring(&stand_in->there, shape);
    rk_ring_hand_to(&stand_in->there, true, RK_FIRST_POSITION);

    stand_in->ends = *ends;
    stand_in->own_route = *route;
    stand_in->own_input = *input;
    route->ring = stand_in->there.host;
    input->ring = stand_in->back.host;
    stand_in->thread = start_thread_at(WORKER_SEAT, play_kernel, stand_in);
    return stand_in;
}

void stop_stand_in(struct stand_in *stand_in)
{
    atomic_store(&stand_in->stops, true);
    join_thread(stand_in->thread);
    *stand_in->ends.sender->routes = stand_in->own_route;
    *stand_in->ends.receiver->inputs = stand_in->own_input;
    free(stand_in->there.shared.host);
    free(stand_in->back.shared.host);
    free(stand_in);
}
