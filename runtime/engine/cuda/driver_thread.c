/* The driver thread launches the kernel when work waits, sees it end, and runs requests in between.
 * The kernel decides by itself when to exit, and no launch is ever queued behind another. */
#include <stdio.h>

#include "base/clock.h"
#include "engine/cuda/cuda.h"

/* After a kernel, time for the program's own CUDA calls to see the GPU drained. */
#define GAP_NS (100 * RK_US)
#define SHORTEST_NAP_NS (10 * RK_US)
#define LEASED_NAP_NS (200 * RK_US)
#define RESIDENT_NAP_NS (10 * RK_MS)

void rk_cuda_lose_gpu(struct rk_cuda *cuda, const char *cause, bool handlers_are_suspect)
{
    struct rk_engine *engine = &cuda->engine;
    if (engine->lost)
        return;
    snprintf(engine->loss, sizeof engine->loss, "the GPU was lost (cuda:%u): %.280s",
             engine->ordinal, cause);
    engine->may_wake = cuda->stuck;
    rk_kernel_mark_lost(engine, handlers_are_suspect);
    rk_cuda_ask_to_exit(cuda); /* in case a silent kernel wakes */
    pthread_cond_broadcast(&cuda->changed);
    rk_waiter_wake(cuda->setup->supervisor);
}

void rk_cuda_write_control(struct rk_cuda *cuda)
{
    uint64_t clock = (uint64_t)rk_now_ns() & ~(uint64_t)RK_CONTROL_BITS;
    /* Pairs with the acquire in rk_scan_inputs(): we have read what the last epoch saved. */
    rk_store_release((uint64_t *)cuda->control.host,
                     clock | rk_control_epoch(cuda->epoch) |
                         (cuda->told_to_exit ? RK_CONTROL_EXIT : 0));
}

void rk_cuda_ask_to_exit(struct rk_cuda *cuda)
{
    cuda->told_to_exit = true;
    if (cuda->running)
        rk_cuda_write_control(cuda);
    if (cuda->running || !cuda->shards_are_saved)
        rk_waiter_wake(&cuda->driver_waiter);
}

static int check_not_lost(const struct rk_cuda *cuda, int status)
{
    return cuda->engine.lost ? rk_fail(-EIO, "%s", cuda->engine.loss) : status;
}

int rk_cuda_make_room(struct rk_cuda *cuda, struct rk_memory *memory, size_t bytes, bool shared)
{
    if (memory->bytes >= bytes)
        return 0;
    pthread_mutex_unlock(&cuda->lock);
    int status = rk_cuda_free_here(cuda, memory);
    if (!status)
        status = rk_cuda_allocate_here(cuda, 2 * bytes, shared, memory);
    pthread_mutex_lock(&cuda->lock);
    return check_not_lost(cuda, status);
}

static bool has_room(struct rk_shard *shard)
{
    bool room = true;
    for (uint32_t at = 0; at < shard->view.route_count; at++) {
        struct rk_route *route = &shard->routes[at];
        route->consumed = rk_ring_at_most(rk_ring_producer_credit(route->ring.owner), route->tail);
        room &= rk_room(&route->ring, route->tail, route->consumed) >= shard->view.max_outputs;
    }
    return room;
}

static bool has_input(const struct rk_shard *shard)
{
    for (uint32_t at = 0; at < shard->view.input_count; at++) {
        const struct rk_input *input = &shard->inputs[at];
        if (!input->waits_turn && rk_records_between(input->next, rk_ring_index(input->ring.owner)))
            return true;
    }
    return false;
}

static bool can_move(struct rk_shard *shard)
{
    const struct rk_shard_view *view = &shard->view;
    if (view->halted)
        return false;
    if (view->sweep)
        return !rk_sweep_needs_room(view) || has_room(shard);
    return has_input(shard) && has_room(shard);
}

static bool any_is_active(const struct rk_cuda *cuda)
{
    for (const struct rk_cuda_executor *executor = cuda->executors; executor;
         executor = executor->next)
        if (rk_shard_is_active(executor->base.shard))
            return true;
    return false;
}

