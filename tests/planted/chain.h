/* A stream's actors in a runtime, and the sending of its messages. */
#ifndef RK_TESTS_PLANTED_CHAIN_H
#define RK_TESTS_PLANTED_CHAIN_H

#include "streams.h"
#include "verdict.h"

#define PATIENCE_NS INT64_C(20000000000)

struct chain {
    const struct stream *stream;
    uint32_t *buffer;
    rk_actor *stages[MOST_STAGES];
    uint32_t stage_count;
    rk_sender *senders[MOST_SENDERS];
    rk_receiver *receiver;
    uint32_t input_capacity;
    uint32_t sent;
    uint32_t ticked_at, steered_at; /* what `sent` was at the last tick, and the last params */
};

/* For a call that no planted bug can make fail. */
static inline void set_up(int status)
{
    if (status)
        give_verdict(VERDICT_NOT_RUN, rk_last_error());
}

static inline void check(int status)
{
    if (status)
        give_verdict(VERDICT_WRONG, rk_last_error());
}

/* A `roomy` chain has rings that hold the whole stream. No handler may run meanwhile. */
struct chain chain_build(rk_runtime *runtime, const struct stream *stream,
                         const rk_buffer_binding *buffer, bool roomy);

/* Sends up to `most` messages, and never waits. False if there was no room for any. */
bool chain_send(struct chain *chain, uint32_t most);

void chain_end_stream(struct chain *chain);

#endif
