/* A worker polls its hot shards. A cold one has its notifiers armed and costs nothing until one
 * fires; when all are cold, the worker sleeps. */
#include "base/clock.h"
#include "engine/cpu/simd.h"

enum { FEW_HOT = 4, ROUNDS_PER_CLOCK = 64 };
#define COOLING_PERIOD_NS RK_MS

static void heat(struct rk_worker *worker, struct rk_simd_executor *executor)
{
    if (executor->hot || !executor->base.shard || !rk_shard_is_active(executor->base.shard))
        return;
    executor->hot = executor->busy = true;
    executor->next_hot = worker->hot;
    worker->hot = executor;
    worker->hot_count++;
}

/* Returns false when the engine closes. Anything may have changed while it was quiesced. */
static bool park_if_quiesced(struct rk_worker *worker)
{
    struct rk_simd *simd = worker->simd;
    rk_worker_finish_jobs(worker);
    pthread_mutex_lock(&simd->lock);
    bool quiesced = simd->quiescers;
    if (quiesced) {
        simd->parked++;
        pthread_cond_broadcast(&simd->changed);
        for (uint64_t resumes = simd->resumes; simd->resumes == resumes && !simd->quit;)
            pthread_cond_wait(&simd->changed, &simd->lock);
    }
    bool quit = simd->quit;
    pthread_mutex_unlock(&simd->lock);
    if (quit || !quiesced)
        return !quit;

    worker->hot = NULL;
    worker->hot_count = 0;
    for (struct rk_simd_executor *executor = worker->executors; executor;
         executor = executor->next) {
        executor->hot = false;
        if (executor->base.shard)
            rk_simd_review_routes(executor);
        heat(worker, executor);
    }
    return true;
}

void rk_worker_heat_woken(struct rk_worker *worker)
{
    for (struct rk_waiter *alarm = rk_waiter_take_woken(&worker->waiter), *next; alarm;
         alarm = next) {
        next = alarm->next;
        rk_waiter_reset(alarm);
        heat(worker,
             (struct rk_simd_executor *)((char *)alarm - offsetof(struct rk_simd_executor, alarm)));
    }
}

static bool answer_wake(struct rk_worker *worker)
{
    rk_waiter_reset(&worker->waiter);
    rk_worker_heat_woken(worker);
    /* Relaxed: quiesce() counts before it wakes us, and the reset acquired that. */
    return !rk_load_relaxed(&worker->simd->quiescers) || park_if_quiesced(worker);
}

/* A shard stays hot if it made progress, or if what it waits for changed between arming and
 * looking. */
static void cool(struct rk_worker *worker, bool all)
{
    bool needs_barrier = false;
    for (struct rk_simd_executor *executor = worker->hot; executor; executor = executor->next_hot) {
        executor->busy = (executor->busy && !all) || executor->job == RK_JOB_RUNNING;
        rk_distance_end_rest(&executor->distance); /* or the last look might be left out */
        executor->blocked = !rk_simd_fit(executor->base.shard, 1);
        if (!executor->busy && !executor->base.shard->view.ended)
            needs_barrier |= rk_shard_arm(executor->base.shard, executor->blocked);
    }
    if (needs_barrier)
        rk_notifier_barrier();
    for (struct rk_simd_executor **place = &worker->hot, *executor; (executor = *place);) {
        executor->hot = executor->busy || rk_simd_step(executor) ||
                        (executor->blocked && rk_simd_fit(executor->base.shard, 1));
        executor->busy = false;
        if (executor->hot) {
            place = &executor->next_hot;
        } else {
            *place = executor->next_hot;
            worker->hot_count--;
        }
    }
}

void *rk_worker_main(void *argument)
{
    struct rk_worker *worker = argument;
    const int64_t spin_ns = worker->simd->setup->opts.spin_ns;
    int64_t last_moved = 0, last_cooled = 0;
    bool moved_lately = true;
    if (worker->simd->offload)
        rk_thread_sharpen_timers();
    if (!park_if_quiesced(worker))
        return NULL;

    for (uint32_t round = 1;; round++) {
        bool moved = false;
        for (struct rk_simd_executor *executor = worker->hot; executor;
             executor = executor->next_hot)
            if (rk_simd_step(executor))
                moved = executor->busy = true;
        moved_lately |= moved;
        if (RK_UNLIKELY(rk_waiter_was_woken(&worker->waiter))) {
            if (!answer_wake(worker))
                return NULL;
            moved_lately = true;
            continue;
        }
        if (!moved)
            rk_cpu_relax();
        if (moved && worker->hot_count <= FEW_HOT)
            round = 0; /* no clock between one message and the next */
        if (!round || round % ROUNDS_PER_CLOCK)
            continue;

        int64_t now = rk_now_ns();
        last_moved = moved_lately ? now : last_moved;
        moved_lately = false;
        bool idle = now - last_moved >= (rk_waiter_shares_cpu(&worker->waiter) ? 1 : spin_ns);
        if (idle && worker->jobs) { /* a kernel cannot wake it */
            rk_waiter_sleep(&worker->waiter, rk_job_nap_ns(now - last_moved));
            round--;
            continue;
        }
        if (idle || (worker->hot_count > FEW_HOT && now - last_cooled >= COOLING_PERIOD_NS)) {
            cool(worker, idle);
            last_cooled = now;
            moved_lately = idle;
        }
        if (idle && !worker->hot)
            rk_waiter_sleep(&worker->waiter, RK_FOREVER);
    }
}
