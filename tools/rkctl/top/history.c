#include "top/history.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

/* A little under the round figures, which samples 100 ms apart would miss half of the time. */
#define POINT_NS (480 * RK_MS)
#define MARK_NS (980 * RK_MS)

struct totals totals_since_start(const struct sample *sample, size_t actor)
{
    struct totals totals = { .dropped = sample->actors[actor].block.messages_dropped,
                             .failed = sample->actors[actor].messages_failed };
    for (int measure = 0; measure < MEASURES; measure++) {
        rk_histogram_stats histogram = { .size = sizeof histogram };
        struct distribution *times = &totals.times[measure];
        if (rk_stats_histogram(sample->file, actor, (rk_measure)measure, &histogram) != 0)
            continue; /* without samples, it shows as unknown */
        times->samples = histogram.samples;
        times->sum_ns = histogram.sum_ns;
        memcpy(times->counts, histogram.counts, sizeof histogram.counts);
        times->counts[BUCKETS - 1] = histogram.overflow;
    }
    return totals;
}

int64_t history_window_ns(const struct history *history, const struct sample *sample)
{
    return sample->runtime.collected_ns - history->mark_ns[history->oldest_mark];
}

static struct trail *start_trail(const struct history *history, const struct sample *sample,
                                 size_t actor)
{
    struct trail *trail = must_have(calloc(1, sizeof *trail));
    memcpy(trail->name, sample->actors[actor].name, sizeof trail->name);
    for (int at = 0; at < HISTORY_POINTS; at++)
        trail->rates[at] = NAN;
    if (sample->actors[actor].uptime_ns > history_window_ns(history, sample)) {
        struct totals totals = totals_since_start(sample, actor);
        for (int at = 0; at < HISTORY_MARKS; at++)
            trail->marks[at] = totals;
    }
    return trail;
}

static bool belongs_to(const struct trail *trail, const rk_actor_stats *actor)
{
    return trail->uptime_ns <= actor->uptime_ns && strcmp(trail->name, actor->name) == 0;
}

/* Actors keep their order, though some may go. */
static void match_trails(struct history *history, const struct sample *sample)
{
    size_t count = sample->runtime.actors, next = 0;
    struct trail **trails = must_have(calloc(count + 1, sizeof *trails));
    for (size_t at = 0; at < count; at++) {
        for (size_t old = next; !trails[at] && old < history->count; old++)
            if (belongs_to(history->trails[old], &sample->actors[at])) {
                trails[at] = history->trails[old];
                history->trails[old] = NULL;
                next = old + 1;
            }
        if (!trails[at])
            trails[at] = start_trail(history, sample, at);
        trails[at]->uptime_ns = sample->actors[at].uptime_ns;
    }
    for (size_t old = 0; old < history->count; old++)
        free(history->trails[old]);
    free(history->trails);
    history->trails = trails;
    history->count = count;
}

static void add_points(struct history *history, const struct sample *sample, int64_t now_ns)
{
    enum { NEWEST = HISTORY_POINTS - 1 };
    if (now_ns - history->point_ns[NEWEST] < POINT_NS)
        return;
    memmove(history->point_ns, history->point_ns + 1, NEWEST * sizeof *history->point_ns);
    history->point_ns[NEWEST] = now_ns;
    for (size_t at = 0; at < history->count; at++) {
        float *rates = history->trails[at]->rates;
        memmove(rates, rates + 1, NEWEST * sizeof *rates);
        rates[NEWEST] = sample->is_stale ? NAN : (float)sample->actors[at].rate;
    }
}

static void add_marks(struct history *history, const struct sample *sample)
{
    size_t oldest = history->oldest_mark, newest = (oldest + HISTORY_MARKS - 1) % HISTORY_MARKS;
    if (sample->runtime.collected_ns - history->mark_ns[newest] < MARK_NS)
        return;
    history->mark_ns[oldest] = sample->runtime.collected_ns;
    for (size_t at = 0; at < history->count; at++)
        history->trails[at]->marks[oldest] = totals_since_start(sample, at);
    history->oldest_mark = (oldest + 1) % HISTORY_MARKS;
}

void history_add(struct history *history, const struct sample *sample, int64_t now_ns)
{
    const rk_runtime_stats *runtime = &sample->runtime;
    if (!history->mark_ns[0] || runtime->pid != history->pid ||
        runtime->uptime_ns < history->uptime_ns) {
        history_free(history);
        for (int at = 0; at < HISTORY_MARKS; at++)
            history->mark_ns[at] = runtime->collected_ns;
    }
    history->pid = runtime->pid;
    history->uptime_ns = runtime->uptime_ns;
    rk_histogram_stats any = { .size = sizeof any };
    if (runtime->actors && rk_stats_histogram(sample->file, 0, RK_PROCESSING, &any) == 0)
        memcpy(history->bounds_ns, any.bounds_ns, sizeof history->bounds_ns);
    match_trails(history, sample);
    add_points(history, sample, now_ns);
    add_marks(history, sample);
}

void history_free(struct history *history)
{
    for (size_t at = 0; at < history->count; at++)
        free(history->trails[at]);
    free(history->trails);
    *history = (struct history){ 0 };
}

static void take_away(uint64_t *count, uint64_t earlier)
{
    *count = *count > earlier ? *count - earlier : 0;
}

struct totals history_recent(const struct history *history, const struct sample *sample,
                             size_t actor)
{
    if (sample->is_stale)
        return (struct totals){ 0 };
    const struct totals *mark = &history->trails[actor]->marks[history->oldest_mark];
    struct totals totals = totals_since_start(sample, actor);
    take_away(&totals.dropped, mark->dropped);
    take_away(&totals.failed, mark->failed);
    for (int measure = 0; measure < MEASURES; measure++) {
        struct distribution *times = &totals.times[measure];
        take_away(&times->samples, mark->times[measure].samples);
        take_away(&times->sum_ns, mark->times[measure].sum_ns);
        for (int at = 0; at < BUCKETS; at++)
            take_away(&times->counts[at], mark->times[measure].counts[at]);
    }
    return totals;
}

int64_t history_span_ns(const struct history *history, int points)
{
    int first = points < 1                ? HISTORY_POINTS - 1
                : points < HISTORY_POINTS ? HISTORY_POINTS - points
                                          : 0;
    while (first < HISTORY_POINTS - 1 && !history->point_ns[first])
        first++;
    return history->point_ns[HISTORY_POINTS - 1] - history->point_ns[first];
}
