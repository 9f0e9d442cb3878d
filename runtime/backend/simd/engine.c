/* The SIMD back end's side of rk_engine_ops. */
#include <stdlib.h>

#include "backend/simd/simd.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/pages.h"

enum { STAGE_BYTES = 64 << 10 };

static struct rk_simd *simd_of(struct rk_engine *engine)
{
    return (struct rk_simd *)engine;
}

static void release(struct rk_engine *engine)
{
    struct rk_simd *simd = simd_of(engine);
    pthread_mutex_lock(&simd->lock);
    rk_store_relaxed(&simd->holds, simd->holds - 1);
    if (!simd->holds) {
        /* Each worker now runs a round, or one hold after another would starve the actors. */
        simd->parked = 0;
        simd->releases++;
        pthread_cond_broadcast(&simd->changed);
    }
    pthread_mutex_unlock(&simd->lock);
}

static int hold(struct rk_engine *engine, int64_t deadline)
{
    struct rk_simd *simd = simd_of(engine);
    pthread_mutex_lock(&simd->lock);
    rk_store_relaxed(&simd->holds, simd->holds + 1); /* workers peek without the lock */
    for (uint32_t at = 0; simd->parked < simd->started && at < simd->started; at++)
        rk_waiter_wake(&simd->workers[at].waiter);
    while (simd->parked < simd->started && rk_cond_wait(&simd->changed, &simd->lock, deadline))
        ;
    bool held = simd->parked == simd->started;
    pthread_mutex_unlock(&simd->lock);
    if (held)
        return 0;
    return rk_fail(-ETIMEDOUT, "a handler on a SIMD worker did not return in time; look for an "
                               "endless loop in it, or raise rk_runtime_opts.deadline_ns");
}

static int allocate(struct rk_engine *engine, size_t bytes, bool shared, struct rk_memory *memory)
{
    (void)shared;
    void *pages;
    int status = rk_pages_map(bytes, simd_of(engine)->setup->machine.numa_node, &pages);
    if (!status)
        *memory = (struct rk_memory){ .host = pages, .native = pages, .bytes = bytes };
    return status;
}

static void deallocate(struct rk_engine *engine, struct rk_memory *memory)
{
    (void)engine;
    rk_pages_unmap(memory->host, memory->bytes);
}

static int copy(struct rk_engine *engine, void *to, const void *from, size_t bytes)
{
    (void)engine;
    memcpy(to, from, bytes);
    return 0;
}

/* Threads start as they are needed, and are parked before their nodes are touched. */
static int choose_worker(struct rk_simd *simd, struct rk_worker **chosen)
{
    struct rk_worker *idlest = simd->workers;
    for (uint32_t at = 1; at < simd->started; at++)
        if (simd->workers[at].node_count < idlest->node_count)
            idlest = &simd->workers[at];
    *chosen = idlest;
    if (simd->started == simd->setup->opts.workers || (simd->started && !idlest->node_count))
        return 0;

    struct rk_worker *worker = *chosen = &simd->workers[simd->started];
    cpu_set_t cpus;
    bool bound = rk_machine_worker_cpus(&simd->setup->machine, simd->started, &cpus);
    worker->simd = simd;
    rk_waiter_init(&worker->waiter, NULL);
    int status =
        rk_thread_start(&worker->thread, "rk-worker", bound ? &cpus : NULL, rk_worker_main, worker);
    if (status == -EINVAL && simd->setup->machine.pinned)
        return rk_fail(status, "rk_runtime_opts.cpus names a CPU that this process may not use");
    if (status)
        return status;
    pthread_mutex_lock(&simd->lock);
    simd->started++;
    while (simd->parked < simd->started) /* it runs no handler first */
        pthread_cond_wait(&simd->changed, &simd->lock);
    pthread_mutex_unlock(&simd->lock);
    return 0;
}

static void free_node(struct rk_simd_node *node)
{
    free(node->out);
    free(node->outputs);
    free(node->node.shard.scratch);
    free(node->node.shard.local);
    free(node);
}

