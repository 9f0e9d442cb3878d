/* The bus budget: dependent host reads and system fences between a send and its reply, as the
 * simulated GPU counts them.
 *
 *   a lone message of up to 32 bytes    1 read, no fence
 *   one of up to 256 bytes              the same; 2 reads if it lands between the poll's loads
 *   a burst, or a large message         2 reads, 1 fence
 *   a hop between two actors            nothing more
 *   a burst through a fused chain       1 fence more, for the sender's credit
 *
 * Each case runs twice with one budget: on the runtime's own handles, and on attached ones, whose
 * rings are shared memory and whose records the kernel checks.
 *
 * With IDLE_ACTORS defined, that many others stand beside the busy ones. */
#include "bus.h"
#include "device/wire.h"
#include "support/support.h"

#ifndef IDLE_ACTORS
#define IDLE_ACTORS 0
#endif

extern const rk_module bus_module;

enum { WARM_UP = 2, BURST = 32, UNANSWERED = 32 };

/* In a crowd a trace is slow to begin, and a block polls many inputs before it settles on one. */
enum { TRACES = IDLE_ACTORS ? 3 : 18, QUIET_READS = IDLE_ACTORS ? 600 : 30 };

struct traffic {
    const char *type;
    int hops;
    size_t count, words;
    uint64_t tag;
    bool has_idle_receiver, takes_only_replies, is_attached;
};

static rk_sender *attach_sender(rk_runtime *runtime, rk_actor *actor)
{
    const rk_runtime_stats host = runtime_stats(runtime);
    const rk_actor_stats target = actor_stats(actor);
    rk_port_type type = { .size = sizeof type };
    rk_sender *sender;
    MUST(rk_input_type(host.name, target.name, 0, &type, PATIENCE));
    MUST(rk_sender_attach(host.name, target.name, type.name, type.bytes, NULL, &sender, PATIENCE));
    return sender;
}

static rk_receiver *attach_receiver(rk_runtime *runtime, rk_actor *actor,
                                    const rk_receiver_opts *opts)
{
    const rk_runtime_stats host = runtime_stats(runtime);
    const rk_actor_stats target = actor_stats(actor);
    rk_port_type type = { .size = sizeof type };
    rk_receiver *receiver;
    MUST(rk_output_type(host.name, target.name, 0, &type, PATIENCE));
    MUST(rk_receiver_attach(host.name, target.name, type.name, type.bytes, opts, &receiver,
                            PATIENCE));
    return receiver;
}

/* Attaching waits for the start. */
static void open_ends_and_start(struct rig *rig, rk_actor *first, const struct traffic *traffic)
{
    const bool attaches = traffic->is_attached;
    if (attaches)
        MUST(rk_start(rig->runtime));
    rig->sender = attaches ? attach_sender(rig->runtime, first) : open_sender(first, NULL);
    rk_receiver_opts opts = { .size = sizeof opts,
                              .replies_to = traffic->takes_only_replies ? rig->sender : NULL };
    rig->receiver = attaches ? attach_receiver(rig->runtime, rig->actor, &opts)
                             : open_receiver(rig->actor, &opts);
    if (traffic->has_idle_receiver)
        open_receiver(rig->actor, NULL);
    if (!attaches)
        MUST(rk_start(rig->runtime));
}

static struct rig open_chain(const struct traffic *traffic)
{
    require_simulator();
    /* A trace on a busy machine lasts long enough for time to bring a checkpoint into each. */
    rk_runtime_opts opts = { .residency = RK_RESIDENT, .checkpoint_ns = RK_FOREVER };
    struct rig rig = { .runtime = open_runtime(&bus_module, &opts) };
    for (int idle = IDLE_ACTORS; idle > 0; idle--)
        open_sender(spawn_actor(rig.runtime, "lane", NULL), &(rk_sender_opts){ .capacity = 3 });
    rk_actor *first = rig.actor = spawn_actor(rig.runtime, traffic->type, NULL);
    for (int hop = 0; hop < traffic->hops; hop++) {
        rk_actor *from = rig.actor;
        rig.actor = spawn_actor(rig.runtime, traffic->type, NULL);
        MUST(rk_connect(from, rig.actor, NULL));
    }
    open_ends_and_start(&rig, first, traffic);
    return rig;
}

/* The marker is the last word of the last message. */
static void post(const struct rig *rig, const struct traffic *traffic, uint32_t marker)
{
    rk_send_opts opts = { .size = sizeof opts, .tag = traffic->tag };
    large message = { 0 };
    for (size_t left = traffic->count; left--;) {
        message.words[traffic->words - 1] = left ? 0 : marker;
        MUST(rk_send_with(rig->sender, &opts, &message, traffic->words * sizeof marker, 0));
    }
}

static void await_replies(const struct rig *rig, const struct traffic *traffic, uint32_t marker)
{
    large message = { 0 };
    for (size_t left = traffic->count; left--;)
        MUST_EQUAL(receive(rig->receiver, &message, sizeof message).tag, traffic->tag);
    MUST_EQUAL(message.words[traffic->words - 1], marker);
}

/* What follows a reply, such as credits and telemetry, must not run into the next trace. */
static void await_quiet(const struct rig *rig)
{
    WAIT_UNTIL(actor_stats(rig->actor).block.input_queue_depth == 0);
    uint64_t began = simulator_totals().host_reads;
    WAIT_UNTIL(simulator_totals().host_reads > began + QUIET_READS);
}

static struct gpusim_path path_of(uint32_t marker)
{
    struct gpusim_path path;
    cr_assert(SIMULATOR(gpusim_trace_path)(marker, &path), "no store held %#x", marker);
    return path;
}

