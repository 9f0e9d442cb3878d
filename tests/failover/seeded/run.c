#include "run.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

extern const rk_module seeded_actors;

void *simulator_function(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver ? dlsym(driver, name) : NULL;
}

void nap(int64_t ns)
{
    usleep((useconds_t)(ns / US));
}

static void print_progress(const struct run *run)
{
    rk_runtime_stats whole = { .size = sizeof whole };
    if (run->runtime && !rk_get_runtime_stats(run->runtime, &whole))
        fprintf(stderr, "  phase %d, %s: %s\n", (int)run->phase, rk_state_name(whole.state),
                whole.fallback);
    for (int at = 0; run->runtime && at < run->plan->node_count; at++) {
        rk_actor_stats stats = { .size = sizeof stats };
        if (run->actors[at] && !rk_get_actor_stats(run->actors[at], &stats))
            fprintf(stderr, "  node %d is %s on %s: %llu offered, %u queued, %u unread\n", at,
                    rk_actor_state_name(stats.state), stats.device,
                    (unsigned long long)stats.messages_offered, stats.block.input_queue_depth,
                    stats.block.output_queue_depth);
    }
    for (int at = 0; at < run->plan->source_count; at++)
        fprintf(stderr, "  source %d has sent %zu, %zu before the fault\n", at,
                (size_t)run->feeders[at].task.moved, run->feeders[at].sent_before_fault);
    for (int at = 0; at < run->plan->sink_count; at++)
        fprintf(stderr, "  sink %d has read %zu, %zu before the fault%s\n", at,
                (size_t)run->readers[at].task.moved, run->readers[at].read_before_fault,
                run->readers[at].task.done ? ", and finished" : "");
}

void fail_run(const struct run *run, const char *format, ...)
{
    static const char *const ordeals[] = { "undisturbed", "with a fault", "with moves" };
    va_list arguments;
    flockfile(stderr); /* for good: only the first thread to fail is heard */
    fprintf(stderr, "Seed %llu, %s: ", (unsigned long long)run->plan->seed,
            ordeals[run->injection]);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    print_plan(stderr, run->plan);
    alarm(2); /* the runtime may be stuck */
    print_progress(run);
    _exit(1);
}

static void spawn_node(struct run *run, int index)
{
    const struct node *node = &run->plan->nodes[index];
    rk_actor_opts opts = { .size = sizeof opts,
                           .params = &node->how,
                           .params_size = sizeof node->how,
                           .keys = node->evict_above ? node->evict_above : KEY_COUNT * node->shards,
                           .when_full = node->evict_above ? RK_TABLE_EVICT : RK_TABLE_REFUSE,
                           .backend = node->on_cpu ? RK_BACKEND_SIMD : RK_BACKEND_AUTO,
                           .shards = node->shards,
                           .spread = node->spread,
                           .tick_ns = node->timer_ns ? node->timer_ns : RK_FOREVER,
                           .key_ttl_ns = node->ttl_ns,
                           .on_error = RK_ERROR_IGNORE,
                           .dead_letters = MOST_LETTERS };
    if (run->plan->has_devices && run->injection != NOTHING)
        opts.device = node->devices;
    RUN_MUST(run, rk_spawn(run->runtime, node->kind->type, &opts, &run->actors[index]));
}

static void open_feeder(struct run *run, int index)
{
    const struct source *source = &run->plan->sources[index];
    struct feeder *feeder = &run->feeders[index];
    rk_sender_opts opts = { .size = sizeof opts,
                            .flags = source->manner == LONE ? RK_COMPLETIONS : 0,
                            .capacity = source->capacity };
    feeder->task = (struct task){ run, index, .random = mix(run->plan->seed, index) };
    RUN_MUST(run, sem_init(&feeder->completed, 0, 0));
    RUN_MUST(run, rk_sender_open(run->actors[source->node], &opts, &feeder->sender));
}

static void open_reader(struct run *run, int index)
{
    const struct sink *sink = &run->plan->sinks[index];
    struct reader *reader = &run->readers[index];
    rk_receiver_opts opts = { .size = sizeof opts, .port = sink->port, .capacity = sink->capacity };
    if (sink->replies_to != NONE)
        opts.replies_to = run->feeders[sink->replies_to].sender;
    reader->task = (struct task){ run, index, .random = mix(~run->plan->seed, index) };
    reader->outputs = calloc(MOST_MESSAGES, sizeof *reader->outputs);
    RUN_MUST(run, !reader->outputs);
    RUN_MUST(run, rk_receiver_open(run->actors[sink->node], &opts, &reader->receiver));
}

void build_graph(struct run *run)
{
    const struct plan *plan = run->plan;
    rk_runtime_opts opts = plan->runtime;
    bool goes_silent = run->injection == FAULT && (plan->strikes[0].fault >= GPUSIM_HANG ||
                                                   plan->strikes[1].fault >= GPUSIM_HANG);
    opts.backend = run->injection == NOTHING ? RK_BACKEND_SIMD : RK_BACKEND_CUDA;
    opts.silence_ns = goes_silent ? 100 * MS : RK_FOREVER;
    opts.deadline_ns = goes_silent ? 2000 * MS : 0;
    RUN_MUST(run, pthread_mutex_init(&run->watch, NULL));
    RUN_MUST(run, rk_open(&seeded_actors, &opts, &run->runtime));
    for (int at = 0; at < plan->node_count; at++)
        spawn_node(run, at);
    for (const struct edge *edge = plan->edges; edge < plan->edges + plan->edge_count; edge++) {
        rk_connect_opts link = { .size = sizeof link, .capacity = edge->capacity };
        RUN_MUST(run, rk_connect(run->actors[edge->from], run->actors[edge->to], &link));
    }
    for (int at = 0; at < plan->source_count; at++)
        open_feeder(run, at);
    for (int at = 0; at < plan->sink_count; at++)
        open_reader(run, at);
    RUN_MUST(run, rk_start(run->runtime));
}

void close_run(struct run *run)
{
    rk_runtime *runtime = run->runtime;
    run->runtime = NULL;
    RUN_MUST(run, rk_close(runtime));
    for (int at = 0; at < run->plan->sink_count; at++)
        free(run->readers[at].outputs);
}
