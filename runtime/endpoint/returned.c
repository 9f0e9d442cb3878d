#include "endpoint/returned.h"

#include "endpoint/reception.h"
#include "graph/link.h"

static bool is_uncounted(struct rk_returned *returned)
{
    return returned->may_repeat || (returned->restored && returned->restored--);
}

/* Relaxed, here and below: these words are only counted. */
void rk_returned_note_refusal(struct rk_link *link, const rk_actor *full)
{
    if (is_uncounted(&link->reception->returned))
        return;
    for (size_t at = 0; at < RK_REFUSING_ACTORS; at++) {
        struct rk_refusals *refusals = &link->reception->returned.refusals[at];
        if (refusals->handle && refusals->handle != full->handle)
            continue;
        rk_store_relaxed(&refusals->handle, full->handle);
        rk_store_relaxed(&refusals->count, refusals->count + 1);
        return;
    }
}

/* A table that refuses sends a refusal in place of the notice. */
void rk_returned_note_completion(struct rk_link *link, uint32_t code)
{
    struct rk_returned *returned = &link->reception->returned;
    if (!rk_is_failure_code(code, true) || is_uncounted(returned))
        return;
    rk_store_relaxed(&returned->last_code, code);
    rk_store_relaxed(&returned->completions, returned->completions + 1);
}

/* Calls with the same `from` may share a `visit`. */
static uint64_t count_paths(const rk_actor *from, rk_actor *to, uint64_t visit)
{
    struct rk_losses *losses = to->losses;
    if (to == from)
        return 1;
    if (losses->paths_visit != visit) {
        uint64_t paths = 0;
        for (const struct rk_link *link = to->feeds; link; link = link->next_feed)
            paths += link->spec.from ? count_paths(from, link->spec.from, visit) : 0;
        losses->paths = RK_MIN(paths, UINT32_MAX);
        losses->paths_visit = visit;
    }
    return losses->paths;
}

/* How often a receiver gets the completion or the refusal of one failure: once by each path. */
static uint64_t count_copies(const rk_actor *failed, const struct rk_link *link)
{
    uint64_t paths = count_paths(failed, link->spec.from, ++failed->runtime->visits);
    return RK_MAX(paths, 1);
}

uint64_t rk_returned_count_heard(const struct rk_losses *losses)
{
    return RK_MAX(losses->refusals_to_one, losses->refusals_to_clients) + losses->settled;
}

void rk_returned_open(struct rk_link *link)
{
    uint16_t *readers = &link->spec.from->runtime->origin_readers[link->spec.origin];
    link->reception->returned.may_repeat = link->spec.origin && (*readers)++;
}

void rk_returned_close(struct rk_link *link)
{
    rk_returned_assign(link);
    link->spec.from->runtime->origin_readers[link->spec.origin] -= link->spec.origin != 0;
}

/* Shares `count` completions of a receiver out among the actor and those upstream, as far as they
 * have failures that no receiver has returned, and gives what is left. With a `code`, only those
 * whose last failure had it take part. */
static uint64_t assign_upstream(rk_actor *actor, const struct rk_link *receiving, uint64_t count,
                                uint32_t code, uint64_t visit)
{
    if (!count || actor->losses->visit == visit)
        return count;
    actor->losses->visit = visit;
    struct rk_loss_report report = rk_losses_read_report(actor);
    uint64_t open = rk_less(report.failures, rk_returned_count_heard(actor->losses));
    if (open && (!code || code == report.code)) {
        uint64_t copies = count_copies(actor, receiving), share = RK_MIN(count / copies, open);
        actor->losses->settled += share;
        count -= share * copies;
    }
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
        if (link->spec.from)
            count = assign_upstream(link->spec.from, receiving, count, code, visit);
    return count;
}

/* Of the `count` records that were returned, those that are neither assigned nor stale. */
static uint64_t count_fresh(struct rk_returned *returned, uint64_t count, uint64_t *assigned)
{
    const uint64_t stale = RK_MIN(returned->stale, count - *assigned);
    returned->stale -= stale;
    *assigned += stale;
    return count - *assigned;
}

static void assign_completions(struct rk_link *link)
{
    struct rk_returned *returned = &link->reception->returned;
    rk_actor *actor = link->spec.from;
    uint64_t count = rk_load_relaxed(&returned->completions);
    uint64_t left =
        assign_upstream(actor, link, count_fresh(returned, count, &returned->assigned),
                        rk_load_relaxed(&returned->last_code), ++actor->runtime->visits);
    returned->assigned = count - assign_upstream(actor, link, left, 0, ++actor->runtime->visits);
}

