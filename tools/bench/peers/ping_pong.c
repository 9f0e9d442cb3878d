/* The floor for any pair of queues: one cache line each way, holding the message and its number. */
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "harness/fail.h"
#include "harness/trips.h"
#include "peers/peers.h"

#define STOP UINT64_MAX

/* Two lines apart, because some CPUs fetch lines in pairs. */
struct line {
    alignas(128) message content;
    _Atomic uint64_t number;
};

struct table {
    struct line there, back;
    enum polling polling;
};

static inline uint64_t await_change(struct line *line, uint64_t seen, enum polling polling)
{
    uint64_t number;
    while ((number = atomic_load_explicit(&line->number, memory_order_acquire)) == seen)
        between_polls(polling);
    return number;
}

static void *echo(void *argument)
{
    struct table *table = argument;
    const enum polling polling = table->polling;
    for (uint64_t number = 0; (number = await_change(&table->there, number, polling)) != STOP;) {
        table->back.content = table->there.content;
        atomic_store_explicit(&table->back.number, number, memory_order_release);
    }
    return NULL;
}

static void trip(void *context, uint64_t number)
{
    struct table *table = context;
    table->there.content = make_message(number);
    atomic_store_explicit(&table->there.number, number, memory_order_release);
    (void)await_change(&table->back, number - 1, table->polling);
    check_reply(&table->back.content, number);
}

void ping_pong_round_trip(int variant, double *figures)
{
    struct table *table = allocate(sizeof *table);
    table->polling = variant;
    pthread_t thread = start_thread_at(WORKER_SEAT, echo, table);
    time_trips(trip, table, 0, figures);
    atomic_store(&table->there.number, STOP);
    join_thread(thread);
    free(table);
}
