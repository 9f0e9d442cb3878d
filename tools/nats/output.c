/* Which of the pipeline's outputs the server still lacks. */
#include <stdlib.h>
#include <string.h>

#include "worker.h"

enum { QUEUE_BYTES = 2 << 20 };

static int replay_differs(rk_nats *worker)
{
    explain("the pipeline has not repeated the %" PRIu64 " outputs stored on '%s': it or its input "
            "has changed, or its order depends on timing",
            worker->output.stored.number, worker->opts.output);
    return tolerate(worker, -EPROTO);
}

static int abandon_replay(rk_nats *worker)
{
    struct output *output = &worker->output;
    output->replaying = false;
    output->made = output->stored;
    output->made_tie = 0;
    return replay_differs(worker);
}

static int check_order(const rk_nats *worker, uint64_t input)
{
    if (!input || input > worker->input.position)
        return fail(-EPROTO, "an output does not stem from an input of the partition, so a restart "
                             "could not repeat it; use no ticks, expiry or other senders, "
                             "or RK_NATS_EVENT_TIME for ticks and expiry by event time");
    if (input < worker->output.made.input)
        return fail(-EPROTO,
                    "an output of message %" PRIu64 " came after one of message %" PRIu64
                    ", so a restart could not repeat their order; use no merges, and one shard or "
                    "RK_SPREAD_ORDERED",
                    input, worker->output.made.input);
    return 0;
}

static uint64_t extend_sum(const rk_nats *worker, const rk_info *info)
{
    uint64_t sum = worker->output.made.sum - worker->output.made_tie;
    sum = hash_word(hash_word(hash_word(sum, info->tag), info->key), info->length);
    return has_event_time(worker) ? hash_word(sum, (uint64_t)info->time) : sum;
}

int output_take(rk_nats *worker, const rk_info *info, const char *payload, uint64_t tie)
{
    struct output *output = &worker->output;
    struct mark *made = &output->made;
    int status = check_order(worker, info->tag);
    if (!status && output->replaying && info->tag > output->stored.input)
        status = abandon_replay(worker);
    if (status)
        return status;
    made->number++;
    made->input = info->tag;
    made->time = (uint64_t)info->time;
    made->sum = extend_sum(worker, info) + tie;
    output->made_tie = tie;
    if (output->replaying) {
        worker->counts.skipped++;
        if (made->number != output->stored.number)
            return 0;
        /* The time shows inputs that have taken the sequences of ones that the server lost. */
        output->replaying = made->sum != output->stored.sum || made->time != output->stored.time;
        return output->replaying ? replay_differs(worker) : 0;
    }
    unsigned slot = output_slot(output, output->count++);
    output->queue[slot] = (struct queued){ *made, info->key, info->length };
    memcpy(output->payloads + slot * output->stride, payload, info->length);
    return 0;
}

/* Only a burst tells how large an output can be. */
static int make_queue(struct output *output, size_t stride)
{
    size_t slots = QUEUE_BYTES / stride + 1;
    output->slots = slots < QUEUE_SLOTS ? (unsigned)slots : QUEUE_SLOTS;
    output->stride = stride;
    output->payloads = malloc(output->slots * stride);
    return output->payloads ? 0 : fail(-ENOMEM, "out of memory for outputs");
}

int output_read_burst(rk_nats *worker, size_t most, int64_t wait_ns, output_fn *visit,
                      bool *emptied)
{
    rk_burst burst;
    int status = rk_peek(worker->receiver, most, &burst, wait_ns);
    *emptied = status == -EAGAIN || status == -ETIMEDOUT;
    if (*emptied)
        return 0;
    if (status == -ENODATA)
        return fail(-EPIPE, "the pipeline's stream has ended, as an actor was stopped");
    if (!status && !worker->output.payloads)
        status = make_queue(&worker->output, burst.stride);
    for (size_t at = 0; !status && at < burst.count; at++) {
        rk_info info = { .size = sizeof info };
        status = rk_peek_info(worker->receiver, at, &info);
        if (!status)
            status = visit(worker, &info, (const char *)burst.messages + at * burst.stride);
    }
    return status ? status : rk_release(worker->receiver, burst.count);
}

static int take_as_made(rk_nats *worker, const rk_info *info, const char *payload)
{
    return output_take(worker, info, payload, 0);
}

int output_collect(rk_nats *worker, int64_t wait_ns, bool *emptied)
{
    const struct output *output = &worker->output;
    int status = 0;
    for (*emptied = false; !status && !*emptied && output_has_room(output); wait_ns = 0)
        status = output_read_burst(worker, output->slots - output->count, wait_ns, take_as_made,
                                   emptied);
    return status;
}

int output_check_replay(rk_nats *worker)
{
    const struct output *output = &worker->output;
    if (output->replaying && worker->input.position >= output->stored.input)
        return abandon_replay(worker);
    if (output->replaying && worker->input.caught_up)
        return fail(-ENODATA,
                    "the outputs on '%s' go up to message %" PRIu64
                    " of stream '%s', which ends before that",
                    worker->opts.output, output->stored.input, worker->input.stream);
    return 0;
}

int output_catch_up(rk_nats *worker, struct mark found)
{
    struct output *output = &worker->output;
    if (found.number < output->stored.number) {
        explain("stream '%s' ends at output %" PRIu64 " of '%s', though it had stored %" PRIu64,
                output->stream, found.number, worker->opts.output, output->stored.number);
        return tolerate(worker, -ENODATA);
    }
    uint64_t ahead = found.number - output->stored.number;
    unsigned known = ahead < output->count ? (unsigned)ahead : output->count;
    output_forget(output, known);
    worker->counts.skipped += known;
    if (ahead == known)
        return output->stored.sum == found.sum ? 0 : replay_differs(worker);
    output->stored = found;
    output->replaying = true;
    worker->input.caught_up = false;
    return 0;
}
