/* Joining what shards and receivers note of traced messages into the stages of their journeys. */

#include "base/clock.h"
#include "graph/link.h"
#include "stats/idle.h"
#include "stats/profile.h"

#define KEPT_NS (500 * RK_MS)

struct gathering {
    struct rk_span_log *log;
    int64_t now;
    uint64_t first;
    const struct rk_engine *engine; /* that timed the slots at hand; the host for a receiver's */
};

static rk_span *span_numbered(struct rk_span_log *log, uint64_t number)
{
    return &log->spans[number % RK_SPANS_KEPT];
}

/* Both a block's own offset and the message's journey to it can only be too small, so the largest
 * is the best. Letting the old one sink by 244 ppm follows any drift. */
static void note_gpu_offset(const struct gathering *gathering, uint64_t offset)
{
    struct rk_engine_clock *clock = &gathering->log->clocks[gathering->engine->index];
    uint64_t aged = clock->offset - (uint64_t)(gathering->now - clock->noted_at) / 4096;
    clock->offset = clock->noted_at && (int64_t)(aged - offset) > 0 ? aged : offset;
    clock->noted_at = gathering->now;
}

static void take_span(const struct gathering *gathering, rk_span span, const uint64_t *words)
{
    struct rk_span_log *log = gathering->log;
    uint64_t offset = words[RK_SPAN_OFFSET], ended = words[RK_SPAN_BEGAN] + words[RK_SPAN_NS];
    if (words[RK_SPAN_SENT] > (uint64_t)rk_now_ns()) /* a client may have written any time */
        return;
    if (offset)
        note_gpu_offset(gathering, words[RK_SPAN_SENT] - words[RK_SPAN_BEGAN]);
    if (offset > RK_SPAN_UNKNOWN_OFFSET)
        note_gpu_offset(gathering, offset);
    span.backend = gathering->engine->backend;
    span.sent_ns = (int64_t)words[RK_SPAN_SENT];
    span.began_ns = (int64_t)words[RK_SPAN_BEGAN];
    span.reduce_began_ns = (int64_t)(ended - RK_MIN(words[RK_SPAN_REDUCE_NS], words[RK_SPAN_NS]));
    span.ended_ns = (int64_t)ended;
    span.number = log->end + log->missed + 1;
    log->clocks_of[log->end % RK_SPANS_KEPT] = (uint8_t)gathering->engine->index;
    log->gathered_at[log->end % RK_SPANS_KEPT] = gathering->now;
    *span_numbered(log, log->end++) = span;
}

/* A slot can arrive after the count that tells of its message, so each move is worth two looks. */
static void read_slots(const struct gathering *gathering, struct rk_span_reader *reader,
                       const struct rk_span_slots *slots, uint64_t progress, rk_span span)
{
    bool worth_a_look = reader->was_moving || progress != reader->progress;
    reader->was_moving = progress != reader->progress;
    uint64_t newest = reader->ordinal;
    reader->progress = progress;
    for (int slot = 0; worth_a_look && slot < RK_SPAN_SLOTS; slot++) {
        uint64_t words[RK_SPAN_WORDS];
        for (int at = 0; at < RK_SPAN_WORDS; at++)
            words[at] = rk_load_relaxed(&slots->words[slot][at]); /* the checksum ties them */
        if (words[RK_SPAN_CHECKSUM] != rk_span_checksum(words) ||
            (uint32_t)words[RK_SPAN_CHECKSUM] == reader->checksums[slot])
            continue;
        reader->checksums[slot] = (uint32_t)words[RK_SPAN_CHECKSUM];
        newest = RK_MAX(newest, words[RK_SPAN_ORDINAL]);
        take_span(gathering, span, words);
    }
    gathering->log->missed += RK_MAX(newest - reader->ordinal, RK_SPAN_SLOTS) - RK_SPAN_SLOTS;
    reader->ordinal = newest;
}

static void read_actor(struct gathering *gathering, rk_actor *actor)
{
    rk_span span = { .size = sizeof span, .kind = RK_SPAN_HANDLED, .actor = actor->id };
    for (; span.shard < actor->spreader.shards; span.shard++) {
        struct rk_shard *shard = &actor->shards[span.shard];
        const struct rk_report *report = rk_shard_report(shard);
        gathering->engine = rk_shard_engine(shard);
        read_slots(gathering, &actor->history->shards[span.shard].span_reader, &report->spans,
                   rk_load_relaxed(&report->words[RK_REPORT_ERROR]), span); /* counts batches */
    }
    gathering->engine = rk_engines_host(&actor->runtime->engines);
    span.kind = RK_SPAN_RECEIVED;
    span.shard = 0;
    for (struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->reception)
            read_slots(gathering, &link->reception->span_reader, &link->reception->spans,
                       rk_load_relaxed(&link->reception->latency.samples),
                       span); /* only compared */
}

