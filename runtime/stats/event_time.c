#include "stats/event_time.h"

#include <string.h>

#include "graph/actor_clock.h"
#include "graph/link.h"

static struct rk_shard_clock read_clock(const struct rk_shard *shard)
{
    return (struct rk_shard_clock){ .time = (int64_t)rk_shard_word(shard, RK_REPORT_CLOCK),
                                    .has_ended = rk_shard_word(shard, RK_REPORT_ENDED),
                                    .holder = rk_shard_word(shard, RK_REPORT_CLOCK_HOLDER) };
}

/* The ring may have been freed since the shard reported it, so its address is only compared. */
static const struct rk_link *find_feed(const rk_actor *actor, uintptr_t ring)
{
    const struct rk_link *link = actor->feeds;
    while (link && ring - (uintptr_t)link->rings >= rk_link_ring_count(link) * sizeof *link->rings)
        link = link->next_feed;
    return link;
}

static void name_holder(const struct rk_link *link, rk_actor_stats *stats)
{
    stats->holder_kind = link->spec.from ? RK_HOLDER_ACTOR : RK_HOLDER_SENDER;
    stats->holder_port = link->spec.to_port;
    if (link->spec.from)
        memcpy(stats->holder, link->spec.from->name, sizeof stats->holder);
    else if (link->identity)
        memcpy(stats->holder, link->identity->name, sizeof stats->holder);
}

void rk_collect_event_time(const rk_actor *actor, rk_actor_stats *stats)
{
    const bool is_ordered = actor->spreader.pick == RK_PICK_IN_ORDER;
    struct rk_shard_clock clock = read_clock(actor->shards);
    for (uint32_t at = 0; at < actor->spreader.shards; at++) {
        clock = rk_actor_clock_of(read_clock(&actor->shards[at]), clock, is_ordered);
        stats->messages_late += rk_shard_word(&actor->shards[at], RK_REPORT_LATE);
    }
    stats->clock = clock.time;
    const struct rk_link *holder =
        clock.holder && !actor->stopped ? find_feed(actor, clock.holder) : NULL;
    if (holder)
        name_holder(holder, stats);
}
