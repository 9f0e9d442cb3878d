#include "persist/snapshot/match.h"

#include <stdio.h>
#include <stdlib.h>

#include "device/window_shape.h"
#include "engine/types.h"
#include "persist/snapshot/access.h"

enum { PHRASE_SIZE = 256 };

/* Saved params replace the present ones, so the program would get other windows than it asks for.
 */
static int check_window(const rk_actor *actor, const struct rk_saved_actor *saved)
{
    rk_window_shape here, there;
    if (!rk_type_assigns_windows(actor->type) || saved->params_size != sizeof there)
        return 0;
    memcpy(&there, saved->shards->params, sizeof there);
    int status = rk_shard_engine(actor->shards)
                     ->ops->download(rk_shard_engine(actor->shards), &here,
                                     actor->shards->view.params, sizeof here);
    if (status || !memcmp(&here, &there, sizeof here))
        return status;
    return rk_fail(-EINVAL,
                   "the window of actor '%s' has another size, slide, offset or flags than in the "
                   "snapshot, where its size_ns is %lld; its open windows cannot be cut anew",
                   actor->name, (long long)(there.gap ? there.gap : there.size));
}

static int check_type(const rk_actor *actor, const struct rk_saved_actor *saved)
{
    const struct rk_type *type = actor->type;
    if (strncmp(type->name, saved->type, sizeof saved->type - 1) != 0)
        return rk_fail(-EPROTOTYPE, "actor '%s' is of type %s here and %s in the snapshot",
                       actor->name, type->name, saved->type);
    const bool migrates = type->traits.state_version != saved->state_version;
    if (migrates && !actor->migrate)
        return rk_fail(-EPROTOTYPE,
                       "the state of actor '%s' is of version %u here and %u in the snapshot; "
                       "carry it over with rk_set_migration()",
                       actor->name, type->traits.state_version, saved->state_version);
    unsigned long long here = type->stateless ? 0 : type->state.size;
    uint32_t there = saved->flags & RK_SAVED_STATEFUL ? saved->state_size : 0;
    if ((here != there && !migrates) || saved->state_size > RK_MAX_TYPE_SIZE ||
        type->stateless == !!(saved->flags & RK_SAVED_STATEFUL))
        return rk_fail(-EPROTOTYPE,
                       "the state of actor '%s' has %llu bytes here and %u in the snapshot",
                       actor->name, here, there);
    if (type->params.size != saved->params_size && !migrates)
        return rk_fail(-EPROTOTYPE,
                       "the params of actor '%s' have %llu bytes here and %u in the snapshot",
                       actor->name, (unsigned long long)type->params.size, saved->params_size);
    return check_window(actor, saved);
}

static int check_room(const rk_actor *actor, const struct rk_saved_actor *saved)
{
    for (uint32_t at = 0; at < saved->shard_count; at++)
        if (actor->shards[at].view.most_keys < saved->shards[at].capacity)
            return rk_fail(-EINVAL,
                           "a shard of actor '%s' has room for %u keys here and %u in the "
                           "snapshot; raise rk_actor_opts.keys",
                           actor->name, actor->shards[at].view.most_keys,
                           saved->shards[at].capacity);
    return 0;
}

static bool is_unused(const rk_actor *actor)
{
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
        if (!rk_access_is_unused(link))
            return false;
    return !actor->stopped;
}

int rk_match_check_unused(const rk_runtime *runtime)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        if (!is_unused(runtime->actors[id]))
            return rk_fail(
                -EBUSY,
                "actor '%s' was sent something or stopped, or a sender of it was closed; "
                "%s comes first",
                runtime->actors[id]->name,
                runtime->setup.opts.snapshot_dir ? "with a snapshot_dir, rk_start()"
                                                 : "rk_restore()");
    return 0;
}

static const char *how_to_add(const rk_actor *actor)
{
    return actor->runtime->setup.opts.snapshot_dir ? "a graph that has changed needs a new folder"
                                                   : "add it after rk_restore()";
}

