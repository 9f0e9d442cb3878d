/* Which links may be made, and rk_connect(). */
#include "graph/connect.h"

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
}

void rk_actor_begin_end(rk_actor *actor)
{
    if (actor->ending)
        return;
    actor->ending = true;
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->attached && link->spec.to)
            end_feed_of(link->spec.to);
}

void rk_link_end(const struct rk_link *link)
{
    end_feed_of(link->spec.to);
}

static int check_port(const rk_actor *actor, const struct rk_value_type *ports, uint32_t port,
                      const char *side)
{
    if (port < RK_MAX_PORTS && ports[port].name)
        return 0;
    return rk_fail(-EINVAL, "actor '%s' has no %s port %u", actor->name, side, port);
}

static int check_consumer(const struct rk_link_spec *spec)
{
    const rk_actor *to = spec->to;
    int status = check_port(to, to->type->in, spec->to_port, "input");
    if (status)
        return status;
    if (to->ending)
        return rk_fail(-EPIPE,
                       "the stream of actor '%s' has ended; keep a sender open to add more later",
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
    int status = check_port(from, from->type->out, spec->from_port, "output");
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

int rk_link_add(const struct rk_link_spec *spec, struct rk_link **link)
{
    int status = spec->to ? check_consumer(spec) : 0;
    if (!status && spec->from)
        status = check_producer(spec);
    if (!status && spec->from && spec->to)
        status = check_edge(spec);
    if (!status)
        status = rk_link_open(spec, link);
    if (!status && spec->to) {
        spec->to->feeds_ever++;
        spec->to->feeds_open++;
    }
    return status;
}

int rk_connect(rk_actor *from, rk_actor *to, const rk_connect_opts *given)
{
    rk_connect_opts opts;
    struct rk_link *link;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_connect_opts");
    if (status)
        return status;
    if (!from || !to)
        return rk_fail(-EINVAL, "rk_connect() needs two actors, and one is NULL");
    if (from->runtime != to->runtime)
        return rk_fail(-EXDEV, "actors '%s' and '%s' are in different runtimes", from->name,
                       to->name);
    status = rk_graph_begin_change(from->runtime);
    if (status)
        return status;
    status = rk_link_add(&(struct rk_link_spec){ .from = from,
                                                 .to = to,
                                                 .from_port = opts.from_port,
                                                 .to_port = opts.to_port,
                                                 .capacity = opts.capacity },
                         &link);
    rk_graph_end_change(from->runtime);
    return status;
}
