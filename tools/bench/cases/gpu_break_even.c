/* How much work a handler needs before the GPU beats the CPU's cores, in latency and in rate. */
#include <math.h>
#include <stdio.h>

#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "grind.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/trips.h"

extern const rk_module grind_actors;

enum { LATENCY, RATE };

/* A variant is a set of these, and is also its contender's index. */
enum { AS_TEAM = 1, ON_CPU = 2 };

enum { GROWTH = 16, MOST_ITEMS = 4096, QUICK_SHARDS = 2, QUICK_WINDOW = 64 };

/* In flight: a message for each of a block's lanes at least, and less where each takes long. */
enum { LEAST_SHARD_WINDOW = 256, SHARD_WINDOW_ITEMS = 1 << 18, MOST_WINDOW = 16384 };

static grind_params work = { 1, 1 };

WIDE_VECTORS static void receive_results(void *context, uint64_t first, size_t count)
{
    rk_receiver *receiver = ((const struct ends *)context)->receiver;
    for (rk_burst burst; count; count -= burst.count, first += burst.count) {
        check_rk(rk_peek(receiver, count, &burst, RK_FOREVER));
        for (size_t at = 0; at < burst.count; at++) {
            message reply = ((const message *)burst.messages)[at];
            uint32_t seed = GRIND_SEED_OF(make_message(first + at).word[0]);
            reply.word[0] -= grind_result(seed, (uint32_t)work.items);
            check_reply(&reply, first + at);
        }
        check_rk(rk_release(receiver, burst.count));
    }
}

static void trip(void *context, uint64_t number)
{
    message sent = make_message(number);
    check_rk(rk_send(((const struct ends *)context)->sender, 0, &sent, sizeof sent, RK_FOREVER));
    receive_results(context, number, 1);
}

static size_t least_of(size_t one, size_t other)
{
    return one < other ? one : other;
}

/* A power of two, and so a multiple of the burst. */
static size_t shard_window(size_t shards)
{
    size_t window = settings.quick ? QUICK_WINDOW : GPU_WINDOW;
    while (window > LEAST_SHARD_WINDOW &&
           (window * (size_t)work.items > SHARD_WINDOW_ITEMS || window * shards > MOST_WINDOW))
        window /= 2;
    return window;
}

/* Returns the messages a second. `trip_figures` may be NULL. */
static double play_with_shards(int variant, size_t shards, double *trip_figures)
{
    rk_actor_opts opts = { sizeof opts, .params = &work, .params_size = sizeof work,
                           .shards = (uint32_t)shards, .spread = RK_SPREAD_ORDERED };
    struct rig rig = !(variant & ON_CPU) ? open_gpu_rig(&grind_actors, RK_RESIDENT, 0)
                     : shards > 1        ? open_rig_on_all_cores(&grind_actors)
                                         : open_spinning_rig(&grind_actors);
    size_t window = shard_window(shards);
    rig.capacity = 2 * window - 1;
    rig.spin_ns = RK_FOREVER;
    struct ends ends = add_actor(&rig, variant & AS_TEAM ? "grind_team" : "grind_lanes", &opts);
    struct flow flow = flow_in_bursts(&ends, window / 4, window * shards);
    flow.receive = receive_results;
    start_rig(&rig);
    if (trip_figures)
        time_trips(trip, &ends, 0, trip_figures);
    double rate = time_flow(&flow);
    close_rig(&rig);
    return rate;
}

static size_t most_shards(int variant)
{
    int count = settings.quick ? QUICK_SHARDS : variant & ON_CPU ? other_cpu_count() : sm_count();
    return least_of((size_t)count, RK_MAX_SHARDS);
}

/* Shards cost the sender a copy, so with little work one shard is the faster. */
static void play(int variant, double *figures)
{
    double trips[MOST_MEASURES], rate = play_with_shards(variant, 1, trips);
    if (most_shards(variant) > 1)
        rate = fmax(rate, play_with_shards(variant, most_shards(variant), NULL));
    figures[LATENCY] = trips[P50] / 1e3;
    figures[RATE] = rate / 1e3;
}

void gpu_break_even_case(void)
{
    enum { CPU = PEER(ON_CPU) | PEER(ON_CPU | AS_TEAM) };
    char title[128];
    open_device();
    for (work.items = 1; work.items <= (settings.quick ? GROWTH : MOST_ITEMS);
         work.items *= GROWTH) {
        snprintf(title, sizeof title,
                 "%d multiply-adds a message, in up to %zu shards on the GPU and %zu on the CPU",
                 work.items * GRIND_ITEM_FMAS, most_shards(0), most_shards(ON_CPU));
        hold_contest(&(struct contest){
            .name = "gpu-break-even",
            .title = title,
            .round_ms = 15,
            .rounds = 5,
            .seconds = 4,
            .measures = { [LATENCY] = { "p50", "us" },
                          [RATE] = { "rate", "k/s", .more_is_better = true } },
            .contenders = {
                { "GPU, lanes", play, 0 },
                { "GPU, team", play, AS_TEAM },
                { "CPU, lanes", play, ON_CPU },
                { "CPU, team", play, ON_CPU | AS_TEAM },
            },
            .targets = {
                { 0, LATENCY, CPU }, { AS_TEAM, LATENCY, CPU },
                { 0, RATE, CPU }, { AS_TEAM, RATE, CPU },
            },
        });
    }
    close_device();
}