static void shift_to_host_clock(rk_span *span, uint64_t offset)
{
    span->began_ns = (int64_t)((uint64_t)span->began_ns + offset);
    span->reduce_began_ns = (int64_t)((uint64_t)span->reduce_began_ns + offset);
    span->ended_ns = (int64_t)((uint64_t)span->ended_ns + offset);
}

static void note_departure(struct rk_last_second *window, const rk_span *span)
{
    window->departures[window->departed++ % RK_DEPARTURES_KEPT] =
        (struct rk_departure){ span->sent_ns, span->ended_ns };
}

/* When the actor was done with that message, or 0. */
static int64_t departure_of(const rk_actor *actor, int64_t sent)
{
    const struct rk_last_second *window = &actor->history->window;
    for (uint64_t age = 1; age <= RK_MIN(window->departed, RK_DEPARTURES_KEPT); age++) {
        const struct rk_departure *departure =
            &window->departures[(window->departed - age) % RK_DEPARTURES_KEPT];
        if (departure->sent == sent)
            return departure->ended;
    }
    return 0;
}

/* When the message set out for this actor, or 0. */
static int64_t start_of_input(const rk_actor *actor, const rk_span *span)
{
    int64_t start = 0;
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed) {
        int64_t left = link->spec.from ? departure_of(link->spec.from, span->sent_ns) : 0;
        if (left <= span->began_ns || !start)
            start = RK_MAX(start, left);
    }
    return start || !actor->senders_ever ? start : span->sent_ns;
}

static void add_stage(rk_actor *actor, enum rk_period_sum stage, int64_t from, int64_t to)
{
    if (!from)
        return;
    actor->history->window.open[stage] += (uint64_t)RK_MAX(to - from, 0);
    actor->history->window.open[stage + 1]++;
}

static void add_stages(rk_actor *actor, const rk_span *span)
{
    if (span->kind == RK_SPAN_RECEIVED) {
        add_stage(actor, RK_SUM_OUTPUT_NS, departure_of(actor, span->sent_ns), span->began_ns);
        return;
    }
    add_stage(actor, RK_SUM_INPUT_NS, start_of_input(actor, span), span->began_ns);
    add_stage(actor, RK_SUM_COMPUTE_NS, span->began_ns, span->reduce_began_ns);
    add_stage(actor, RK_SUM_REDUCE_NS, span->reduce_began_ns, span->ended_ns);
}

static void join(rk_runtime *runtime, struct gathering *gathering)
{
    struct rk_span_log *log = gathering->log;
    for (uint64_t number = gathering->first; number < log->end; number++) {
        rk_span *span = span_numbered(log, number);
        shift_to_host_clock(span, log->clocks[log->clocks_of[number % RK_SPANS_KEPT]].offset);
        if (span->kind == RK_SPAN_HANDLED)
            note_departure(&runtime->actors[span->actor]->history->window, span);
    }
    for (; gathering->first < log->end; gathering->first++) {
        const rk_span *span = span_numbered(log, gathering->first);
        add_stages(runtime->actors[span->actor], span);
    }
}

void rk_spans_gather(rk_runtime *runtime, int64_t now)
{
    struct rk_span_log *log = &runtime->stats->spans;
    struct gathering gathering = { log, now, log->end };
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        if (rk_idle_holds(runtime, id))
            continue;
        read_actor(&gathering, runtime->actors[id]);
        /* In a large graph, join them before the log writes over them. */
        gathering.first = RK_MAX(gathering.first, log->end - RK_MIN(log->end, RK_SPANS_KEPT));
        if (log->end - gathering.first >= RK_SPANS_KEPT / 2)
            join(runtime, &gathering);
    }
    join(runtime, &gathering);
    while (log->first < log->end && (log->end - log->first > RK_SPANS_KEPT ||
                                     now - log->gathered_at[log->first % RK_SPANS_KEPT] > KEPT_NS))
        log->first++;
}

size_t rk_spans_kept(const rk_runtime *runtime)
{
    return runtime->stats->spans.end - runtime->stats->spans.first;
}

const rk_span *rk_span_at(const rk_runtime *runtime, size_t index)
{
    return &runtime->stats->spans.spans[(runtime->stats->spans.first + index) % RK_SPANS_KEPT];
}
