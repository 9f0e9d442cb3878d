/* Concurrency Kit's ck_ring with typed slots. It has no calls for bursts. */
#include <ck_ring.h>

#include "peers/harness.h"

CK_RING_PROTOTYPE(message, message)

struct queue {
    alignas(128) ck_ring_t ring;
    alignas(128) message slots[SLOTS];
};

static struct queue *open_queue(enum polling polling)
{
    (void)polling;
    struct queue *queue = allocate(sizeof *queue);
    ck_ring_init(&queue->ring, SLOTS);
    return queue;
}

static void close_queue(struct queue *queue)
{
    free(queue);
}

static inline bool put(struct queue *queue, const message *sent)
{
    return ck_ring_enqueue_spsc_message(&queue->ring, queue->slots, (message *)sent);
}

static inline bool take(struct queue *queue, message *got)
{
    return ck_ring_dequeue_spsc_message(&queue->ring, queue->slots, got);
}

#define ECHO_NAME(name) ck_##name
#include "peers/echo.h"
