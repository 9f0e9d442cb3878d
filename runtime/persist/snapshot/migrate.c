/* Carrying an actor's state into a new state_version, through the program's function. */
#include <stdlib.h>

#include "base/pages.h"
#include "graph/roster.h"
#include "persist/snapshot/adapt.h"

int rk_set_migration(rk_actor *handle, rk_migrate_fn *migrate, void *context)
{
    RK_PINNED rk_actor *actor = NULL;
    int status = rk_actor_pin(handle, &actor);
    if (!status)
        status = rk_graph_lock(actor->runtime);
    if (status)
        return status;
    if (actor->runtime->started || actor->runtime->restored) {
        status = rk_fail(-EBUSY, "rk_set_migration() comes before rk_restore() and rk_start()");
    } else {
        actor->migrate = migrate;
        actor->migrate_context = context;
    }
    rk_graph_unlock(actor->runtime);
    return status;
}

/* A snapshot's bytes are not aligned, so a state passes through `old` and `state`. */
struct migration {
    const rk_actor *actor;
    const struct rk_saved_actor *saved;
    void *old, *state;
};

static int migrate_row(const struct migration *migration, struct rk_saved_row *row)
{
    const rk_actor *actor = migration->actor;
    const struct rk_saved_actor *saved = migration->saved;
    memcpy(migration->old, row->state, saved->state_size);
    row->state = memset(migration->state, 0, actor->type->state.size);
    const int result = actor->migrate(actor->migrate_context, saved->state_version, row->key,
                                      migration->old, saved->state_size, migration->state);
    if (!result)
        return 0;
    return rk_fail(result < 0 ? result : -EPROTOTYPE,
                   "the migration of actor '%s' from version %u to %u gave %d for key %llu",
                   actor->name, saved->state_version, actor->type->traits.state_version, result,
                   (unsigned long long)row->key);
}

static int migrate_rows(struct rk_adapted *adapted, const struct migration *migration,
                        struct rk_saved_shard *shard)
{
    struct rk_writer out = { 0 };
    int status = 0;
    for (uint32_t at = 0; !status && at < shard->used; at++) {
        struct rk_saved_row row = rk_image_get_row(&shard->rows, migration->saved->state_size);
        status = row.state ? migrate_row(migration, &row) : 0;
        rk_image_put_row(&out, &row, (uint32_t)migration->actor->type->state.size);
    }
    if (status) {
        free(out.bytes);
        return status;
    }
    shard->rows = rk_reader_of(&out);
    return rk_adapted_keep(adapted, &out, 1);
}

static int check_no_params_wait(const rk_snapshot *snapshot, const struct rk_saved_actor *saved)
{
    for (const struct rk_saved_link *link = snapshot->links;
         link < snapshot->links + snapshot->link_count; link++)
        for (uint32_t at = 0; at < link->producers * link->consumers; at++)
            if (link->rings[at].has_params && &snapshot->actors[link->to] == saved)
                return rk_fail(-EPROTOTYPE,
                               "params of the old size wait for actor '%s' in the snapshot; take "
                               "one after rk_drain()",
                               saved->name);
    return 0;
}

static int keep_present_params(struct rk_adapted *adapted, const rk_actor *actor,
                               const struct rk_saved_actor *saved, struct rk_saved_shard *shards)
{
    const struct rk_shard_view *view = &actor->shards->view;
    void *params = rk_adapted_allocate(adapted, view->params_size, 1);
    int status = params ? check_no_params_wait(&adapted->snapshot, saved) : -ENOMEM;
    for (uint32_t at = 0; at < saved->shard_count; at++)
        shards[at].params = params;
    return status ? status
                  : rk_shard_engine(actor->shards)
                        ->ops->download(rk_shard_engine(actor->shards), params, view->params,
                                        view->params_size);
}

int rk_migrate(struct rk_adapted *adapted, const rk_actor *actor, struct rk_saved_actor *saved)
{
    const struct rk_type *type = actor->type;
    const struct migration migration = { actor, saved, rk_alloc_lines(saved->state_size),
                                         rk_alloc_lines(type->state.size) };
    struct rk_saved_shard *shards =
        rk_adapted_allocate(adapted, saved->shard_count, sizeof *shards);
    int status = shards && migration.old && migration.state ? 0 : -ENOMEM;
    for (uint32_t at = 0; !status && at < saved->shard_count; at++) {
        shards[at] = saved->shards[at];
        status = migrate_rows(adapted, &migration, &shards[at]);
    }
    if (!status && type->params.size != saved->params_size)
        status = keep_present_params(adapted, actor, saved, shards);
    free(migration.old);
    free(migration.state);
    if (status)
        return status;
    saved->shards = shards;
    saved->state_version = type->traits.state_version;
    saved->state_size = (uint32_t)type->state.size;
    saved->params_size = (uint32_t)type->params.size;
    return 0;
}
