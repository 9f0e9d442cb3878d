/* Round trips through lane actors: one alone, or a chain. */
#include "gpu/contenders.h"
#include "harness/trips.h"

enum { HOPS = 4 };

void echo_round_trip(int residency, double *figures)
{
    struct rig rig = open_gpu_rig(&bench_actors, residency, 0);
    struct ends ends = add_actor(&rig, "echo", NULL);
    start_rig(&rig);
    time_trips(trip_through_rk, &ends, 0, figures);
    close_rig(&rig);
}

static void time_chain(int stages, enum bystander bystander, double *figures)
{
    struct rig rig = open_gpu_rig(&bench_actors, RK_RESIDENT, 0);
    struct ends ends = add_chain(&rig, stages, bystander);
    start_rig(&rig);
    time_trips(trip_through_rk, &ends, 0, figures);
    close_rig(&rig);
}

void chain_round_trip(int stages, double *figures)
{
    time_chain(stages, NOBODY, figures);
}

/* The host cannot see a hop, only what hops add to a trip. */
void hop_between_blocks(int bystander, double *figures)
{
    double direct[MOST_MEASURES];
    time_chain(1, NOBODY, direct);
    time_chain(1 + HOPS, bystander, figures);
    for (int measure = P50; measure <= P99; measure++)
        figures[measure] = (figures[measure] - direct[measure]) / HOPS;
}
