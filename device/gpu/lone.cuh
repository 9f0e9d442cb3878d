/* The front runs the lone messages of a lane actor itself. A warp takes several nanoseconds over
 * each instruction, so this loop is compiled for each type, keeps its positions in registers, and
 * leaves to the keeper all that can wait until after the reply. */
#ifndef RK_DEVICE_GPU_LONE_CUH
#define RK_DEVICE_GPU_LONE_CUH

#include "call.cuh"
#include "fan_out.cuh"

/* Why the loop has returned, beside the kinds of note. */
enum : uint32_t {
    RK_LONE_NONE = RK_NOTE_FORWARDED + 1, /* the front has something else to do */
    RK_LONE_REFUSED,                      /* the table has no room, and nothing has happened */
    RK_LONE_TRACED,                       /* the last message needs its spans */
    RK_LONE_KIND = 0xff,
    RK_LONE_FORWARDS_SHIFT = 8 /* how many shards of a chain have passed it on */
};

/* In place of a handler's result, which in a chain is at most 1. */
enum : int32_t { RK_LONE_NO_ROOM = 2 };

/* The first lane's knowledge of the message in hand, at the last shard that it reached. */
struct rk_lone_message {
    rk_envelope record;
    uint32_t input, row;
    uint64_t began;
    struct rk_lane_result ran;
    const char *in; /* every lane has these two, once the loop has returned */
    char *out;
};

/* One thread. False if the key is new and the table has no room. */
template <class Type>
RK_INLINE bool rk_run_lone(struct rk_placement *place, const struct rk_table &geometry,
                           uint32_t port, struct rk_lone_message &lone, uint32_t *words, char *in,
                           uint32_t in_size, char *out, struct rk_lane_result &ran)
{
    struct rk_table *table = &place->shard.table;
    const int64_t time = rk_inline_time(words, lone.record.mark);
    const int64_t row_time = geometry.timed_mark ? time : 0;
    uint32_t row =
        Type::is_keyed ? rk_table_reenter(&geometry, lone.record.key, row_time) : RK_NO_ROW;
    if (Type::is_keyed && RK_UNLIKELY(row == RK_NO_ROW)) {
        bool is_fresh;
        if ((row = rk_table_enter(table, lone.record.key, row_time, &is_fresh)) == RK_NO_ROW)
            return false;
        if (is_fresh)
            rk_zero_state({ 0, 1 }, rk_table_state(table, row), Type::state_size);
    }
    lone.row = row;
    if (Type::zeroes_in && !(Type::has_one_input && Type::in_size <= RK_INLINE_MOST_BYTES))
        rk_pad_message(in, lone.record.length, in_size); /* any other came padded */
    ran =
        rk_call_lane<Type, false>(place, port, { &rk_block.inputs[lone.input], row }, lone.record,
                                  time, Type::is_keyed ? rk_table_state(&geometry, row) : NULL, in,
                                  out, Type::max_outputs > 1 ? rk_staged_outputs(place, 0) : NULL);
    rk_pad_lone_output(out, ran.output, Type::out_size);
    if (ran.sets_time)
        *(int64_t *)&words[rk_doorbell_extra_word(lone.record.mark, RK_EXTRA_TIME)] = ran.time;
    if (ran.forgets)
        rk_table_forget(table, row, false);
    return true;
}

/* What the loop needs to know of a round for one shard. No chunk is open, so it may borrow the
 * first worker's stage. */
