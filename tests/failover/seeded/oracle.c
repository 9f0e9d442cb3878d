/* Shows that a finished run is one that could have happened without a fault.
 *
 * Node by node, the diaries say in which order each key met its messages, ticks and params. That
 * order has to be one that rk allows, and to use each input once. Played again, it has to give
 * exactly what the receivers got, the final state, the counts and the dead letters. */
#include <stdlib.h>

#include "run.h"

/* Messages of one strand are promised to keep the order of their ranks. A strand splits wherever
 * edges or shards part. Each message lies on its sender's, and on that of the last key that it met.
 */
enum { OF_SENDER, OF_KEY, STRANDS };

struct place {
    uint64_t strand, rank; /* strand 0 is none */
};

struct message {
    uint64_t id, key, tag;
    struct place places[STRANDS];
    int source, step; /* where it comes from; NONE for what a tick, an expiry or the end led to */
    int version;      /* of the params that it must meet, or NONE */
    bool may_expire, used;
    int32_t error; /* of the dead letter that it must become */
};

struct stream {
    struct message *messages;
    size_t count;
};

struct judge {
    const struct run *run;
    int index;
    const struct node *node;
    struct stream inputs, outputs[MOST_NODES];
    struct stream met; /* by the key or the sink at hand, in order */
    diary states[KEY_COUNT];
    struct oracle_result result;
};

