/* Waiting until actors have handled what they were sent. */
#include "endpoint/drain.h"

#include "base/clock.h"
#include "endpoint/losses.h"
#include "graph/abort.h"
#include "graph/change.h"
#include "graph/link.h"
#include "graph/roster.h"

/* A drain has the lock, except while it waits. After an error it may have failed to get it back. */
struct drain {
    rk_runtime *runtime;
    int64_t began;
    struct rk_patience timeout, patience; /* for the actors, and for the lock and the GPU */
    rk_service_fn *service; /* set only while the runtime closes, as the supervisor has gone then */
    bool locked;
    uint8_t seen[RK_MAX_ACTORS]; /* the drain's own marks, as it drops the lock meanwhile */
};

static void unlock(struct drain *drain)
{
    if (drain->locked)
        rk_graph_unlock(drain->runtime);
    drain->locked = false;
}

static int lock(struct drain *drain)
{
    struct rk_patience patience = drain->service ? rk_patience_of(RK_FOREVER) : drain->patience;
    int status = rk_graph_lock_within(drain->runtime, patience);
    drain->locked = !status;
    return status;
}

static int nap_or_give_up(struct drain *drain, rk_actor *actor)
{
    int64_t waited_ns = rk_now_ns() - drain->began;
    int status = drain->service ? 0 : rk_actor_abort_reason(actor, waited_ns);
    if (status)
        return status;
    if (drain->service)
        drain->service(actor->runtime);
    if (drain->service && rk_actor_is_stranded(actor))
        return rk_actor_refuse_as_failed(actor);
    if (rk_patience_check(drain->timeout))
        return rk_fail(-ETIMEDOUT,
                       "actor '%s' still has messages to handle; it may be slow, paused, or held "
                       "back by outputs that nobody reads",
                       actor->name);
    unlock(drain);
    rk_nap(RK_MIN(RK_MAX(waited_ns / 8, 10 * RK_US), RK_MS));
    return lock(drain);
}

static int drain_link(struct drain *drain, struct rk_link *link)
{
    int status = 0;
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++) {
        const struct rk_ring *ring = &link->rings[at];
        uint64_t index = rk_link_index(link, at);
        while (!status && link->attached && rk_records_between(rk_ring_consumed(ring), index) &&
               rk_records_between(rk_ring_consumed(ring), rk_link_index(link, at)))
            status = nap_or_give_up(drain, link->spec.to);
    }
    return status;
}

/* The kernel writes credits, indices and statistics in no set order. Its exit flushes them all. */
static int flush(struct drain *drain, const rk_actor *actor)
{
    rk_engine_set devices = 0;
    RK_EACH_SHARD(shard, actor)
        devices |= rk_shard_engine(shard)->watcher ? rk_engine_bit(rk_shard_engine(shard)) : 0;
    if (!devices)
        return 0;
    unlock(drain);
    int status = rk_graph_flush(drain->runtime, devices, drain->patience);
    int locked = lock(drain);
    return locked ? locked : status;
}

static int drain_actor(struct drain *drain, rk_actor *actor)
{
    if (drain->seen[actor->id])
        return 0;
    drain->seen[actor->id] = true;
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed) {
        if (!link->attached || link->spec.is_timer)
            continue;
        rk_link_pin(link);
        int status = link->spec.from ? drain_actor(drain, link->spec.from) : 0;
        if (!status)
            status = drain_link(drain, link);
        rk_link_unpin(link);
        if (status)
            return status;
    }
    return flush(drain, actor);
}

static uint32_t count_takeovers(const rk_runtime *runtime)
{
    uint32_t count = 0;
    RK_EACH_ENGINE(engine, &runtime->engines)
        count += engine->taken_over;
    return count;
}

/* A replay may stop short of where the kernel had got, if nothing was delivered from there. */
static int drain_again_after_loss(struct drain *drain, rk_actor *actor)
{
    rk_runtime *runtime = actor->runtime;
    for (;;) {
        uint32_t takeovers = count_takeovers(runtime);
        int status = drain_actor(drain, actor);
        if (!status && drain->service && rk_engines_need_takeover(&runtime->engines))
            drain->service(runtime);
        while (!status && rk_engines_need_takeover(&runtime->engines))
            status = nap_or_give_up(drain, actor);
        if (status || takeovers == count_takeovers(runtime))
            return status;
        memset(drain->seen, 0, sizeof drain->seen);
    }
}

int rk_actor_drain(rk_actor *actor, int64_t timeout_ns, bool tells_losses)
{
    struct drain drain = { .runtime = actor->runtime,
                           .began = rk_now_ns(),
                           .timeout = rk_patience_of(timeout_ns),
                           .patience = rk_graph_patience(actor->runtime, timeout_ns) };
    int status = lock(&drain);
    if (!status)
        status = drain_again_after_loss(&drain, actor);
    if (!status) /* a failure empties the rings too */
        status = rk_actor_check_cut_off(actor);
    if (!status && tells_losses)
        status = rk_losses_tell(actor->runtime, drain.seen);
    unlock(&drain);
    return status == -ETIMEDOUT && timeout_ns <= 0 ? -EAGAIN : status;
}

int rk_drain(rk_actor *handle, int64_t timeout_ns)
{
    RK_PINNED rk_actor *actor = NULL;
    int status = rk_actor_pin(handle, &actor);
    return status ? status : rk_actor_drain(actor, timeout_ns, true);
}

int rk_graph_settle(rk_runtime *runtime, struct rk_patience patience, rk_service_fn *service)
{
    struct drain drain = { .runtime = runtime,
                           .began = rk_now_ns(),
                           .timeout = patience,
                           .patience = patience,
                           .service = service,
                           .locked = true };
    int status = 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        int drained = drain_again_after_loss(&drain, runtime->actors[id]);
        status = drained ? drained : status;
    }
    service(runtime);
    for (uint32_t id = 0; !status && id < runtime->actor_count; id++)
        status = rk_actor_check_cut_off(runtime->actors[id]);
    return status;
}
