/* Holds a finished run against the reference. */
#include <stdlib.h>

#include "run.h"

struct due {
    const struct message *message;
    const struct message *after; /* the one before it in its strand, or NULL */
};

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_id(const void *left, const void *right)
{
    const struct due *a = left, *b = right;
    return compare(id_of(a->message), id_of(b->message));
}

static int by_strand(const void *left, const void *right)
{
    const struct message *a = ((const struct due *)left)->message;
    const struct message *b = ((const struct due *)right)->message;
    return a->strand != b->strand ? compare(a->strand, b->strand) : (a > b) - (a < b);
}

/* Fills `dues`, sorted by id, and returns their number. */
static size_t list_dues(const struct sink *sink, const struct stream *outputs, struct due *dues)
{
    size_t count = 0;
    for (size_t at = 0; at < outputs->count; at++) {
        const struct message *message = &outputs->messages[at];
        if (message->port == sink->port &&
            (sink->replies_to == NO_SOURCE || sink->replies_to == message->source))
            dues[count++] = (struct due){ message, NULL };
    }
    qsort(dues, count, sizeof *dues, by_strand);
    for (size_t at = 1; at < count; at++)
        if (dues[at - 1].message->strand == dues[at].message->strand)
            dues[at].after = dues[at - 1].message;
    qsort(dues, count, sizeof *dues, by_id);
    return count;
}

/* NULL if `got` is in place. `seen` runs parallel to `outputs`. */
static const char *fault_of(const struct message *got, const struct due *due,
                            const struct message *outputs, bool *seen)
{
    if (!due)
        return "is none that the reference made";
    const struct message *wanted = due->message;
    if (seen[wanted - outputs])
        return "came twice";
    seen[wanted - outputs] = true;
    if (got->length != wanted->length || memcmp(&got->body, &wanted->body, got->length) != 0)
        return "has the wrong length or bytes";
    if (got->key != wanted->key || got->tag != wanted->tag || got->time != wanted->time)
        return "has the wrong key, tag or time";
    return due->after && !seen[due->after - outputs] ? "overtook an earlier one" : NULL;
}

static void judge_messages(const struct run *run, int index)
{
    const struct reader *reader = &run->readers[index];
    const struct stream *outputs = &run->reference.nodes[reader->sink->node].outputs;
    struct due *dues = calloc(outputs->count + 1, sizeof *dues);
    bool *seen = calloc(outputs->count + 1, sizeof *seen);
    if (!dues || !seen)
        abort();
    size_t count = list_dues(reader->sink, outputs, dues), at = 0;
    const char *fault = NULL;
    for (; !fault && at < reader->got.count; at++) {
        struct due got = { .message = &reader->got.messages[at] };
        fault = fault_of(got.message, bsearch(&got, dues, count, sizeof *dues, by_id),
                         outputs->messages, seen);
    }
    free(dues);
    free(seen);
    if (fault)
        fail_run(run, "message %zu of sink %d %s", at - 1, index, fault);
    if (reader->got.count != count)
        fail_run(run, "sink %d got %zu of %zu messages", index, reader->got.count, count);
}

/* A request is completed once along each path to the receiver. */
static void judge_completions(const struct run *run, int index)
{
    const struct reader *reader = &run->readers[index];
    int source = reader->sink->replies_to;
    uint64_t count = 0, tags = 0;
    if (source != NO_SOURCE && run->plan.sources[source].completions) {
        const struct stream *sent = &run->reference.sent[source];
        uint32_t paths = count_paths(&run->plan, source, reader->sink->node);
        count = paths * run->plan.sources[source].messages;
        for (size_t at = 0; at < sent->count; at++)
            tags += paths * sent->messages[at].tag;
    }
    if (reader->completions != count || reader->completed_tags != tags)
        fail_run(run, "sink %d got %llu of %llu completions, or other tags", index,
                 (unsigned long long)reader->completions, (unsigned long long)count);
}

static void judge_counts(const struct run *run, int index)
{
    const struct fate *fate = &run->reference.nodes[index];
    rk_actor_stats stats = { .size = sizeof stats };
    RUN_MUST(run, rk_get_actor_stats(run->actors[index], &stats));
    const uint64_t missed =
        stats.dropped_other; /* by a meddling receiver that was a port's first */
    if (stats.messages_offered != fate->offered + missed || stats.messages_failed != fate->failed ||
        stats.block.messages_processed != fate->offered - fate->failed ||
        stats.block.messages_dropped != missed || stats.block.input_queue_depth)
        fail_run(run, "node %d counts %llu processed and %llu failed, not %llu and %llu", index,
                 (unsigned long long)stats.block.messages_processed,
                 (unsigned long long)stats.messages_failed,
                 (unsigned long long)(fate->offered - fate->failed),
                 (unsigned long long)fate->failed);
}

static int collect_state(void *context, uint64_t key, const void *state)
{
    tally *states = context;
    uint64_t at = index_of_key(key);
    if (at >= KEY_COUNT || states[at].count)
        return -EEXIST;
    memcpy(&states[at], state, sizeof *states);
    return 0;
}

static void judge_state(const struct run *run, int index)
{
    tally states[KEY_COUNT] = { 0 };
    RUN_MUST(run, rk_export_state(run->actors[index], collect_state, states));
    if (memcmp(states, run->reference.nodes[index].states, sizeof states) != 0)
        fail_run(run, "node %d ends with the wrong state", index);
}

/* Upstream comes first, as it names the earliest place that went wrong. */
void judge_run(const struct run *run)
{
    for (int node = 0; node < run->plan.node_count; node++) {
        judge_counts(run, node);
        if (run->plan.nodes[node].kind->stateful)
            judge_state(run, node);
        for (int sink = 0; sink < run->plan.sink_count; sink++)
            if (run->plan.sinks[sink].node == node) {
                judge_messages(run, sink);
                judge_completions(run, sink);
            }
    }
}
