/* Each case follows its counterpart in tools/bench, with a resident kernel and default settings. */
#include "cases.h"

#include <stdalign.h>
#include <stdlib.h>

#include "bulk.h"
#include "fail.h"
#include "gpu/kernels.h"
#include "machine.h"
#include "script.h"
#include "spaces.h"
#include "traffic.h"

extern const rk_module bench_actors, bulk_actors, infer_actors;

enum { HOPS = 4, WINDOW = 4096, LARGE_WINDOW = 3, LARGE_WINDOWS = 4 };

/* A checkpoint comes every 16 windows. The short flow ends before the first. */
enum { BURST_WINDOWS = 49, STEADY_WINDOWS = 8 };

size_t flow_windows;

static rk_runtime *runtime;

static void open_runtime(const rk_module *module)
{
    rk_runtime_opts opts = { sizeof opts, .backend = RK_BACKEND_CUDA, .residency = RK_RESIDENT };
    must(rk_open(module, &opts, &runtime));
    reset_traffic();
    ends = (struct ends){ 0 };
}

static rk_actor *spawn(const char *type, rk_actor_opts opts)
{
    rk_actor *actor;
    opts.size = sizeof opts;
    must(rk_spawn(runtime, type, &opts, &actor));
    return actor;
}

static void start(rk_actor *first, rk_actor *last, uint64_t capacity)
{
    rk_receiver_opts receiving = { sizeof receiving, .capacity = capacity };
    rk_sender_opts sending = { sizeof sending, .capacity = capacity };
    must(rk_receiver_open(last, &receiving, &ends.receiver));
    must(rk_sender_open(first, &sending, &ends.sender));
    script_begin();
    must(rk_start(runtime));
}

static void start_one(const rk_module *module, const char *type, rk_actor_opts opts,
                      uint64_t capacity)
{
    open_runtime(module);
    rk_actor *actor = spawn(type, opts);
    start(actor, actor, capacity);
}

/* Returns how many checkpoints there were. */
static double finish(void)
{
    rk_recovery_stats stats = { sizeof stats };
    must(rk_get_recovery_stats(runtime, &stats));
    if (stats.detected_ns)
        fail("rk has given up the GPU, so SIMD workers may have replied");
    script_end();
    must(rk_close(runtime));
    return (double)stats.checkpoints;
}

static struct trips finish_trips(struct traffic traffic)
{
    struct trips trips = time_trips(traffic);
    finish();
    return trips;
}

static struct figures figures_of(struct trips trips)
{
    return (struct figures){ { { "ns", trips.ns },
                               { "on_gpu_ns", trips.on_gpu_ns },
                               { "poll_to_reply", trips.to_reply },
                               { "reply_to_poll", trips.to_next_poll },
                               { "system_fences", trips.system_fences } } };
}

static struct {
    alignas(128) uint64_t there;
    alignas(128) uint64_t back;
} flags;

static size_t raise_flag(uint64_t number, size_t most)
{
    flags.there = number + 1;
    return most;
}

static size_t see_flag(uint64_t number)
{
    return flags.back == number + 1;
}

static void start_flag(void)
{
    uint64_t *there = &flags.there, *back = &flags.back, life_ns = UINT64_MAX;
    flags.there = flags.back = 0;
    pin(&flags, sizeof flags);
    script_begin();
    launch_when_free(load_kernel(peer_kernels(), "return_flag"), 1, 1, 0,
                     (void *[]){ &there, &back, &life_ns });
}

static void finish_flag(void)
{
    script_end();
    flags.there = FLAG_STOP;
    while (!kernel_has_ended())
        ;
    unpin(&flags);
}

static struct figures flag(void)
{
    start_flag();
    struct trips trips = time_trips((struct traffic){ raise_flag, see_flag });
    finish_flag();
    return figures_of(trips);
}

double flag_ns(void)
{
    bool traces = wants_trace;
    wants_trace = false;
    double ns = flag().list[0].value;
    wants_trace = traces;
    return ns;
}

static struct figures flag_after_silence(void)
{
    start_flag();
    double ns = time_after_silence((struct traffic){ raise_flag, see_flag });
    finish_flag();
    return (struct figures){ { { "ns", ns } } };
}

static struct figures lone(void)
{
    start_one(&bench_actors, "echo", (rk_actor_opts){ 0 }, 0);
    return figures_of(finish_trips(lone_messages));
}

/* Its output goes through the general rule for routes. Nobody reads the other receiver, which has
 * room for all. */
static struct figures lone_two_receivers(void)
{
    rk_receiver *other;
    open_runtime(&bench_actors);
    rk_actor *actor = spawn("echo", (rk_actor_opts){ 0 });
    must(rk_receiver_open(actor, NULL, &other));
    start(actor, actor, 0);
    return figures_of(finish_trips(lone_messages));
}

static struct figures lone_after_silence(void)
{
    start_one(&bench_actors, "echo", (rk_actor_opts){ 0 }, 0);
    double ns = time_after_silence(lone_messages);
    finish();
    return (struct figures){ { { "ns", ns } } };
}

static struct figures lone_keyed(void)
{
    start_one(&bench_actors, "sum", (rk_actor_opts){ 0 }, 0);
    return figures_of(finish_trips(lone_sums));
}

