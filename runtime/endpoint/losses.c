#include "endpoint/losses.h"

#include <inttypes.h>
#include <stdio.h>

#include "endpoint/returned.h"
#include "graph/link.h"
#include "graph/roster.h"

#define REMINDER_NS (60 * RK_SECOND)

static bool are_ignored(const rk_actor *actor)
{
    return actor->on_error == RK_ERROR_IGNORE;
}

struct rk_loss_report rk_losses_read_report(const rk_actor *actor)
{
    const struct rk_losses *losses = actor->losses;
    struct rk_loss_report report = { 0 };
    uint64_t seen = losses->restored_failures + losses->restored_drops;
    for (uint32_t at = 0; at < actor->spreader.shards; at++) {
        const struct rk_shard *shard = &actor->shards[at];
        uint64_t failed = rk_shard_word(shard, RK_REPORT_FAILED);
        uint32_t code = (uint32_t)rk_shard_word(shard, RK_REPORT_ERROR);
        report.failures += failed;
        report.hooks += rk_shard_word(shard, RK_REPORT_FAILED_HOOKS);
        report.unseen += failed + rk_shard_word(shard, RK_REPORT_DROPPED);
        report.code = code ? code : report.code;
        seen += shard->dead_letters.ordinal;
    }
    report.failures = rk_less(report.failures, losses->restored_failures);
    report.unseen = rk_less(report.unseen, seen);
    return report;
}

static struct rk_loss_counts count_all(const rk_actor *actor, struct rk_loss_report report)
{
    return (struct rk_loss_counts){ report.failures,
                                    rk_load_relaxed(&actor->losses->datagrams), /* only counted */
                                    report.hooks, actor->missed_outputs,
                                    rk_load_relaxed(&actor->losses->records) };
}

