#include "ring/handover.h"

void rk_ring_hand_to(struct rk_ring *ring, bool to_device, uint64_t consumed)
{
    struct rk_ring_credits *credits = rk_ring_credits_of(&ring->host);
    /* Each pairs with an acquire in rk_ring_credit() or rk_ring_device_credit(). */
    rk_store_release(&credits->consumed, consumed);
    if (to_device)
        rk_store_release(&credits->of_device, consumed);
    rk_store_release(&credits->device_consumes, to_device);
}

uint64_t rk_ring_disown_device(struct rk_ring *ring)
{
    struct rk_ring_credits *credits = rk_ring_credits_of(&ring->host);
    /* Pairs with the second look in rk_ring_device_credit(). */
    (void)__atomic_exchange_n(&credits->device_consumes, false, __ATOMIC_SEQ_CST);
    return rk_load_acquire(&credits->of_device); /* pairs with rk_return_credit() */
}

void rk_ring_leave_to_host(struct rk_ring *ring, uint64_t consumed)
{
    rk_ring_hand_to(ring, false, consumed);
    ring->shape = (struct rk_ring_shape){ .medium = RK_RING_FROM_DEVICE,
                                          .capacity = ring->shape.capacity,
                                          .stride = ring->shape.stride,
                                          .least_slots = ring->host.mask + 1 };
    ring->host = rk_ring_view_at(ring, ring->shared.host);
}

void rk_ring_abandon(struct rk_ring *ring)
{
    rk_ring_release_slots(ring, rk_ring_index(ring) + RK_FAR_AHEAD);
}

void rk_ring_freeze(struct rk_ring *ring)
{
    /* Pairs with rk_ring_state(). */
    (void)__atomic_exchange_n(&rk_ring_head_of(&ring->host)->state, RK_RING_FROZEN,
                              __ATOMIC_SEQ_CST);
}

void rk_ring_swap(struct rk_ring *ring, struct rk_ring *made)
{
    const struct rk_ring old = { .shared = ring->shared,
                                 .on_device = ring->on_device,
                                 .host_mirror = ring->host_mirror };
    rk_ring_head_of(&made->host)->wanted_released = rk_ring_index(made);
    ring->shape = made->shape;
    ring->host = made->host;
    ring->host.owner = ring;
    ring->shared = made->shared;
    ring->on_device = made->on_device;
    ring->host_mirror = made->host_mirror;
    *made = old;
}

void rk_ring_replace(struct rk_ring *ring, struct rk_ring *made)
{
    const struct rk_ring_view old = ring->host;
    struct rk_ring_head *head = rk_ring_head_of(&old);
    uint64_t copied = *made->host.consumed;
    rk_ring_swap(ring, made);
    ring->replaced = made->shared;
    made->shared = (struct rk_memory){ 0 };
    head->replaced_at = rk_ring_index(ring);
    rk_store_release(&head->state, RK_RING_REPLACED); /* pairs with rk_ring_state() */

    /* A consumer that gives slots back to the old ring looks at its state afterwards. So either it
     * gives them to the new ring too, or we see them here. */
    rk_notifier_barrier();
    uint64_t consumed = rk_load_acquire(old.consumed); /* pairs with rk_ring_give_back() */
    if (!rk_records_between(head->replaced_at, consumed))
        __atomic_compare_exchange_n(ring->host.consumed, &copied, consumed, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    rk_ring_fire(&old, RK_RING_FILLED);
}

/* The successor may lack the last inline records that we took. We may also be about to sleep, with
 * only the old ring's notifier armed. */
void rk_ring_follow_replacement(struct rk_input *input)
{
    const uint64_t replaced_at = rk_ring_head_of(&input->ring)->replaced_at;
    if (rk_records_between(replaced_at, input->next))
        input->next = replaced_at;
    struct rk_ring *ring = input->ring.owner;
    if (ring->successor) {
        ring->shape = rk_ring_successor_shape(ring->shape);
        ring->host = rk_ring_view_at(ring, ring->successor);
    }
    input->ring = ring->host;
    rk_ring_give_back(input);
    if (rk_ring_arm(&input->ring, RK_RING_FILLED, input->next))
        rk_notifier_barrier();
}
