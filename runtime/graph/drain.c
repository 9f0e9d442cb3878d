/* Waiting until actors have handled what they were sent. */
#include "base/clock.h"
#include "graph/link.h"

struct drain {
    int64_t began, timeout_ns;
    bool closing;
    uint8_t seen[RK_MAX_ACTORS]; /* its own, as the lock is dropped on the way */
};

static int nap_or_give_up(const struct drain *drain, rk_actor *actor)
{
    int64_t waited_ns = rk_now_ns() - drain->began;
    int status = drain->closing ? 0 : rk_graph_way_out(actor, waited_ns);
    if (status)
        return status;
    if (drain->closing) /* the supervisor has gone */
        rk_graph_tend(actor->runtime);
    if (drain->closing && actor->runtime->taken_over && rk_actor_is_on_gpu(actor))
        return rk_actor_refuse_as_failed(actor);
    if (waited_ns >= drain->timeout_ns)
        return rk_fail(drain->timeout_ns > 0 || drain->closing ? -ETIMEDOUT : -EAGAIN,
                       "actor '%s' still has messages to handle; it may be slow, paused, or held "
                       "back by outputs that nobody reads",
                       actor->name);
    rk_graph_unlock(actor->runtime);
    rk_nap(RK_MIN(RK_MAX(waited_ns / 8, 10 * RK_US), RK_MS));
    pthread_mutex_lock(&actor->runtime->lock);
    return 0;
}

static int drain_link(const struct drain *drain, struct rk_link *link)
{
    int status = 0;
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++) {
        const struct rk_ring *ring = &link->rings[at];
        uint64_t index = rk_ring_index(ring);
        while (!status && link->attached && rk_records_between(rk_ring_consumed(ring), index) &&
               rk_ring_consumed(ring) != rk_ring_index(ring))
            status = nap_or_give_up(drain, link->spec.to);
    }
    return status;
}

/* The kernel writes credits, indices and statistics in no set order. Its end flushes them all. */
static int flush(const struct drain *drain, const rk_actor *actor)
{
    struct rk_engine *engine = actor->engine;
    if (!engine->relay)
        return 0;
    int64_t deadline = drain->closing ? drain->began + drain->timeout_ns
                                      : rk_deadline(actor->runtime->setup.opts.deadline_ns);
    int status = engine->ops->hold(engine, deadline);
    engine->ops->release(engine);
    return status;
}

static int drain_actor(struct drain *drain, rk_actor *actor)
{
    int status = 0;
    if (drain->seen[actor->id])
        return 0;
    drain->seen[actor->id] = true;
    for (struct rk_link *link = actor->feeds; !status && link; link = link->next_feed) {
        if (!link->attached || link->spec.is_timer)
            continue;
        link->pins++;
        if (link->spec.from)
            status = drain_actor(drain, link->spec.from);
        if (!status)
            status = drain_link(drain, link);
        link->pins--;
    }
    return status ? status : flush(drain, actor);
}

/* A replay may stop short of where the kernel had got, if nothing was delivered from there. */
static int drain_again_after_loss(struct drain *drain, rk_actor *actor)
{
    rk_runtime *runtime = actor->runtime;
    bool taken_over = runtime->taken_over;
    int status = drain_actor(drain, actor);
    if (status || taken_over || !rk_graph_gpu_loss(runtime))
        return status;
    while (!status && (rk_graph_tend(runtime), !runtime->taken_over))
        status = nap_or_give_up(drain, actor);
    memset(drain->seen, 0, sizeof drain->seen);
    return status ? status : drain_actor(drain, actor);
}

int rk_drain(rk_actor *actor, int64_t timeout_ns)
{
    struct drain drain = { .began = rk_now_ns(), .timeout_ns = timeout_ns };
    int status = rk_graph_lock(rk_runtime_of(actor));
    if (status)
        return status;
    status = drain_again_after_loss(&drain, actor);
    if (!status) /* a failure empties the rings too */
        status = rk_actor_check_cut_off(actor);
    rk_graph_unlock(actor->runtime);
    return status;
}

int rk_graph_settle(rk_runtime *runtime, int64_t deadline)
{
    struct drain drain = { .began = rk_now_ns(), .closing = true };
    int status = 0;
    drain.timeout_ns = deadline - drain.began;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        int drained = drain_again_after_loss(&drain, runtime->actors[id]);
        status = drained ? drained : status;
    }
    rk_graph_tend(runtime);
    for (uint32_t id = 0; !status && id < runtime->actor_count; id++)
        status = rk_actor_check_cut_off(runtime->actors[id]);
    return status;
}
