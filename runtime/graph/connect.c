#include "graph/connect.h"

#include "graph/change.h"
#include "graph/roster.h"
#include "graph/spares.h"
#include "graph/watermarks.h"

/* `visit` keeps a graph of diamonds from being walked once for each path. */
static bool reaches(rk_actor *from, const rk_actor *to, uint64_t visit)
{
    if (from == to)
        return true;
    if (from->visit == visit)
        return false;
    from->visit = visit;
    for (const struct rk_link *link = from->readers; link; link = link->next_reader)
        if (link->attached && link->spec.to && reaches(link->spec.to, to, visit))
            return true;
    return false;
}

bool rk_actor_reaches(rk_actor *from, const rk_actor *to)
{
    return reaches(from, to, ++from->runtime->visits);
}

/* The end of a stream is decided here, under the lock, and not when a shard gets to it. So a new
 * feed is either refused or in time. */
static void end_feed_of(rk_actor *actor)
{
    if (--actor->feeds_open == 0 && actor->runtime->started)
        rk_actor_begin_end(actor);
    else if (rk_actor_is_held_in_vain(actor))
        rk_waiter_wake(&actor->runtime->wakes_supervisor);
}

void rk_actor_begin_end(rk_actor *actor)
{
    if (actor->ending)
        return;
    actor->ending = true;
    rk_spares_end(actor);
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->attached && link->spec.to)
            end_feed_of(link->spec.to);
}

void rk_link_end(const struct rk_link *link)
{
    end_feed_of(link->spec.to);
}

void rk_actor_hold_open(rk_actor *actor)
{
    if (actor->is_held_open)
        return;
    actor->is_held_open = actor->runtime->has_held_actors = true;
    actor->feeds_open++;
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        actor->shards[at].view.open_inputs++;
}

bool rk_actor_is_held_in_vain(const rk_actor *actor)
{
    return actor->is_held_open && !actor->client_senders &&
           (actor->runtime->is_closing || (actor->feeds_ever && actor->feeds_open == 1));
}

/* A shard ends, or looks at its clock, only at a record. So this adds a link that carries nothing
 * but the end of a stream. */
static int add_ended_feed(rk_actor *actor, struct rk_link **link)
{
    int status = rk_link_open(&(struct rk_link_spec){ .to = actor, .capacity = 1 }, link);
    if (status)
        return status;
    (*link)->is_spare = (*link)->is_given_up = true; /* so statistics leave it out */
    rk_link_send_end(*link);
    return 0;
}

int rk_actor_release_hold(rk_actor *actor)
{
    struct rk_link *last;
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
        if (link->attached && link->client && !link->client->is_damaged &&
            !rk_link_is_read_out(link))
            return -EAGAIN; /* a failover has rewound it */
    int status = add_ended_feed(actor, &last);
    if (status)
        return status;
    actor->is_held_open = false;
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        actor->shards[at].view.open_inputs--;
    rk_link_end(last);
    return 0;
}

int rk_actor_review_clock(rk_actor *actor)
{
    struct rk_link *link;
    return actor->is_held_open ? add_ended_feed(actor, &link) : 0;
}

int rk_check_port(const rk_actor *actor, bool is_output, uint32_t port)
{
    if (port < RK_MAX_PORTS && (is_output ? actor->type->out : actor->type->in)[port].name)
        return 0;
    return rk_fail(-EINVAL, "actor '%s' has no %s port %u", actor->name,
                   is_output ? "output" : "input", port);
}

static int check_consumer(const struct rk_link_spec *spec)
{
    const rk_actor *to = spec->to;
    int status = rk_check_port(to, false, spec->to_port);
    if (status)
        return status;
    if (to->ending)
        return rk_fail(-EPIPE,
                       "the stream of actor '%s' has ended; keep a sender open to add more later",
                       to->name);
    if (to->spreader.pick == RK_PICK_IN_ORDER && spec->is_for_client)
        return rk_fail(-EINVAL,
                       "actor '%s' keeps its stream's order, so no other process may feed it",
                       to->name);
    if (to->spreader.pick == RK_PICK_IN_ORDER &&
        (to->feeds_ever || (spec->from && spec->from->spreader.shards > 1)))
        return rk_fail(-EINVAL,
                       "actor '%s' keeps its stream's order, so only one sender, or one actor of "
                       "one shard, may feed it",
                       to->name);
    return 0;
}