template <class Type> struct rk_one_shard {
    static constexpr bool has_small_in = Type::in_size <= RK_INLINE_MOST_BYTES;
    static constexpr bool has_small_out =
        (uint64_t)Type::max_outputs * Type::out_size <= RK_INLINE_MOST_BYTES;
    static constexpr uint32_t wide_loads = (Type::wide_in_words + RK_WARP - 1) / RK_WARP;
    static constexpr uint32_t wide_stores = (rk_wide_words(Type::out_size) + RK_WARP - 1) / RK_WARP;
    static constexpr uint32_t shards = 1, out_size = Type::out_size;
    static constexpr bool has_buffers = Type::has_buffers, has_table = Type::is_keyed;
    static constexpr bool forwards = false;
    struct rk_placement *last;
    char *in, *out;
    struct rk_table geometry;
    uint32_t port, in_size;

    __device__ __forceinline__ rk_one_shard(struct rk_block &block, const struct rk_input *input)
        : last(block.round.place), in(has_small_in ? block.lone.buffers[0] : rk_staged_in(last, 0)),
          out(has_small_out ? block.lone.buffers[1] : rk_staged_out(last, 0)),
          geometry(rk_geometry_of(&last->shard.table)), port(Type::has_one_input ? 0 : input->port),
          in_size(rk_stride_of<Type>(input))
    {
    }

    __device__ __forceinline__ void run(struct rk_block &block, struct rk_lone_message &lone,
                                        const struct rk_reply_path &path, uint32_t) const
    {
        uint32_t *words = block.lone.words;
        if (rk_run_lone<Type>(last, geometry, port, lone, words, in, in_size, out, lone.ran))
            rk_compose_reply(words, path, out_size, lone.record.mark, lone.ran.result,
                             lone.ran.output, 0);
        else
            words[0] = RK_LONE_REFUSED;
    }

    __device__ __forceinline__ void find_buffers(struct rk_lone_message &lone, uint32_t) const
    {
        lone.in = in;
        lone.out = out;
    }
};

/* The same for a fused chain, whose rings are all empty. A message passes from shard to shard
 * through shared memory, and each shard's note lets the keeper move its positions as if it had used
 * the ring. The types are looked up as it goes, so any chain can be built at run time. */
template <class Module> struct rk_fused_chain {
    static constexpr uint32_t wide_loads = 0, wide_stores = 0;
    static constexpr bool has_buffers = false, has_table = Module::has_keyed_lanes;
    static constexpr bool forwards = true;
    uint32_t shards;
    struct rk_placement *first, *last;
    char *in, *out;
    uint32_t in_size, out_size, second_input;
    uint2 types; /* a byte for each shard, the first one's lowest */

    __device__ __forceinline__ rk_fused_chain(struct rk_block &block, const struct rk_input *input)
        : shards(block.round.shards), first(block.round.place), last(first + shards - 1),
          in(block.lone.buffers[0]), out(block.lone.buffers[shards]), in_size(input->ring.stride),
          out_size(last->shard.out_sizes[0]), second_input(first[1].first_input),
          types({ rk_uniform((uint32_t)block.plan->fused_types),
                  rk_uniform((uint32_t)(block.plan->fused_types >> 32)) })
    {
    }

    __device__ __forceinline__ void run(struct rk_block &block, struct rk_lone_message &lone,
                                        const struct rk_reply_path &path, uint32_t piece) const
    {
        const struct rk_direct_route to_next = RK_FUSED_ROUTE;
        uint32_t *words = block.lone.words;
        uint32_t at = 0, note_at = piece % RK_PIECES * sizeof(struct rk_note);
        const auto note = [&] { return (struct rk_note *)((char *)block.notes + note_at); };
        lone.record.mark &= to_next.kept_marks;
        note()->began = lone.began;
#pragma unroll 1
        for (;;) {
            Module::visit(__byte_perm(types.x, types.y, at % RK_MOST_FUSED) & 0xff, [&](auto type) {
                if constexpr (decltype(type)::may_fuse)
                    run_stage<decltype(type)>(first + at, lone, words, block.lone.buffers[at]);
                else
                    __builtin_unreachable();
            });
            if ((at + 1 == shards) | !rk_goes_direct(to_next, 0, lone.ran.result, lone.ran.output))
                break;
            rk_describe_piece(note(), RK_NOTE_FORWARDED, lone.input, 1,
                              sizeof lone.record + lone.record.length, lone.row);
            const uint64_t now = note()->ended = rk_gpu_now();
            note_at = (note_at + sizeof(struct rk_note)) % sizeof block.notes;
            note()->began = now;
            rk_show_progress(block, shards);
            lone.record.key = lone.ran.output.key;
            lone.record.length = lone.ran.output.length;
            lone.input = second_input + at;
            at++;
        }
        /* The last stage's start is read back from its note, which saves two registers in the loop.
         */
        lone.began = *(volatile uint64_t *)&note()->began;
        if (Module::has_keyed_lanes && RK_UNLIKELY(lone.ran.result == RK_LONE_NO_ROOM)) {
            refuse(block, lone, piece, at);
            return;
        }
        const uint32_t forwarded = at << RK_LONE_FORWARDS_SHIFT;
        if (RK_LIKELY(at + 1 == shards))
            rk_compose_reply(words, path, out_size, lone.record.mark, lone.ran.result,
                             lone.ran.output, forwarded);
        else
            words[0] = forwarded | (rk_goes_nowhere(to_next, lone.record.mark, lone.ran.result)
                                        ? RK_NOTE_SILENT
                                        : RK_NOTE_ROUTED);
    }

    template <class Type>
    __device__ __forceinline__ static void
    run_stage(struct rk_placement *place, struct rk_lone_message &lone, uint32_t *words, char *in)
    {
        if (!rk_run_lone<Type>(place, rk_geometry_of(&place->shard.table), 0, lone, words, in,
                               Type::in_size, in + RK_INLINE_MOST_BYTES, lone.ran))
            lone.ran.result = RK_LONE_NO_ROOM;
    }

    /* Shard `at` has no room for the key. So the one before it routes its output after all, into
     * the ring, where the table's policy will meet it. */
    __device__ __forceinline__ void refuse(struct rk_block &block, struct rk_lone_message &lone,
                                           uint32_t piece, uint32_t at) const
    {
        block.lone.words[0] = RK_LONE_REFUSED;
        if (!at)
            return;
        const struct rk_note *note = &block.notes[(piece + at - 1) % RK_PIECES];
        block.lone.words[0] = RK_NOTE_ROUTED | (at - 1) << RK_LONE_FORWARDS_SHIFT;
        lone.ran = { 1, { lone.record.key, lone.record.length, 0 } };
        lone.record.length = note->bytes_in - sizeof lone.record;
        lone.input = note->input;
        lone.row = note->changed_row;
        lone.began = note->began;
    }

    __device__ __forceinline__ void find_buffers(struct rk_lone_message &lone, uint32_t at) const
    {
        lone.in = in + at * RK_INLINE_MOST_BYTES;
        lone.out = in + (at + 1) * RK_INLINE_MOST_BYTES;
    }
};

