/* Messages to send, and the outputs that they must lead to, in order and byte for byte. */
#ifndef TESTS_SUPPORT_SCRIPT_H
#define TESTS_SUPPORT_SCRIPT_H

#include "support/support.h"

struct script_line {
    uint64_t key;
    size_t length;
    void *bytes;
    size_t outputs_due; /* of an input: all outputs up to and including its own */
};

struct script_lines {
    struct script_line *lines;
    size_t count, done;
};

struct script {
    struct script_lines inputs, outputs;
    size_t longest_output;
};

struct pace {
    size_t ahead;     /* most messages sent before all due outputs are read; 0 for no limit */
    size_t burst;     /* if not 0, reserve and peek a random number of messages up to this */
    size_t in_size;   /* of the port's type, for bursts */
    int64_t pause_ns; /* at most, between two rounds of `ahead` messages */
};

static inline void script_append(struct script_lines *list, uint64_t key, const void *bytes,
                                 size_t length)
{
    if (!(list->count & (list->count - 1))) {
        void *grown = realloc(list->lines, (2 * list->count + 1) * sizeof *list->lines);
        if (!grown)
            abort();
        list->lines = grown;
    }
    void *copy = malloc(length + 1);
    if (!copy)
        abort();
    list->lines[list->count++] = (struct script_line){ key, length, memcpy(copy, bytes, length) };
}

static inline void script_send(struct script *script, uint64_t key, const void *bytes,
                               size_t length)
{
    script_append(&script->inputs, key, bytes, length);
    script->inputs.lines[script->inputs.count - 1].outputs_due = script->outputs.count;
}

/* An output of the last message added. */
static inline void script_expect(struct script *script, uint64_t key, const void *bytes,
                                 size_t length)
{
    script_append(&script->outputs, key, bytes, length);
    script->inputs.lines[script->inputs.count - 1].outputs_due = script->outputs.count;
    if (length > script->longest_output)
        script->longest_output = length;
}

/* A message with a key and bytes of its own, which must come back as it is. */
static inline void script_echo(struct script *script, size_t length)
{
    static uint64_t echoes;
    uint64_t number = test_seed() << 32 | echoes++, state = number, key = next_random(&state);
    void *bytes = malloc(length + 1);
    if (!bytes)
        abort();
    fill_payload(bytes, length, number);
    script_send(script, key, bytes, length);
    script_expect(script, key, bytes, length);
    free(bytes);
}

static inline void script_compare(struct script *script, uint64_t key, const void *bytes,
                                  size_t length)
{
    size_t number = script->outputs.done++;
    if (number >= script->outputs.count)
        cr_assert_fail("there are more than the %zu outputs expected", script->outputs.count);
    const struct script_line *line = &script->outputs.lines[number];
    if (key != line->key || length != line->length)
        cr_assert_fail("output %zu has key %#llx and %zu bytes, not key %#llx and %zu bytes",
                       number, (unsigned long long)key, length, (unsigned long long)line->key,
                       line->length);
    const unsigned char *got = bytes, *wanted = line->bytes;
    for (size_t at = 0; at < length; at++)
        if (got[at] != wanted[at])
            cr_assert_fail("byte %zu of output %zu, of %zu bytes, is %#x and not %#x", at, number,
                           length, got[at], wanted[at]);
}

/* False if the ring is full. */
static inline bool script_send_some(struct script *script, rk_sender *sender,
                                    const struct pace *pace, size_t most, int64_t timeout_ns)
{
    enum { LONGEST_BURST = 1024 };
    const struct script_line *line = script->inputs.lines + script->inputs.done;
    uint64_t keys[LONGEST_BURST];
    uint32_t lengths[LONGEST_BURST];
    void *slots = NULL;
    size_t count = 1;
    int sent = pace->burst ? rk_reserve(sender, most < LONGEST_BURST ? most : LONGEST_BURST, &slots,
                                        &count, timeout_ns)
                           : rk_send(sender, line->key, line->bytes, line->length, timeout_ns);
    if (sent == -EAGAIN)
        return false;
    MUST(sent);
    for (size_t at = 0; slots && at < count; at++) {
        memcpy((char *)slots + at * pace->in_size, line[at].bytes, line[at].length);
        keys[at] = line[at].key;
        lengths[at] = (uint32_t)line[at].length;
    }
    if (slots)
        MUST(rk_commit(sender, count, keys, lengths));
    script->inputs.done += count;
    return true;
}

static inline void script_read_some(struct script *script, rk_receiver *receiver,
                                    const struct pace *pace, size_t most, void *buffer)
{
    rk_burst burst;
    if (!pace->burst) {
        rk_info info = receive(receiver, buffer, script->longest_output);
        script_compare(script, info.key, buffer, info.length);
        return;
    }
    MUST(rk_peek(receiver, most, &burst, PATIENCE));
    for (size_t at = 0; at < burst.count; at++)
        script_compare(script, burst.envelopes[at].key,
                       (const char *)burst.messages + at * burst.stride,
                       burst.envelopes[at].length);
    MUST(rk_release(receiver, burst.count));
}

static inline void script_free_lines(struct script_lines *list)
{
    for (size_t at = 0; at < list->count; at++)
        free(list->lines[at].bytes);
    free(list->lines);
}

/* Plays what is left of the script from one thread, and empties it. */
static inline void script_play(struct script *script, const struct rig *rig, struct pace pace)
{
    struct script_lines *inputs = &script->inputs, *outputs = &script->outputs;
    void *buffer = malloc(script->longest_output + 1);
    uint64_t random = test_seed();
    size_t limit = inputs->done;
    while (inputs->done < inputs->count || outputs->done < outputs->count) {
        bool due = inputs->done && inputs->lines[inputs->done - 1].outputs_due > outputs->done;
        size_t most = pace.burst ? 1 + random_below(&random, pace.burst) : 1;
        if (!due && inputs->done == limit) {
            limit = pace.ahead && pace.ahead < inputs->count - limit ? limit + pace.ahead
                                                                     : inputs->count;
            if (pace.pause_ns)
                sleep_ns((int64_t)random_below(&random, (uint64_t)pace.pause_ns));
        }
        size_t left = limit - inputs->done;
        if (!left || !script_send_some(script, rig->sender, &pace, most < left ? most : left,
                                       due ? 0 : PATIENCE))
            script_read_some(script, rig->receiver, &pace, most, buffer);
    }
    free(buffer);
    script_free_lines(inputs);
    script_free_lines(outputs);
    *script = (struct script){ 0 };
}

/* Sends before rk_start(), so that the messages reach the handler in one batch. */
static inline void script_play_as_one_batch(struct script *script, const struct rig *rig)
{
    while (script->inputs.done < script->inputs.count)
        cr_assert(script_send_some(script, rig->sender, &(struct pace){ 0 }, 1, 0));
    MUST(rk_start(rig->runtime));
    script_play(script, rig, (struct pace){ 0 });
}

#endif
