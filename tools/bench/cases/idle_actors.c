#include <stdlib.h>

#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/fail.h"
#include "harness/rig.h"
#include "harness/trips.h"
#include "harness/usage.h"

enum { CROWDED, ALONE };
enum { WITH_ENDS, WITHOUT_ENDS };
enum { IDLE_ACTORS = 1000, QUICK_IDLE_ACTORS = 50 };

/* The statistics of the last second go on changing for that long after the last message. */
enum { SETTLING_NS = 2000000000 };

/* Each answers once before and once after, so it has been awake, and is known to be alive. */
static void greet(struct ends *idlers, int count, uint64_t number)
{
    for (int at = 0; at < count; at++)
        trip_through_rk(&idlers[at], number);
}

/* All share one worker, which is the hard case. */
static void play(int variant, double *figures)
{
    int count = variant == ALONE ? 0 : settings.quick ? QUICK_IDLE_ACTORS : IDLE_ACTORS;
    struct ends *idlers = allocate(IDLE_ACTORS * sizeof *idlers);
    struct rig rig = open_rig(&bench_actors, 1);
    struct ends busy = add_actor(&rig, "echo", NULL);
    for (int at = 0; at < count; at++)
        idlers[at] = add_actor(&rig, "echo", NULL);
    start_rig(&rig);
    greet(idlers, count, 1);
    time_trips(trip_through_rk, &busy, 0, figures);
    greet(idlers, count, 2);
    close_rig(&rig);
    free(idlers);
}

static void play_load(int variant, double *figures)
{
    struct rig rig = open_rig(&bench_actors, 1);
    int count = settings.quick ? QUICK_IDLE_ACTORS : RK_MAX_ACTORS;
    struct ends *idlers = allocate(RK_MAX_ACTORS * sizeof *idlers);
    for (int at = 0; at < count; at++) {
        rk_actor *actor;
        if (variant == WITH_ENDS)
            idlers[at] = add_actor(&rig, "echo", NULL);
        else
            check_rk(rk_spawn(rig.runtime, "echo", NULL, &actor));
    }
    start_rig(&rig);
    greet(idlers, variant == WITH_ENDS ? count : 0, 1);
    (void)load_while_sleeping(settings.quick ? 0 : SETTLING_NS);
    figures[0] = load_while_sleeping(settings.round_ns);
    greet(idlers, variant == WITH_ENDS ? count : 0, 2);
    close_rig(&rig);
    free(idlers);
}

void idle_actors_case(void)
{
    hold_contest(&(struct contest){
        .name = "idle-actors",
        .title = "one actor's round trip, with 1,000 idle ones on its worker and without",
        .round_ms = 4 * SHORT_ROUND_MS,
        .measures = TRIP_MEASURES,
        .contenders = {
            [CROWDED] = { "rk, among idle actors", play, CROWDED },
            [ALONE] = { "rk, alone", play, ALONE },
        },
        .targets = { { CROWDED, P50, PEER(ALONE), .most = 1.5 }, { CROWDED, P99, PEER(ALONE) } },
    });
    hold_contest(&(struct contest){
        .name = "idle-actors-load",
        .title = "a runtime with 4,096 idle actors",
        .round_ms = 10000, /* so that it includes one review of every actor */
        .rounds = 3,
        .measures = { { "load", "% of a core" } },
        .contenders = {
            [WITH_ENDS] = { "rk, a sender and a receiver each", play_load, WITH_ENDS },
            [WITHOUT_ENDS] = { "rk, no senders or receivers", play_load, WITHOUT_ENDS },
        },
        .targets = { { WITH_ENDS, .most = 2 }, { WITHOUT_ENDS, .most = 2 } },
    });
}
