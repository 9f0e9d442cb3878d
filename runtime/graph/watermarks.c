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

void rk_shard_survey_clock(struct rk_shard *shard)
{
    (void)rk_clock_survey(&shard->view, shard->inputs); /* only a record moves it */
    rk_clock_report(&shard->view, rk_shard_report(shard));
}

static void survey_clocks(rk_actor *actor)
{
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        rk_shard_survey_clock(&actor->shards[at]);
}

/* Gives a ring between two actors the state that its producer would tell it of. Returns whether it
 * holds the clock now, and did not before. */
static bool follow_producer(const struct rk_link *link, uint32_t ring)
{
    struct rk_shard_view *producer = &link->spec.from->shards[ring / link->consumers].view;
    struct rk_input *input = rk_link_find_input(link, ring);
    const uint64_t tail = rk_link_find_route(link, ring)->tail;
    const bool did_hold = input->holds_clock;
    if (producer->clock.holder && !input->has_ended) {
        producer->clock.told = RK_TOLD_HELD;
        input->holds_clock = true;
        input->held_at = tail;
    } else if (tail == RK_FIRST_POSITION && !producer->sweep) {
        input->watermark = producer->clock.time; /* or it would look as if it were behind */
    }
    return input->holds_clock && !did_hold;
}

static void expect_downstream(const rk_actor *actor)
{
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader) {
        bool has_changed = false;
        for (uint32_t at = 0; link->spec.to && link->attached && at < rk_link_ring_count(link);
             at++)
            has_changed |= follow_producer(link, at);
        if (has_changed) {
            survey_clocks(link->spec.to);
            expect_downstream(link->spec.to);
        }
    }
}

void rk_watermarks_expect(rk_actor *actor)
{
    for (const struct rk_link *feed = actor->feeds; feed; feed = feed->next_feed)
        for (uint32_t at = 0; feed->brings_watermarks && feed->attached && at < feed->consumers;
             at++) {
            struct rk_input *input = rk_link_find_input(feed, at);
            input->holds_clock |= !input->has_told_time;
        }
    survey_clocks(actor);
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
