/* The front's poll. One load instruction, and so one bus trip, reads the doorbell of its input, the
 * indices of a window of the block's other inputs, and the signals. Each lane compares its word
 * with what it expects, and one vote tells all that there is to know. */
#ifndef RK_DEVICE_GPU_WATCH_CUH
#define RK_DEVICE_GPU_WATCH_CUH

#include "signals.cuh"

/* A lane is content if: */
enum : uint32_t {
    RK_LANE_OPEN = RK_DOORBELL_INDEX,    /* at most one record waits, and the front may run it */
    RK_LANE_HEADER = RK_DOORBELL_HEADER, /* the inline record is next, and an ordinary message */
    RK_LANE_EMPTY = RK_DOORBELL_WORDS,   /* the index shows no record */
    RK_LANE_TIMER,                       /* no chores are due */
    RK_LANE_WINDOW,                      /* its input has no record */
    RK_WATCHED_INPUTS = RK_LANE_CONTROL - RK_LANE_WINDOW,

    RK_LONE_LANES = (1u << RK_DOORBELL_WORDS) - 1,
    RK_TAGGED_LANES = RK_LONE_LANES & ~(1u << RK_LANE_OPEN),
    RK_WINDOW_LANES = ((1u << RK_WATCHED_INPUTS) - 1) << RK_LANE_WINDOW,
    RK_CALM_LANES = RK_ALL_LANES << RK_LANE_TIMER
};

enum : uint32_t { RK_WIDE_LOADS = RK_INLINE_MOST_BYTES / 4 / RK_WARP };

/* How often the front does its chores at least: as a rule, and while a checkpoint waits for it. */
enum : uint32_t { RK_LONGEST_CHORES_NS = 250000, RK_UNSAVED_CHORES_NS = 4000 };

/* Times have 32 bits, and a slow handler may take seconds, so any that is too far ahead is past. */
RK_INLINE bool rk_chores_are_due(const struct rk_front &front, uint32_t now)
{
    return front.chores_due - now > RK_LONGEST_CHORES_NS;
}

/* This lane's part. It is content if its half word is `expected`, or up to `slack` below that, and
 * the low half has `wanted` among the bits of `looked_at`. To shut a lane, want a bit that it does
 * not look at. */
struct rk_watch {
    const uint64_t *address, *wide_address;
    uint32_t half; /* picks the low or the high one, as bytes */
    uint32_t expected, slack, looked_at, wanted;
    uint32_t input;      /* whose index it reads */
    uint32_t wide_words; /* of the ring */
    uint32_t tag;        /* of the next inline record */

    /* The last poll. */
    uint64_t word;
    uint32_t wide[RK_WIDE_LOADS];
    uint32_t content; /* lanes */
};

/* Whether the round may take the records of this input, or has to make way for them. */
RK_INLINE bool rk_input_matters(const struct rk_input *input)
{
    const struct rk_placement *place = &rk_block.shards[input->shard];
    return !input->waits_turn && !place->shard.ended && !place->shard.halted &&
           (rk_block.round.shards == 1 || place == rk_block.round.place);
}

/* Lanes are picked by masks. Comparisons would become a switch, whose arms run one by one. */
RK_INLINE struct rk_watch rk_watch_for(const struct rk_front &front, bool takes_lone, uint32_t lane)
{
    const uint32_t others = rk_block.input_count - 1;
    const auto is_among = [=](uint32_t lanes) { return lanes >> lane & 1; };
    const uint32_t open = 1u << RK_LANE_OPEN, header = 1u << RK_LANE_HEADER;
    const uint32_t empty = 1u << RK_LANE_EMPTY, timer = 1u << RK_LANE_TIMER;
    const uint32_t tagged = RK_TAGGED_LANES, any_older = INT32_MAX, anything = UINT32_MAX;
    const struct rk_input *input = &rk_block.inputs[front.input];
    const uint32_t exact = RK_KEEPS(inline_tags_checked) ? tagged : header;
    const uint32_t indices = open | (input->waits_turn ? 0 : empty);

    /* Relaxed: an old value only sends a record by way of rk_check_untrusted(). */
    const uint64_t rule = is_among(header) ? rk_load_relaxed(&input->lone_rule) : 0;
    /* Where the window does not hold all inputs, every poll returns to move it. */
    const uint32_t shut = (takes_lone ? 0 : open) | (others > RK_WATCHED_INPUTS ? timer : 0);

    struct rk_watch watch = { input->ring.doorbell + (is_among(RK_LONE_LANES) ? lane : 0),
                              input->ring.doorbell + RK_DOORBELL_WORDS + lane };
    watch.input = front.input;
    watch.half = is_among(tagged) ? 0x7654 : 0x3210;
    watch.wide_words = rk_wide_words(input->ring.stride);
    watch.tag = (uint32_t)input->dealt + 1;
    watch.expected = watch.tag - is_among(empty);
    watch.slack = is_among(exact) ? 0 : is_among(indices) ? any_older : anything;
    watch.looked_at = (uint32_t)rule;
    watch.wanted = (uint32_t)(rule >> 32) | is_among(shut);
    if (const uint64_t *signal = rk_signal_address()) {
        watch.address = signal;
        watch.expected = rk_block.signals[lane - RK_LANE_CONTROL];
        watch.slack = 0;
    }
    if (RK_UNLIKELY(others) && lane - RK_LANE_WINDOW < min(others, RK_WATCHED_INPUTS)) {
        uint32_t step = front.window + lane - RK_LANE_WINDOW;
        step -= step >= others ? others : 0;
        uint32_t mine = front.input + 1 + step;
        mine -= mine > others ? others + 1 : 0;
        if (rk_only(rk_input_matters(&rk_block.inputs[mine]))) {
            watch.input = mine;
            watch.address = rk_block.inputs[mine].ring.doorbell;
            watch.expected = (uint32_t)rk_block.inputs[mine].dealt;
            watch.slack = any_older;
        }
    }
    rk_converge(); /* or the poll might be several loads */
    return watch;
}