/* Returns a kind from RK_LONE_KIND, with the forwards above it. After RK_NOTE_ROUTED the front's
 * counts do not have the message yet. */
template <class Shards>
RK_INLINE uint32_t rk_serve_lone(struct rk_front &front, struct rk_watch &watch,
                                 struct rk_lone_message &lone)
{
    struct rk_block &block = *rk_pinned(&rk_block);
    const Shards shards(block, &rk_block.inputs[front.input]);
    struct rk_reply_path path = rk_reply_path_of(shards.last, shards.out, shards.out_size);
    uint32_t outcome;
    rk_rejoin();
    for (;;) {
        outcome = RK_LONE_NONE;
        if (!rk_await_lone<Shards::wide_loads>(watch, front, shards.shards))
            break;
        if (Shards::has_buffers) /* the sender has written them */
            RK_ACQUIRE_POLLED(buffers_acquired);
        rk_unpack_inline<Shards::wide_loads>(watch, block.lone.words, shards.in);
        if (rk_first_lane()) {
            lone.record = rk_inline_envelope(block.lone.words, shards.in_size);
            lone.input = front.input;
            lone.began = rk_gpu_now();
            shards.run(block, lone, path, front.pieces);
        }
        Shards::has_table ? RK_WARP_REJOIN(lone_ran) : RK_WARP_SYNC(lone_ran);
        outcome = block.lone.words[0];
        const uint32_t data = *(const volatile uint32_t *)path.from; /* ahead of the branch */
        const uint32_t kind = Shards::forwards ? outcome & RK_LONE_KIND : outcome;
        const uint32_t piece =
            front.pieces + (Shards::forwards ? outcome >> RK_LONE_FORWARDS_SHIFT : 0);
        if (RK_LIKELY(kind == RK_NOTE_REPLIED)) {
            rk_send_reply<Shards::wide_stores>(path, shards.last, data, shards.out,
                                               shards.out_size);
        } else if (kind != RK_NOTE_SILENT) {
            break;
        }
        rk_keep_reply(block, piece, data);
        front.pieces = piece + 1;
        front.dealt++;
        rk_watch_next(watch);
        /* A send time is always in the last two words. */
        const uint32_t traced = rk_ballot(
            (uint32_t)watch.word & (rk_lane() == RK_LANE_HEADER ? RK_HAS(RK_EXTRA_SENT) : 1));
        const uint64_t ended = rk_gpu_now();
        RK_WARP_SYNC(lone_replied);
        if (rk_lane() == 0) {
            rk_write_note(&block.notes[piece % RK_PIECES], (enum rk_note_kind)kind, lone.input, 1,
                          sizeof lone.record + lone.record.length, lone.row, lone.began, ended);
            rk_finish_lone_pieces(block, front.pieces);
        }
        rk_converge();
        rk_pause_after_reply();
        const uint32_t both = 1u << RK_LANE_HEADER | 1u << (RK_DOORBELL_WORDS - 2);
        if (RK_UNLIKELY((traced & both) == both)) {
            outcome = RK_LONE_TRACED | (outcome & ~RK_LONE_KIND);
            break;
        }
        outcome = RK_LONE_NONE;
        /* After a slow handler the heartbeat cannot wait for another. */
        if (RK_UNLIKELY(rk_any((watch.content & RK_CALM_LANES) != RK_CALM_LANES |
                               rk_chores_are_due(front, (uint32_t)ended))))
            break;
    }
    RK_WARP_SYNC(lone_loop_left);
    if (rk_first_lane() && shards.last->replies_directly)
        rk_progress_of(shards.last)->reserved = path.tail;
    rk_converge();
    shards.find_buffers(lone, outcome >> RK_LONE_FORWARDS_SHIFT);
    return outcome;
}