#define REJECT(judge, format, ...) \
    fail_run((judge)->run, "node %d " format, (judge)->index, ##__VA_ARGS__)

static void append(const struct judge *judge, struct stream *stream, const struct message *message)
{
    if (!stream->messages)
        stream->messages = calloc(MOST_MESSAGES, sizeof *message);
    if (!stream->messages || stream->count == MOST_MESSAGES)
        REJECT(judge, "has too many messages");
    stream->messages[stream->count++] = *message;
}

static struct message *find(const struct stream *stream, uint64_t id, bool used)
{
    for (size_t at = 0; at < stream->count; at++)
        if (stream->messages[at].id == id && stream->messages[at].used == used)
            return &stream->messages[at];
    return NULL;
}

static struct message sent_at(const struct judge *judge, int source, int at)
{
    const struct step *step = &judge->run->plan->sources[source].steps[at];
    return (struct message){ step->id,
                             step->key,
                             step->tag,
                             .places[OF_SENDER] = { (uint64_t)source + 1, (uint64_t)at },
                             .source = source,
                             .step = at,
                             .version = source == judge->node->steerer ? (int)step->version : NONE,
                             .may_expire = step->max_age_ns };
}

static void gather(struct judge *judge)
{
    const struct plan *plan = judge->run->plan;
    judge->inputs.count = 0;
    for (int source = 0; source < plan->source_count; source++)
        for (int at = 0; at < (int)plan->sources[source].step_count; at++) {
            struct message message = sent_at(judge, source, at);
            if (plan->sources[source].node == judge->index &&
                plan->sources[source].steps[at].role == MESSAGE)
                append(judge, &judge->inputs, &message);
        }
    for (int edge = 0; edge < plan->edge_count; edge++) {
        const struct stream *outputs = &judge->outputs[plan->edges[edge].from];
        for (size_t at = 0; plan->edges[edge].to == judge->index && at < outputs->count; at++) {
            struct message message = outputs->messages[at];
            message.used = false;
            for (struct place *place = message.places; place < message.places + STRANDS; place++)
                place->strand = place->strand ? mix(place->strand, (uint64_t)edge) : 0;
            append(judge, &judge->inputs, &message);
        }
    }
}

/* False if the message should have come before one that was met already. */
static bool meet(struct judge *judge, const struct message *message)
{
    for (size_t at = 0; at < judge->met.count; at++)
        for (int which = 0; which < STRANDS; which++) {
            struct place earlier = judge->met.messages[at].places[which];
            if (earlier.strand && earlier.strand == message->places[which].strand &&
                earlier.rank >= message->places[which].rank)
                return false;
        }
    append(judge, &judge->met, message);
    return true;
}

static uint64_t strand_after(const struct node *node, const struct message *input, uint64_t strand)
{
    if (!strand || node->shards == 1 || node->spread == RK_SPREAD_ORDERED)
        return strand;
    return mix(strand, node->spread == RK_SPREAD_HASH     ? input->key
                       : node->spread == RK_SPREAD_MODULO ? input->key % node->shards
                                                          : input->id);
}

static void emit(struct judge *judge, const struct message *input, deed done)
{
    struct stream *outputs = &judge->outputs[judge->index];
    for (int index = 0; index < done.count; index++) {
        struct message output = *input;
        output.id = child_of(done.cause, index);
        output.key = key_of_child(&judge->node->how, output.id, input->key);
        output.version = NONE;
        output.may_expire = false;
        for (struct place *place = output.places; place < output.places + STRANDS; place++)
            *place = (struct place){ strand_after(judge->node, input, place->strand),
                                     place->rank * MOST_COPIES + (uint64_t)index };
        if (judge->node->kind->stateful)
            output.places[OF_KEY] =
                (struct place){ mix(input->key, (uint64_t)judge->index), outputs->count };
        append(judge, outputs, &output);
    }
}

static void play_stateless(struct judge *judge)
{
    const rule *how = &judge->node->how;
    for (size_t at = 0; at < judge->inputs.count; at++) {
        struct message *input = &judge->inputs.messages[at];
        uint32_t version = input->version == NONE ? 0 : (uint32_t)input->version;
        deed done =
            plain_deed(how, absorb(how, 0, entry_of(ON_MESSAGE, version, input->id), input->key));
        emit(judge, input, done);
        input->used = true;
        input->error = done.count < 0 ? done.count : 0;
    }
}

static bool ticks_at(const struct plan *plan, int source, uint64_t time)
{
    return source != NONE && time - 1 < MOST_STEPS &&
           plan->sources[source].steps[time - 1].role == TICK;
}

/* Whether the tick may have come through an edge. It then has no place in a sender's strand. */
static bool is_from_upstream(const struct judge *judge, uint64_t time)
{
    const struct plan *plan = judge->run->plan;
    for (int source = 0; source < plan->source_count; source++)
        if (source != judge->node->steerer && ticks_at(plan, source, time) &&
            count_paths(plan, source, judge->index))
            return true;
    return false;
}

/* With watermarks from upstream, a sender's own tick takes effect only once they have caught up. */
static bool shares_clock(const struct judge *judge)
{
    for (uint64_t time = 1; time <= MOST_STEPS; time++)
        if (is_from_upstream(judge, time))
            return true;
    return false;
}

/* Fills `event` with what stands for a tick, an expiry or the end, and returns whether it may be.
 */
static bool explain(const struct judge *judge, uint64_t entry, struct message *event)
{
    const struct node *node = judge->node;
    uint64_t time = value_of(entry), key = event->key;
    if (event_of(entry) != ON_TICK)
        return event_of(entry) == ON_END || node->ttl_ns || node->evict_above;
    if (node->timer_ns) {
        event->places[OF_KEY] = (struct place){ UINT64_MAX, time };
        return true;
    }
    if (is_from_upstream(judge, time))
        return true;
    if (!ticks_at(judge->run->plan, node->steerer, time))
        return false;
    if (shares_clock(judge))
        return true;
    struct message tick = sent_at(judge, node->steerer, (int)time - 1);
    *event = (struct message){ .key = key, .source = NONE, .version = tick.version };
    event->places[OF_SENDER] = tick.places[OF_SENDER];
    return true;
}

static deed play_entry(struct judge *judge, uint64_t key, uint64_t entry)
{
    struct message event = { .key = key, .source = NONE, .version = NONE }, *input = &event;
    if (event_of(entry) == ON_MESSAGE)
        input = find(&judge->inputs, value_of(entry), false);
    if (!input && find(&judge->inputs, value_of(entry), true))
        REJECT(judge, "handled a message of key %d twice", (int)key);
    if (!input || input->key != key || (input == &event && !explain(judge, entry, &event)))
        REJECT(judge, "met %#llx at key %d, which nothing led to", (long long)entry, (int)key);
    if (!meet(judge, input))
        REJECT(judge, "met %#llx at key %d out of order", (long long)entry, (int)key);
    if (input->version != NONE && input->version != (int)version_of(entry))
        REJECT(judge, "had params %u in place of %d", version_of(entry), input->version);

    write_down(&judge->node->how, &judge->states[key], entry, key);
    deed done = deed_after(&judge->node->how, &judge->states[key], event_of(entry));
    if (input == &event) /* a sweep goes in no set order */
        memset(event.places, 0, sizeof event.places);
    emit(judge, input, done);
    input->used = true;
    input->error = done.count < 0 ? done.count : 0;
    return done;
}

static void play_key(struct judge *judge, const struct reader *pages, uint64_t key)
{
    diary *state = &judge->states[key];
    uint64_t last = 0;
    judge->met.count = 0;
    for (const struct output *page = pages->outputs; page < pages->outputs + pages->task.moved;
         page++) {
        deed done = { 0 };
        if (page->key != key)
            continue;
        for (uint32_t at = 1; at < page->length / 8; last = page->body.words[at++]) {
            uint64_t entry = page->body.words[at];
            if (done.turns_page || event_of(last) == ON_END || version_of(entry) < version_of(last))
                REJECT(judge, "went on with %#llx after %#llx", (long long)entry, (long long)last);
            done = play_entry(judge, key, entry);
        }
        if (!done.turns_page || state->hash != page->body.words[0])
            REJECT(judge, "has a page of key %d that does not follow from the last", (int)key);
        if (done.forgets)
            *state = (diary){ 0 };
    }
    if (state->count && event_of(last) != ON_END)
        REJECT(judge, "never ended key %d", (int)key);
}

static int strike_off_state(void *context, uint64_t key, const void *state)
{
    diary *states = context;
    if (key >= KEY_COUNT || !states[key].count || memcmp(&states[key], state, sizeof *states) != 0)
        return -EBADMSG;
    states[key].count = 0;
    return 0;
}

static void play_stateful(struct judge *judge)
{
    const struct run *run = judge->run;
    int sink = 0;
    while (run->plan->sinks[sink].node != judge->index || run->plan->sinks[sink].port != DIARY_PORT)
        sink++;
    memset(judge->states, 0, sizeof judge->states);
    for (uint64_t key = 0; key < KEY_COUNT; key++)
        play_key(judge, &run->readers[sink], key);

    int status = rk_export_state(run->actors[judge->index], strike_off_state, judge->states);
    for (int key = 0; key < KEY_COUNT; key++)
        if (status || judge->states[key].count)
            REJECT(judge, "ends with the wrong state (%d)", status);
}

static void judge_counts(struct judge *judge)
{
    rk_actor_stats stats = { .size = sizeof stats };
    uint64_t expired = 0, failed = 0, offered = judge->inputs.count;
    for (size_t at = 0; at < offered; at++) {
        struct message *input = &judge->inputs.messages[at];
        if (!input->used && !input->may_expire)
            REJECT(judge, "lost a message of step %d of source %d", input->step, input->source);
        failed += input->error != 0;
        expired += !input->used;
        input->error = input->used ? input->error : -ETIME;
    }
    RUN_MUST(judge->run, rk_get_actor_stats(judge->run->actors[judge->index], &stats));
    if (stats.messages_offered != offered || stats.messages_failed != failed ||
        stats.block.messages_dropped != expired || stats.block.input_queue_depth ||
        stats.block.messages_processed != offered - failed - expired)
        REJECT(judge, "counts %d processed, %d failed and %d dropped of %d, not %d, %d, %d of %d",
               (int)stats.block.messages_processed, (int)stats.messages_failed,
               (int)stats.block.messages_dropped, (int)stats.messages_offered,
               (int)(offered - failed - expired), (int)failed, (int)expired, (int)offered);
}

static void judge_dead_letters(struct judge *judge)
{
    struct message *inputs = judge->inputs.messages, *end = inputs + judge->inputs.count;
    rk_actor *actor = judge->run->actors[judge->index];
    rk_dead_letter letter = { .size = sizeof letter };
    item body;
    int status;
    while (!(status = rk_take_dead_letter(actor, &body, sizeof body, &letter))) {
        uint64_t id = id_of(&body, (uint32_t)letter.length);
        struct message *input = inputs;
        while (input < end && !(input->id == id && input->error && input->error == letter.error))
            input++;
        if (input == end || letter.key != input->key || letter.tag != input->tag || letter.missed)
            REJECT(judge, "has a dead letter with %d that is wrong, or came twice", letter.error);
        input->error = 0;
    }
    RUN_MUST(judge->run, status != -EAGAIN);
    for (; inputs < end; inputs++)
        if (inputs->error)
            REJECT(judge, "lacks a dead letter with %d", inputs->error);
}

static void judge_sink(struct judge *judge, int index)
{
    const struct run *run = judge->run;
    const struct reader *reader = &run->readers[index];
    struct stream *due = &judge->outputs[judge->index];
    int source = run->plan->sinks[index].replies_to;
    for (size_t at = 0; at < due->count; at++)
        due->messages[at].used = source != NONE && due->messages[at].source != source;
    judge->met.count = 0;
    for (size_t at = 0; at < reader->task.moved; at++) {
        const struct output *got = &reader->outputs[at];
        uint64_t id = id_of(&got->body, got->length);
        struct message *wanted = find(due, id, false);
        const char *fault = !wanted && find(due, id, true) ? "came twice"
                            : !wanted                      ? "does not follow from the diaries"
                            : got->key != wanted->key || got->tag != wanted->tag ? "is mislabelled"
                            : !meet(judge, wanted) ? "came out of order"
                                                   : NULL;
        if (fault || !wanted)
            REJECT(judge, "gave sink %d a message, number %zu, that %s", index, at, fault);
        wanted->used = true;
        judge->result.in_flight |=
            wanted->source != NONE && at >= reader->read_before_fault &&
            (size_t)wanted->step < run->feeders[wanted->source].sent_before_fault;
    }
    for (size_t at = 0; at < due->count; at++)
        if (!due->messages[at].used)
            REJECT(judge, "owes sink %d a message of source %d", index, due->messages[at].source);
}

/* A request is completed once along each path to the receiver. */
static void judge_completions(const struct judge *judge, int sink)
{
    const struct plan *plan = judge->run->plan;
    int source = plan->sinks[sink].replies_to;
    size_t due = 0, got = judge->run->readers[sink].completions;
    for (uint32_t at = 0; source != NONE && at < plan->sources[source].step_count; at++)
        if (plan->sources[source].steps[at].role == MESSAGE)
            due += count_paths(plan, source, judge->index);
    if (got != due)
        REJECT(judge, "gave sink %d %zu completions of %zu", sink, got, due);
}

static void digest_sink(struct oracle_result *result, const struct reader *reader)
{
    result->outputs += reader->task.moved;
    for (size_t at = 0; at < reader->task.moved; at++)
        result->digest += mix(reader->outputs[at].body.words[0], (uint64_t)reader->task.index);
}

/* Upstream comes first, as it names the earliest place that went wrong. */
struct oracle_result judge_run(const struct run *run)
{
    const struct plan *plan = run->plan;
    struct judge judge = { .run = run };
    for (; judge.index < plan->node_count; judge.index++) {
        judge.node = &plan->nodes[judge.index];
        gather(&judge);
        (judge.node->kind->stateful ? play_stateful : play_stateless)(&judge);
        for (int sink = 0; sink < plan->sink_count; sink++) {
            if (plan->sinks[sink].node != judge.index)
                continue;
            if (plan->sinks[sink].port != DIARY_PORT)
                judge_sink(&judge, sink);
            judge_completions(&judge, sink);
            digest_sink(&judge.result, &run->readers[sink]);
        }
        judge_counts(&judge);
        judge_dead_letters(&judge);
    }
    for (int node = 0; node < plan->node_count; node++)
        free(judge.outputs[node].messages);
    free(judge.inputs.messages);
    free(judge.met.messages);
    return judge.result;
}
