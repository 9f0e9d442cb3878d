#include "persist/snapshot/adapt.h"

#include <stdlib.h>

static int lack_memory(void)
{
    return rk_fail(-ENOMEM, "out of memory for a snapshot");
}

static bool own(struct rk_adapted *adapted, void *memory)
{
    rk_put_bytes(&adapted->owned, (const void *)&memory, sizeof memory);
    if (adapted->owned.out_of_memory)
        free(memory);
    return !adapted->owned.out_of_memory;
}

void *rk_adapted_allocate(struct rk_adapted *adapted, size_t count, size_t each)
{
    void *memory = calloc(count + 1, each);
    if (memory && own(adapted, memory))
        return memory;
    (void)lack_memory(); /* for its sentence */
    return NULL;
}

int rk_adapted_keep(struct rk_adapted *adapted, const struct rk_writer *writers, size_t count)
{
    bool is_whole = true;
    for (size_t at = 0; at < count; at++)
        is_whole &= own(adapted, writers[at].bytes) && !writers[at].out_of_memory;
    return is_whole ? 0 : lack_memory();
}

void rk_adapted_free(struct rk_adapted *adapted)
{
    for (size_t at = 0; at < adapted->owned.size; at += sizeof(void *))
        free(*(void **)(void *)(adapted->owned.bytes + at));
    free(adapted->owned.bytes);
}

/* An even spread promises no order, so there any shard may have any queued message. */
static bool has_other_shards(const rk_actor *actor, const struct rk_saved_actor *saved)
{
    const bool spread_matters =
        rk_spread_of(actor) != RK_SPREAD_EVENLY || saved->spread == RK_SPREAD_ORDERED;
    return actor->spreader.shards != saved->shard_count ||
           (spread_matters &&
            (rk_spread_of(actor) != saved->spread || rk_run_length_of(actor) != saved->run_length));
}

static const rk_actor *if_resharded(const rk_snapshot *original, const struct rk_match *match,
                                    uint32_t number)
{
    const rk_actor *actor = number == RK_SAVED_NONE ? NULL : match->actors[number];
    return actor && has_other_shards(actor, &original->actors[number]) ? actor : NULL;
}

static void *copy_of(struct rk_adapted *adapted, const void *array, size_t count, size_t each)
{
    void *copy = rk_adapted_allocate(adapted, count, each);
    return copy ? memcpy(copy, array, count * each) : NULL;
}

int rk_adapt(const rk_snapshot *original, const struct rk_match *match, struct rk_adapted *adapted)
{
    rk_snapshot *snapshot = &adapted->snapshot;
    adapted->original = original;
    *snapshot = *original;
    snapshot->actors =
        copy_of(adapted, original->actors, original->actor_count, sizeof *original->actors);
    snapshot->links =
        copy_of(adapted, original->links, original->link_count, sizeof *original->links);
    if (!snapshot->actors || !snapshot->links)
        return -ENOMEM;
    int status = 0;
    for (uint32_t at = 0; !status && at < snapshot->actor_count; at++) {
        const rk_actor *actor = match->actors[at];
        if (actor && actor->type->traits.state_version != snapshot->actors[at].state_version)
            status = rk_migrate(adapted, actor, &snapshot->actors[at]);
        if (!status && if_resharded(original, match, at))
            status = rk_reshard(adapted, actor, &snapshot->actors[at]);
    }
    for (uint32_t at = 0; !status && at < snapshot->link_count; at++) {
        const rk_actor *from = if_resharded(original, match, snapshot->links[at].from);
        const rk_actor *to = if_resharded(original, match, snapshot->links[at].to);
        const uint32_t reader = snapshot->links[at].to;
        status = from || to ? rk_requeue(adapted, from, to,
                                         reader == RK_SAVED_NONE ? NULL : match->actors[reader],
                                         &snapshot->links[at])
                            : 0;
    }
    return status;
}
