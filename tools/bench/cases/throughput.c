#include "cases/cases.h"
#include "harness/rig.h"
#include "peers/peers.h"

enum { RK, FIRST_PEER };
enum { SINGLY, IN_BURSTS, WITH_KEYS };

static void play(int way, double *figures)
{
    struct rig rig = open_spinning_rig(&bench_actors);
    rig.capacity = SLOTS - 1;
    struct ends ends = add_actor(&rig, "echo", NULL);
    struct flow flow = way == SINGLY      ? flow_singly(&ends, WINDOW)
                       : way == IN_BURSTS ? flow_in_bursts(&ends, BURST, WINDOW)
                                          : flow_with_keys(&ends, BURST, WINDOW);
    start_rig(&rig);
    figures[0] = time_flow(&flow) / 1e6;
    close_rig(&rig);
}

void throughput_case(void)
{
    hold_contest(&(struct contest){
        .name = "throughput",
        .title = "32-byte messages to another core and back, sent and received singly",
        .round_ms = SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = { { "rate", "M/s", .more_is_better = true } },
        .contenders = {
            [RK] = { "rk", play, SINGLY },
            POLLING_ALL_WAYS("ck_ring", "ck_throughput", ALL_SINGLY, CK_NEEDS),
            POLLING_ALL_WAYS("rte_ring", "rte_throughput", ALL_SINGLY, RTE_NEEDS),
            POLLING_ALL_WAYS("rte_ring, echo in bursts", "rte_throughput", ECHO_IN_BURSTS, RTE_NEEDS),
            POLLING_ALL_WAYS("Boost", "boost_throughput", ALL_SINGLY, BOOST_NEEDS),
            POLLING_ALL_WAYS("Boost, echo in bursts", "boost_throughput", ECHO_IN_BURSTS, BOOST_NEEDS),
            POLLING_ALL_WAYS("moodycamel", "moodycamel_throughput", ALL_SINGLY, MOODYCAMEL_NEEDS),
        },
        .targets = {
            { RK, 0, PEERS(FIRST_PEER, 18), .least = 0.8 },
            { RK, 0, PEERS(FIRST_PEER, 3), .least = 1.2 },
        },
    });
}

/* A queue without calls for bursts makes 32 calls in a row. */
void bursts_case(void)
{
    hold_contest(&(struct contest){
        .name = "bursts",
        .title = "32-byte messages to another core and back, in bursts of 32",
        .round_ms = SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = { { "rate", "M/s", .more_is_better = true } },
        .contenders = {
            [RK] = { "rk", play, IN_BURSTS },
            POLLING_ALL_WAYS("rte_ring, in place", "rte_throughput", ALL_IN_PLACE, RTE_NEEDS),
            POLLING_ALL_WAYS("rte_ring, copying", "rte_throughput", ALL_IN_BURSTS, RTE_NEEDS),
            POLLING_ALL_WAYS("Boost", "boost_throughput", ALL_IN_BURSTS, BOOST_NEEDS),
            POLLING_ALL_WAYS("ck_ring, 32 calls", "ck_throughput", ALL_SINGLY, CK_NEEDS),
            POLLING_ALL_WAYS("moodycamel, 32 calls", "moodycamel_throughput", ALL_SINGLY, MOODYCAMEL_NEEDS),
            { "rk, each with a key of its own", play, WITH_KEYS }, /* which the peers do not carry */
        },
        .targets = { { RK, 0, PEERS(FIRST_PEER, 15), .least = 1 } },
    });
}

/* CAF has no bursts. It may be faster with both actors on one core, and then that counts. */
void frameworks_case(void)
{
    enum { FIRST_CAF = FIRST_PEER + 6 };
    round_fn *zeromq = find_peer("zeromq_throughput"), *caf = find_peer("caf_echo");
    hold_contest(&(struct contest){
        .name = "frameworks",
        .title = "32-byte messages to an echo and back, in bursts of 32",
        .round_ms = 2 * SHORT_ROUND_MS,
        .rounds = MANY_ROUNDS,
        .measures = { { "rate", "M/s", .more_is_better = true } },
        .contenders = {
            [RK] = { "rk", play, IN_BURSTS },
            { "ZeroMQ, 32 parts, spinning", zeromq, ALL_IN_BURSTS + SPINNING, ZMQ_NEEDS },
            { "ZeroMQ, 32 parts, napping", zeromq, ALL_IN_BURSTS + NAPPING, ZMQ_NEEDS },
            { "ZeroMQ, 32 parts, blocking", zeromq, ALL_IN_BURSTS + BLOCKING, ZMQ_NEEDS },
            { "ZeroMQ, 32 calls, spinning", zeromq, ALL_SINGLY + SPINNING, ZMQ_NEEDS },
            { "ZeroMQ, 32 calls, napping", zeromq, ALL_SINGLY + NAPPING, ZMQ_NEEDS },
            { "ZeroMQ, 32 calls, blocking", zeromq, ALL_SINGLY + BLOCKING, ZMQ_NEEDS },
            [FIRST_CAF] = { "CAF, one core", caf, 1, CAF_NEEDS },
            { "CAF, two cores", caf, 2, CAF_NEEDS },
        },
        .targets = {
            { RK, 0, PEERS(FIRST_PEER, 6), .least = 15 },
            { RK, 0, PEERS(FIRST_CAF, 2), .least = 40 },
        },
    });
}
