/* A worker rests between the batches of a dense stream. That must not delay what comes after. */
#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/rig.h"
#include "harness/trips.h"

enum { AFTER_STREAM, USUAL };

static void stream(void *context)
{
    struct flow flow = flow_singly(context, WINDOW);
    run_flow(&flow, UINT64_C(2) * WINDOW);
}

static void play(int variant, double *figures)
{
    struct rig rig = open_spinning_rig(&bench_actors);
    rig.capacity = SLOTS - 1;
    struct ends ends = add_actor(&rig, "echo", NULL);
    start_rig(&rig);
    if (variant == AFTER_STREAM)
        time_trips_after(stream, trip_through_rk, &ends, figures);
    else
        time_trips(trip_through_rk, &ends, 0, figures);
    close_rig(&rig);
}

void after_stream_case(void)
{
    hold_contest(&(struct contest){
        .name = "after-stream",
        .title = "a round trip straight after the last reply of a dense stream",
        .round_ms = 2 * SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = TRIP_MEASURES,
        .contenders = {
            [AFTER_STREAM] = { "rk, after a stream", play, AFTER_STREAM },
            [USUAL] = { "rk, one after another", play, USUAL },
        },
        .targets = { { AFTER_STREAM, P50, PEER(USUAL), .most = 2 } },
    });
}