/* If it returns false, a notifier will fire when that changes. */
static bool work_waits(struct rk_cuda *cuda)
{
    for (int look = 0; look < 2; look++) {
        bool needs_barrier = false;
        for (struct rk_cuda_executor *executor = cuda->executors; executor;
             executor = executor->next)
            if (rk_shard_is_active(executor->base.shard) && can_move(executor->base.shard))
                return true;
        for (struct rk_cuda_executor *executor = cuda->executors; look == 0 && executor;
             executor = executor->next)
            if (rk_shard_is_active(executor->base.shard)) {
                needs_barrier |= rk_shard_arm(executor->base.shard, false);
                if (!has_room(executor->base.shard))
                    needs_barrier |= rk_shard_arm(executor->base.shard, true);
            }
        if (needs_barrier)
            rk_notifier_barrier();
    }
    return false;
}

/* Short when the kernel is due to end, and longer again the more it is overdue. */
static int64_t nap_before(const struct rk_cuda *cuda, int64_t due)
{
    int64_t left = due - rk_now_ns();
    if (left <= 0)
        return RK_MIN(SHORTEST_NAP_NS - left / 8, RESIDENT_NAP_NS);
    int64_t usual = cuda->engine.facts.residency == RK_RESIDENT ? RESIDENT_NAP_NS
                    : cuda->engine.facts.residency == RK_LEASED ? LEASED_NAP_NS
                                                                : 2 * SHORTEST_NAP_NS;
    return RK_MIN(left, usual);
}

/* Without the lock. Querying is also what obliges the driver to start the kernel. */
static int watch_kernel(struct rk_cuda *cuda, bool only_saves)
{
    int64_t due = rk_deadline(only_saves ? 0 : (int64_t)cuda->launch.lease_ns);
    for (;;) {
        rk_waiter_reset(&cuda->driver_waiter);
        int result = cuda->cu.cuStreamQuery(cuda->stream);
        if (result != RK_CU_NOT_READY)
            return result;
        pthread_mutex_lock(&cuda->lock);
        bool lost = cuda->engine.lost;
        rk_cuda_write_control(cuda);
        if (cuda->told_to_exit)
            due = RK_MIN(due, rk_now_ns());
        pthread_mutex_unlock(&cuda->lock);
        if (lost)
            return result;
        rk_waiter_sleep(&cuda->driver_waiter, nap_before(cuda, due));
    }
}

static int prepare_launch(struct rk_cuda *cuda, bool only_saves)
{
    for (uint32_t block = 0; block < cuda->most_blocks; block++)
        rk_store_relaxed(&rk_cuda_beats(&cuda->control, false)[block], 0); /* no kernel runs */
    cuda->running = true;
    cuda->launched_at = rk_now_ns();
    cuda->unlaunched_ns = 0;
    rk_waiter_wake(&cuda->watcher_waiter);
    for (struct rk_cuda_executor *executor = cuda->executors; executor && !only_saves;
         executor = executor->next)
        rk_shard_disarm(executor->base.shard); /* or senders would pay for waking us */

    int status = cuda->shards_are_saved ? rk_checkpoints_begin(cuda) : 0;
    if (!status)
        status = rk_plan_write(cuda);
    if (status)
        return status;
    cuda->launch.epoch = cuda->epoch;
    cuda->launch.only_saves = only_saves;
    cuda->told_to_exit = cuda->quiescers || cuda->request.run; /* each block still gets one turn */
    rk_cuda_write_control(cuda);
    rk_store_relaxed(&cuda->engine.launches, ++cuda->launch.number); /* only counted */
    return 0;
}

static void launch_and_wait(struct rk_cuda *cuda, bool only_saves)
{
    bool launched = false;
    int result = 0, status = prepare_launch(cuda, only_saves);
    if (!status) {
        pthread_mutex_unlock(&cuda->lock);
        status =
            RK_CU(cuda, cuLaunchCooperativeKernel, cuda->kernel, cuda->blocks, 1, 1, cuda->threads,
                  1, 1, cuda->shared_bytes, cuda->stream, (void *[]){ &cuda->launch });
        launched = !status;
        if (launched && (result = watch_kernel(cuda, only_saves)))
            status = rk_cuda_status(cuda, "the kernel", result);
        cuda->exited_at = rk_now_ns();
        pthread_mutex_lock(&cuda->lock);
    }
    cuda->running = false;
    if (status)
        rk_cuda_lose_gpu(cuda, rk_last_error(), launched && result != RK_CU_ECC_UNCORRECTABLE);
    if (cuda->engine.lost)
        return;
    rk_plan_read_back(cuda);
    rk_checkpoints_on_exit(cuda);
    rk_watcher_pass(cuda);
}

