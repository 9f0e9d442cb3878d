#include "stats/idle.h"

#include <stdlib.h>

#include "base/clock.h"
#include "graph/link.h"

/* Every actor is reviewed this often. That makes the events which only remind of an earlier loss,
 * and mends a stats file that somebody has written over. */
#define FULL_REVIEW_NS (10 * RK_SECOND)

/* By then every figure of the last second is 0. The two spare periods are for windows that close
 * theirs at other moments, and for spans, which can arrive after the count of their message. */
enum { QUIET_PERIODS = RK_MAX((int)RK_RATE_SAMPLES, (int)RK_WINDOW_PERIODS) + 2 };

/* The loads are relaxed, as the words are only compared. Whatever else was written with one of them
 * is collected in the quiet periods that follow. */
static uint64_t hash_words(const struct rk_watch *watch)
{
    uint64_t hash = 0;
    for (uint32_t at = 0; at < watch->count; at++)
        hash = hash * UINT64_C(0x9e3779b97f4a7c15) + rk_load_relaxed(watch->words[at]);
    return hash;
}

void rk_idle_check_all(rk_runtime *runtime, int64_t now)
{
    struct rk_stats_state *stats = runtime->stats;
    bool reviews_all = runtime->revision != stats->revision || now >= stats->next_full_review;
    if (reviews_all)
        stats->next_full_review = now + FULL_REVIEW_NS;
    stats->revision = runtime->revision;
    stats->last_published_at = stats->publishing_at;
    stats->publishing_at = now;
    /* After a revision the lists are not read, as they may point into links that are freed. */
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        struct rk_watch *watch = &stats->watches[id];
        watch->is_idle = watch->is_idle && !reviews_all && hash_words(watch) == watch->hash;
    }
}

static void delay_link(const struct rk_link *link, int64_t ns)
{
    if (link->flow)
        rk_rate_delay(link->flow, ns);
}

/* Nothing moved while it was left out, so its windows are right once their times are moved on. */
void rk_idle_begin_review(rk_actor *actor)
{
    struct rk_actor_history *history = actor->history;
    int64_t left_out_ns = actor->runtime->stats->last_published_at - history->reviewed_at;
    if (!history->reviewed_at || !left_out_ns)
        return;
    history->window.opened_at += left_out_ns;
    rk_rate_delay(&history->processed, left_out_ns);
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
        delay_link(link, left_out_ns);
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (!link->spec.to)
            delay_link(link, left_out_ns);
}

/* A list without room only counts the words. */
static void add_word(struct rk_watch *watch, const uint64_t *word)
{
    if (watch->count < watch->capacity)
        watch->words[watch->count] = word;
    watch->count++;
}

static void add_reader(struct rk_watch *watch, const struct rk_link *link)
{
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++) {
        const struct rk_ring_credits *credits = rk_ring_credits_of(&link->rings[at].host);
        add_word(watch, &credits->consumed);
        add_word(watch, &credits->of_device);
    }
    if (link->reception)
        add_word(watch, &link->reception->latency.samples);
}

static bool may_get_watermarks(const rk_actor *actor)
{
    const struct rk_link *link = actor->feeds;
    while (link && !rk_link_may_bring_watermarks(link))
        link = link->next_feed;
    return link;
}

/* A watermark with nothing due makes no batch, and a ring in device memory has no doorbell that the
 * host sees. These words lie in other cache lines, so actors without event time leave them out. */
static void add_clocks(struct rk_watch *watch, const rk_actor *actor)
{
    for (uint32_t at = 0; at < actor->spreader.shards; at++) {
        add_word(watch, &rk_shard_report(&actor->shards[at])->words[RK_REPORT_CLOCK]);
        add_word(watch, &rk_shard_report(&actor->shards[at])->words[RK_REPORT_CLOCK_HOLDER]);
    }
}

/* An output ring fills only through a batch, which the shard's report shows. So unless `all` is
 * set, it is listed only while it holds something for its consumer to take. */
static void list_words(const rk_actor *actor, bool all, struct rk_watch *watch)
{
    watch->count = 0;
    const rk_engine_set engines = rk_actor_engines(actor);
    RK_EACH_ENGINE(engine, &actor->runtime->engines)
        if (engines & rk_engine_bit(engine))
            add_word(watch, &engine->launches);
    for (uint32_t at = 0; at < actor->spreader.shards; at++) /* it covers the count of batches */
        add_word(watch, &rk_shard_report(&actor->shards[at])->words[RK_REPORT_CHECKSUM]);
    if (all || may_get_watermarks(actor))
        add_clocks(watch, actor);
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed) {
        add_word(watch, &link->dropped);
        for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
            add_word(watch, link->rings[at].host.doorbell);
    }
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (all || !rk_link_is_read_out(link))
            add_reader(watch, link);
}

/* The list gets room for all the words, so that traffic never makes it grow. False if memory has
 * run out. */
static bool start_watch(const rk_actor *actor, struct rk_watch *watch)
{
    struct rk_watch longest = { 0 };
    list_words(actor, true, &longest);
    if (longest.count > watch->capacity) {
        const uint64_t **words = reallocarray(watch->words, longest.count, sizeof *words);
        if (!words)
            return false;
        watch->words = words;
        watch->capacity = longest.count;
    }
    list_words(actor, false, watch);
    watch->hash = hash_words(watch);
    return true;
}

/* A new link's words can equal those of the one that it replaces, but its window starts empty. */
static int64_t newest_link_time(const rk_actor *actor)
{
    int64_t newest = 0;
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
        newest = RK_MAX(newest, link->opened_at);
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        newest = RK_MAX(newest, link->opened_at);
    return newest;
}

void rk_idle_end_review(rk_actor *actor, int64_t now)
{
    struct rk_actor_history *history = actor->history;
    struct rk_watch *watch = &actor->runtime->stats->watches[actor->id];
    uint64_t hash_before = watch->hash;
    if (!start_watch(actor, watch) || watch->hash != hash_before ||
        newest_link_time(actor) > history->reviewed_at)
        history->quiet_from = history->window.periods;
    history->reviewed_at = now;
    /* Time alone changes an actor whose work waits, or which waits to restart. */
    watch->is_idle = history->window.periods - history->quiet_from >= QUIET_PERIODS &&
                     !history->still_since && history->state != RK_ACTOR_RESTARTING;
}