static int add_node(struct rk_engine *engine, const struct rk_node_spec *spec,
                    struct rk_node **added)
{
    struct rk_simd *simd = simd_of(engine);
    struct rk_simd_node *node = rk_alloc_lines(sizeof *node);
    if (!node)
        return -ENOMEM;
    struct rk_shard *shard = &node->node.shard;
    rk_node_init(&node->node, simd->setup->types, spec);
    shard->batch_most = rk_node_batch_for(&node->node, STAGE_BYTES, RK_SIMD_BATCH);

    const struct rk_traits *traits = &node->node.type->traits;
    size_t outputs = (size_t)shard->batch_most * shard->max_outputs;
    node->out = rk_alloc_lines(outputs * shard->out_sizes[0]);
    node->outputs = rk_alloc_lines(outputs * sizeof *node->outputs);
    shard->scratch = rk_alloc_lines(traits->scratch);
    shard->local = rk_alloc_lines(traits->local);
    int status = node->out && node->outputs && shard->scratch && shard->local
                     ? choose_worker(simd, &node->worker)
                     : -ENOMEM;
    if (status) {
        free_node(node);
        return status;
    }
    node->node.engine_bytes = sizeof *node + traits->scratch + traits->local +
                              outputs * (shard->out_sizes[0] + sizeof *node->outputs);
    node->run_batch = simd->setup->module->entries[spec->type].run_batch[simd->isa];
    node->run_hook = simd->setup->module->entries[spec->type].run_hook[simd->isa];
    node->cycle_scale = rk_cycle_scale();
    node->batch_limit = 1;
    rk_waiter_init(&node->alarm, &node->worker->waiter);
    node->node.waiter = &node->alarm;
    node->next = node->worker->nodes;
    node->worker->nodes = node;
    node->worker->node_count++;
    *added = &node->node;
    return 0;
}

/* Only for a node that never had a ring, or when closing: its alarm may be on the worker's list. */
static void remove_node(struct rk_engine *engine, struct rk_node *removed)
{
    (void)engine;
    struct rk_simd_node *node = (struct rk_simd_node *)removed, **place = &node->worker->nodes;
    while (*place != node)
        place = &(*place)->next;
    *place = node->next;
    node->worker->node_count--;
    rk_simd_detach(node);
    free_node(node);
}

void rk_simd_retire(struct rk_node *node)
{
    rk_simd_detach((struct rk_simd_node *)node);
    node->inputs = NULL;
    node->routes = NULL;
    node->shard.input_count = node->shard.route_count = 0;
}

static int close_engine(struct rk_engine *engine, int64_t deadline)
{
    (void)deadline; /* the workers are parked, so they leave at once */
    struct rk_simd *simd = simd_of(engine);
    pthread_mutex_lock(&simd->lock);
    simd->quit = true;
    pthread_cond_broadcast(&simd->changed);
    pthread_mutex_unlock(&simd->lock);
    for (uint32_t at = 0; at < simd->started; at++)
        pthread_join(simd->workers[at].thread, NULL);
    free(simd);
    return 0;
}

static const struct rk_engine_ops ops = { .hold = hold,
                                          .release = release,
                                          .allocate = allocate,
                                          .deallocate = deallocate,
                                          .upload = copy,
                                          .download = copy,
                                          .add_node = add_node,
                                          .remove_node = remove_node,
                                          .close = close_engine };

int rk_simd_open(const struct rk_engine_setup *setup, struct rk_engine **engine, const char **isa)
{
    enum rk_isa chosen;
    int status = rk_isa_choose(setup->opts.isa, &chosen, isa);
    if (status)
        return status;
    struct rk_simd *simd =
        rk_alloc_lines(sizeof *simd + setup->opts.workers * sizeof *simd->workers);
    if (!simd)
        return -ENOMEM;
    *simd = (struct rk_simd){ .engine = { .ops = &ops, .backend = RK_BACKEND_SIMD },
                              .setup = setup,
                              .isa = chosen,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .holds = 1 };
    *engine = &simd->engine;
    return 0;
}
