/* A kernel cannot wake a thread, so while one runs this thread looks on its behalf: it wakes those
 * who sleep on its rings, commits its checkpoints, and notices if it falls silent. It makes no CUDA
 * call, and so goes on when the driver thread is blocked in one. */
#include "base/clock.h"
#include "engine/cuda/cuda.h"

#define SHORTEST_NAP_NS (10 * RK_US)
#define LONGEST_NAP_NS (500 * RK_US)
#define WATCH_PERIOD_NS (5 * RK_MS)

bool rk_watcher_pass(struct rk_cuda *cuda)
{
    bool sleepers = false;
    RK_EACH_LAUNCHED(on, cuda) {
        const struct rk_shard *shard = on->base.shard;
        for (uint32_t at = 0; at < shard->view.input_count; at++) {
            struct rk_ring *ring = shard->inputs[at].ring.owner;
            if (shard->inputs[at].ring.medium == RK_RING_TO_DEVICE)
                sleepers |=
                    rk_ring_watch(&ring->host, RK_RING_DRAINED, rk_ring_producer_credit(ring));
        }
        for (uint32_t at = 0; at < shard->view.route_count; at++) {
            struct rk_ring *ring = shard->routes[at].ring.owner;
            if (shard->routes[at].ring.medium == RK_RING_FROM_DEVICE)
                sleepers |= rk_ring_watch(&ring->host, RK_RING_FILLED, rk_ring_index(ring));
        }
        bool halted = rk_load_relaxed(&rk_shard_report(shard)->words[RK_REPORT_HALTED]);
        if (halted && !on->seen_halted)
            rk_waiter_wake(cuda->setup->supervisor);
        on->seen_halted = halted;
    }
    return sleepers;
}

static void give_up(struct rk_cuda *cuda, bool is_running, int64_t silent_ns)
{
    char cause[RK_TEXT_SIZE];
    rk_kernel_describe_silence(cause, is_running, silent_ns);
    cuda->stuck = true;
    rk_cuda_lose_gpu(cuda, cause, is_running);
}

/* Only time in which we were looking counts, or a process that had been stopped would lose its GPU.
 * Before the first block begins, and after the last has exited, it is the driver that we wait for.
 */
static void watch_for_silence(struct rk_cuda *cuda, int64_t elapsed_ns)
{
    const rk_runtime_opts *opts = &cuda->setup->opts;
    const uint64_t *beats = rk_cuda_beats(&cuda->control, false);
    int64_t longest_ns = 0;
    bool has_begun = false, some_stay = false;
    elapsed_ns = RK_MIN(elapsed_ns, 4 * WATCH_PERIOD_NS);
    for (uint32_t block = 0; block < cuda->blocks; block++) {
        uint64_t beat = rk_load_relaxed(&beats[block]); /* only compared */
        has_begun |= beat != 0;
        some_stay |= beat != RK_BEAT_EXITED && !cuda->records[block].helps;
    }
    for (uint32_t block = 0; has_begun && block < cuda->blocks; block++) {
        struct rk_block_record *record = &cuda->records[block];
        uint64_t beat = rk_load_relaxed(&beats[block]);
        bool lives = record->helps || beat == RK_BEAT_EXITED || beat != record->beat;
        record->silent_ns = lives ? 0 : record->silent_ns + elapsed_ns;
        record->beat = beat;
        longest_ns = RK_MAX(longest_ns, record->silent_ns);
    }
    cuda->unlaunched_ns = has_begun && some_stay ? 0 : cuda->unlaunched_ns + elapsed_ns;
    if (longest_ns >= rk_kernel_silence_limit_ns(opts, true))
        give_up(cuda, true, longest_ns);
    else if (cuda->unlaunched_ns >= rk_kernel_silence_limit_ns(opts, false))
        give_up(cuda, false, cuda->unlaunched_ns);
}

void *rk_watcher_thread_main(void *argument)
{
    struct rk_cuda *cuda = argument;
    int64_t nap_ns = SHORTEST_NAP_NS, watched_at = 0;
    rk_thread_sharpen_timers();
    for (;;) {
        bool stirred = rk_waiter_was_woken(&cuda->watcher_waiter), hurried = false;
        rk_waiter_reset(&cuda->watcher_waiter);
        pthread_mutex_lock(&cuda->lock);
        bool quit = cuda->quit, running = cuda->running && !cuda->engine.lost;
        if (running) {
            stirred |= rk_checkpoints_pass(cuda);
            hurried = rk_watcher_pass(cuda) || !cuda->shards_are_saved;
            stirred |= rk_checkpoints_back_up(cuda); /* last, as sleepers would wait for it */
            int64_t now = rk_now_ns();
            if (now - watched_at >= WATCH_PERIOD_NS) {
                watch_for_silence(cuda, now - RK_MAX(watched_at, cuda->launched_at));
                watched_at = now;
            }
        }
        pthread_mutex_unlock(&cuda->lock);
        if (quit)
            return NULL;
        /* A nap adds at most an eighth to the wait of whoever fell asleep last, and to the time
         * between two checkpoints. */
        nap_ns = stirred ? SHORTEST_NAP_NS : RK_MIN(nap_ns + nap_ns / 8, LONGEST_NAP_NS);
        rk_waiter_sleep(&cuda->watcher_waiter, hurried   ? nap_ns
                                               : running ? WATCH_PERIOD_NS
                                                         : RK_FOREVER);
    }
}
