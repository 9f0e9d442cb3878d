#include "chain.h"

#include <errno.h>
#include <rk/device/base.h>
#include <unistd.h>

enum { STALE_MESSAGES = 3, FEW_LETTERS = 8 };

static rk_actor *spawn(rk_runtime *runtime, const struct stream *stream, uint32_t stage,
                       const rk_buffer_binding *buffer)
{
    const bool takes_turns = stream->is_ordered && stage == 0;
    const bool is_last = stage + 1 == MOST_STAGES || !stream->types[stage + 1];
    const bool is_bound = stream->has_buffer && is_last, is_split = stream->is_split && is_last;
    rk_actor_opts opts = { sizeof opts,
                           .keys = stream->table_capacity,
                           .shards = takes_turns || is_split ? 2 : 1,
                           .spread = takes_turns ? RK_SPREAD_ORDERED
                                     : is_split  ? RK_SPREAD_MODULO
                                                 : RK_SPREAD_DEFAULT,
                           .when_full = stream->when_full,
                           .buffers = is_bound ? buffer : NULL,
                           .buffer_count = is_bound,
                           .on_error = stream->on_error ? stream->on_error : RK_ERROR_IGNORE,
                           .max_restarts = RK_MAX_RESTARTS,
                           .backoff_ns = 1,
                           .dead_letters =
                               stream->reuse ? FEW_LETTERS : stream->messages + STALE_MESSAGES };
    rk_actor *actor;
    set_up(rk_spawn(runtime, stream->types[stage], &opts, &actor));
    return actor;
}

static void lead_with_stale_messages(struct chain *chain)
{
    const rk_send_opts opts = { sizeof opts, .max_age_ns = 1 };
    for (int count = 0; count < STALE_MESSAGES; count++)
        set_up(rk_send_with(chain->senders[0], &opts, NULL, 0, 0));
    chain_send(chain, 1);
    usleep(20000); /* the kernel's idea of the host's clock lags */
}

struct chain chain_build(rk_runtime *runtime, const struct stream *stream,
                         const rk_buffer_binding *buffer, bool roomy)
{
    const uint32_t ample = 4 * stream->messages + 64;
    struct chain chain = { stream, buffer->host,
                           .input_capacity = roomy ? ample : stream->input_capacity };
    const uint32_t output_capacity = roomy ? ample : stream->output_capacity;
    for (uint32_t stage = 0; stage < MOST_STAGES && stream->types[stage]; stage++) {
        chain.stages[chain.stage_count++] = spawn(runtime, stream, stage, buffer);
        rk_connect_opts edge = { sizeof edge, .capacity = output_capacity };
        if (stage)
            set_up(rk_connect(chain.stages[stage - 1], chain.stages[stage], &edge));
    }
    rk_receiver_opts output = { sizeof output, .capacity = output_capacity };
    set_up(rk_receiver_open(chain.stages[chain.stage_count - 1], &output, &chain.receiver));
    rk_sender_opts input = { sizeof input, .capacity = chain.input_capacity };
    for (int at = 0; at < (stream->has_two_senders ? MOST_SENDERS : 1); at++)
        set_up(rk_sender_open(chain.stages[0], &input, &chain.senders[at]));
    if (stream->is_stale)
        lead_with_stale_messages(&chain);
    return chain;
}

static bool was_sent(int status)
{
    if (status != -EAGAIN)
        check(status);
    return !status;
}

static bool is_due(const struct chain *chain, uint32_t every, uint32_t last)
{
    return every && chain->sent == last + every;
}

/* Sends the tick and the params that come before the next message. False if they have to wait. */
static bool steer(struct chain *chain)
{
    const int32_t params = (int32_t)chain->sent;
    if (is_due(chain, chain->stream->tick_every, chain->ticked_at)) {
        if (!was_sent(rk_send_tick(chain->senders[0], chain->sent, 0)))
            return false;
        chain->ticked_at = chain->sent;
    }
    if (is_due(chain, chain->stream->params_every, chain->steered_at)) {
        if (!was_sent(rk_send_params(chain->senders[0], &params, sizeof params, 0)))
            return false;
        chain->steered_at = chain->sent;
    }
    return true;
}

static uint32_t compose(struct chain *chain, uint32_t number, uint32_t *words)
{
    const uint32_t length = stream_message(chain->stream, number, words);
    if (chain->buffer)
        chain->buffer[number] = ~words[VALUE];
    return length;
}

/* The extras begin late and one after the other, as the first use of each takes a way of its own.
 */
static bool send_one(struct chain *chain)
{
    static slab message;
    const uint32_t number = chain->sent;
    rk_send_opts opts = { sizeof opts, .key = stream_key(chain->stream, number) };
    if (chain->stream->has_extras) {
        opts.tag = number > 8 && number % 3 == 0 ? number : 0;
        opts.time = number > 20 && number % 4 == 0 ? number : 0;
        opts.max_age_ns = number > 30 && number % 17 == 0 ? 10 * PATIENCE_NS : 0;
    }
    const uint32_t length = compose(chain, number, message.words);
    rk_sender *sender = chain->senders[stream_sender(chain->stream, opts.key)];
    const bool sent = was_sent(rk_send_with(sender, &opts, &message, length, 0));
    chain->sent += sent;
    return sent;
}

static bool send_burst(struct chain *chain, uint32_t most)
{
    static uint64_t keys[MOST_MESSAGES];
    static uint32_t lengths[MOST_MESSAGES];
    void *slots;
    size_t count;
    if (!was_sent(rk_reserve(chain->senders[0], most, &slots, &count, 0)))
        return false;
    if (count > chain->input_capacity) /* slots kept for failover would take the excess */
        give_verdict(VERDICT_WRONG, "more room was lent than the ring's capacity");
    for (size_t at = 0; at < count; at++, chain->sent++) {
        keys[at] = stream_key(chain->stream, chain->sent);
        lengths[at] = compose(chain, chain->sent, (uint32_t *)slots + at * chain->stream->words);
    }
    check(rk_commit(chain->senders[0], count, keys, lengths));
    return true;
}

bool chain_send(struct chain *chain, uint32_t most)
{
    const struct stream *stream = chain->stream;
    const bool goes_singly = stream->has_extras || stream->has_two_senders || stream->is_ordered ||
                             stream->tick_every || stream->params_every;
    const uint32_t first = chain->sent, end = RK_MIN(first + most, stream->messages);
    if (!goes_singly)
        return first < end && send_burst(chain, end - first);
    while (chain->sent < end && steer(chain) && send_one(chain))
        ;
    return chain->sent > first;
}

void chain_end_stream(struct chain *chain)
{
    for (int at = 0; at < MOST_SENDERS; at++)
        check(rk_sender_close(chain->senders[at]));
}
