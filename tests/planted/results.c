#include "results.h"

#include <errno.h>

static slab payload;

static struct result result_of(uint64_t key, uint64_t tag, int64_t time, int32_t error,
                               size_t length)
{
    const uint64_t fields[] = { tag, (uint64_t)time, (uint64_t)error, length }, odd = 0x100000001b3;
    struct result result = { key, 0, length ? payload.words[NUMBER] : NO_NUMBER };
    for (size_t at = 0; at < sizeof fields / sizeof *fields; at++)
        result.digest = (result.digest ^ fields[at]) * odd;
    for (size_t at = 0; at < length / 4; at++)
        result.digest = (result.digest ^ payload.words[at]) * odd;
    return result;
}

static int take_output(const struct chain *chain, struct result *result, int64_t timeout_ns)
{
    rk_info info = { .size = sizeof info };
    const int status = rk_recv(chain->receiver, &payload, sizeof payload, &info, timeout_ns);
    if (status && status != -ENOSPC) /* that stands for a message that a full table refused */
        return status;
    *result = result_of(info.key, info.tag, info.time, status, status ? 0 : info.length);
    return 0;
}

static bool take_letter(const struct chain *chain, uint32_t stage, struct result *result)
{
    rk_dead_letter letter = { .size = sizeof letter };
    const int status = rk_take_dead_letter(chain->stages[stage], &payload, sizeof payload, &letter);
    if (status == -EAGAIN)
        return false;
    check(status);
    *result = result_of(letter.key, letter.tag, letter.time, letter.error, letter.length);
    return true;
}

static void append(struct result_list *list, struct result result)
{
    if (list->count == sizeof list->items / sizeof *list->items)
        give_verdict(VERDICT_NOT_RUN, "the stream has too many results");
    list->items[list->count++] = result;
}

void results_learn(struct results *results, const rk_module *module, const struct stream *stream)
{
    static uint32_t words[MOST_MESSAGES];
    const rk_runtime_opts opts = { sizeof opts, .backend = RK_BACKEND_SIMD, .workers = 1 };
    rk_runtime *runtime;
    set_up(rk_open(module, &opts, &runtime));
    struct chain chain = chain_build(runtime, stream, &(rk_buffer_binding){ .host = words }, true);
    set_up(rk_start(runtime));
    while (chain.sent < stream->messages) {
        int drained =
            chain_send(&chain, stream->messages) ? 0 : rk_drain(chain.stages[0], PATIENCE_NS);
        set_up(drained == -ENOMSG ? 0 : drained); /* the dead letters are taken below */
    }
    chain_end_stream(&chain);

    struct result result;
    int status;
    while (!(status = take_output(&chain, &result, PATIENCE_NS)))
        append(&results->outputs, result);
    set_up(status == -ENODATA ? 0 : status);
    for (uint32_t stage = 0; stage < chain.stage_count; stage++)
        while (take_letter(&chain, stage, &result))
            append(&results->letters[stage], result);
    if (!results->outputs.count)
        give_verdict(VERDICT_NOT_RUN, "the stream has no outputs");
    set_up(rk_close(runtime));
}

static void rewind_list(struct result_list *list)
{
    for (uint32_t at = 0; at < list->count; at++)
        list->items[at].has_come = false;
    list->first_missing = 0;
}

void results_rewind(struct results *results)
{
    rewind_list(&results->outputs);
    for (uint32_t stage = 0; stage < MOST_STAGES; stage++)
        rewind_list(&results->letters[stage]);
}

bool results_are_due(const struct result_list *list, const struct chain *chain)
{
    for (uint32_t at = list->first_missing; at < list->count; at++)
        if (!list->items[at].has_come && list->items[at].number < chain->sent)
            return true;
    return false;
}

/* It has to be the first that is missing on its track. */
static void cross_off(struct result_list *list, const struct stream *stream, struct result result,
                      const char *complaint)
{
    const uint32_t track = stream_track(stream, result.key);
    struct result *wanted = list->items + list->first_missing, *end = list->items + list->count;
    while (wanted < end && (wanted->has_come || stream_track(stream, wanted->key) != track))
        wanted++;
    if (wanted == end || wanted->key != result.key || wanted->digest != result.digest)
        give_verdict(VERDICT_WRONG, complaint);
    wanted->has_come = true;
    while (list->first_missing < list->count && list->items[list->first_missing].has_come)
        list->first_missing++;
}

bool results_check_output(struct results *results, const struct chain *chain, int64_t timeout_ns)
{
    struct result result;
    const int status = take_output(chain, &result, timeout_ns);
    if (status == -EAGAIN || status == -ETIMEDOUT || status == -ENODATA)
        return false;
    check(status);
    cross_off(&results->outputs, chain->stream, result, "an output is not the one expected");
    return true;
}

bool results_check_letter(struct results *results, const struct chain *chain, uint32_t stage)
{
    struct result result;
    if (!take_letter(chain, stage, &result))
        return false;
    cross_off(&results->letters[stage], chain->stream, result,
              "a dead letter is not the one expected");
    return true;
}

void results_check_end(struct results *results, const struct chain *chain)
{
    struct result extra;
    while (results->outputs.first_missing < results->outputs.count)
        if (!results_check_output(results, chain, PATIENCE_NS))
            give_verdict(VERDICT_WRONG, "an output is missing");
    if (take_output(chain, &extra, PATIENCE_NS) != -ENODATA)
        give_verdict(VERDICT_WRONG, "the stream does not end after its last output");
    rk_actor_stats stats = { .size = sizeof stats };
    check(rk_get_actor_stats(chain->stages[chain->stage_count - 1], &stats));
    if (stats.state != RK_ACTOR_ENDED)
        give_verdict(VERDICT_WRONG, "the end of the stream has overtaken the statistics");
    for (uint32_t stage = 0; stage < chain->stage_count; stage++) {
        while (results_check_letter(results, chain, stage))
            ;
        if (results->letters[stage].first_missing < results->letters[stage].count)
            give_verdict(VERDICT_WRONG, "a dead letter is missing");
    }
}
