#include <stdlib.h>

#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/fail.h"
#include "harness/rig.h"
#include "harness/trips.h"

enum { CROWDED, ALONE };
enum { IDLE_ACTORS = 1000, QUICK_IDLE_ACTORS = 50 };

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
}
