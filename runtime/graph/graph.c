
#include "graph/graph.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "graph/change.h"

/* Even a call with a timeout of 0 gets this long for the lock and the engines. Without that it
 * would fail whenever the supervisor was at work, or a kernel had to exit. */
#define LEAST_PATIENCE_NS (200 * RK_MS)

int rk_graph_check(const rk_runtime *runtime)
{
    return runtime ? rk_check_process(runtime->generation) : rk_fail(-EINVAL, "the handle is NULL");
}

int rk_graph_lock(rk_runtime *runtime)
{
    int status = rk_graph_check(runtime);
    if (!status)
        pthread_mutex_lock(&runtime->lock);
    return status;
}

int rk_graph_lock_within(rk_runtime *runtime, struct rk_patience patience)
{
    return rk_patience_lock(patience, &runtime->lock) ? 0 : rk_change_refuse_to_wait(patience);
}

void rk_graph_unlock(rk_runtime *runtime)
{
    runtime->revision++;
    rk_graph_unlock_unchanged(runtime);
}

void rk_graph_unlock_unchanged(rk_runtime *runtime)
{
    pthread_mutex_unlock(&runtime->lock);
}

struct rk_patience rk_graph_patience(const rk_runtime *runtime, int64_t timeout_ns)
{
    struct rk_patience patience = rk_patience_of(RK_MAX(timeout_ns, LEAST_PATIENCE_NS));
    patience.interrupts = &runtime->interrupts;
    return patience;
}

void rk_graph_log(const rk_runtime *runtime, rk_log_level level, const char *format, ...)
{
    char sentence[2 * RK_TEXT_SIZE];
    va_list arguments;
    if (!runtime->setup.opts.log)
        return;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    runtime->setup.opts.log(runtime->setup.opts.log_context, level, sentence);
}

void rk_graph_add_note(rk_runtime *runtime, const char *note)
{
    char *notes = runtime->about.notes;
    size_t used = strlen(notes);
    if (!note || strstr(notes, note))
        return;
    snprintf(notes + used, RK_TEXT_SIZE - used, "%s%s", used ? "; " : "", note);
    rk_graph_log(runtime, RK_LOG_WARNING, "%s", note);
}

rk_engine_set rk_actor_engines(const rk_actor *actor)
{
    rk_engine_set engines = 0;
    RK_EACH_SHARD(shard, actor)
        engines |= rk_engine_bit(rk_shard_engine(shard));
    return engines;
}

bool rk_actor_is_stranded(const rk_actor *actor)
{
    RK_EACH_SHARD(shard, actor)
        if (rk_shard_engine(shard)->taken_over)
            return true;
    return false;
}

int rk_actor_expose(const rk_actor *actor, struct rk_memory *memory)
{
    int status = 0;
    RK_EACH_SHARD(shard, actor)
        status = status ? status : rk_memory_expose(memory, rk_shard_engine(shard));
    return status;
}

int rk_check_params(const char *actor, const struct rk_value_type *type, const void *params,
                    size_t size)
{
    if (!params)
        return rk_fail(-EINVAL, "the params for actor '%s' are NULL", actor);
    if (size != type->size)
        return rk_fail(-EINVAL, "actor '%s' takes params of type %s, which has %llu bytes, not %zu",
                       actor, type->name, (unsigned long long)type->size, size);
    return 0;
}

uint64_t rk_actor_count_settled(const rk_actor *actor)
{
    uint64_t count = 0;
    for (uint32_t at = 0; at < actor->spreader.shards; at++) {
        const struct rk_meter *meter = &actor->shards[at].view.meter;
        count += meter->processed + meter->dropped + meter->failed;
    }
    return count;
}

int rk_graph_check_may_grow(const rk_runtime *runtime)
{
    const bool has_folder = runtime->setup.opts.snapshot_dir;
    if (has_folder ? !runtime->started && !runtime->restored
                   : !runtime->started || !runtime->has_endless_source)
        return 0;
    return rk_fail(
        -EBUSY,
        "a runtime with %s needs all its actors, connections, senders, receivers, sources "
        "and sinks before rk_start()",
        has_folder ? "a snapshot_dir" : "RK_SOURCE_NO_END");
}