static int check_producer(const struct rk_link_spec *spec)
{
    const rk_actor *from = spec->from;
    int status = rk_check_port(from, true, spec->from_port);
    if (!status && from->spreader.pick == RK_PICK_IN_ORDER && spec->is_for_client)
        return rk_fail(-EINVAL,
                       "actor '%s' keeps its stream's order, so no other process may read it; "
                       "connect it to an actor of one shard, and attach to that",
                       from->name);
    if (!status && from->spreader.pick == RK_PICK_IN_ORDER && from->feeds_ever &&
        from->runtime->started)
        return rk_fail(-EBUSY,
                       "actor '%s' keeps its stream's order; attach its readers before rk_start(), "
                       "or before what feeds it",
                       from->name);
    return status;
}

static int check_edge(const struct rk_link_spec *spec)
{
    rk_actor *from = spec->from, *to = spec->to;
    const struct rk_value_type *out = &from->type->out[spec->from_port];
    const struct rk_value_type *in = &to->type->in[spec->to_port];
    if (strcmp(out->name, in->name) != 0 || out->size != in->size)
        return rk_fail(-EPROTOTYPE,
                       "actor '%s' emits %s (%llu bytes) on port %u, but actor '%s' takes %s (%llu "
                       "bytes) on port %u",
                       from->name, out->name, (unsigned long long)out->size, spec->from_port,
                       to->name, in->name, (unsigned long long)in->size, spec->to_port);
    if (rk_actor_reaches(to, from))
        return rk_fail(-ELOOP,
                       "connecting actor '%s' to actor '%s' would close a cycle, which could "
                       "deadlock; feed back through a receiver and a sender",
                       from->name, to->name);
    if (from->ending)
        return rk_fail(-EPIPE, "the stream of actor '%s' has ended, so it cannot feed actor '%s'",
                       from->name, to->name);
    for (const struct rk_link *link = to->feeds; link; link = link->next_feed)
        if (link->spec.from == from && link->spec.from_port == spec->from_port &&
            link->spec.to_port == spec->to_port)
            return rk_fail(-EEXIST, "actor '%s' feeds actor '%s' through these ports already",
                           from->name, to->name);
    return 0;
}

int rk_link_check(const struct rk_link_spec *spec)
{
    int status = spec->is_for_client ? 0 : rk_graph_check_may_grow(rk_link_runtime(spec));
    if (!status && spec->to)
        status = check_consumer(spec);
    if (!status && spec->from)
        status = check_producer(spec);
    return status || !spec->from || !spec->to ? status : check_edge(spec);
}

void rk_link_count_feed(const struct rk_link *link)
{
    rk_actor *to = link->spec.to;
    if (rk_link_is_untrusted(link)) {
        rk_actor_hold_open(to);
        to->client_senders++;
    } else if (to) {
        to->feeds_ever++;
        to->feeds_open++;
    }
}

static int connect_actors(const struct rk_link_spec *spec)
{
    struct rk_link *link;
    int status =
        rk_change_quiesce(spec->from->runtime, rk_engine_of(spec->from) | rk_engine_of(spec->to));
    const bool has_watermarks = !status && rk_watermarks_flow_from(spec->from);
    if (has_watermarks)
        status = rk_change_quiesce(spec->from->runtime, RK_ALL_ENGINES);
    if (!status)
        status = rk_link_check(spec);
    if (!status)
        status = rk_link_open(spec, &link);
    if (status)
        return status;
    rk_link_count_feed(link);
    if (has_watermarks)
        rk_watermarks_expect(spec->from);
    return 0;
}

int rk_connect(rk_actor *from_handle, rk_actor *to_handle, const rk_connect_opts *given)
{
    RK_PINNED rk_actor *from = NULL;
    RK_PINNED rk_actor *to = NULL;
    rk_connect_opts opts;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_connect_opts");
    if (!status)
        status = rk_actor_pin(from_handle, &from);
    if (!status)
        status = rk_actor_pin(to_handle, &to);
    if (status)
        return status;
    if (from->runtime != to->runtime)
        return rk_fail(-EXDEV, "actors '%s' and '%s' are in different runtimes", from->name,
                       to->name);
    status = rk_change_begin(from->runtime);
    if (status)
        return status;
    status = connect_actors(&(struct rk_link_spec){ .from = from,
                                                    .to = to,
                                                    .from_port = opts.from_port,
                                                    .to_port = opts.to_port,
                                                    .capacity = opts.capacity });
    rk_change_end(from->runtime);
    return status;
}
