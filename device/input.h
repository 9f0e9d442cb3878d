/* The consumer's end of a ring. */
#ifndef RK_DEVICE_INPUT_H
#define RK_DEVICE_INPUT_H

#include "doorbell.h"

/* A consumer's inputs stand side by side in one array. */
struct rk_input {
    struct rk_ring_view ring;
    uint64_t next;
    uint64_t index;      /* as last read from the doorbell; may lag, never leads */
    uint64_t dealt;      /* on the GPU: records below this are taken, or on their way to handlers */
    uint64_t run_end;    /* of the furthest run whose first record was seen */
    uint64_t lone_rule;  /* on the GPU: from rk_lone_rule() */
    const void *mailbox; /* where the sender leaves new params */
    uint32_t shard;      /* its place in a block's plan */
    uint32_t expected;   /* on the GPU: bits that its marks are expected to have; see below */

    int16_t turn_step; /* from an ordered actor: the way to the input whose turn is next */
    uint8_t port;
    bool waits_turn;
    bool awaits_save;  /* its producer is a block that takes part in checkpoints */
    bool is_untrusted; /* see untrusted.h */
    uint16_t origin;   /* the only one that an untrusted input may use */

    /* See clock.h. */
    int64_t watermark; /* the newest that it has brought */
    uint64_t held_at;  /* idle records before this position are older than the host's word */
    bool holds_clock, has_ended;
    bool has_told_time;          /* it has brought a tick, an idle record or its end */
    bool continues_link;         /* the input before it is another ring of the same link */
    bool brings_only_watermarks; /* it is from an actor, or from a sender with RK_EVENT_TIME */
    bool is_timer;               /* its ticks are of the other clock, and are no watermarks */
};

/* rk_input.expected has the extras that the GPU fetches without being told to. For an untrusted
 * input it also has its origin, once a message has carried that, and these: */
enum {
    RK_EXPECT_ANYTHING = RK_MARK_LAP, /* so every record is checked */
    RK_EXPECT_NOTHING = RK_MARK_TURN  /* damage was found, so no later batch is believed */
};

/* Which inline records a kernel takes as lone messages. The low half has the bits of the header
 * that it looks at, and the high half what those must be. `origin` is in its place in a mark. */
RK_INLINE uint64_t rk_lone_rule(const struct rk_input *input, uint32_t origin)
{
    const uint32_t looked_at = RK_MARK_KIND | RK_HAS(RK_EXTRA_DEADLINE) |
                               (input->turn_step ? RK_MARK_TURN : 0) |
                               (input->is_untrusted ? RK_MARK_ORIGIN : 0);
    return (uint64_t)(RK_HEADER_WHOLE | origin) << 32 | looked_at;
}

RK_INLINE void rk_pass_turn(struct rk_input *input)
{
    input->waits_turn = true;
    input[input->turn_step].waits_turn = false;
}

/* An ordered actor's first end frees all its rings: after a stop, the turn could otherwise come
 * back to a shard that has ended. */
RK_INLINE void rk_end_turns(struct rk_input *input)
{
    for (int step; (step = input->turn_step); input += step) {
        input->turn_step = 0;
        input->waits_turn = false;
    }
}

#endif
