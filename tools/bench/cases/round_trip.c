#include "cases/cases.h"
#include "harness/rig.h"
#include "harness/trips.h"
#include "peers/peers.h"

enum { RK, CK_SPINNING, CK_PAUSING, BARE_SPINNING, BARE_PAUSING };
enum { CK = PEER(CK_SPINNING) | PEER(CK_PAUSING), BARE = PEER(BARE_SPINNING) | PEER(BARE_PAUSING) };

static void play(int variant, double *figures)
{
    (void)variant;
    struct rig rig = open_rig(&bench_actors, 1);
    struct ends ends = add_actor(&rig, "echo", NULL);
    start_rig(&rig);
    time_trips(trip_through_rk, &ends, 0, figures);
    close_rig(&rig);
}

void round_trip_case(void)
{
    hold_contest(&(struct contest){
        .name = "round-trip",
        .title = "32 bytes to another core and back",
        .round_ms = 60,
        .measures = TRIP_MEASURES,
        .contenders = {
            [RK] = { "rk", play },
            [CK_SPINNING] = { "ck_ring, spinning", ck_round_trip, SPINNING, CK_NEEDS },
            [CK_PAUSING] = { "ck_ring, pausing", ck_round_trip, PAUSING, CK_NEEDS },
            [BARE_SPINNING] = { "ping-pong, spinning", ping_pong_round_trip, SPINNING },
            [BARE_PAUSING] = { "ping-pong, pausing", ping_pong_round_trip, PAUSING },
        },
        .targets = {
            { RK, P50, CK, .most = 1 },
            { RK, P50, BARE, .most = 1.5 },
            { RK, P99, BARE, .most = 1.5 },
        },
    });
}
