/* 4 KiB messages through ck_ring. The echo dequeues straight into a reserved slot of the other
 * ring, so it copies once, as an actor does. */
#include <stdatomic.h>

#include <ck_ring.h>

#include "harness/pages.h"
#include "peers/harness.h"

CK_RING_PROTOTYPE(page, page)

struct queue {
    alignas(128) ck_ring_t ring;
    alignas(128) page slots[PAGE_SLOTS];
};

struct pair {
    struct queue there, back;
    page sent, reply;
    alignas(128) enum polling polling;
    bool in_place;
    atomic_bool stop; /* relaxed, as it guards no data */
};

static inline page *reserve(struct queue *queue, enum polling polling)
{
    page *room;
    while (!(room = ck_ring_enqueue_reserve_spsc_page(&queue->ring, queue->slots)))
        between_polls(polling);
    return room;
}

static inline bool take(struct queue *queue, page *got)
{
    return ck_ring_dequeue_spsc_page(&queue->ring, queue->slots, got);
}

static void *echo(void *context)
{
    struct pair *pair = context;
    for (;;) {
        for (page *room = reserve(&pair->back, pair->polling); !take(&pair->there, room);) {
            if (atomic_load_explicit(&pair->stop, memory_order_relaxed))
                return NULL;
            between_polls(pair->polling);
        }
        ck_ring_enqueue_commit_spsc(&pair->back.ring);
    }
}

static void send_pages(void *context, uint64_t first, size_t count)
{
    struct pair *pair = context;
    for (uint64_t number = first; number < first + count; number++) {
        if (pair->in_place) {
            write_page(reserve(&pair->there, pair->polling), number);
            ck_ring_enqueue_commit_spsc(&pair->there.ring);
            continue;
        }
        write_page(&pair->sent, number);
        while (!ck_ring_enqueue_spsc_page(&pair->there.ring, pair->there.slots, &pair->sent))
            between_polls(pair->polling);
    }
}

static void receive_pages(void *context, uint64_t first, size_t count)
{
    struct pair *pair = context;
    for (uint64_t number = first; number < first + count; number++) {
        while (!take(&pair->back, &pair->reply))
            between_polls(pair->polling);
        check_page(&pair->reply, number);
    }
}

void ck_pages(int variant, double *figures)
{
    struct pair *pair = allocate(sizeof *pair);
    ck_ring_init(&pair->there.ring, PAGE_SLOTS);
    ck_ring_init(&pair->back.ring, PAGE_SLOTS);
    pair->polling = variant & POLLING_BITS;
    pair->in_place = !(variant & COPIED_IN);
    pthread_t thread = start_thread_at(WORKER_SEAT, echo, pair);
    figures[0] = time_pages(send_pages, receive_pages, pair);
    atomic_store_explicit(&pair->stop, true, memory_order_relaxed);
    join_thread(thread);
    free(pair);
}
