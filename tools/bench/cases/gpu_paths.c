/* Each figure that the GPU model predicts, in short rounds. The GPU kit runs this first, once for
 * each variant of the kernel. */
#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/fail.h"
#include "harness/sums.h"
#include "harness/trips.h"

enum { ROUND_MS = 30, TRIP_KEYS = 16 };

struct tally {
    struct ends ends;
    uint64_t sums[TRIP_KEYS];
};

static void trip_with_key(void *context, uint64_t number)
{
    struct tally *tally = context;
    uint64_t key = number % TRIP_KEYS, sum;
    check_rk(rk_send(tally->ends.sender, key, &number, sizeof number, RK_FOREVER));
    check_rk(rk_recv(tally->ends.receiver, &sum, sizeof sum, NULL, RK_FOREVER));
    if (sum != (tally->sums[key] += number))
        fail_reply(number);
}

static void play_lone_keyed(int variant, double *figures)
{
    (void)variant;
    struct rig rig = open_gpu_rig(&bench_actors, RK_RESIDENT, 0);
    struct tally tally = { add_actor(&rig, "sum", NULL) };
    start_rig(&rig);
    time_trips(trip_with_key, &tally, 0, figures);
    close_rig(&rig);
}

static void compare_round_trips(void)
{
    enum { FLAG, LONE, KEYED, CHAIN };
    hold_contest(&(struct contest){
        .name = "gpu-path-round-trips",
        .title = "one message after another through a resident kernel",
        .round_ms = ROUND_MS,
        .seconds = 4,
        .measures = TRIP_MEASURES,
        .contenders = {
            [FLAG] = { "mapped flag", flag_round_trip, .estimate = "flag" },
            [LONE] = { "rk, an echo", echo_round_trip, RK_RESIDENT, .estimate = "lone" },
            [KEYED] = { "rk, a keyed sum", play_lone_keyed, .estimate = "lone_keyed" },
            [CHAIN] = { "rk, three stages", chain_round_trip, 3, .estimate = "chain3" },
        },
        .targets = {
            { LONE, P50, PEER(FLAG), .most = 1.2 },
            { KEYED, P50, PEER(FLAG), .most = 1.35 },
            { CHAIN, P50, PEER(FLAG), .most = 1.45 },
        },
    });
}

static void compare_hops(void)
{
    hold_contest(&(struct contest){
        .name = "gpu-path-hops",
        .title = "what a further actor in another block adds to a round trip",
        .round_ms = ROUND_MS,
        .seconds = 3,
        .measures = TRIP_MEASURES,
        .contenders = {
            { "rk, a hop beside an idle actor", hop_between_blocks, IDLE_ACTOR, .estimate = "hop" },
            { "rk, a hop beside an idle sender", hop_between_blocks, IDLE_SENDER,
              .estimate = "hop_beside_sender" },
        },
        .targets = { { 0, P50, .most = 1000 } },
    });
}

static void compare_lstm(void)
{
    hold_contest(&(struct contest){
        .name = "gpu-path-lstm",
        .title = "one step after another through a team",
        .round_ms = ROUND_MS,
        .seconds = 2,
        .measures = TRIP_MEASURES,
        .contenders = { { "rk, a step of rk-infer", lstm_round_trip, .estimate = "lstm" } },
        .targets = { { 0, P50, .most = 6500 } },
    });
}

enum { PLAIN, WITH_KEYS };

static void play_bursts(int variant, double *figures)
{
    size_t window = settings.quick ? GPU_BURST : GPU_WINDOW;
    rk_actor_opts keyed = { sizeof keyed, .keys = SUM_KEYS };
    struct rig rig = open_gpu_rig(&bench_actors, RK_RESIDENT, 0);
    rig.capacity = 2 * window - 1;
    struct ends ends =
        variant == WITH_KEYS ? add_actor(&rig, "sum", &keyed) : add_actor(&rig, "echo", NULL);
    struct flow flow = flow_in_bursts(&ends, GPU_BURST, window);
    start_rig(&rig);
    figures[0] =
        variant == WITH_KEYS ? time_sums_through_rk(&ends, window) : time_flow(&flow) / 1e6;
    close_rig(&rig);
}

static void compare_rates(void)
{
    make_key_stream();
    hold_contest(&(struct contest){
        .name = "gpu-path-rates",
        .title = "bursts from one thread through one actor",
        .round_ms = ROUND_MS,
        .seconds = 3,
        .measures = { { "rate", "M/s", .more_is_better = true, .per_second = 1e6 } },
        .contenders = {
            [PLAIN] = { "rk, echoes", play_bursts, PLAIN, .estimate = "burst" },
            [WITH_KEYS] = { "rk, sums of 100,000 keys", play_bursts, WITH_KEYS,
                            .estimate = "burst_keyed" },
        },
        .targets = { { PLAIN, .least = 150 }, { WITH_KEYS, .least = 60 } },
    });
}

static void compare_bandwidth(void)
{
    hold_contest(&(struct contest){
        .name = "gpu-path-bandwidth",
        .title = "1 MiB messages through one actor, counted once",
        .round_ms = ROUND_MS,
        .seconds = 3,
        .measures = { { "bandwidth", "GB/s", .more_is_better = true, .per_second = 1e9 } },
        .contenders = { { "rk, 1 MiB echoes", bulk_bandwidth, 1, .estimate = "large" } },
        .targets = { { .least = 25 } },
    });
}

/* A contender that fails or hangs costs its own contest and the later ones, so the contests are
 * small, and those that use the least of the kernel come first. */
void gpu_paths_case(void)
{
    open_device();
    compare_round_trips();
    compare_hops();
    compare_rates();
    compare_lstm();
    compare_bandwidth();
    close_device();
}
