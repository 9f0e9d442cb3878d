/* Joining the spans of each message into its stages. */
#include <stdlib.h>

#include "text.h"
#include "timeline.h"

enum { MOST_SLICES_OF_A_SPAN = 3 };

/* A span of the message in hand. */
struct step {
    const rk_span *span;
    size_t first_slice, last_slice; /* compute, and reduce if there is one */
    uint32_t claimed_by;            /* the last actor that was found to follow it */
};

static int by_message_then_time(const void *one, const void *other)
{
    const rk_span *a = one, *b = other;
    if (a->sent_ns != b->sent_ns)
        return a->sent_ns < b->sent_ns ? -1 : 1;
    if (a->began_ns != b->began_ns)
        return a->began_ns < b->began_ns ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* The GPU's clock is not quite the host's, so a wait can seem to end before it begins. */
static size_t add_slice(struct timeline *timeline, const rk_span *span, enum stage stage,
                        int64_t began_ns, int64_t ended_ns, size_t previous)
{
    timeline->slices[timeline->slice_count] = (struct slice){
        .span = span,
        .stage = stage,
        .began_ns = began_ns < ended_ns ? began_ns : ended_ns,
        .ended_ns = ended_ns,
        .message = timeline->messages,
        .previous = previous,
    };
    return timeline->slice_count++;
}

static void add_work(struct timeline *timeline, struct step *step)
{
    const rk_span *span = step->span;
    step->first_slice = step->last_slice =
        add_slice(timeline, span, STAGE_COMPUTE, span->began_ns, span->reduce_began_ns, NO_SLICE);
    if (span->reduce_began_ns < span->ended_ns)
        step->last_slice = add_slice(timeline, span, STAGE_REDUCE, span->reduce_began_ns,
                                     span->ended_ns, step->first_slice);
}

/* Spans do not say which one led to them. Where paths meet, the likeliest is the first that had
 * ended and has not led here already; failing that, the one that ended nearest in time. */
static struct step *find_source(const struct recording *recording, struct step *steps, size_t count,
                                const rk_span *span)
{
    bool is_received = span->kind == RK_SPAN_RECEIVED;
    uint32_t claimant = is_received ? RK_NO_ACTOR - 1 : span->actor;
    struct step *nearest = NULL;
    for (struct step *step = steps; step < steps + count; step++) {
        const rk_span *other = step->span;
        if (other->kind != RK_SPAN_HANDLED ||
            !(is_received ? other->actor == span->actor
                          : actor_is_fed_by(&recording->actors[span->actor], other->actor)))
            continue;
        if (other->ended_ns <= span->began_ns && step->claimed_by != claimant) {
            step->claimed_by = claimant;
            return step;
        }
        if (!nearest || llabs(other->ended_ns - span->began_ns) <
                            llabs(nearest->span->ended_ns - span->began_ns))
            nearest = step;
    }
    return nearest;
}

/* A wait whose start is unknown, as the step before it was missed, is left out. */
static void add_wait(struct timeline *timeline, const struct recording *recording,
                     const struct step *step, const struct step *source)
{
    const rk_span *span = step->span;
    const struct traced_actor *actor = &recording->actors[span->actor];
    if (span->kind == RK_SPAN_RECEIVED) {
        if (source)
            add_slice(timeline, span, STAGE_OUTPUT, source->span->ended_ns, span->began_ns,
                      source->last_slice);
    } else if (source || actor->has_sender || !actor->feeder_count) {
        timeline->slices[step->first_slice].previous =
            add_slice(timeline, span, STAGE_INPUT, source ? source->span->ended_ns : span->sent_ns,
                      span->began_ns, source ? source->last_slice : NO_SLICE);
    }
}

static void add_message(struct timeline *timeline, const struct recording *recording,
                        const rk_span *spans, size_t count)
{
    bool is_handled = false, is_recent = false;
    for (size_t at = 0; at < count; at++) {
        is_handled |= spans[at].kind == RK_SPAN_HANDLED;
        is_recent |= spans[at].ended_ns >= recording->began_ns;
    }
    if (!is_handled || !is_recent)
        return;
    timeline->messages++;
    timeline->steps += count;

    struct step *steps = must_have(calloc(count, sizeof *steps));
    for (size_t at = 0; at < count; at++) {
        steps[at] = (struct step){ .span = &spans[at], .claimed_by = RK_NO_ACTOR };
        if (spans[at].kind == RK_SPAN_HANDLED)
            add_work(timeline, &steps[at]);
    }
    for (size_t at = 0; at < count; at++)
        add_wait(timeline, recording, &steps[at], find_source(recording, steps, count, &spans[at]));
    free(steps);
}

void timeline_join(struct timeline *timeline, struct recording *recording)
{
    rk_span *spans = recording->spans;
    size_t count = recording->span_count;
    *timeline = (struct timeline){ .slices = must_have(calloc(MOST_SLICES_OF_A_SPAN * count + 1,
                                                              sizeof *timeline->slices)) };
    if (count)
        qsort(spans, count, sizeof *spans, by_message_then_time);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && spans[end].sent_ns == spans[first].sent_ns)
            end++;
        add_message(timeline, recording, spans + first, end - first);
    }
}