/* One thread, for the notes from `first` up to `end`, which are all of one traced message. */
RK_INLINE void rk_note_lone_spans(uint32_t first, uint32_t end)
{
#pragma unroll 1
    for (uint32_t piece = first; piece != end; piece++) {
        const struct rk_note *note = &rk_block.notes[piece % RK_PIECES];
        rk_note_span(&rk_block.round.place[piece - first].shard, rk_inline_send_time(), note->began,
                     note->ended - note->began, 0);
    }
}

/* By the general rules, as a batch of one. */
RK_INLINE struct rk_tally rk_settle_lone(struct rk_placement *place,
                                         const struct rk_lone_message &lone, uint32_t slot,
                                         uint32_t offset)
{
    struct rk_stage *stage = rk_stage_of(0);
    const uint64_t ended = rk_gpu_now();
    /* A later actor may read buffers that the sender has written. */
    if (!rk_uniform(place->may_write_inline))
        RK_ACQUIRE_POLLED(buffers_passed_on);
    if (rk_first_lane()) {
        rk_stage_inline(stage, lone.record);
        stage->events[0] = 0;
        stage->results[0] = lone.ran.result;
        rk_store_envelope(rk_staged_outputs(place, 0), lone.ran.output);
    }
    RK_WARP_SYNC(lone_staged);
    struct rk_batch_in_hand batch = { place,    &rk_block.inputs[rk_from_lane(0, lone.input)],
                                      stage,    lone.in,
                                      lone.out, rk_staged_outputs(place, 0),
                                      1,        offset,
                                      slot };
    struct rk_tally tally = rk_settle(batch, { lone.began, ended - lone.began });
    tally.bytes_out = rk_write_routes(rk_this_warp(), batch);
    RK_WARP_SYNC(lone_routed);
    if (rk_first_lane())
        rk_reserve_routed(batch);
    rk_converge();
    return tally;
}

/* For a lone message that has failed, or whose outputs do not go straight into one ring. It is the
 * record `offset` of its shard's round. */
RK_INLINE void rk_route_lone(struct rk_placement *place, const struct rk_lone_message &lone,
                             uint32_t piece, uint32_t offset)
{
    const uint32_t slot = piece % RK_PIECES;
    struct rk_tally tally = {};
    if (rk_can_fan_out(place, lone.ran.result)) {
        tally.handler_ns = rk_gpu_now() - lone.began;
        tally.processed = 1;
        tally.bytes_out = rk_fan_out(place, { lone.record, lone.ran.output, lone.ran.result },
                                     lone.out, offset, slot);
        RK_WARP_SYNC(lone_fanned_out);
        if (rk_first_lane() && rk_is_inline_traced(lone.record.mark))
            rk_note_span(&place->shard, rk_inline_send_time(), lone.began, tally.handler_ns, 0);
        rk_converge();
    } else {
        tally = rk_settle_lone(place, lone, slot, offset);
    }
    if (rk_first_lane()) {
        rk_write_note(&rk_block.notes[slot], RK_NOTE_ROUTED, lone.input, 1,
                      sizeof lone.record + lone.record.length, lone.row, lone.began, rk_gpu_now())
            ->tally = tally;
        rk_finish_lone_pieces(rk_block, piece + 1);
    }
    rk_converge();
}

#endif
