#include "cases/cases.h"
#include "harness/rig.h"
#include "harness/sums.h"
#include "peers/peers.h"

#define ABSEIL_NEEDS "a build with libabsl-dev"

enum { RK, FIRST_PEER };

static void play(int variant, double *figures)
{
    (void)variant;
    rk_actor_opts opts = { sizeof opts, .keys = SUM_KEYS };
    struct rig rig = open_spinning_rig(&bench_actors);
    rig.capacity = SLOTS - 1;
    struct ends ends = add_actor(&rig, "sum", &opts);
    start_rig(&rig);
    figures[0] = time_sums_through_rk(&ends, WINDOW);
    close_rig(&rig);
}

void keyed_sum_case(void)
{
    round_fn *abseil = find_peer("abseil_sums");
    make_key_stream();
    hold_contest(&(struct contest){
        .name = "keyed-sum",
        .title = "running sums of 100,000 keys that come at random",
        .rounds = MANY_ROUNDS,
        .measures = { { "rate", "M/s", .more_is_better = true } },
        .contenders = {
            [RK] = { "rk", play },
            { "Abseil", abseil, 0, ABSEIL_NEEDS },
            { "Abseil, roomy", abseil, ROOMY_TABLE, ABSEIL_NEEDS },
            { "Abseil, prefetching", abseil, PREFETCHING, ABSEIL_NEEDS },
            { "Abseil, roomy, prefetching", abseil, ROOMY_TABLE | PREFETCHING, ABSEIL_NEEDS },
        },
        .targets = { { RK, 0, PEERS(FIRST_PEER, 4), .least = 0.8 } },
    });
}
