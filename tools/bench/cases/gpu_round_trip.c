#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/trips.h"

enum { RESIDENT, LEASED, EVENT_DRIVEN, FLAG, LAUNCH, GRAPH };
enum { LAUNCHES = PEER(LAUNCH) | PEER(GRAPH) };

void gpu_round_trip_case(void)
{
    open_device();
    hold_contest(&(struct contest){
        .name = "gpu-round-trip",
        .title = "32 bytes to the GPU and back, one trip after another",
        .round_ms = 120, /* longer than a lease */
        .measures = TRIP_MEASURES,
        .contenders = {
            [RESIDENT] = { "rk, resident", echo_round_trip, RK_RESIDENT },
            [LEASED] = { "rk, leased", echo_round_trip, RK_LEASED },
            [EVENT_DRIVEN] = { "rk, event-driven", echo_round_trip, RK_EVENT_DRIVEN },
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