static int match_actor(rk_actor *actor, const rk_snapshot *snapshot, struct rk_match *match)
{
    uint32_t number = rk_image_find_actor(snapshot, actor->name);
    if (number == RK_SAVED_NONE)
        return rk_fail(-EINVAL, "the snapshot has no actor '%s'; %s", actor->name,
                       how_to_add(actor));
    match->actors[number] = actor;
    return check_type(actor, &snapshot->actors[number]);
}

static int check_absence(const rk_snapshot *snapshot, uint32_t number)
{
    const struct rk_saved_actor *saved = &snapshot->actors[number];
    bool left_nothing = saved->flags & RK_SAVED_STOPPED;
    for (uint32_t at = 0; at < saved->shard_count; at++)
        left_nothing &= saved->shards[at].phase == RK_SAVED_ENDED;
    for (uint32_t at = 0; left_nothing && at < snapshot->link_count; at++)
        left_nothing =
            snapshot->links[at].from != number || rk_image_is_empty(&snapshot->links[at]);
    if (left_nothing)
        return 0;
    return rk_fail(-EINVAL, "the snapshot has an actor '%s' of type %s, and this runtime has not",
                   saved->name, saved->type);
}

/* `from` or `to` is NULL for a handle. */
static const char *describe(char *phrase, const char *from, uint32_t from_port, const char *to,
                            uint32_t to_port, const char *name)
{
    if (from && to)
        snprintf(phrase, PHRASE_SIZE,
                 "connection from port %u of actor '%s' to port %u of actor '%s'", from_port, from,
                 to_port, to);
    else
        snprintf(phrase, PHRASE_SIZE, "%s '%s' on port %u of actor '%s'",
                 to ? "sender" : "receiver", name, to ? to_port : from_port, to ? to : from);
    return phrase;
}

static const char *describe_link(char *phrase, const struct rk_link *link)
{
    const struct rk_link_spec *spec = &link->spec;
    return describe(phrase, spec->from ? spec->from->name : NULL, spec->from_port,
                    spec->to ? spec->to->name : NULL, spec->to_port,
                    link->identity ? link->identity->name : "");
}

static const char *describe_saved(char *phrase, const rk_snapshot *snapshot,
                                  const struct rk_saved_link *link)
{
    return describe(phrase, link->from == RK_SAVED_NONE ? NULL : snapshot->actors[link->from].name,
                    link->from_port,
                    link->to == RK_SAVED_NONE ? NULL : snapshot->actors[link->to].name,
                    link->to_port, link->name);
}

static bool is_same_end(const struct rk_match *match, uint32_t saved, const rk_actor *actor)
{
    return saved == RK_SAVED_NONE ? !actor : actor && match->actors[saved] == actor;
}

static bool is_same_link(const struct rk_match *match, const struct rk_saved_link *saved,
                         const struct rk_link *link)
{
    const struct rk_link_spec *spec = &link->spec;
    return is_same_end(match, saved->from, spec->from) && is_same_end(match, saved->to, spec->to) &&
           saved->from_port == spec->from_port && saved->to_port == spec->to_port &&
           !strcmp(saved->name, link->identity ? link->identity->name : "");
}

static int check_stride(const char *phrase, uint64_t stride, const struct rk_saved_link *saved)
{
    if (stride == saved->stride)
        return 0;
    return rk_fail(-EPROTOTYPE, "the %s carries %llu bytes here and %u in the snapshot", phrase,
                   (unsigned long long)stride, saved->stride);
}

