#include "graph/abort.h"
#include "base/clock.h"

#define START_PATIENCE_NS (2 * RK_SECOND)

int rk_actor_check_cut_off(const rk_actor *actor)
{
    const rk_actor *failed = rk_load_acquire(&actor->cut_off); /* pairs with rk_actor_fail() */
    return failed ? rk_actor_refuse_as_failed(failed) : 0;
}

int rk_actor_refuse_as_failed(const rk_actor *actor)
{
    return rk_fail(-EIO, "actor '%s' has failed: %s", actor->name, actor->cause);
}

static int abort_reason(const rk_actor *actor, int64_t waited_ns, bool awaits_end)
{
    const rk_runtime *runtime = actor->runtime;
    if (rk_load_relaxed(&runtime->interrupts)) /* the flags publish nothing else */
        return rk_fail_as_interrupted();
    const rk_actor *failed = rk_load_acquire(&actor->cut_off); /* pairs with rk_actor_fail() */
    if (failed && !(awaits_end && rk_load_relaxed(&actor->ends_by_itself)))
        return rk_actor_refuse_as_failed(failed);
    if (waited_ns > START_PATIENCE_NS && !rk_load_relaxed(&runtime->started))
        return rk_fail(-ENOTCONN, "actor '%s' cannot run until rk_start() is called", actor->name);
    return 0;
}

int rk_actor_abort_reason(const rk_actor *actor, int64_t waited_ns)
{
    return abort_reason(actor, waited_ns, false);
}

int rk_actor_reader_abort_reason(const rk_actor *actor, int64_t waited_ns)
{
    return abort_reason(actor, waited_ns, true);
}
