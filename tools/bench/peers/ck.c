/* Concurrency Kit's ck_ring: typed slots, one producer and one consumer each way, all inlined. */
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <ck_ring.h>

#include "harness/fail.h"
#include "harness/flow.h"
#include "harness/trips.h"
#include "peers/peers.h"

CK_RING_PROTOTYPE(message, message)

struct queue {
    alignas(128) ck_ring_t ring;
    alignas(128) message slots[SLOTS];
};

struct pair {
    struct queue there, back;
    enum polling polling;
    atomic_bool stop;
    pthread_t thread;
};

static inline void put(struct queue *queue, message *sent, enum polling polling)
{
    while (!ck_ring_enqueue_spsc_message(&queue->ring, queue->slots, sent))
        between_polls(polling);
}

static inline bool take(struct queue *queue, message *got)
{
    return ck_ring_dequeue_spsc_message(&queue->ring, queue->slots, got);
}

static void *echo(void *argument)
{
    struct pair *pair = argument;
    const enum polling polling = pair->polling;
    for (message got;;) {
        if (take(&pair->there, &got))
            put(&pair->back, &got, polling);
        else if (atomic_load_explicit(&pair->stop, memory_order_relaxed))
            return NULL;
        else
            between_polls(polling);
    }
}

static struct pair *open_pair(enum polling polling, unsigned slots)
{
    struct pair *pair = allocate(sizeof *pair);
    ck_ring_init(&pair->there.ring, slots);
    ck_ring_init(&pair->back.ring, slots);
    pair->polling = polling;
    pair->thread = start_thread_at(WORKER_SEAT, echo, pair);
    return pair;
}

static void close_pair(struct pair *pair)
{
    atomic_store(&pair->stop, true);
    join_thread(pair->thread);
    free(pair);
}

static inline void send_some(void *context, uint64_t first, size_t count)
{
    struct pair *pair = context;
    const enum polling polling = pair->polling;
    for (uint64_t number = first; number < first + count; number++) {
        message sent = make_message(number);
        put(&pair->there, &sent, polling);
    }
}

static inline void receive_some(void *context, uint64_t first, size_t count)
{
    struct pair *pair = context;
    const enum polling polling = pair->polling;
    for (uint64_t number = first; number < first + count; number++) {
        message reply;
        while (!take(&pair->back, &reply))
            between_polls(polling);
        check_reply(&reply, number);
    }
}

static void trip(void *context, uint64_t number)
{
    send_some(context, number, 1);
    receive_some(context, number, 1);
}

void ck_round_trip(int variant, double *figures)
{
    struct pair *pair = open_pair(variant, 1024); /* as many as rk has by default */
    time_trips(trip, pair, 0, figures);
    close_pair(pair);
}

void ck_throughput(int variant, double *figures)
{
    struct pair *pair = open_pair(variant, SLOTS);
    figures[0] = time_flow(&(struct flow){ send_some, receive_some, pair, BURST, WINDOW }) / 1e6;
    close_pair(pair);
}
