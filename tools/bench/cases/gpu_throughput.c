#include <string.h>

#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"

enum { ONE_ACTOR, ITS_BATCHES, MANY_ACTORS, THEIR_BATCHES, SINGLY, SHORT_BURSTS, DEEP, COUNT };
enum { MOST_ACTORS = 8, QUICK_BURSTS = 4 };

static const struct shape {
    size_t actors, burst, window;
} shapes[COUNT] = {
    [ONE_ACTOR] = { 1, GPU_BURST, GPU_WINDOW },
    [MANY_ACTORS] = { MOST_ACTORS, 256, GPU_WINDOW },
    [SINGLY] = { 1, 1, 16384 },
    [SHORT_BURSTS] = { 1, BURST, 16384 },
    [DEEP] = { 1, 1024, 16384 },
};

/* Of each one's last turn. */
static double latencies_ns[COUNT];

/* Actors take the bursts in turn, since only an actor of one shard lends its ring. */
struct turns {
    struct ends ends[MOST_ACTORS];
    struct flow one;
    size_t count;
};

static void send_in_turn(void *context, uint64_t first, size_t count)
{
    struct turns *turns = context;
    turns->one.send(&turns->ends[first / turns->one.step % turns->count], first, count);
}

static void receive_in_turn(void *context, uint64_t first, size_t count)
{
    struct turns *turns = context;
    turns->one.receive(&turns->ends[first / turns->one.step % turns->count], first, count);
}

static void play(int variant, double *figures)
{
    struct shape shape = shapes[variant];
    if (settings.quick) {
        shape.actors = shape.actors > 1 ? 2 : 1;
        shape.window = QUICK_BURSTS * (shape.burst > BURST ? shape.burst : BURST);
    }
    struct turns turns = { .count = shape.actors };
    struct rig rig = open_gpu_rig(&bench_actors, RK_RESIDENT, 0);
    rig.capacity = 2 * shape.window - 1;
    for (size_t at = 0; at < shape.actors; at++)
        turns.ends[at] = add_actor(&rig, "echo", NULL);
    turns.one = shape.burst == 1 ? flow_singly(turns.ends, shape.window)
                                 : flow_in_bursts(turns.ends, shape.burst, shape.window);
    struct flow all = { send_in_turn, receive_in_turn, &turns, turns.one.step, shape.window };
    start_rig(&rig);
    double rate = time_flow(shape.actors > 1 ? &all : &turns.one);
    close_rig(&rig);
    latencies_ns[variant] = latency_ns(shape.window, rate);
    give_stream_figures(shape.window, rate, figures);
}

static void play_batches(int rival, double *figures)
{
    stream_batches(latencies_ns[rival], figures);
}

void gpu_throughput_case(void)
{
    open_device();
    /* The H200 is the same chip. */
    double least_rate =
        strstr(settings.device, "H100") || strstr(settings.device, "H200") ? 100 : 0;
    hold_contest(&(struct contest){
        .name = "gpu-throughput",
        .title = "32-byte messages from one thread to the GPU and back",
        .round_ms = 120,
        .measures = STREAM_MEASURES,
        .contenders = {
            [ONE_ACTOR] = { "rk, one actor", play, ONE_ACTOR },
            [ITS_BATCHES] = { "copy + launch, as quick as one actor", play_batches, ONE_ACTOR },
            [MANY_ACTORS] = { "rk, 8 actors", play, MANY_ACTORS },
            [THEIR_BATCHES] = { "copy + launch, as quick as 8 actors", play_batches, MANY_ACTORS },
            [SINGLY] = { "rk, deep, singly", play, SINGLY },
            [SHORT_BURSTS] = { "rk, deep, bursts of 32", play, SHORT_BURSTS },
            [DEEP] = { "rk, deep, bursts of 1,024", play, DEEP },
        },
        .targets = {
            { MANY_ACTORS, STREAM_RATE, PEER(THEIR_BATCHES), .least = 3 },
            { MANY_ACTORS, STREAM_RATE, .least = least_rate },
            { MANY_ACTORS, STREAM_LATENCY, PEER(THEIR_BATCHES) },
            { ONE_ACTOR, STREAM_RATE, PEER(ITS_BATCHES) },
            { ONE_ACTOR, STREAM_LATENCY, PEER(ITS_BATCHES) },
        },
    });
    close_device();
}
