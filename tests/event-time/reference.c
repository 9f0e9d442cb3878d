#include <string.h>

#include "plan.h"
#include "support/payload.h"

static int by_key_and_start(const void *one, const void *other)
{
    const total *a = one, *b = other;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

void sort_totals(struct totals *totals)
{
    qsort(totals->each, totals->count, sizeof *totals->each, by_key_and_start);
}

/* Adds up the parts of each window. With `gaps`, windows that overlap are one. */
static void combine(struct totals *totals, bool gaps)
{
    size_t kept = 0;
    sort_totals(totals);
    for (const total *part = totals->each; part < totals->each + totals->count; part++) {
        total *last = kept ? &totals->each[kept - 1] : NULL;
        if (last && last->key == part->key &&
            (gaps ? part->start < last->end : part->start == last->start)) {
            last->end = part->end;
            last->count += part->count;
            last->sum += part->sum;
        } else {
            totals->each[kept++] = *part;
        }
    }
    totals->count = kept;
}

static void add_message(const struct plan *plan, const struct step *step, int64_t value,
                        struct totals *totals)
{
    if (plan->kind == SESSION) {
        totals->each[totals->count++] =
            (total){ step->key, step->time, step->time + plan->size, 1, value };
        return;
    }
    for (int64_t start = step->time - plan->size + 1; start <= step->time; start++)
        if ((start - plan->offset) % plan->slide == 0)
            totals->each[totals->count++] =
                (total){ step->key, start, start + plan->size, 1, value };
}

/* A gap window's result has the last time of the eighth of a gap in which it ends. */
static int64_t time_of_result(const struct plan *plan, const total *result)
{
    const int64_t cell = plan->kind == SESSION && plan->size >= 8 ? plan->size / 8 : 1;
    return ((result->end - 1) / cell + 1) * cell - 1;
}

void work_out_results(const struct plan *plan, struct results *results)
{
    memset(results, 0, sizeof *results);
    for (size_t feed = 0; feed < plan->feed_count; feed++)
        for (size_t at = 0; at < plan->feeds[feed].count; at++) {
            const struct step *step = &plan->feeds[feed].steps[at];
            if (step->is_late)
                results->late_sum += step->value;
            else if (!step->is_tick)
                add_message(plan, step, step->value * (port_of_feed(plan, feed) ? RIGHT_WEIGHT : 1),
                            &results->first);
        }
    combine(&results->first, plan->kind == SESSION);
    for (size_t at = 0; plan->rollup_size && at < results->first.count; at++) {
        const total *result = &results->first.each[at];
        const int64_t start = time_of_result(plan, result) / plan->rollup_size * plan->rollup_size;
        results->second.each[results->second.count++] =
            (total){ 0, start, start + plan->rollup_size, 1, result->sum };
    }
    combine(&results->second, false);
}
