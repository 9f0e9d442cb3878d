#include "run.h"

#include <stdarg.h>

#include "support/devices.h"
#include "support/support.h"

extern const rk_module graph_actors;

static void print_progress(FILE *file, const struct run *run)
{
    for (int at = 0; at < run->plan.node_count; at++) {
        rk_actor_stats stats = { .size = sizeof stats };
        if (run->actors[at] && !rk_get_actor_stats(run->actors[at], &stats))
            fprintf(file, "  node %d is %s on %s: offered %llu of %llu, %u queued, %u unread\n", at,
                    rk_actor_state_name(stats.state), stats.device,
                    (unsigned long long)stats.messages_offered,
                    (unsigned long long)run->reference.nodes[at].offered,
                    stats.block.input_queue_depth, stats.block.output_queue_depth);
    }
    for (int at = 0; at < run->plan.source_count; at++)
        fprintf(file, "  source %d has sent %zu\n", at,
                atomic_load(&run->feeders[at].errand.moved));
    for (int at = 0; at < run->plan.sink_count; at++)
        fprintf(file, "  sink %d has read %zu%s\n", at, atomic_load(&run->readers[at].errand.moved),
                atomic_load(&run->readers[at].errand.done) ? " and finished" : "");
}

void fail_run(const struct run *run, const char *format, ...)
{
    char reason[2 * RK_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    print_plan(stderr, &run->plan);
    print_progress(stderr, run);
    cr_assert_fail("%s; to repeat: GPUSIM_SEED=%llu RK_GRAPH_SEEDS=%llu", reason,
                   (unsigned long long)test_seed(), (unsigned long long)run->plan.seed);
    abort();
}

static bool follows_steered_node(const struct plan *plan, int index)
{
    for (const struct edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++)
        if (edge->to == index &&
            (plan->nodes[edge->from].steered || follows_steered_node(plan, edge->from)))
            return true;
    return false;
}

static void spawn_node(struct run *run, int index)
{
    const struct node *node = &run->plan.nodes[index];
    rk_actor_opts opts = { .size = sizeof opts,
                           .params = &node->how,
                           .params_size = sizeof node->how,
                           .keys = KEY_COUNT,
                           .backend = node->on_cpu ? RK_BACKEND_SIMD : backend_under_test(),
                           .shards = node->shards,
                           .spread = node->spread,
                           .on_error = RK_ERROR_IGNORE };
    /* Where a watermark comes among several inputs' messages depends on timing. A timer that never
     * ticks lets it pass through unheeded. */
    if (node->kind->stateful && follows_steered_node(&run->plan, index))
        opts.tick_ns = RK_FOREVER / 2;
    char devices[DEVICES_SIZE];
    pick_devices(&(uint64_t){ mix(run->plan.seed, (uint64_t)index) }, node->shards, devices);
    opts.device = run->is_spread ? devices : NULL;
    RUN_MUST(run, rk_spawn(run->runtime, node->kind->type, &opts, &run->actors[index]));
}

static void open_feeder(struct run *run, int index)
{
    const struct source *source = &run->plan.sources[index];
    struct feeder *feeder = &run->feeders[index];
    rk_sender_opts opts = { .size = sizeof opts,
                            .port = source->port,
                            .flags = source->completions ? RK_COMPLETIONS : 0,
                            .capacity = source->capacity };
    feeder->errand.random = mix(run->plan.seed, (uint64_t)index);
    feeder->source = source;
    feeder->how = run->plan.nodes[source->node].how;
    feeder->messages = &run->reference.sent[index];
    RUN_MUST(run, rk_sender_open(run->actors[source->node], &opts, &feeder->sender));
}

static void open_reader(struct run *run, int index)
{
    const struct sink *sink = &run->plan.sinks[index];
    struct reader *reader = &run->readers[index];
    rk_receiver_opts opts = { .size = sizeof opts, .port = sink->port, .capacity = sink->capacity };
    if (sink->replies_to != NO_SOURCE)
        opts.replies_to = run->feeders[sink->replies_to].sender;
    reader->errand.random = mix(~run->plan.seed, (uint64_t)index);
    reader->sink = sink;
    RUN_MUST(run, rk_receiver_open(run->actors[sink->node], &opts, &reader->receiver));
}

void build_graph(struct run *run)
{
    const struct plan *plan = &run->plan;
    rk_runtime_opts opts = { .size = sizeof opts,
                             .residency = plan->residency,
                             .workers = plan->workers,
                             .spin_ns = plan->spin_ns,
                             .lease_ns = plan->lease_ns,
                             .deadline_ns = PATIENCE,
                             .log = abort_if_gpu_is_lost };
    RUN_MUST(run, rk_open(&graph_actors, &opts, &run->runtime));
    for (int at = 0; at < plan->node_count; at++)
        spawn_node(run, at);
    for (const struct edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++) {
        rk_connect_opts link = { sizeof link, edge->from_port, edge->to_port, edge->capacity };
        RUN_MUST(run, rk_connect(run->actors[edge->from], run->actors[edge->to], &link));
    }
    for (int at = 0; at < plan->source_count; at++)
        open_feeder(run, at);
    for (int at = 0; at < plan->sink_count; at++)
        open_reader(run, at);
    RUN_MUST(run, rk_start(run->runtime));
}

static int ignore_state(void *context, uint64_t key, const void *state)
{
    (void)context, (void)key, (void)state;
    return 0;
}

/* None of these may change what the sinks get. */
static void meddle(struct run *run, uint64_t *random)
{
    int index = (int)random_below(random, (uint64_t)run->plan.node_count);
    const struct node *node = &run->plan.nodes[index];
    rk_actor *actor = run->actors[index];
    int64_t nap_ns = (int64_t)random_below(random, MILLISECOND);
    uint64_t choice = random_below(random, 4);
    if (run->is_spread && random_below(random, 2)) {
        char devices[DEVICES_SIZE];
        pick_devices(random, node->shards, devices);
        RUN_MUST(run, rk_move_to(actor, devices));
    } else if (choice == 0 && node->kind->stateful) {
        RUN_MUST(run, rk_export_state(actor, ignore_state, NULL));
    } else if (choice == 1 && !keeps_order(node)) {
        rk_receiver_opts opts = { .size = sizeof opts, .capacity = MOST_OUTPUTS };
        rk_receiver *unread;
        RUN_MUST(run, rk_receiver_open(actor, &opts, &unread));
        sleep_ns(nap_ns);
        RUN_MUST(run, rk_receiver_close(unread));
    } else if (choice == 2 && !node->steered) {
        RUN_MUST(run, rk_set_params(actor, &node->how, sizeof node->how));
    } else {
        RUN_MUST(run, rk_pause(actor));
        sleep_ns(nap_ns);
        RUN_MUST(run, rk_resume(actor));
    }
}

static struct errand *errand_at(struct run *run, int index)
{
    int sources = run->plan.source_count;
    return index < sources ? &run->feeders[index].errand : &run->readers[index - sources].errand;
}

/* Returns whether every thread is done, and counts what they have moved. */
static bool look_at_errands(struct run *run, size_t *moved)
{
    bool all_done = true;
    *moved = 0;
    for (int at = 0; at < run->plan.source_count + run->plan.sink_count; at++) {
        const struct errand *errand = errand_at(run, at);
        bool done = atomic_load(&errand->done);
        if (done && *errand->trouble)
            fail_run(run, "a sender or receiver got %s", errand->trouble);
        all_done &= done;
        *moved += atomic_load(&errand->moved);
    }
    return all_done;
}

/* The threads wait without a timeout, so a lost wake-up shows as a deadlock too. */
void run_traffic(struct run *run)
{
    enum { MOST_MEDDLES = 8 };
    const struct plan *plan = &run->plan;
    for (int at = 0; at < plan->source_count; at++)
        RUN_MUST(run,
                 -pthread_create(&run->feeders[at].errand.thread, NULL, feed, &run->feeders[at]));
    for (int at = 0; at < plan->sink_count; at++)
        RUN_MUST(run, -pthread_create(&run->readers[at].errand.thread, NULL, read_all,
                                      &run->readers[at]));

    uint64_t random = plan->seed;
    int meddles_left = plan->meddles || run->is_spread ? MOST_MEDDLES : 0;
    int64_t moved_at = rk_now_ns();
    for (size_t moved, seen = 0; !look_at_errands(run, &moved); seen = moved) {
        if (moved != seen && meddles_left-- > 0)
            meddle(run, &random);
        if (moved != seen)
            moved_at = rk_now_ns();
        if (rk_now_ns() - moved_at > PATIENCE)
            fail_run(run, "the graph is deadlocked");
        sleep_ns(500 * MICROSECOND);
    }
    for (int at = 0; at < plan->source_count + plan->sink_count; at++)
        pthread_join(errand_at(run, at)->thread, NULL);
    for (int at = 0; at < plan->node_count; at++)
        RUN_MUST(run, rk_drain(run->actors[at], PATIENCE));
}

void close_run(struct run *run)
{
    memset(run->actors, 0, sizeof run->actors);
    RUN_MUST(run, rk_close(run->runtime));
    for (int at = 0; at < run->plan.sink_count; at++)
        free(run->readers[at].got.messages);
    free_reference(&run->reference);
}