/* False if the GPU was lost meanwhile. */
static bool leave_gap(struct rk_cuda *cuda)
{
    int64_t rested_ns = rk_now_ns() - cuda->exited_at;
    if (rested_ns < GAP_NS) {
        pthread_mutex_unlock(&cuda->lock);
        rk_nap(GAP_NS - rested_ns);
        pthread_mutex_lock(&cuda->lock);
    }
    return !cuda->engine.lost;
}

/* Launches once, if there is a reason to. Whoever quiesces the engine gets it with a checkpoint. */
static bool take_turn(struct rk_cuda *cuda)
{
    bool may_run = !cuda->quiescers || cuda->owns_shards;
    bool stays = cuda->engine.facts.residency == RK_RESIDENT && !cuda->quiescers;
    bool runs = may_run && !rk_checkpoints_log_is_crowded(cuda) &&
                ((stays && any_is_active(cuda)) || work_waits(cuda));
    bool saves = !runs && !cuda->shards_are_saved &&
                 (cuda->saving || cuda->quiescers || rk_checkpoints_log_is_crowded(cuda));
    cuda->owns_shards = true;
    if (saves)
        rk_checkpoints_ask(cuda);
    if (saves || (runs && leave_gap(cuda)))
        launch_and_wait(cuda, saves);
    cuda->owns_shards = false;
    return runs || saves;
}

/* It drops the lock meanwhile. After a fault every call fails, and so does a query. */
static void run_request(struct rk_cuda *cuda)
{
    struct rk_driver_request request = cuda->request;
    bool may_query = cuda->stream && request.run != rk_cuda_stop;
    pthread_mutex_unlock(&cuda->lock);
    request.status = request.run(cuda, &request);
    if (request.status)
        snprintf(request.error, sizeof request.error, "%s", rk_last_error());
    int result = request.status && may_query ? cuda->cu.cuStreamQuery(cuda->stream) : 0;
    request.run = NULL;
    pthread_mutex_lock(&cuda->lock);
    if (result && result != RK_CU_NOT_READY)
        rk_cuda_lose_gpu(cuda, request.error, false);
    cuda->request = request;
}

void *rk_driver_thread_main(void *argument)
{
    struct rk_cuda *cuda = argument;
    rk_thread_sharpen_timers();
    pthread_mutex_lock(&cuda->lock);
    while (!cuda->quit) {
        bool busy = cuda->request.run;
        rk_waiter_reset(&cuda->driver_waiter);
        if (busy)
            run_request(cuda);
        else if (!cuda->engine.lost)
            busy = take_turn(cuda);
        pthread_cond_broadcast(&cuda->changed);
        if (!busy) {
            pthread_mutex_unlock(&cuda->lock);
            rk_waiter_sleep(&cuda->driver_waiter, RK_FOREVER);
            pthread_mutex_lock(&cuda->lock);
        }
    }
    cuda->driver_thread_has_quit = true;
    pthread_cond_broadcast(&cuda->changed);
    pthread_mutex_unlock(&cuda->lock);
    return NULL;
}

int rk_driver_thread_call(struct rk_cuda *cuda, struct rk_driver_request *request,
                          struct rk_patience patience)
{
    pthread_mutex_lock(&cuda->lock);
    if (!cuda->stuck) {
        cuda->request = *request;
        rk_cuda_ask_to_exit(cuda);
        rk_waiter_wake(&cuda->driver_waiter);
        while (cuda->request.run && rk_patience_wait(patience, &cuda->changed, &cuda->lock))
            ;
        cuda->stuck = cuda->request.run;
        *request = cuda->request;
    }
    if (cuda->stuck) {
        request->status = -ETIMEDOUT;
        snprintf(request->error, sizeof request->error,
                 "a CUDA call did not return in time; another kernel that never ends may be in its "
                 "way, or rk_runtime_opts.deadline_ns too short");
        rk_cuda_lose_gpu(cuda, request->error, false);
    }
    pthread_mutex_unlock(&cuda->lock);
    if (request->status && !request->quiet)
        rk_set_error("%s", request->error);
    return request->status;
}
