/* The threads at a graph's ends. */
#include "run.h"
#include "support/payload.h"

/* Waits out the fault and the failover, unless the fault needs more traffic to strike. */
static void hold_across_fault(struct run *run)
{
    int64_t end = rk_now_ns() + 5 * MS;
    while (run->phase == STRUCK || (run->phase == ARMED && rk_now_ns() < end))
        nap(500 * US);
}

static size_t send_burst(struct feeder *feeder, const struct source *source, size_t first,
                         size_t end)
{
    enum { LONGEST = 24 };
    struct run *run = feeder->task.run;
    uint64_t keys[LONGEST];
    uint32_t lengths[LONGEST];
    size_t most = 1 + random_below(&feeder->task.random, LONGEST), lent, count = 0;
    void *room;
    RUN_MUST(run, rk_reserve(feeder->sender, most, &room, &lent, RK_FOREVER));
    for (const struct step *step = source->steps + first;
         count < lent && first + count < end && step->role == MESSAGE; step++, count++) {
        fill((item *)room + count, step->id);
        keys[count] = step->key;
        lengths[count] = length_of(step->id);
    }
    if (source->holds)
        hold_across_fault(run);
    RUN_MUST(run, rk_commit(feeder->sender, count, keys, lengths));
    return count;
}

static void send_single(struct feeder *feeder, const struct source *source, size_t at)
{
    struct run *run = feeder->task.run;
    const struct step *step = &source->steps[at];
    rk_send_opts opts = { sizeof opts, step->key, step->tag, 0, step->max_age_ns };
    rule how = run->plan->nodes[source->node].how;
    item message;
    how.version = step->version;
    opts.time = source->manner == LABELLED ? (int64_t)at + 1 : 0;
    fill(&message, step->id);
    if (step->role == TICK)
        RUN_MUST(run, rk_send_tick(feeder->sender, (int64_t)at + 1, RK_FOREVER));
    else if (step->role == NEW_PARAMS)
        RUN_MUST(run, rk_send_params(feeder->sender, &how, sizeof how, RK_FOREVER));
    else
        RUN_MUST(run,
                 rk_send_with(feeder->sender, &opts, &message, length_of(step->id), RK_FOREVER));
}

static void await_completion(struct feeder *feeder)
{
    struct run *run = feeder->task.run;
    const struct sink *sink = run->plan->sinks;
    while (sink->replies_to != feeder->task.index)
        sink++;
    for (uint32_t left = count_paths(run->plan, sink->replies_to, sink->node); left; left--)
        while (sem_wait(&feeder->completed))
            continue;
}

static void send_steps(struct feeder *feeder, const struct source *source, size_t end)
{
    for (size_t next; (next = feeder->task.moved) < end;) {
        bool is_message = source->steps[next].role == MESSAGE;
        feeder->begun = next + 1;
        look_for_strike(feeder->task.run);
        if (source->manner == BURSTS && is_message) {
            feeder->task.moved += send_burst(feeder, source, next, end);
        } else {
            send_single(feeder, source, next);
            feeder->task.moved++;
        }
        if (source->manner == LONE && is_message)
            await_completion(feeder);
    }
}

/* Some messages are kept back for the fault to strike in, and some more for after it. */
void *feed(void *argument)
{
    struct feeder *feeder = argument;
    struct run *run = feeder->task.run;
    const struct source *source = &run->plan->sources[feeder->task.index];
    send_steps(feeder, source, source->step_count * run->plan->armed_at_percent / 100);
    while (run->injection == FAULT && run->phase == CALM)
        nap(100 * US);
    send_steps(feeder, source, source->step_count * 5 / 6);
    while (!run->may_finish)
        nap(MS);
    send_steps(feeder, source, source->step_count);
    RUN_MUST(run, rk_sender_close(feeder->sender));
    feeder->task.done = true;
    return NULL;
}

/* `data` is NULL for a result that stands in for a message. */
static void keep(struct reader *reader, const struct sink *sink, const rk_info *info,
                 const void *data)
{
    struct run *run = reader->task.run;
    look_for_strike(run);
    if (data) {
        if (reader->task.moved == MOST_MESSAGES || info->length > sizeof(item))
            fail_run(run, "sink %d got too much", reader->task.index);
        struct output *output = &reader->outputs[reader->task.moved];
        *output = (struct output){ .key = info->key, .tag = info->tag, .length = info->length };
        memcpy(&output->body, data, info->length);
        reader->task.moved++;
    }
    if (sink->replies_to != NONE && info->flags & RK_COMPLETE) {
        reader->completions++;
        RUN_MUST(run, sem_post(&run->feeders[sink->replies_to].completed));
    }
}

static int read_single(struct reader *reader, const struct sink *sink)
{
    rk_info info = { .size = sizeof info };
    item body;
    int status = rk_recv(reader->receiver, &body, sizeof body, &info, RK_FOREVER);
    if (status && status != -ENOMSG)
        return status;
    keep(reader, sink, &info, status ? NULL : &body);
    return 0;
}

static int read_burst(struct reader *reader, const struct sink *sink)
{
    rk_info info = { .size = sizeof info };
    rk_burst burst;
    int status = rk_peek(reader->receiver, sink->burst, &burst, RK_FOREVER);
    if (status)
        return status;
    if (sink->holds)
        hold_across_fault(reader->task.run);
    size_t count = random_below(&reader->task.random, 4)
                       ? burst.count
                       : random_below(&reader->task.random, burst.count + 1);
    for (size_t at = 0; at < count; at++) {
        RUN_MUST(reader->task.run, rk_peek_info(reader->receiver, at, &info));
        keep(reader, sink, &info, (const item *)burst.messages + at);
    }
    return rk_release(reader->receiver, count);
}

void *read_all(void *argument)
{
    struct reader *reader = argument;
    struct run *run = reader->task.run;
    const struct sink *sink = &run->plan->sinks[reader->task.index];
    int status = 0;
    while (!status) {
        if (sink->slow && run->injection != NOTHING && !random_below(&reader->task.random, 4))
            nap((int64_t)random_below(&reader->task.random, 5 * MS));
        status = sink->burst ? read_burst(reader, sink) : read_single(reader, sink);
    }
    if (status != -ENODATA)
        fail_run(run, "sink %d got %d: %s", reader->task.index, status, rk_last_error());
    reader->task.done = true;
    return NULL;
}
