/* DPDK's rte_ring with 32-byte elements. Its data path is all in its headers. */
#include <rte_config.h>

#include <rte_ring.h>

#include "peers/harness.h"

struct queue {
    struct rte_ring ring;
    message slots[SLOTS];
};

/* The ring that rte_ring_init() makes, which would bring in the EAL's libraries. */
static struct queue *open_queue(enum polling polling)
{
    (void)polling;
    struct queue *queue = allocate(sizeof *queue);
    struct rte_ring *ring = &queue->ring;
    ring->flags = RING_F_SP_ENQ | RING_F_SC_DEQ;
    ring->prod.sync_type = ring->cons.sync_type = RTE_RING_SYNC_ST;
    ring->size = SLOTS;
    ring->mask = ring->capacity = SLOTS - 1;
    return queue;
}

static void close_queue(struct queue *queue)
{
    free(queue);
}

static inline bool put(struct queue *queue, const message *sent)
{
    return !rte_ring_sp_enqueue_elem(&queue->ring, (message *)sent, sizeof *sent);
}

static inline bool take(struct queue *queue, message *got)
{
    return !rte_ring_sc_dequeue_elem(&queue->ring, got, sizeof *got);
}

#define QUEUE_HAS_BURSTS

static inline size_t put_some(struct queue *queue, const message *sent, size_t most)
{
    return rte_ring_sp_enqueue_burst_elem(&queue->ring, sent, sizeof *sent, most, NULL);
}

static inline size_t take_some(struct queue *queue, message *got, size_t most)
{
    return rte_ring_sc_dequeue_burst_elem(&queue->ring, got, sizeof *got, most, NULL);
}

#define QUEUE_LENDS

/* Only the part before the ring's end is used, and finishing gives the rest back. */
static inline size_t first_part(unsigned count, const struct rte_ring_zc_data *loan,
                                message **messages)
{
    *messages = loan->ptr1;
    return count ? loan->n1 : 0;
}

static inline size_t reserve(struct queue *queue, message **room, size_t most)
{
    struct rte_ring_zc_data loan = { 0 };
    return first_part(
        rte_ring_enqueue_zc_burst_elem_start(&queue->ring, sizeof **room, most, &loan, NULL), &loan,
        room);
}

static inline void commit(struct queue *queue, size_t count)
{
    rte_ring_enqueue_zc_elem_finish(&queue->ring, count);
}

static inline size_t peek(struct queue *queue, message **got, size_t most)
{
    struct rte_ring_zc_data loan = { 0 };
    return first_part(
        rte_ring_dequeue_zc_burst_elem_start(&queue->ring, sizeof **got, most, &loan, NULL), &loan,
        got);
}

static inline void release(struct queue *queue, size_t count)
{
    rte_ring_dequeue_zc_elem_finish(&queue->ring, count);
}

#define ECHO_NAME(name) rte_##name
#include "peers/echo.h"
