#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/trips.h"

enum { RESIDENT, LEASED, EVENT_DRIVEN, LAUNCH, GRAPH };
enum { LAUNCHES = PEER(LAUNCH) | PEER(GRAPH) };

/* A leased kernel is told to leave sooner than by default, so that a round has trips enough for a
 * p99 and still finds it gone each time. */
enum { GAP_NS = 1500000, IDLE_NS = GAP_NS / 5 };

static void play(int residency, double *figures)
{
    struct rig rig = open_gpu_rig(&bench_actors, residency, IDLE_NS);
    struct ends ends = add_actor(&rig, "echo", NULL);
    start_rig(&rig);
    time_trips(trip_through_rk, &ends, GAP_NS, figures);
    close_rig(&rig);
}

void gpu_from_idle_case(void)
{
    open_device();
    hold_contest(&(struct contest){
        .name = "gpu-from-idle",
        .title = "a round trip after 1.5 ms of silence, when only a resident kernel is still there",
        .round_ms = 180,
        .measures = TRIP_MEASURES,
        .contenders = {
            [RESIDENT] = { "rk, resident", play, RK_RESIDENT },
            [LEASED] = { "rk, leased", play, RK_LEASED },
            [EVENT_DRIVEN] = { "rk, event-driven", play, RK_EVENT_DRIVEN },
            [LAUNCH] = { "launch + sync", launch_round_trip, GAP_NS },
            [GRAPH] = { "graph launch + sync", graphs_if_any(), GAP_NS, GRAPHS_NEED },
        },
        .targets = {
            { RESIDENT, P50, LAUNCHES },
            { LEASED, P50, LAUNCHES },
            { EVENT_DRIVEN, P50, LAUNCHES },
        },
    });
    close_device();
}
