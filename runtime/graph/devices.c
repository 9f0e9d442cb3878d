#include "graph/devices.h"

#include <stdio.h>

#include "base/error.h"
#include "graph/change.h"

/* It joins between two changes, so it is owed no resume but for the start and for suspensions. */
static int join(rk_runtime *runtime, struct rk_engine *engine, struct rk_patience patience)
{
    int status = rk_change_begin_within(runtime, patience);
    if (status)
        return status;
    rk_graph_add_device(runtime, engine);
    if (runtime->started)
        engine->ops->resume(engine);
    rk_graph_add_note(runtime, engine->facts.note);
    rk_change_end(runtime);
    return 0;
}

static int open_device(rk_runtime *runtime, struct rk_device_name name, struct rk_patience patience)
{
    struct rk_engine *engine;
    char text[RK_DEVICE_NAME_SIZE];
    rk_device_name_write(name, text);
    int status = rk_engines_open_named(&runtime->engines, &runtime->setup, name, &engine);
    if (status)
        return rk_fail(status == -EPROTO ? status : -ENODEV, "the device %s cannot be used: %s",
                       text, rk_last_error());
    if (engine && (status = join(runtime, engine, patience)) &&
        engine->ops->close(engine, rk_patience_of(runtime->setup.opts.deadline_ns)))
        runtime->engines.has_stuck_thread = true;
    return status;
}

int rk_graph_open_devices(rk_runtime *runtime, const struct rk_device_names *names)
{
    const struct rk_patience patience = rk_change_patience(runtime, RK_FOREVER);
    int status = 0;
    for (uint32_t at = 0; !status && at < names->count; at++) {
        if (rk_engines_find(&runtime->engines, names->all[at]))
            continue;
        if (!rk_patience_lock(patience, &runtime->opening))
            return rk_change_refuse_to_wait(patience);
        status = open_device(runtime, names->all[at], patience);
        pthread_mutex_unlock(&runtime->opening);
    }
    return status;
}

int rk_check_devices_fit(const struct rk_device_names *names, uint32_t shards)
{
    if (names->count <= shards)
        return 0;
    return rk_fail(-EINVAL,
                   "the list names %u devices, and the actor has %u shard%s; each device needs one",
                   names->count, shards, shards == 1 ? "" : "s");
}

/* Why the actor's buffers keep it off the engine, or NULL. */
static const char *lack_of_buffers(const rk_actor *actor, struct rk_engine *engine)
{
    for (size_t at = 0; at < actor->buffer_count; at++)
        if (!rk_engine_is_device(engine) && !actor->buffers[at].host)
            return "host copy";
        else if (rk_engine_is_device(engine) && !(actor->buffers[at].device && engine->is_default))
            return "device address there";
        else if (engine->ops->reaches && !engine->ops->reaches(engine, actor->buffers[at].host))
            return "host copy from rk_buffer_allocate(), and no other is within its reach";
    return NULL;
}

static int check_engine(const rk_actor *actor, struct rk_engine *engine)
{
    const char *loss = rk_engine_loss(engine), *lack = lack_of_buffers(actor, engine);
    if (loss)
        return rk_fail(-ENODEV, "actor '%s' asks for %s, but %s", actor->name, engine->name, loss);
    if (lack)
        return rk_fail(-ENODEV, "actor '%s' is to run on %s, and one of its buffers has no %s",
                       actor->name, engine->name, lack);
    return 0;
}

int rk_actor_choose_engines(const rk_actor *actor, const struct rk_device_names *names,
                            struct rk_engine *chosen[RK_MAX_SHARDS])
{
    const struct rk_engines *engines = &actor->runtime->engines;
    struct rk_engine *usual = rk_engines_preferred(engines);
    if (lack_of_buffers(actor, usual))
        usual = rk_engines_host(engines);
    int status = 0;
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++) {
        chosen[at] = names->count ? rk_engines_find(engines, names->all[at % names->count]) : usual;
        status = check_engine(actor, chosen[at]);
    }
    return status;
}

static bool repeats_after(const rk_actor *actor, uint32_t period)
{
    for (uint32_t at = period; at < actor->spreader.shards; at++)
        if (rk_shard_engine(&actor->shards[at]) != rk_shard_engine(&actor->shards[at - period]))
            return false;
    return true;
}

void rk_actor_name_devices(const rk_actor *actor, char text[RK_DEVICE_LIST_SIZE])
{
    size_t used = 0;
    for (uint32_t at = 0; !at || (used < RK_DEVICE_LIST_SIZE && !repeats_after(actor, at)); at++)
        used += (size_t)snprintf(text + used, RK_DEVICE_LIST_SIZE - used, "%s%s", at ? "," : "",
                                 rk_shard_engine(&actor->shards[at])->name);
}
