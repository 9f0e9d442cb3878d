#include "ring/distance.h"

#include <stdalign.h>

#include "ring/ring.h"

enum { COUNTS = 64 };

_Thread_local uint32_t *rk_thread_waits;

void rk_show_waits(const uint32_t **shown)
{
    static struct {
        alignas(128) uint32_t waits;
    } counts[COUNTS];
    static uint32_t taken;
    if (!rk_thread_waits)
        rk_thread_waits = &counts[__atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED) % COUNTS].waits;
    if (rk_load_relaxed(shown) != rk_thread_waits) /* a store would take the line from the worker */
        rk_store_relaxed(shown, rk_thread_waits);
}

void rk_distance_note(struct rk_distance *distance, const struct rk_input *input, uint64_t now,
                      uint64_t cycle_scale)
{
    const uint64_t messages = input->next - distance->position;
    const bool is_dense =
        input == distance->input &&
        rk_cycles_to_ns(distance->noted_at, now, cycle_scale) / RK_DENSE_GAP_NS < messages;
    const uint32_t before = is_dense ? distance->streak : 0;
    rk_distance_end_rest(distance); /* another input's, whose time and count are about to go */
    distance->input = input;
    distance->position = input->next;
    distance->noted_at = now;
    distance->cycle_scale = cycle_scale;
    distance->streak = is_dense ? (uint32_t)RK_MIN(before + messages, RK_DENSE_MESSAGES) : 0;
    if (distance->streak < RK_DENSE_MESSAGES ||
        !(distance->waits = rk_load_relaxed(&input->ring.owner->waits)))
        return;

    const uint32_t waits = rk_load_relaxed(distance->waits);
    if (waits == distance->waits_seen)
        distance->resting = input;
    else
        distance->streak = 0;
    distance->waits_seen = waits;
}
