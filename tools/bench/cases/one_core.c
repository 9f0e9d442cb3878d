/* A caller and a worker that share a core can only take turns, so neither may spin. */
#include <semaphore.h>

#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/rig.h"
#include "harness/trips.h"

enum { RK, SEMAPHORES };

static void play(int variant, double *figures)
{
    (void)variant;
    struct rig rig = open_rig(&bench_actors, 1);
    struct ends ends = add_actor(&rig, "echo", NULL);
    start_rig(&rig);
    pin_to_seat(WORKER_SEAT);
    time_trips(trip_through_rk, &ends, 0, figures);
    close_rig(&rig);
}

struct exchange {
    sem_t there, back;
    message content;
    bool stops;
};

static void post(sem_t *semaphore)
{
    if (sem_post(semaphore))
        fail("cannot post a semaphore");
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore))
        if (errno != EINTR)
            fail("cannot wait for a semaphore");
}

static void *answer(void *context)
{
    struct exchange *exchange = context;
    for (await(&exchange->there); !exchange->stops; await(&exchange->there))
        post(&exchange->back);
    return NULL;
}

static void trip(void *context, uint64_t number)
{
    struct exchange *exchange = context;
    exchange->content = make_message(number);
    post(&exchange->there);
    await(&exchange->back);
    check_reply(&exchange->content, number);
}

static void play_semaphores(int variant, double *figures)
{
    (void)variant;
    struct exchange exchange = { 0 };
    if (sem_init(&exchange.there, 0, 0) || sem_init(&exchange.back, 0, 0))
        fail("cannot make a semaphore");
    pthread_t thread = start_thread_at(WORKER_SEAT, answer, &exchange);
    pin_to_seat(WORKER_SEAT);
    time_trips(trip, &exchange, 0, figures);
    exchange.stops = true;
    post(&exchange.there);
    join_thread(thread);
}

void one_core_case(void)
{
    hold_contest(&(struct contest){
        .name = "one-core",
        .title = "a round trip between two threads on one core, with default settings",
        .round_ms = 4 * SHORT_ROUND_MS,
        .measures = TRIP_MEASURES,
        .contenders = { [RK] = { "rk", play },
                        [SEMAPHORES] = { "two semaphores", play_semaphores } },
        .targets = { { RK, P50, PEER(SEMAPHORES) } },
    });
}
