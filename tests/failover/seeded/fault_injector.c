/* The main thread's part of a run: the fault, and whatever else must not change the outputs. */
#include "run.h"
#include "support/payload.h"

#define PATIENCE (20000 * MS)

/* The fault waits no longer than this for its share of the outputs, or for work to strike in. */
#define LULL (60 * MS)

struct director {
    struct run *run;
    uint64_t random;
    size_t sent, read;
    int64_t sent_at; /* or the time of arming, if that was later */
    uint32_t meddles_left;
    bool is_paused;
};

static struct task *task_at(struct run *run, int index)
{
    int sources = run->plan->source_count;
    return index < sources ? &run->feeders[index].task : &run->readers[index - sources].task;
}

static size_t count_offered(const struct feeder *feeder)
{
    size_t begun = feeder->begun, sent = feeder->task.moved;
    return begun > sent ? begun : sent;
}

/* Senders are counted before the look, and receivers after it. */
void look_for_strike(struct run *run)
{
    size_t sent[MOST_SOURCES] = { 0 };
    struct gpusim_totals totals;
    RUN_MUST(run, pthread_mutex_lock(&run->watch));
    if (run->phase == ARMED) {
        for (int at = 0; at < run->plan->source_count; at++)
            sent[at] = count_offered(&run->feeders[at]);
        SIMULATOR(gpusim_get_totals)(&totals);
        for (int at = 0; !totals.faults && at < run->plan->source_count; at++)
            run->feeders[at].sent_before_fault = sent[at];
        for (int at = 0; totals.faults && at < run->plan->sink_count; at++)
            run->readers[at].read_before_fault = run->readers[at].task.moved;
        run->phase = totals.faults ? STRUCK : ARMED;
    }
    RUN_MUST(run, pthread_mutex_unlock(&run->watch));
}

static uint32_t count_lost(const struct run *run)
{
    rk_kernel_stats kernel = RK_INIT(rk_kernel_stats);
    uint32_t count = 0;
    for (size_t at = 0; !rk_get_kernel_stats_at(run->runtime, at, &kernel); at++)
        count += kernel.status == RK_KERNEL_FAILED;
    return count;
}

static bool is_degraded(const struct run *run)
{
    rk_runtime_stats stats = { .size = sizeof stats };
    RUN_MUST(run, rk_get_runtime_stats(run->runtime, &stats));
    return stats.state == RK_DEGRADED;
}

static void arm_gpu(const struct plan *plan, int gpu)
{
    SIMULATOR(gpusim_arm_fault_on)(gpu, plan->strikes[gpu].fault, plan->strikes[gpu].after);
}

static void arm(struct director *director)
{
    struct run *run = director->run;
    const struct plan *plan = run->plan;
    director->is_paused = plan->paused != NONE;
    if (director->is_paused)
        RUN_MUST(run, rk_pause(run->actors[plan->paused]));
    for (int at = 0; at < plan->source_count; at++)
        run->feeders[at].sent_before_fault = count_offered(&run->feeders[at]);
    for (int gpu = 0; gpu < GPU_COUNT; gpu++)
        if (plan->strikes[gpu].fault && plan->first_to_strike != !gpu)
            arm_gpu(plan, gpu);
    run->phase = ARMED;
    director->sent_at = rk_now_ns();
}

static void let_finish(struct director *director)
{
    struct run *run = director->run;
    if (director->is_paused)
        RUN_MUST(run, rk_resume(run->actors[run->plan->paused]));
    director->is_paused = false;
    run->may_finish = true;
}

/* The fault is armed when two thirds of the outputs that are due by then have been read. A zombie
 * wakes while the replay or the rest of the traffic runs. */
static void direct_fault(struct director *director)
{
    struct run *run = director->run;
    bool lull = rk_now_ns() - director->sent_at > LULL;
    look_for_strike(run);
    if (run->phase == CALM) {
        if (lull || 150 * director->read >= run->plan->armed_at_percent * run->outputs_due)
            arm(director);
    } else if (run->phase == ARMED) {
        if (lull)
            let_finish(director);
    } else if (run->phase == STRUCK && is_degraded(run)) {
        if (run->plan->first_to_strike != NONE)
            arm_gpu(run->plan, !run->plan->first_to_strike);
        if (run->plan->strikes[0].fault == GPUSIM_ZOMBIE ||
            run->plan->strikes[1].fault == GPUSIM_ZOMBIE) {
            SIMULATOR(gpusim_wake_zombie)();
            nap((int64_t)random_below(&director->random, 4 * MS));
        }
        run->phase = OVER;
        let_finish(director);
    } else if (run->phase == OVER && count_lost(run) == GPU_COUNT) {
        SIMULATOR(gpusim_wake_zombie)();
    }
}

/* Once the fault is armed, the GPU may be gone. */
static void move(struct run *run, rk_actor *actor)
{
    rk_actor_stats stats = { .size = sizeof stats };
    RUN_MUST(run, rk_get_actor_stats(actor, &stats));
    rk_backend target = stats.backend == RK_BACKEND_CUDA ? RK_BACKEND_SIMD : RK_BACKEND_CUDA;
    int status = rk_move(actor, target);
    RUN_MUST(run, rk_get_actor_stats(actor, &stats));
    if (!status && (stats.backend == target || is_degraded(run)))
        run->moves++;
    else if (!(status == -ENODEV && is_degraded(run)) && !(status == -EPIPE && run->may_finish))
        fail_run(run, "a move to %s gave %d and left it on %s: %s", rk_backend_name(target), status,
                 rk_backend_name(stats.backend), rk_last_error());
}

