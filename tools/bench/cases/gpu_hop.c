#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/trips.h"

enum { HOP, ROUND_TRIP };
enum { HOPS = 4 };

static double median_trip_ns(int stages)
{
    double figures[MOST_MEASURES];
    struct rig rig = open_gpu_rig(&bench_actors, RK_RESIDENT, 0);
    struct ends ends = add_chain(&rig, stages);
    start_rig(&rig);
    time_trips(trip_through_rk, &ends, 0, figures);
    close_rig(&rig);
    return figures[P50];
}

/* The host cannot see a hop, only what hops add to a trip. */
static void play(int variant, double *figures)
{
    double direct = median_trip_ns(1);
    figures[P50] = variant == HOP ? (median_trip_ns(1 + HOPS) - direct) / HOPS : direct;
}

void gpu_hop_case(void)
{
    open_device();
    hold_contest(&(struct contest){
        .name = "gpu-hop",
        .title = "what each further actor of a chain adds to a resident round trip",
        .round_ms = 80,
        .measures = { { "p50", "ns" } },
        .contenders = {
            [HOP] = { "a hop", play, HOP },
            [ROUND_TRIP] = { "a round trip", play, ROUND_TRIP },
        },
        .targets = { { HOP, P50, PEER(ROUND_TRIP), .most = 0.4 } },
    });
    close_device();
}
