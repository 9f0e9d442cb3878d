#include "cases/cases.h"
#include "harness/rig.h"
#include "harness/trips.h"
#include "peers/peers.h"

enum { RK, FIRST_BARE, FIRST_QUEUE = FIRST_BARE + 2 };
enum { BARE = PEERS(FIRST_BARE, 2), QUEUES = PEERS(FIRST_QUEUE, 8) };

static void play(int variant, double *figures)
{
    (void)variant;
    struct rig rig = open_spinning_rig(&bench_actors);
    rig.capacity = SLOTS - 1;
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
        .round_ms = SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = TRIP_MEASURES,
        .contenders = {
            [RK] = { "rk", play },
            [FIRST_BARE] = { "ping-pong, spinning", ping_pong_round_trip, SPINNING },
            { "ping-pong, pausing", ping_pong_round_trip, PAUSING },
            [FIRST_QUEUE] = POLLING_BOTH_WAYS("ck_ring", "ck_round_trip", ALL_SINGLY, CK_NEEDS),
            POLLING_BOTH_WAYS("rte_ring", "rte_round_trip", ALL_SINGLY, RTE_NEEDS),
            POLLING_BOTH_WAYS("Boost", "boost_round_trip", ALL_SINGLY, BOOST_NEEDS),
            POLLING_BOTH_WAYS("moodycamel", "moodycamel_round_trip", ALL_SINGLY, MOODYCAMEL_NEEDS),
        },
        .targets = {
            { RK, P50, BARE, .most = 1.2 },
            { RK, P99, BARE, .most = 1.4 },
            { RK, P50, QUEUES, .most = 0.9 },
        },
    });
}