static int check_link(const struct rk_link *link, const struct rk_saved_link *saved,
                      struct rk_match *match)
{
    char phrase[PHRASE_SIZE];
    int status = check_stride(describe_link(phrase, link), rk_access_stride(link), saved);
    uint16_t origin = link->spec.origin, *known = &match->origins[saved->origin];
    if (!status &&
        ((!link->spec.to && !origin != !saved->origin) || (origin && *known && *known != origin)))
        return rk_fail(-EINVAL, "replies_to is otherwise in the snapshot for the %s", phrase);
    if (saved->origin && origin)
        *known = origin;
    return status;
}

static bool was_stopped(const rk_snapshot *snapshot, const struct rk_match *match,
                        const rk_actor *actor)
{
    for (uint32_t at = 0; actor && at < snapshot->actor_count; at++)
        if (match->actors[at] == actor)
            return snapshot->actors[at].flags & RK_SAVED_STOPPED;
    return false;
}

static int match_link(struct rk_link *link, const rk_snapshot *snapshot, struct rk_match *match)
{
    char phrase[PHRASE_SIZE];
    for (uint32_t at = 0; at < snapshot->link_count; at++)
        if (is_same_link(match, &snapshot->links[at], link)) {
            match->links[at] = link;
            return check_link(link, &snapshot->links[at], match);
        }
    if (was_stopped(snapshot, match, link->spec.to))
        return 0;
    return rk_fail(-EINVAL, "the snapshot has no %s; %s", describe_link(phrase, link),
                   how_to_add(rk_link_actor(&link->spec)));
}

/* A closed sender need not be opened again: a link without a handle takes what it left queued. */
static int check_unmatched(const rk_snapshot *snapshot, const struct rk_match *match,
                           const struct rk_saved_link *saved)
{
    char phrase[PHRASE_SIZE];
    const rk_actor *to = saved->to == RK_SAVED_NONE ? NULL : match->actors[saved->to];
    describe_saved(phrase, snapshot, saved);
    if ((saved->from != RK_SAVED_NONE && !match->actors[saved->from]) ||
        (saved->to != RK_SAVED_NONE && (snapshot->actors[saved->to].flags & RK_SAVED_STOPPED)))
        return 0;
    if (saved->closed && to && to->type->in[saved->to_port].name)
        return check_stride(phrase, to->type->in[saved->to_port].size, saved);
    return rk_fail(-EINVAL, "the snapshot has a %s, and this runtime has not", phrase);
}

static int match_links(rk_actor *actor, const rk_snapshot *snapshot, struct rk_match *match)
{
    int status = 0;
    for (struct rk_link *link = actor->readers; !status && link; link = link->next_reader)
        status = match_link(link, snapshot, match);
    for (struct rk_link *link = actor->feeds; !status && link; link = link->next_feed)
        status = link->identity ? match_link(link, snapshot, match) : 0;
    return status;
}

int rk_match_actors(rk_runtime *runtime, const rk_snapshot *snapshot, struct rk_match *match)
{
    int status = rk_match_check_unused(runtime);
    for (uint32_t id = 0; !status && id < runtime->actor_count; id++)
        status = match_actor(runtime->actors[id], snapshot, match);
    for (uint32_t at = 0; !status && at < snapshot->actor_count; at++)
        status = match->actors[at] ? 0 : check_absence(snapshot, at);
    return status;
}

int rk_match_rest(rk_runtime *runtime, const rk_snapshot *snapshot, struct rk_match *match)
{
    int status = 0;
    if (!(match->links = calloc(snapshot->link_count + 1, sizeof(struct rk_link *))))
        return rk_fail(-ENOMEM, "out of memory for a snapshot");
    for (uint32_t at = 0; !status && at < snapshot->actor_count; at++)
        status = match->actors[at] ? check_room(match->actors[at], &snapshot->actors[at]) : 0;
    for (uint32_t id = 0; !status && id < runtime->actor_count; id++)
        status = match_links(runtime->actors[id], snapshot, match);
    for (uint32_t at = 0; !status && at < snapshot->link_count; at++)
        status = match->links[at] ? 0 : check_unmatched(snapshot, match, &snapshot->links[at]);
    return status;
}
