#include "cases/cases.h"
#include "harness/rig.h"
#include "peers/peers.h"

enum { SINGLY, BURSTS, CAF_ONE, CAF_ALL };
enum { CAF = PEER(CAF_ONE) | PEER(CAF_ALL) };

static void play(int variant, double *figures)
{
    struct rig rig = open_rig(&bench_actors, CHAIN_STAGES);
    rig.capacity = SLOTS - 1;
    struct ends ends = add_chain(&rig, CHAIN_STAGES, NOBODY);
    struct flow flow =
        variant == SINGLY ? flow_singly(&ends, WINDOW) : flow_in_bursts(&ends, BURST, WINDOW);
    start_rig(&rig);
    figures[0] = time_flow(&flow) / 1e6;
    close_rig(&rig);
}

/* CAF gets the cores of rk's client and workers, but may well be faster on one. */
void chain_case(void)
{
    hold_contest(&(struct contest){
        .name = "chain",
        .title = "32-byte messages through four stages and back",
        .round_ms = 4 * SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = { { "rate", "M/s", .more_is_better = true } },
        .contenders = {
            [SINGLY] = { "rk, singly", play, SINGLY },
            [BURSTS] = { "rk, bursts of 32", play, BURSTS },
            [CAF_ONE] = { "CAF, one core", find_peer("caf_chain"), 1, CAF_NEEDS },
            [CAF_ALL] = { "CAF, the same cores", find_peer("caf_chain"), seat_count(), CAF_NEEDS },
        },
        .targets = { { SINGLY, 0, CAF, .least = 10 }, { BURSTS, 0, CAF, .least = 10 } },
    });
}
