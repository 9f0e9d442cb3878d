#include "cases/cases.h"
#include "harness/rig.h"
#include "peers/peers.h"

enum { SINGLY, BURSTS, CK_SPINNING, CK_PAUSING };
enum { CK = PEER(CK_SPINNING) | PEER(CK_PAUSING) };

static void play(int variant, double *figures)
{
    struct rig rig = open_rig(&bench_actors, 1);
    rig.capacity = SLOTS - 1;
    struct ends ends = add_actor(&rig, "echo", NULL);
    struct flow flow =
        variant == SINGLY ? flow_singly(&ends, WINDOW) : flow_in_bursts(&ends, BURST, WINDOW);
    start_rig(&rig);
    figures[0] = time_flow(&flow) / 1e6;
    close_rig(&rig);
}

/* ck_ring has no calls for bursts, so it meets both of rk's ways with its one. */
void throughput_case(void)
{
    hold_contest(&(struct contest){
        .name = "throughput",
        .title = "32-byte messages to another core and back",
        .round_ms = 100,
        .measures = { { "rate", "M/s", .more_is_better = true } },
        .contenders = {
            [SINGLY] = { "rk, singly", play, SINGLY },
            [BURSTS] = { "rk, bursts of 32", play, BURSTS },
            [CK_SPINNING] = { "ck_ring, spinning", ck_throughput, SPINNING, CK_NEEDS },
            [CK_PAUSING] = { "ck_ring, pausing", ck_throughput, PAUSING, CK_NEEDS },
        },
        .targets = { { SINGLY, 0, CK, .least = 1.2 }, { BURSTS, 0, CK, .least = 1 } },
    });
}
