#include "cases/cases.h"
#include "harness/fail.h"
#include "harness/rig.h"
#include "harness/sums.h"
#include "peers/peers.h"

#define ABSEIL_NEEDS "a build with libabsl-dev"

enum { RK, FIRST_PEER };

WIDE_VECTORS static void send_values(void *context, uint64_t first, size_t count)
{
    rk_sender *sender = ((const struct ends *)context)->sender;
    for (size_t lent; count; count -= lent, first += lent) {
        void *room;
        check_rk(rk_reserve(sender, count, &room, &lent, RK_FOREVER));
        for (size_t at = 0, end = lent; at < end; at++)
            ((uint64_t *)room)[at] = first + at;
        check_rk(rk_commit(sender, lent, key_stream() + first, NULL));
    }
}

WIDE_VECTORS static void receive_sums(void *context, uint64_t first, size_t count)
{
    rk_receiver *receiver = ((const struct ends *)context)->receiver;
    uint64_t digest = 0, number = first;
    for (rk_burst burst; count; count -= burst.count) {
        check_rk(rk_peek(receiver, count, &burst, RK_FOREVER));
        for (size_t at = 0; at < burst.count; at++)
            digest = add_to_digest(digest, number++, ((const uint64_t *)burst.messages)[at]);
        check_rk(rk_release(receiver, burst.count));
    }
    check_digest(first, digest);
}

static void play(int variant, double *figures)
{
    (void)variant;
    rk_actor_opts opts = { sizeof opts, .keys = SUM_KEYS };
    struct rig rig = open_spinning_rig(&bench_actors);
    rig.capacity = SLOTS - 1;
    struct ends ends = add_actor(&rig, "sum", &opts);
    start_rig(&rig);
    figures[0] = time_sums(send_values, receive_sums, &ends);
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
        .targets = { { RK, 0, PEERS(FIRST_PEER, 4), .least = 1 } },
    });
}