/* After a lone message. */
RK_INLINE void rk_watch_next(struct rk_watch &watch)
{
    watch.expected += rk_lane() <= RK_LANE_EMPTY;
    watch.tag++;
}

/* `pieces` is how many a lone message takes. All that does not need the polled word is worked out
 * while that is on its way. */
template <uint32_t wide_loads>
RK_INLINE void rk_poll(struct rk_watch &watch, const struct rk_front &front, uint32_t pieces)
{
    const uint32_t lane = rk_lane();
    uint64_t wide[RK_WIDE_LOADS];
    /* These go first, as no load overlaps an acquire before it. */
#pragma unroll
    for (uint32_t at = 0; at != wide_loads; at++) {
        wide[at] = (uint64_t)watch.tag << 32;
        if (lane + at * RK_WARP < watch.wide_words)
            wide[at] = rk_load_relaxed(watch.wide_address + at * RK_WARP);
    }
    /* With RK_ACQUIRE_POLLED, these pair with the release in rk_ring_publish() or rk_announce(). */
    watch.word = RK_POLL(watch.address);
    /* Pairs with the release in rk_keep_once(): it has done with the notes that we shall write. */
    const uint64_t gate = RK_ACQUIRE_SHARED(gate_polled, &rk_block.gate);
    const bool is_full =
        front.pieces + pieces - (uint32_t)gate > RK_PIECES ||
        (RK_KEEPS(lone_room_checked) && (int32_t)((uint32_t)(gate >> 32) - front.dealt) <= 0);
    const bool is_late = rk_chores_are_due(front, rk_gpu_now_low());
    const uint32_t wanted =
        watch.wanted | (is_late & lane == RK_LANE_TIMER) | (is_full & lane == RK_LANE_OPEN);

    const uint32_t low = (uint32_t)watch.word;
    const uint32_t half = __byte_perm(low, (uint32_t)(watch.word >> 32), watch.half);
    watch.content =
        rk_ballot((watch.expected - half <= watch.slack) & ((low & watch.looked_at) == wanted));
    bool is_torn = false;
#pragma unroll
    for (uint32_t at = 0; at != wide_loads; at++) {
        watch.wide[at] = (uint32_t)wide[at];
        is_torn |= RK_KEEPS(wide_tags_checked) && (uint32_t)(wide[at] >> 32) != watch.tag;
    }
    if (wide_loads && rk_any(is_torn))
        watch.content &= ~(1u << RK_DOORBELL_KEY);
}

/* Polls until a lone message has come, which gives true, or until the front has something else to
 * do. Chores see to it that this ends. */
template <uint32_t wide_loads>
RK_INLINE bool rk_await_lone(struct rk_watch &watch, const struct rk_front &front, uint32_t pieces)
{
    for (;;) {
        rk_poll<wide_loads>(watch, front, pieces);
        if ((watch.content & RK_LONE_LANES) == RK_LONE_LANES)
            return true;
        if ((watch.content | RK_LONE_LANES) != RK_ALL_LANES)
            return false;
        if (front.pause_ns)
            __nanosleep(front.pause_ns);
    }
}

#endif