/* Whether two lists put every shard in the same place. */
static bool place_alike(const char *one, const char *other, uint32_t shards)
{
    for (const char *a = one, *b = other; shards--;) {
        const size_t length = strcspn(a, ",");
        if (length != strcspn(b, ",") || strncmp(a, b, length) != 0)
            return false;
        a = a[length] ? a + length + 1 : one;
        b = b[length] ? b + length + 1 : other;
    }
    return true;
}

static void move_among_devices(struct director *director, int index)
{
    struct run *run = director->run;
    rk_actor_stats stats = RK_INIT(rk_actor_stats);
    const uint32_t shards = run->plan->nodes[index].shards;
    char devices[DEVICES_SIZE];
    pick_devices(&director->random, shards, devices);
    int status = rk_move_to(run->actors[index], devices);
    RUN_MUST(run, rk_get_actor_stats(run->actors[index], &stats));
    if (!status && (place_alike(devices, stats.device, shards) || is_degraded(run)))
        run->moves++;
    else if (!(status == -ENODEV && is_degraded(run)) && !(status == -EPIPE && run->may_finish))
        fail_run(run, "a move to %s gave %d and left it on %s: %s", devices, status, stats.device,
                 rk_last_error());
}

static int ignore_state(void *context, uint64_t key, const void *state)
{
    (void)context, (void)key, (void)state;
    return 0;
}

/* The last node stays on the GPU for a fault, which needs work to strike in. */
static void meddle(struct director *director)
{
    struct run *run = director->run;
    int index = (int)random_below(&director->random, (uint64_t)run->plan->node_count);
    const struct node *node = &run->plan->nodes[index];
    rk_actor *actor = run->actors[index];
    uint64_t choice = random_below(&director->random, 4);
    const bool may_move = index + 1 < run->plan->node_count;
    if (run->plan->has_devices &&
        (run->injection == MOVES || (choice < 3 && (may_move || run->phase == OVER)))) {
        move_among_devices(director, index);
    } else if (run->injection == MOVES || (choice == 0 && may_move)) {
        move(run, actor);
    } else if (choice == 1 && node->kind->stateful) {
        RUN_MUST(run, rk_export_state(actor, ignore_state, NULL));
    } else if (choice == 2 && node->steerer == NONE && !run->may_finish) {
        RUN_MUST(run, rk_set_params(actor, &node->how, sizeof node->how));
    } else if (index != run->plan->paused) {
        RUN_MUST(run, rk_pause(actor));
        RUN_MUST(run, rk_resume(actor));
    }
}

/* Returns whether every thread is done. */
static bool take_stock(struct director *director)
{
    const struct plan *plan = director->run->plan;
    size_t sent = 0;
    bool all_done = true;
    director->read = 0;
    for (int at = 0; at < plan->source_count + plan->sink_count; at++) {
        const struct task *task = task_at(director->run, at);
        all_done &= task->done;
        *(at < plan->source_count ? &sent : &director->read) += task->moved;
    }
    if (sent != director->sent)
        director->sent_at = rk_now_ns();
    director->sent = sent;
    return all_done;
}

static void direct(struct run *run)
{
    enum { MOVES_IN_A_RUN = 6, OUTPUTS_BETWEEN_MEDDLES = 4 };
    struct director director = { run, run->plan->seed, .sent_at = rk_now_ns() };
    director.meddles_left = run->injection == MOVES   ? MOVES_IN_A_RUN
                            : run->injection == FAULT ? run->plan->meddles
                                                      : 0;
    for (size_t meddled_at = 0; !take_stock(&director); nap(run->phase == STRUCK ? MS : 200 * US)) {
        if (run->injection == FAULT)
            direct_fault(&director);
        else if (!director.meddles_left)
            run->may_finish = true;
        if (director.meddles_left &&
            (run->injection == MOVES || director.read >= meddled_at + OUTPUTS_BETWEEN_MEDDLES)) {
            meddle(&director);
            director.meddles_left--;
            meddled_at = director.read;
        }
        if (rk_now_ns() - director.sent_at > PATIENCE)
            fail_run(run, "the graph is deadlocked");
    }
}

/* Failover would hide a kernel that crashes by itself. A busy machine can make one seem silent. */
static void judge_loss(struct run *run)
{
    rk_runtime_stats stats = { .size = sizeof stats };
    struct gpusim_totals totals = { 0 };
    run->gpus_lost = count_lost(run);
    RUN_MUST(run, rk_get_runtime_stats(run->runtime, &stats));
    if (run->injection == FAULT)
        SIMULATOR(gpusim_get_totals)(&totals);
    if (run->gpus_lost > totals.faults && !strstr(stats.fallback, "silent"))
        fail_run(run, "no fault was injected, but %s", stats.fallback);
}

void run_traffic(struct run *run)
{
    const struct plan *plan = run->plan;
    int tasks = plan->source_count + plan->sink_count;
    for (int at = 0; at < tasks; at++) {
        struct task *task = task_at(run, at); /* the first member of its owner */
        RUN_MUST(run, pthread_create(&task->thread, NULL, at < plan->source_count ? feed : read_all,
                                     task));
    }
    direct(run);
    for (int at = 0; at < tasks; at++)
        RUN_MUST(run, pthread_join(task_at(run, at)->thread, NULL));
    for (int at = 0; at < plan->node_count; at++)
        RUN_MUST(run, rk_drain(run->actors[at], PATIENCE));
    look_for_strike(run);
    judge_loss(run);
}
