#include "reference.h"

#include <stdlib.h>

void append(struct stream *stream, const struct message *message)
{
    if (stream->count == stream->room) {
        stream->room = 2 * stream->room + 64;
        struct message *larger = realloc(stream->messages, stream->room * sizeof *larger);
        if (!larger)
            abort();
        stream->messages = larger;
    }
    stream->messages[stream->count++] = *message;
}

static void compose(const struct plan *plan, int index, struct stream *sent)
{
    const struct source *source = &plan->sources[index];
    for (uint32_t number = 0; number < source->messages; number++) {
        uint64_t id = mix(mix(plan->seed, (uint64_t)index), number);
        struct message message = { .key = key_at((uint32_t)id % source->keys),
                                   .length =
                                       source->port == BRIEF_PORT ? sizeof(brief) : item_length(id),
                                   .port = source->port,
                                   .source = index,
                                   .strand = (uint64_t)index };
        /* Some messages go without, so that a neighbour's cannot be mistaken for theirs. */
        if (source->labelled && !happens(id >> 8, 4))
            message.tag = mix(id, 1);
        if (source->labelled && !happens(id >> 16, 4))
            message.time = (int64_t)(mix(id, 2) >> 1);
        fill(message.body.words, id, message.length);
        append(sent, &message);
        if (plan->nodes[source->node].steered && happens(id >> 24, 1 + source->messages / 4))
            append(sent,
                   &(struct message){ .role = id >> 63 ? TICK : NEW_PARAMS, .time = number + 1 });
    }
}

/* Any order that keeps each feed's own is one that the runtime might choose. */
static void gather(const struct plan *plan, const struct reference *reference, int node,
                   struct stream *inputs)
{
    for (int at = 0; at < plan->source_count; at++)
        for (size_t next = 0; plan->sources[at].node == node && next < reference->sent[at].count;
             next++)
            append(inputs, &reference->sent[at].messages[next]);
    for (int at = 0; at < plan->edge_count; at++) {
        const struct edge *edge = &plan->edges[at];
        const struct stream *outputs = &reference->nodes[edge->from].outputs;
        for (size_t next = 0; edge->to == node && next < outputs->count; next++) {
            struct message message = outputs->messages[next];
            if (message.port != edge->from_port)
                continue;
            message.port = edge->to_port;
            message.strand = mix(message.strand, (uint64_t)at);
            append(inputs, &message);
        }
    }
}

static bool has_one_order_per_key(const struct stream *inputs)
{
    const struct message *first[KEY_COUNT] = { 0 };
    for (size_t at = 0; at < inputs->count; at++) {
        const struct message *message = &inputs->messages[at];
        if (message->role != PLAIN)
            continue;
        const struct message **known = &first[index_of_key(message->key)];
        if (!*known)
            *known = message;
        if ((*known)->strand != message->strand)
            return false;
    }
    return true;
}

static uint64_t strand_after(const struct node *node, const struct message *input)
{
    if (node->shards == 1 || node->spread == RK_SPREAD_ORDERED)
        return input->strand;
    return mix(input->strand, node->spread == RK_SPREAD_HASH     ? input->key
                              : node->spread == RK_SPREAD_MODULO ? input->key % node->shards
                                                                 : id_of(input));
}

static void emit(const rule *how, const struct message *input, uint64_t cause, int count,
                 struct stream *outputs)
{
    for (int index = 0; index < count; index++) {
        shape made = shape_of(how, cause, input->key, index);
        struct message output = *input;
        output.key = made.key;
        output.port = made.port;
        output.length = made.length;
        fill(output.body.words, made.id, made.length);
        append(outputs, &output);
    }
}

static void handle(const struct node *node, struct message input, struct fate *fate)
{
    const rule *how = &node->how;
    uint64_t weight = weigh(&input.body, input.length);
    uint64_t cause = cause_of(how, weight, input.key, input.port, input.time);
    if (node->kind->stateful) {
        tally *state = &fate->states[index_of_key(input.key)];
        remember(how, state, cause);
        cause += state->chain;
    }
    int count = outputs_of(how, cause);
    fate->offered++;
    fate->failed += count < 0;
    input.strand = strand_after(node, &input);
    emit(how, &input, cause, count, &fate->outputs);
}

/* Outputs carry the time of the last tick, also those of the end. */
static void flush(const rule *how, int64_t clock, bool at_end, struct fate *fate)
{
    for (uint32_t at = 0; at < KEY_COUNT; at++) {
        uint64_t cause = cause_of_flush(how, &fate->states[at], key_at(at), at_end ? 0 : clock);
        struct message end = {
            .key = key_at(at), .time = clock, .source = NO_SOURCE, .strand = cause
        };
        emit(how, &end, cause, fate->states[at].count ? (int)how->flushes : 0, &fate->outputs);
    }
}

/* Takes a copy of the node, whose params change on the way. */
static void run_node(struct node node, const struct stream *inputs, struct fate *fate)
{
    int64_t clock = 0;
    for (size_t at = 0; at < inputs->count; at++) {
        const struct message *input = &inputs->messages[at];
        if (input->role == TICK)
            flush(&node.how, clock = input->time, false, fate);
        else if (input->role == NEW_PARAMS)
            node.how.salt++;
        else
            handle(&node, *input, fate);
    }
    flush(&node.how, clock, true, fate);
}

void work_out(struct plan *plan, struct reference *reference)
{
    memset(reference, 0, sizeof *reference);
    for (int at = 0; at < plan->source_count; at++)
        compose(plan, at, &reference->sent[at]);
    for (int at = 0; at < plan->node_count; at++) {
        struct node *node = &plan->nodes[at];
        struct stream inputs = { 0 };
        gather(plan, reference, at, &inputs);
        node->how.chained = node->kind->stateful && has_one_order_per_key(&inputs);
        if (inputs.count > plan->flood) {
            node->how.least = 0;
            node->how.most = 1;
        }
        run_node(*node, &inputs, &reference->nodes[at]);
        free(inputs.messages);
    }
}

void free_reference(struct reference *reference)
{
    for (int at = 0; at < MOST_SOURCES; at++)
        free(reference->sent[at].messages);
    for (int at = 0; at < MOST_NODES; at++)
        free(reference->nodes[at].outputs.messages);
}
