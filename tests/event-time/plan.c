#include "plan.h"

#include "support/payload.h"

static int64_t draw(struct plan *plan, int64_t bound)
{
    return (int64_t)random_below(&plan->random, (uint64_t)bound);
}

/* Whether a message that breaks its sender's promise is late whatever the timing. Behind a stage
 * that merges feeds, or after a restart has dealt out what that had queued, it may not be. */
static bool is_lateness_certain(const struct plan *plan)
{
    return plan->front == NO_FRONT ||
           (!plan->restarts &&
            (plan->feed_count == 1 || plan->front == OWN_RELAYS || plan->front == ORDERED_RELAYS));
}

static void make_feed(struct plan *plan, struct feed *feed, int64_t keys)
{
    const int64_t disorder = 1 + draw(plan, 3 * plan->size), pace = 1 + draw(plan, plan->size / 2);
    const int64_t tick_period = 2 + draw(plan, 30);
    int64_t newest = 1 + draw(plan, 4 * plan->size), watermark = 0;
    feed->count = (size_t)draw(plan, MOST_STEPS + 1);
    for (struct step *step = feed->steps; step < feed->steps + feed->count; step++) {
        newest += draw(plan, pace + 1);
        *step = (struct step){ .key = (uint64_t)draw(plan, keys), .value = draw(plan, 1000) };
        step->is_tick = newest > disorder && !draw(plan, tick_period);
        step->is_late =
            !step->is_tick && watermark > 1 && is_lateness_certain(plan) && !draw(plan, 40);
        if (step->is_tick)
            step->time = watermark = newest - disorder;
        else if (step->is_late)
            step->time = 1 + draw(plan, watermark - 1);
        else
            step->time = newest - draw(plan, disorder < newest ? disorder + 1 : newest);
    }
}

void make_plan(struct plan *plan, uint64_t seed)
{
    *plan = (struct plan){ .seed = seed, .random = seed };
    plan->kind = (enum window_kind)(seed % WINDOW_KINDS);
    plan->front = (enum front)draw(plan, FRONTS);
    plan->size = 4 + draw(plan, 100);
    plan->slide = plan->size;
    if (plan->kind == SLIDING)
        plan->slide -= draw(plan, plan->size - plan->size / MOST_OVERLAP);
    plan->offset = plan->kind == SESSION ? 0 : draw(plan, plan->slide);
    plan->rollup_size = draw(plan, 3) ? 1 + draw(plan, 3 * plan->size) : 0;
    plan->restarts = draw(plan, 3) ? 1 + (int)draw(plan, 3) : 0;
    plan->feed_count = plan->kind == JOIN ? 2 + (size_t)draw(plan, 2) : 1 + (size_t)draw(plan, 3);
    if (plan->kind == JOIN && (plan->front == SHARED_RELAY || plan->front == DIAMOND))
        plan->front = OWN_RELAYS; /* those two would mix the sides */
    const int64_t keys = 1 + draw(plan, 12);
    for (size_t at = 0; at < plan->feed_count; at++)
        make_feed(plan, &plan->feeds[at], keys);
}
