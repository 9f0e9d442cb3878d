#include "stats/history.h"
#include "stats/stats_file.h"
#include <stdlib.h>
#include <string.h>

static bool make_room(struct rk_stats_state *stats, size_t old_count, size_t actors)
{
    rk_actor_stats *published = reallocarray(stats->published, actors, sizeof *published);
    if (!published)
        return false;
    stats->published = published;
    struct rk_watch *watches = reallocarray(stats->watches, actors, sizeof *watches);
    if (!watches)
        return false;
    stats->watches = watches;
    memset(watches + old_count, 0, (actors - old_count) * sizeof *watches);
    return true;
}

int rk_history_open(rk_actor *actor)
{
    struct rk_stats_state *stats = actor->runtime->stats;
    const size_t actors = RK_MAX(actor->id + 1, actor->runtime->actor_count);
    struct rk_actor_history *history = NULL;
    if (make_room(stats, actor->runtime->actor_count, actors))
        history = actor->history =
            calloc(1, sizeof *history + actor->spreader.shards * sizeof *history->shards);
    if (history) {
        stats->actors_in[history->state]++;
        history->window.departures =
            malloc(RK_DEPARTURES_KEPT * sizeof *history->window.departures);
    }
    if (!history || !history->window.departures)
        return rk_fail(-ENOMEM, "out of memory for the statistics of %zu actors", actors);
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        rk_telemetry_reset(&history->shards[at].block);
    return rk_stats_file_reserve(stats->file, actors);
}

void rk_history_close(rk_actor *actor)
{
    struct rk_stats_state *stats = actor->runtime->stats;
    if (!actor->history)
        return;
    stats->actors_in[actor->history->state]--;
    free(stats->watches[actor->id].words);
    stats->watches[actor->id] = (struct rk_watch){ 0 };
    free(actor->history->window.departures);
    free(actor->history);
}

void rk_history_set_state(rk_actor *actor, rk_actor_state state)
{
    uint32_t *actors_in = actor->runtime->stats->actors_in;
    actors_in[actor->history->state]--;
    actors_in[state]++;
    actor->history->state = state;
}

void rk_history_note_restored(rk_actor *actor, uint64_t processed, uint64_t total_ns)
{
    actor->history->tallies[RK_PROCESSING].seen_sum_ns += total_ns;
    rk_rate_start_at(&actor->history->processed, processed);
}
