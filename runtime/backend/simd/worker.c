/* A worker polls its hot nodes. A cold one has its bells armed and costs nothing until one rings;
 * when all are cold, the worker sleeps. */
#include "backend/simd/simd.h"
#include "base/clock.h"

enum { FEW_HOT = 4, ROUNDS_PER_CLOCK = 64 };
#define COOLING_PERIOD_NS RK_MS

static void heat(struct rk_worker *worker, struct rk_simd_node *node)
{
    if (node->hot || !rk_node_is_active(&node->node))
        return;
    node->hot = node->busy = true;
    node->next_hot = worker->hot;
    worker->hot = node;
    worker->hot_count++;
}

/* Returns false when the engine closes. Anything may have changed while it was held. */
static bool park_if_held(struct rk_worker *worker)
{
    struct rk_simd *simd = worker->simd;
    pthread_mutex_lock(&simd->lock);
    bool held = simd->holds;
    if (held) {
        simd->parked++;
        pthread_cond_broadcast(&simd->changed);
        for (uint64_t releases = simd->releases; simd->releases == releases && !simd->quit;)
            pthread_cond_wait(&simd->changed, &simd->lock);
    }
    bool quit = simd->quit;
    pthread_mutex_unlock(&simd->lock);
    if (quit || !held)
        return !quit;

    worker->hot = NULL;
    worker->hot_count = 0;
    for (struct rk_simd_node *node = worker->nodes; node; node = node->next) {
        node->hot = false;
        rk_simd_review_routes(node);
        heat(worker, node);
    }
    return true;
}

static bool answer_wake(struct rk_worker *worker)
{
    rk_waiter_reset(&worker->waiter);
    for (struct rk_waiter *alarm = rk_waiter_take_woken(&worker->waiter), *next; alarm;
         alarm = next) {
        next = alarm->next;
        rk_waiter_reset(alarm);
        heat(worker, (struct rk_simd_node *)((char *)alarm - offsetof(struct rk_simd_node, alarm)));
    }
    /* Relaxed: hold() counts before it wakes us, and the reset acquired that. */
    return !rk_load_relaxed(&worker->simd->holds) || park_if_held(worker);
}

/* A node stays hot if it moved, or if what it waits for changed between arming and looking. */
static void cool(struct rk_worker *worker, bool all)
{
    bool needs_barrier = false;
    for (struct rk_simd_node *node = worker->hot; node; node = node->next_hot) {
        node->busy &= !all;
        node->blocked = !rk_simd_fit(&node->node, 1);
        if (!node->busy && !node->node.shard.ended)
            needs_barrier |= rk_node_arm(&node->node, node->blocked);
    }
    if (needs_barrier)
        rk_bell_barrier();
    for (struct rk_simd_node **place = &worker->hot, *node; (node = *place);) {
        node->hot =
            node->busy || rk_simd_step(node) || (node->blocked && rk_simd_fit(&node->node, 1));
        node->busy = false;
        if (node->hot) {
            place = &node->next_hot;
        } else {
            *place = node->next_hot;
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
    if (!park_if_held(worker))
        return NULL;

    for (uint32_t round = 1;; round++) {
        bool moved = false;
        for (struct rk_simd_node *node = worker->hot; node; node = node->next_hot)
            if (rk_simd_step(node))
                moved = node->busy = true;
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
        bool idle = now - last_moved >= spin_ns;
        if (idle || (worker->hot_count > FEW_HOT && now - last_cooled >= COOLING_PERIOD_NS)) {
            cool(worker, idle);
            last_cooled = now;
            moved_lately = idle;
        }
        if (idle && !worker->hot)
            rk_waiter_sleep(&worker->waiter, RK_FOREVER);
    }
}
