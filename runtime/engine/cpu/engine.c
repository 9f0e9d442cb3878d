/* The SIMD back end's side of rk_engine_ops. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/cpu_clock.h"
#include "base/error.h"
#include "base/pages.h"
#include "engine/cpu/check/checker.h"
#include "engine/cpu/in_hand.h"
#include <math.h>

enum { STAGE_BYTES = 64 << 10 };

static struct rk_simd *simd_of(struct rk_engine *engine)
{
    return (struct rk_simd *)engine;
}

static void resume(struct rk_engine *engine)
{
    struct rk_simd *simd = simd_of(engine);
    pthread_mutex_lock(&simd->lock);
    rk_store_relaxed(&simd->quiescers, simd->quiescers - 1);
    if (!simd->quiescers) {
        /* Each worker now runs a round, or one change after another would starve the actors. */
        simd->parked = 0;
        simd->resumes++;
        pthread_cond_broadcast(&simd->changed);
    }
    pthread_mutex_unlock(&simd->lock);
}

static int quiesce(struct rk_engine *engine, struct rk_patience patience)
{
    struct rk_simd *simd = simd_of(engine);
    pthread_mutex_lock(&simd->lock);
    rk_store_relaxed(&simd->quiescers, simd->quiescers + 1); /* workers peek without the lock */
    for (uint32_t at = 0; simd->parked < simd->started && at < simd->started; at++)
        rk_waiter_wake(&simd->workers[at].waiter);
    while (simd->parked < simd->started && rk_patience_wait(patience, &simd->changed, &simd->lock))
        ;
    /* A worker that another thread is starting parks before it is counted as started. */
    bool quiesced = simd->parked >= simd->started;
    pthread_mutex_unlock(&simd->lock);
    if (quiesced)
        return 0;
    return rk_patience_fail(patience,
                            "a handler on a SIMD worker did not return in time; look for an "
                            "endless loop in it, or raise rk_runtime_opts.deadline_ns");
}