static struct figures lstm(void)
{
    rk_actor_opts opts = { .params = lstm_test_weights(),
                           .params_size = sizeof(lstm_weights),
                           .keys = 1 };
    start_one(&infer_actors, "lstm", opts, 0);
    return figures_of(finish_trips(lstm_steps));
}

/* What else feeds each stage after the first. It never sends, but keeps stages from being fused. */
enum bystander { NOBODY, IDLE_ACTOR, IDLE_SENDER };

static void add_bystander(rk_actor *stage, enum bystander bystander)
{
    rk_actor *fed = stage;
    rk_sender *sender;
    if (bystander == IDLE_ACTOR) {
        fed = spawn("stage", (rk_actor_opts){ 0 });
        must(rk_connect(fed, stage, NULL));
    }
    if (bystander != NOBODY)
        must(rk_sender_open(fed, NULL, &sender));
}

static struct trips time_chain(uint64_t stages, enum bystander bystander)
{
    open_runtime(&bench_actors);
    rk_actor *first = spawn("stage", (rk_actor_opts){ 0 }), *last = first;
    for (ends.stages = 1; ends.stages < stages; ends.stages++) {
        rk_actor *next = spawn("stage", (rk_actor_opts){ 0 });
        must(rk_connect(last, next, NULL));
        add_bystander(next, bystander);
        last = next;
    }
    start(first, last, 0);
    return finish_trips(lone_messages);
}

static struct figures chain3(void)
{
    return figures_of(time_chain(3, NOBODY));
}

static struct figures further_stage(enum bystander bystander)
{
    struct trips five = time_chain(1 + HOPS, bystander);
    bool traces = wants_trace;
    wants_trace = false;
    struct trips one = time_chain(1, NOBODY);
    wants_trace = traces;
    if (bystander != NOBODY && five.crossings < HOPS)
        fail("the chain has only %.0f hops between blocks, and needs %d", five.crossings, HOPS);
    return (struct figures){ { { "ns", (five.ns - one.ns) / HOPS },
                               { "on_gpu_ns", (five.on_gpu_ns - one.on_gpu_ns) / HOPS },
                               { "instructions", (five.to_reply - one.to_reply) / HOPS },
                               { "fences", (five.fences - one.fences) / HOPS },
                               { "blocks", five.crossings / HOPS } } };
}

static struct figures hop(void)
{
    return further_stage(IDLE_ACTOR);
}

static struct figures hop_beside_sender(void)
{
    return further_stage(IDLE_SENDER);
}

static struct figures stage(void)
{
    return further_stage(NOBODY);
}

/* The rate pays for checkpoints. The count of instructions is that of the loop between them. */
static struct figures time_bursts(void (*start_actor)(void), struct traffic traffic)
{
    start_actor();
    struct rate steady = time_flow(traffic, LONGEST_BURST, WINDOW, STEADY_WINDOWS);
    finish();
    bool traces = wants_trace;
    wants_trace = false;
    start_actor();
    struct rate whole =
        time_flow(traffic, LONGEST_BURST, WINDOW, flow_windows ? flow_windows : BURST_WINDOWS);
    wants_trace = traces;
    return (struct figures){ { { "per_second", whole.per_second },
                               { "instructions_per_32", 32 * steady.instructions_each },
                               { "checkpoints", finish() } } };
}

static void start_echo(void)
{
    start_one(&bench_actors, "echo", (rk_actor_opts){ 0 }, 2 * WINDOW - 1);
}

static struct figures burst(void)
{
    return time_bursts(start_echo, message_bursts);
}

static void start_sum(void)
{
    open_runtime(&bench_actors);
    rk_actor *actor = spawn("sum", (rk_actor_opts){ .keys = KEYS });
    uint64_t *keys = allocate(KEYS, sizeof *keys), *zeros = allocate(KEYS, sizeof *zeros);
    for (uint64_t key = 0; key < KEYS; key++)
        keys[key] = key;
    must(rk_import_state(actor, keys, zeros, sizeof *zeros, KEYS));
    free(keys);
    free(zeros);
    start(actor, actor, 2 * WINDOW - 1);
}

static struct figures burst_keyed(void)
{
    return time_bursts(start_sum, sum_bursts);
}

static struct figures large(void)
{
    start_one(&bulk_actors, "bulk_echo", (rk_actor_opts){ 0 }, LARGE_WINDOW);
    struct rate rate =
        time_flow(large_messages, 1, LARGE_WINDOW, flow_windows ? flow_windows : LARGE_WINDOWS);
    return (struct figures){ { { "per_second", rate.per_second * sizeof(bulk) },
                               { "checkpoints", finish() } } };
}

const struct model_case cases[] = {
    { "flag", flag },
    { "lone", lone },
    { "lone_keyed", lone_keyed },
    { "lone_two_receivers", lone_two_receivers },
    { "chain3", chain3 },
    { "stage", stage },
    { "hop", hop },
    { "hop_beside_sender", hop_beside_sender },
    { "lstm", lstm },
    { "flag_after_silence", flag_after_silence },
    { "lone_after_silence", lone_after_silence },
    { "burst", burst },
    { "burst_keyed", burst_keyed },
    { "large", large },
    { NULL },
};
