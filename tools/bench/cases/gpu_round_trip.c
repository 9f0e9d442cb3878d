#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/trips.h"

enum { RESIDENT, LEASED, EVENT_DRIVEN, FLAG, LAUNCH, GRAPH };
enum { LAUNCHES = PEER(LAUNCH) | PEER(GRAPH) };

static void play(int residency, double *figures)
{
    struct rig rig = open_gpu_rig(&bench_actors, residency, 0);
    struct ends ends = add_actor(&rig, "echo", NULL);
    start_rig(&rig);
    time_trips(trip_through_rk, &ends, 0, figures);
    close_rig(&rig);
}

void gpu_round_trip_case(void)
{
    open_device();
    hold_contest(&(struct contest){
        .name = "gpu-round-trip",
        .title = "32 bytes to the GPU and back, one trip after another",
        .round_ms = 120, /* longer than a lease */
        .measures = TRIP_MEASURES,
        .contenders = {
            [RESIDENT] = { "rk, resident", play, RK_RESIDENT },
            [LEASED] = { "rk, leased", play, RK_LEASED },
            [EVENT_DRIVEN] = { "rk, event-driven", play, RK_EVENT_DRIVEN },
            [FLAG] = { "mapped flag", flag_round_trip },
            [LAUNCH] = { "launch + sync", launch_round_trip },
            [GRAPH] = { "graph launch + sync", graphs_if_any(), 0, GRAPHS_NEED },
        },
        .targets = {
            { RESIDENT, P50, PEER(FLAG), .most = 1.2 },
            { RESIDENT, P50, LAUNCHES, .most = 0.5 },
            { RESIDENT, P99, LAUNCHES, .most = 0.5 },
            { LEASED, P50, LAUNCHES },
            { EVENT_DRIVEN, P50, LAUNCHES },
        },
    });
    close_device();
}