static int allocate(struct rk_engine *engine, size_t bytes, bool shared, struct rk_memory *memory)
{
    (void)shared;
    void *pages;
    int status = rk_pages_map(bytes, simd_of(engine)->setup->machine.numa_node, &pages);
    if (!status)
        *memory =
            (struct rk_memory){ .host = pages, .native = pages, .bytes = bytes, .owner = engine };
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

/* Threads start as they are needed, and are parked before their shards are touched. */
static int choose_worker(struct rk_simd *simd, struct rk_worker **chosen)
{
    struct rk_worker *idlest = simd->workers;
    for (uint32_t at = 1; at < simd->started; at++)
        if (simd->workers[at].executor_count < idlest->executor_count)
            idlest = &simd->workers[at];
    *chosen = idlest;
    if (simd->started == simd->most_workers || (simd->started && !idlest->executor_count))
        return 0;

    struct rk_worker *worker = *chosen = &simd->workers[simd->started];
    cpu_set_t cpus;
    /* The CPUs of `cpus` are for handlers. */
    bool bound =
        !simd->offload && rk_machine_worker_cpus(&simd->setup->machine, simd->started, &cpus);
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

static void free_executor(struct rk_simd_executor *executor)
{
    rk_checker_close(executor->checker);
    free(executor->out);
    free(executor->outputs);
    free(executor->scratch);
    free(executor->local);
    free(executor);
}

static int make_executor(struct rk_simd *simd, struct rk_shard *shard)
{
    const struct rk_shard_view *view = &shard->view;
    const size_t scratch = simd->offload ? 0 : shard->type->traits.scratch;
    const size_t local = simd->offload ? 0 : shard->type->traits.local;
    const size_t outputs = (size_t)view->batch_most * view->max_outputs;
    struct rk_simd_executor *executor = rk_alloc_lines(sizeof *executor);
    if (!executor)
        return -ENOMEM;
    executor->out = rk_alloc_lines(outputs * view->out_sizes[0]);
    executor->outputs = rk_alloc_lines(outputs * sizeof *executor->outputs);
    executor->scratch = rk_alloc_lines(scratch);
    executor->local = rk_alloc_lines(local);
    const struct rk_module_entry *entry = &simd->setup->module->entries[view->type];
    int status =
        executor->out && executor->outputs && executor->scratch && executor->local ? 0 : -ENOMEM;
    if (!status && simd->setup->checks_handlers)
        status = rk_checker_open(shard->type, entry->run_one, &executor->checker);
    if (!status)
        status = choose_worker(simd, &executor->worker);
    if (status) {
        free_executor(executor);
        return status;
    }
    executor->base.engine = &simd->engine;
    executor->base.engine_bytes = sizeof *executor + scratch + local +
                                  outputs * (view->out_sizes[0] + sizeof *executor->outputs);
    executor->run_batch = executor->checker ? rk_simd_check_batch : entry->run_batch[simd->isa];
    executor->run_hook = entry->run_hook[simd->isa];
    executor->offload = simd->offload;
    executor->cycle_scale = rk_cycle_scale();
    executor->batch_limit = executor->hook_limit = 1;
    rk_waiter_init(&executor->alarm, &executor->worker->waiter);
    executor->base.waiter = &executor->alarm;
    executor->next = executor->worker->executors;
    executor->worker->executors = executor;
    executor->worker->executor_count++;
    shard->executor = &executor->base;
    return 0;
}

static int add_executor(struct rk_engine *engine, struct rk_shard *shard)
{
    const uint32_t most = simd_of(engine)->setup->checks_handlers ? 1 : RK_SIMD_BATCH;
    shard->view.batch_most = rk_shard_batch_for(shard, STAGE_BYTES, most);
    int status = shard->executor ? 0 : make_executor(simd_of(engine), shard);
    if (status)
        return status;
    struct rk_simd_executor *executor = (struct rk_simd_executor *)shard->executor;
    executor->base.shard = shard;
    shard->view.scratch = executor->scratch;
    shard->view.local = executor->local;
    return 0;
}

static void retire_executor(struct rk_engine *engine, struct rk_executor *retired)
{
    (void)engine;
    rk_simd_detach((struct rk_simd_executor *)retired);
    retired->shard = NULL;
}

/* Nothing can wake it any more, but its alarm may be on the worker's list still. The worker makes
 * its list of hot executors anew when it resumes. */
static void remove_executor(struct rk_engine *engine, struct rk_executor *removed)
{
    struct rk_simd_executor *executor = (struct rk_simd_executor *)removed;
    struct rk_simd_executor **place = &executor->worker->executors;
    while (*place != executor)
        place = &(*place)->next;
    *place = executor->next;
    executor->worker->executor_count--;
    retire_executor(engine, removed);
    rk_worker_heat_woken(executor->worker);
    free_executor(executor);
}

/* What the attach hook made may point into the old params. */
static int expect_memory(struct rk_engine *engine, struct rk_shard *shard,
                         const struct rk_table *table)
{
    (void)engine;
    (void)table;
    rk_simd_detach((struct rk_simd_executor *)shard->executor);
    shard->view.attached = false;
    return 0;
}

void rk_simd_end_workers(struct rk_simd *simd)
{
    pthread_mutex_lock(&simd->lock);
    simd->quit = true;
    pthread_cond_broadcast(&simd->changed);
    pthread_mutex_unlock(&simd->lock);
    for (uint32_t at = 0; at < simd->started; at++)
        pthread_join(simd->workers[at].thread, NULL);
}

static int close_engine(struct rk_engine *engine, struct rk_patience patience)
{
    (void)patience; /* the workers are parked, so they exit at once */
    rk_simd_end_workers(simd_of(engine));
    free(engine);
    return 0;
}

const struct rk_engine_ops rk_simd_ops = { .quiesce = quiesce,
                                           .resume = resume,
                                           .allocate = allocate,
                                           .deallocate = deallocate,
                                           .upload = copy,
                                           .download = copy,
                                           .add_executor = add_executor,
                                           .remove_executor = remove_executor,
                                           .expect_memory = expect_memory,
                                           .close = close_engine,
                                           .retire_executor = retire_executor,
                                           .step = rk_simd_step_by_hand,
                                           .key_in_hand = rk_simd_key_in_hand };

void rk_simd_init(struct rk_simd *simd, const struct rk_engine_setup *setup,
                  struct rk_worker *workers, uint32_t most_workers)
{
    *simd = (struct rk_simd){ .engine = { .ops = &rk_simd_ops,
                                          .backend = RK_BACKEND_SIMD,
                                          .replay_log = RK_NO_REPLAY_LOG },
                              .setup = setup,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .quiescers = 1,
                              .workers = workers,
                              .most_workers = most_workers };
}

int rk_simd_open(const struct rk_engine_setup *setup, uint32_t ordinal, struct rk_engine **engine)
{
    (void)ordinal;
    enum rk_isa chosen;
    const char *isa;
    int status = rk_isa_choose(setup->opts.isa, &chosen, &isa);
    if (status)
        return status;
    struct {
        struct rk_simd simd;
        struct rk_worker workers[];
    } *whole = rk_alloc_lines(sizeof *whole + setup->opts.workers * sizeof *whole->workers);
    if (!whole)
        return -ENOMEM;
    struct rk_simd *simd = &whole->simd;
    rk_simd_init(simd, setup, whole->workers, setup->opts.workers);
    simd->isa = chosen;
    simd->engine.facts = (struct rk_engine_facts){
        .title = "SIMD workers",
        .isa = isa,
        .note = setup->checks_handlers ? "RK_CHECK is on, so handlers are slow" : NULL,
        .units = setup->opts.workers,
        .flops_of_each = rk_isa_operations_per_cycle(isa) * rk_cpu_peak_hz(),
        .memory_bandwidth = NAN /* only root may ask what memory is fitted */
    };
    *engine = &simd->engine;
    return 0;
}
