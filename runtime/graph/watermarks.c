#include "graph/watermarks.h"

#include "graph/rings.h"

bool rk_watermarks_may_race(const struct rk_link *link)
{
    const rk_actor *actor = link->spec.to;
    for (const struct rk_link *feed = actor->feeds; feed; feed = feed->next_feed)
        if (feed != link && rk_link_may_bring_watermarks(feed))
            return true;
    for (const struct rk_link *reader = actor->readers; reader; reader = reader->next_reader)
        if (reader->spec.to)
            return true;
    return false;
}

static bool is_held(const rk_actor *actor)
{
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        if (actor->shards[at].view.clock.holder)
            return true;
    return false;
}

bool rk_watermarks_flow_from(const rk_actor *actor)
{
    for (const struct rk_link *feed = actor->feeds; feed; feed = feed->next_feed)
        if (feed->brings_watermarks)
            return true;
    return is_held(actor);
}

/* False if that changed nothing. */
static bool hold_clock(const struct rk_link *link)
{
    bool has_changed = false;
    for (uint32_t at = 0; link->attached && at < rk_link_ring_count(link); at++) {
        struct rk_input *input = rk_link_find_input(link, at);
        has_changed |= !input->has_told_time && !input->holds_clock;
        input->holds_clock |= !input->has_told_time;
    }
    for (uint32_t at = 0; has_changed && at < link->consumers; at++) {
        struct rk_shard *shard = &link->spec.to->shards[at];
        (void)rk_clock_survey(&shard->view, shard->inputs); /* it allows no later time now */
        rk_clock_report(&shard->view, rk_shard_report(shard));
    }
    return has_changed;
}

static void expect_downstream(const rk_actor *actor)
{
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->spec.to && is_held(actor) && hold_clock(link))
            expect_downstream(link->spec.to);
}

void rk_watermarks_expect(rk_actor *actor)
{
    for (const struct rk_link *feed = actor->feeds; feed; feed = feed->next_feed)
        if (feed->brings_watermarks)
            hold_clock(feed);
    expect_downstream(actor);
}

void rk_watermarks_declare(struct rk_link *link)
{
    link->brings_watermarks = true;
    for (uint32_t at = 0; at < link->consumers; at++)
        rk_link_find_input(link, at)->brings_only_watermarks = true;
    rk_watermarks_expect(link->spec.to);
}

bool rk_link_holds_clock(const struct rk_link *link)
{
    for (uint32_t at = 0; link->attached && at < rk_link_ring_count(link); at++)
        if (rk_link_find_input(link, at)->holds_clock)
            return true;
    return false;
}