static uint64_t total_of(struct rk_loss_counts counts)
{
    return counts.failures + counts.datagrams + counts.hooks + counts.outputs + counts.records;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Adds "3 things went wrong", unless there are none. */
static void add_clause(char clauses[RK_TEXT_SIZE], uint64_t count, const char *thing,
                       const char *outcome)
{
    size_t used = strlen(clauses);
    if (count)
        snprintf(clauses + used, RK_TEXT_SIZE - used, "%s%" PRIu64 " %s%s %s", used ? ", and " : "",
                 count, thing, plural(count), outcome);
}

static void describe(const rk_actor *actor, struct rk_loss_counts counts, uint32_t code,
                     char text[RK_TEXT_SIZE])
{
    char name[64], failed[128], clauses[RK_TEXT_SIZE] = "";
    const char *cause = strerror_r((int)code, name, sizeof name);
    if (code == ENOSPC && !actor->type->stateless)
        cause = "its state table is full; raise rk_actor_opts.keys";
    else if (code == ESTALE) /* the C library's text is about files */
        cause = "it came too late";
    snprintf(failed, sizeof failed, "failed, the last with code -%u (%s)", code, cause);
    add_clause(clauses, counts.failures, "message", counts.hooks ? "failed" : failed);
    add_clause(clauses, counts.hooks, "hook", failed);
    add_clause(clauses, counts.datagrams, "datagram",
               "did not fit its port or its socket's buffer");
    add_clause(clauses, counts.outputs, "output", "came too early for its port's first reader");
    add_clause(clauses, counts.records, "record",
               "had been read by a source that was closed first");
    snprintf(text, RK_TEXT_SIZE, "in actor '%s', %.240s", actor->name, clauses);
}

void rk_losses_announce(rk_actor *actor)
{
    struct rk_losses *losses = actor->losses;
    struct rk_loss_report report = rk_losses_read_report(actor);
    struct rk_loss_counts counts = count_all(actor, report);
    char text[RK_TEXT_SIZE];
    /* A policy that halts at a handler's error makes events of its own. */
    bool has_own_event = rk_actor_halts_at_errors(actor) && report.code != ENOSPC &&
                         total_of(counts) == counts.failures + counts.hooks;
    if (are_ignored(actor) || has_own_event || *actor->cause ||
        total_of(counts) <= losses->announced ||
        (total_of(counts) < 2 * losses->announced &&
         rk_now_ns() - losses->announced_at < REMINDER_NS))
        return;
    losses->announced = total_of(counts);
    losses->announced_at = rk_now_ns();
    describe(actor, counts, report.code, text);
    rk_graph_event(actor->runtime, RK_EVENT_LOSS, actor, "%s", text);
}

/* What the program does not know of the actor. Dead letters and completions may report the same
 * failures, so only the larger of those counts is subtracted. */
static struct rk_loss_counts count_untold(const rk_actor *actor, struct rk_loss_report report,
                                          struct rk_loss_counts all, uint64_t heard)
{
    const struct rk_loss_counts *told = &actor->losses->told;
    uint64_t known = RK_MAX(RK_MAX(told->failures, actor->losses->dead_letters), heard);
    return (struct rk_loss_counts){ RK_MIN(rk_less(all.failures, known), report.unseen),
                                    all.datagrams - told->datagrams,
                                    rk_less(all.hooks, told->hooks), all.outputs - told->outputs,
                                    all.records - told->records };
}

/* False if there is nothing to tell. */
static bool add_untold(const rk_actor *actor, struct rk_loss_counts news, uint32_t code,
                       struct rk_untold *untold)
{
    if (are_ignored(actor) || !total_of(news))
        return false;
    if (!untold->count) {
        describe(actor, news, code, untold->first);
        untold->first_count = total_of(news);
    }
    untold->count += total_of(news);
    return true;
}

/* Adds what the program does not know of the actor, which then counts as told. */
static void take_untold(rk_actor *actor, struct rk_untold *untold)
{
    struct rk_loss_report report = rk_losses_read_report(actor);
    struct rk_loss_counts all = count_all(actor, report), *told = &actor->losses->told;
    uint64_t heard = rk_returned_count_heard(actor->losses);
    struct rk_loss_counts news = count_untold(actor, report, all, heard);
    *told = (struct rk_loss_counts){ RK_MAX(all.failures, told->failures), all.datagrams,
                                     RK_MAX(all.hooks, told->hooks), all.outputs, all.records };
    if (heard < all.failures)
        rk_returned_settle(actor, all.failures - heard);
    if (add_untold(actor, news, report.code, untold))
        rk_losses_announce(actor);
}

struct rk_untold rk_losses_peek(rk_runtime *runtime)
{
    struct rk_untold untold = *runtime->untold;
    rk_returned_assign_all(runtime);
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        const rk_actor *actor = runtime->actors[id];
        const struct rk_loss_report report = rk_losses_read_report(actor);
        const struct rk_loss_counts news = count_untold(actor, report, count_all(actor, report),
                                                        rk_returned_count_heard(actor->losses));
        (void)add_untold(actor, news, report.code, &untold); /* `untold` shows it */
    }
    return untold;
}

void rk_losses_hand_over(rk_actor *actor)
{
    take_untold(actor, actor->runtime->untold);
}

int rk_losses_tell(rk_runtime *runtime, const uint8_t *among)
{
    struct rk_untold untold = { 0 };
    char others[64] = "";
    if (!among) {
        untold = *runtime->untold;
        runtime->untold->count = 0;
    }
    rk_returned_assign_all(runtime);
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        if ((!among || among[id]) && !*runtime->actors[id]->cause) /* or it gives -EIO */
            take_untold(runtime->actors[id], &untold);
    if (!untold.count)
        return 0;
    if (untold.count > untold.first_count)
        snprintf(others, sizeof others, ", and other actors lost %" PRIu64 " more",
                 untold.count - untold.first_count);
    return rk_fail(-ENOMSG, "%s%s; to go on without being told, set on_error to RK_ERROR_IGNORE",
                   untold.first, others);
}

int rk_losses_tell_unstarted(const rk_runtime *runtime)
{
    for (uint32_t id = 0; !runtime->has_snapshot && id < runtime->actor_count; id++) {
        const rk_actor *actor = runtime->actors[id];
        uint64_t queued = 0;
        for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
            queued += link->attached ? rk_link_messages(link) : 0;
        if (queued && !are_ignored(actor))
            return rk_fail(-ENOMSG,
                           "in actor '%s', %" PRIu64 " message%s went unhandled, as rk_start() was "
                           "never called",
                           actor->name, queued, plural(queued));
    }
    return 0;
}