static void assign_refusals(struct rk_link *link, struct rk_refusals *refusals)
{
    const rk_runtime *runtime = link->spec.from->runtime;
    const uint64_t fresh = count_fresh(&link->reception->returned,
                                       rk_load_relaxed(&refusals->count), &refusals->assigned);
    for (uint32_t id = 0; fresh && id < runtime->actor_count; id++) {
        rk_actor *full = runtime->actors[id];
        if (full->handle != rk_load_relaxed(&refusals->handle))
            continue;
        const uint64_t copies = count_copies(full, link), failures = fresh / copies;
        refusals->assigned += failures * copies;
        refusals->failures += failures;
        if (link->spec.origin)
            full->losses->refusals_to_clients += failures;
        else
            full->losses->refusals_to_one =
                RK_MAX(full->losses->refusals_to_one, refusals->failures);
    }
}

void rk_returned_assign(struct rk_link *link)
{
    for (size_t at = 0; !link->reception->returned.is_unheard && at < RK_REFUSING_ACTORS; at++)
        assign_refusals(link, &link->reception->returned.refusals[at]);
    assign_completions(link);
}

void rk_returned_assign_all(rk_runtime *runtime)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (struct rk_link *link = runtime->actors[id]->readers; link; link = link->next_reader)
            if (link->reception)
                rk_returned_assign(link);
}

void rk_returned_set_heard(struct rk_link *link, bool is_heard)
{
    pthread_mutex_lock(&link->spec.from->runtime->lock);
    link->reception->returned.is_unheard = !is_heard;
    pthread_mutex_unlock(&link->spec.from->runtime->lock);
}

static bool has_unread_downstream(rk_actor *actor, uint64_t visit)
{
    if (actor->losses->visit == visit)
        return false;
    actor->losses->visit = visit;
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->attached && (!rk_link_is_read_out(link) ||
                               (link->spec.to && has_unread_downstream(link->spec.to, visit))))
            return true;
    return false;
}

static void drop_unassigned(struct rk_returned *returned, const rk_actor *settled)
{
    returned->assigned = rk_load_relaxed(&returned->completions);
    for (size_t at = 0; at < RK_REFUSING_ACTORS; at++)
        if (rk_load_relaxed(&returned->refusals[at].handle) == settled->handle)
            returned->refusals[at].assigned = rk_load_relaxed(&returned->refusals[at].count);
}

/* All failures of `settled` now count as heard. What receivers have returned and is not assigned
 * yet may stand for the same ones, and must not be set against later failures. */
static void drop_unassigned_downstream(rk_actor *actor, const rk_actor *settled, uint64_t visit)
{
    if (actor->losses->visit == visit)
        return;
    actor->losses->visit = visit;
    for (struct rk_link *link = actor->readers; link; link = link->next_reader) {
        if (link->reception)
            drop_unassigned(&link->reception->returned, settled);
        else if (link->spec.to)
            drop_unassigned_downstream(link->spec.to, settled, visit);
    }
}

void rk_returned_settle(rk_actor *actor, uint64_t failures)
{
    if (has_unread_downstream(actor, ++actor->runtime->visits))
        return;
    actor->losses->settled += failures;
    drop_unassigned_downstream(actor, actor, ++actor->runtime->visits);
}

/* The copies that have passed the actor will still arrive, by a path that no longer counts. How
 * many is not known, so the most is assumed: that may tell of a failure twice, but hides none. */
void rk_returned_lose_feeds(rk_actor *actor)
{
    rk_runtime *runtime = actor->runtime;
    uint64_t passed = 0;
    rk_returned_assign_all(runtime);
    if (!has_unread_downstream(actor, ++runtime->visits))
        return;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        const rk_actor *from = runtime->actors[id];
        uint64_t open =
            rk_less(rk_losses_read_report(from).failures, rk_returned_count_heard(from->losses));
        passed += open && from != actor ? open * count_paths(from, actor, ++runtime->visits) : 0;
    }
    const uint64_t visit = ++runtime->visits;
    for (uint32_t id = 0; passed && id < runtime->actor_count; id++)
        for (struct rk_link *link = runtime->actors[id]->readers; link; link = link->next_reader)
            if (link->reception)
                link->reception->returned.stale +=
                    passed * count_paths(actor, runtime->actors[id], visit);
}