/* A lone small reply can be read once the doorbell holds its position; anything else, once a fence
 * has covered its bytes. A hop's ring shows the host the same positions, so there the bytes stand
 * in.
 */
static struct gpusim_cost cost_of(const struct traffic *traffic, uint32_t marker, uint32_t round)
{
    struct gpusim_path path = path_of(marker);
    if (traffic->count > 1 || traffic->words > WIDE_WORDS) {
        cr_assert(path.is_published);
        return path.published;
    }
    return traffic->hops ? path.stored : path_of((uint32_t)RK_FIRST_POSITION + round + 1).stored;
}

/* Tracing goes on between rounds, or a pause could catch a warp in the middle of a split poll. */
static struct gpusim_cost trace(const struct rig *rig, const struct traffic *traffic,
                                uint32_t round)
{
    uint32_t marker = 0x5eed0000 + round;
    SIMULATOR(gpusim_pause)();
    SIMULATOR(gpusim_trace_begin)();
    post(rig, traffic, marker);
    SIMULATOR(gpusim_resume)();
    await_replies(rig, traffic, marker);
    await_quiet(rig);
    return cost_of(traffic, marker, round);
}

/* The first traces find a new key, or an extra that the kernel does not yet fetch unasked. */
static void check_traces(struct traffic traffic, uint32_t host_reads, uint32_t system_fences)
{
    struct rig rig = open_chain(&traffic);
    for (int count = 0; count < UNANSWERED; count++) /* so that no credit looks like a position */
        MUST(rk_send(rig.sender, 0, NULL, 0, PATIENCE));
    await_quiet(&rig);
    const bool can_tear = traffic.words == WIDE_WORDS;
    int torn = 0;
    for (uint32_t round = 0; round < WARM_UP + TRACES; round++) {
        struct gpusim_cost cost = trace(&rig, &traffic, round);
        if (can_tear && cost.host_reads == host_reads + 1) {
            cost.host_reads--;
            torn += round >= WARM_UP;
        }
        if (round >= WARM_UP)
            cr_expect(
                cost.host_reads == host_reads && cost.system_fences == system_fences,
                "trace %u with %d hops and %s handles costs %u host reads and %u system fences",
                round, traffic.hops, traffic.is_attached ? "attached" : "own", cost.host_reads,
                cost.system_fences);
    }
    cr_expect_lt(torn, TRACES);
    SIMULATOR(gpusim_trace_end)();
    if (traffic.is_attached) {
        MUST(rk_receiver_close(rig.receiver));
        MUST(rk_sender_close(rig.sender));
    }
    MUST(rk_close(rig.runtime));
}

static void check_cost(struct traffic traffic, uint32_t host_reads, uint32_t system_fences)
{
    check_traces(traffic, host_reads, system_fences);
    traffic.is_attached = true;
    if (IDLE_ACTORS == 0) /* a crowd takes long to set up, and is no different for these */
        check_traces(traffic, host_reads, system_fences);
}

static void check_with_and_without_a_hop(struct traffic traffic, uint32_t host_reads,
                                         uint32_t system_fences)
{
    for (traffic.hops = 0; traffic.hops <= 1; traffic.hops++)
        check_cost(traffic, host_reads, system_fences);
}

Test(bus, a_lone_message_with_and_without_a_hop)
{
    check_with_and_without_a_hop((struct traffic){ "lane", .count = 1, .words = SMALL_WORDS }, 1,
                                 0);
}

Test(bus, a_burst_with_and_without_a_hop)
{
    struct traffic burst = { "lane", .count = BURST, .words = SMALL_WORDS };
    check_cost(burst, 2, 1);
    burst.hops = 1;
    check_cost(burst, 2, IDLE_ACTORS ? 1 : 2); /* nothing is fused in a crowd */
}

/* A crowd changes how a message is found, and nothing after that. */
#if IDLE_ACTORS == 0
Test(bus, a_wide_lone_message_with_and_without_a_hop)
{
    check_with_and_without_a_hop((struct traffic){ "wide_lane", .count = 1, .words = WIDE_WORDS },
                                 1, 0);
}

Test(bus, a_lone_message_to_two_receivers)
{
    check_cost(
        (struct traffic){ "lane", .count = 1, .words = SMALL_WORDS, .has_idle_receiver = true }, 1,
        0);
}

Test(bus, a_lone_message_to_a_receiver_of_replies)
{
    check_cost(
        (struct traffic){ "lane", .count = 1, .words = SMALL_WORDS, .takes_only_replies = true }, 1,
        0);
}

Test(bus, a_lone_message_with_a_tag)
{
    check_cost((struct traffic){ "lane", .count = 1, .words = SMALL_WORDS, .tag = 77 }, 1, 0);
}

Test(bus, a_lone_message_to_a_key)
{
    check_cost((struct traffic){ "keyed", .count = 1, .words = SMALL_WORDS }, 1, 0);
}

Test(bus, a_lone_message_to_a_team)
{
    check_cost((struct traffic){ "team", .count = 1, .words = SMALL_WORDS }, 1, 0);
}

Test(bus, a_burst_with_tags)
{
    check_cost((struct traffic){ "lane", .count = BURST, .words = SMALL_WORDS, .tag = 77 }, 2, 1);
}

Test(bus, a_large_message_with_and_without_a_hop)
{
    check_with_and_without_a_hop((struct traffic){ "team", .count = 1, .words = LARGE_WORDS }, 2,
                                 1);
}
#endif
