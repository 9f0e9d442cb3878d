/* Giving a ring that is in use another consumer, or other memory. */
#ifndef RK_RING_HANDOVER_H
#define RK_RING_HANDOVER_H

#include "ring/ring.h"

/* The consumer stands still, having taken all below `consumed`. From now on it is, or is not, a
 * device. The producer may be at work. */
void rk_ring_hand_to(struct rk_ring *ring, bool to_device, uint64_t consumed);

/* For a consuming device that cannot be stopped: the producer stops believing its word. Returns a
 * position that is no less than any that the producer did believe. */
uint64_t rk_ring_disown_device(struct rk_ring *ring);

/* Both ends stand still. A ring between two devices becomes one to the host, in the same memory. */
void rk_ring_leave_to_host(struct rk_ring *ring, uint64_t consumed);

/* For a consumer on the host that reads no more. The producer, which may be at work, always finds
 * room from now on. */
#define RK_FAR_AHEAD (UINT64_C(1) << 62)
void rk_ring_abandon(struct rk_ring *ring);

/* For a producer that cannot be stopped. From now on, whatever the consumer takes either lies below
 * the index that is read next, or was in the inline record before this call. */
void rk_ring_freeze(struct rk_ring *ring);

/* Of the ring that takes the place of one that a lost device wrote for a receiver. */
static inline struct rk_ring_shape rk_ring_successor_shape(struct rk_ring_shape old)
{
    return (struct rk_ring_shape){ .capacity = old.capacity,
                                   .stride = old.stride,
                                   .sharing = old.sharing };
}

/* Both ends stand still. Gives `ring` the memory of `made`, which gets what is to be freed. */
void rk_ring_swap(struct rk_ring *ring, struct rk_ring *made);

/* The same for a frozen ring whose consumer is at work. That keeps the old memory mapped. */
void rk_ring_replace(struct rk_ring *ring, struct rk_ring *made);

/* For that consumer, once it has seen RK_RING_REPLACED. */
void rk_ring_follow_replacement(struct rk_input *input);

#endif
