/* The short way for lone messages, in a block that has one lane shard between one ring from the
 * host and one receiver. One warp runs each instruction many cycles after the last, so a job that
 * is ready for anything costs several bus trips' worth of time. This polls in a tight loop, keeps
 * its positions in registers, and leaves all that is unusual to such a job. */
#ifndef RK_DEVICE_GPU_EXPRESS_CUH
#define RK_DEVICE_GPU_EXPRESS_CUH

#include "finish.cuh"
#include "lanes.cuh"

/* Statistics are published, and the lease is looked at, between two stints. */
enum : uint64_t { RK_STINT_NS = 500000 };

/* Two lanes of the window, which one input does not need. */
enum : uint32_t { RK_LANE_BURST = RK_LANE_WINDOW, RK_LANE_TIMER };

/* Thread 0, once a launch. */
RK_INLINE bool rk_block_suits_express(void)
{
    const struct rk_shard *shard = &rk_desk.shards->shard;
    const struct rk_route *route = rk_desk.routes;
    return rk_desk.plan->input_count == 1 && rk_desk.inputs->ring.copies_newest &&
           rk_desk.inputs->port == 0 && shard->kind == RK_KIND_LANE && shard->route_count == 1 &&
           rk_type_suits_express(shard->max_outputs, shard->out_sizes[0]) && !shard->buffers &&
           !shard->tiles && !rk_desk.shards->stage && route->ring.copies_newest && route->port == 0;
}

RK_INLINE bool rk_express_may_run(void)
{
    const struct rk_shard *shard = &rk_desk.shards->shard;
    return rk_desk.suits_express && !rk_desk.unsaved && rk_desk.choices_left && !shard->sweep &&
           !shard->ended && !shard->halted && !shard->attach_status &&
           shard->choice == rk_choice(0, false) &&
           (shard->attached || !rk_shard_has(shard, RK_CALL_attach));
}

struct rk_express {
    struct rk_gpu_shard *place;
    char *in, *out;
    rk_envelope *output;
    uint64_t next, tail;
    uint64_t *reply_word; /* this lane's, of the receiver's doorbell */
    uint32_t room, out_size, origin;
    bool answers, keyed;

    /* Thread 0's, of the message in hand. */
    uint64_t began, sent; /* the second is garbage unless it has one */
    struct rk_change change;
};

/* Thread 0. False if the key is new, and then nothing has happened. */
template <class Module>
RK_INLINE bool rk_express_run(struct rk_express &way, rk_envelope record, int32_t *result)
{
    struct rk_shard *shard = &way.place->shard;
    struct rk_call call;
    void *state = NULL;
    uint32_t row = 0;
    int64_t time = 0;
    way.began = rk_gpu_now();
    way.sent = rk_doorbell_pair(rk_desk.doorbell, RK_DOORBELL_WORDS - 2);
    if (record.mark & RK_HAS(RK_EXTRA_TIME))
        time = (int64_t)rk_doorbell_pair(rk_desk.doorbell,
                                         rk_doorbell_extra_word(record.mark, RK_EXTRA_TIME));
    if (way.keyed) {
        row = rk_table_find(&shard->table, record.key);
        if (row == RK_NO_ROW || !rk_row_is_live(rk_table_row(&shard->table, row)))
            return false;
        way.change = { row, rk_table_flag_change(&shard->table, row) };
        rk_row_touch(rk_table_row(&shard->table, row), time);
        state = rk_table_state(&shard->table, row);
    }
    rk_shard_begin_call(shard, 0, record, time, way.output, &call);
    call.local = rk_chip + way.place->local_offset;
    call.tiles = NULL;
    *way.output = { record.key, way.out_size, 0 };
    *result = Module::template run<RK_KIND_LANE, RK_CALLER_EXPRESS>(shard->type, 0, shard->params,
                                                                    state, way.in, way.out, &call);
    rk_shard_count_work(shard, call.operations, call.bytes);
    if (way.keyed && call.forget)
        rk_table_forget(&shard->table, row, false);
    return true;
}

/* `data` is this lane's word of the message's copy. A reply has the same extras, in the same words.
 * The copy goes first; the ring gets the record for a receiver that comes later. */
RK_INLINE void rk_express_reply(const struct rk_express &way, rk_envelope reply, uint32_t data)
{
    const uint32_t lane = threadIdx.x, at = 4 * (lane - RK_DOORBELL_DATA);
    const bool has_payload = lane >= RK_DOORBELL_DATA && at < reply.length;
    if (has_payload)
        data = *(const uint32_t *)(way.out + at);
    else if (lane == RK_DOORBELL_HEADER)
        data = reply.mark | RK_HEADER_WHOLE | reply.length << RK_HEADER_LENGTH_SHIFT;
    else if (lane < RK_DOORBELL_DATA)
        data = (uint32_t)(lane == RK_DOORBELL_KEY ? reply.key : reply.key >> 32);
    if (RK_COPY_LANES >> lane & 1)
        rk_store_relaxed(way.reply_word, rk_doorbell_word(way.tail, data));

    const struct rk_ring_view *ring = &rk_desk.routes->ring;
    if (has_payload)
        *(uint32_t *)(rk_payload(ring, way.tail) + at) = data;
    if (lane == 0)
        rk_write_envelope(ring, way.tail, reply);
    if (lane < RK_EXTRA_DEADLINE && (reply.mark & RK_HAS(lane)))
        *rk_extra_at(ring, lane, way.tail) =
            rk_doorbell_pair(rk_desk.doorbell, rk_doorbell_extra_word(reply.mark, lane));
}

/* Thread 0. Whatever goes to device memory starts before the fence, and so costs no time. */
RK_INLINE void rk_express_finish(const struct rk_launch &launch, const struct rk_express &way,
                                 rk_envelope record, uint32_t bytes_out)
{
    struct rk_shard *shard = &way.place->shard;
    struct rk_route *route = rk_desk.routes;
    uint64_t now = rk_desk.last_active = rk_gpu_now();
    uint32_t bucket = rk_meter_time(&shard->meter, now - way.began, 1);
    uint64_t *counted = &way.place->buckets[bucket], count = *counted;
    rk_desk.inputs->next = way.next;
    route->tail = way.tail;
    route->ordinal++;
    shard->steps++;
    shard->meter.processed++;
    shard->meter.fast++;
    shard->meter.busy_ns += now - way.began;
    shard->meter.bytes_in += sizeof record + record.length;
    shard->meter.bytes_out += bytes_out;
    rk_fence_for_host(); /* pairs with the acquire in rk_ring_visible(), and as in rk_announce() */
    rk_store_relaxed(route->ring.shown_index, way.tail);
    rk_return_credit(rk_desk.inputs);
    rk_store_relaxed(&shard->report->buckets[bucket], *counted = count + 1);
    rk_table_list_change(&shard->table, way.change.row, way.change.flags_before);
    rk_set_idle(launch, false);
    if ((record.mark & RK_HAS(RK_EXTRA_SENT)) && rk_is_traced(way.sent))
        rk_note_span(shard, way.sent, way.began, now - way.began, 0);
}

enum rk_express_outcome { RK_EXPRESS_DONE, RK_EXPRESS_REFUSED, RK_EXPRESS_HAS_RUN };

/* The message's copy is in the lanes' `data`, and in rk_desk.doorbell afterwards. */
template <class Module>
RK_INLINE enum rk_express_outcome rk_express_serve(const struct rk_launch &launch,
                                                   struct rk_express &way, uint32_t data)
{
    const uint32_t lane = threadIdx.x;
    if (lane < RK_DOORBELL_WORDS)
        rk_desk.doorbell[lane] = data;
    if (lane - RK_DOORBELL_DATA < RK_DOORBELL_BYTES / 4)
        ((uint32_t *)way.in)[lane - RK_DOORBELL_DATA] = data;
    __syncwarp();
    const rk_envelope record = rk_doorbell_envelope(rk_desk.doorbell);
    const uint32_t origin = (record.mark & RK_MARK_ORIGIN) >> RK_MARK_ORIGIN_SHIFT;
    if ((record.mark & (RK_MARK_KIND | RK_MARK_TURN | RK_HAS(RK_EXTRA_DEADLINE))) || !way.room ||
        (way.origin && way.origin != origin))
        return RK_EXPRESS_REFUSED;

    int32_t result = 0;
    bool has_run = rk_only(lane == 0) && rk_express_run<Module>(way, record, &result);
    __syncwarp();
    if (!__any_sync(RK_ALL_LANES, has_run))
        return RK_EXPRESS_REFUSED;
    result = __shfl_sync(RK_ALL_LANES, result, 0);
    rk_envelope reply = *way.output;
    const uint32_t answer = way.answers ? record.mark & RK_MARK_ANSWER : 0;
    const uint32_t fitting = RK_DOORBELL_BYTES - 8 * rk_extras_up_to(record.mark, RK_EXTRA_TIME);
    if (result == 1 ? reply.mark || reply.length > min(way.out_size, fitting) : result || answer) {
        if (rk_only(lane == 0)) {
            struct rk_shard *shard = &way.place->shard;
            rk_desk.express_result = rk_shard_settle(shard, result, way.output);
            rk_desk.handler_began = way.began;
            rk_desk.handler_ns = rk_gpu_now() - way.began;
            rk_table_list_change(&shard->table, way.change.row, way.change.flags_before);
        }
        return RK_EXPRESS_HAS_RUN;
    }

    reply.mark = (record.mark & RK_MARK_INHERITED) | answer;
    if (result)
        rk_express_reply(way, reply, data);
    way.next++;
    way.tail += result;
    way.room -= result;
    __syncwarp();
    if (rk_only(lane == 0))
        rk_express_finish(launch, way, record, result ? sizeof reply + reply.length : 0);
    return RK_EXPRESS_DONE;
}

/* In the job that follows RK_EXPRESS_HAS_RUN. Only thread 0 reads these before the next barrier. */
RK_INLINE void rk_adopt_result(const struct rk_job &job)
{
    if (!rk_only(threadIdx.x == 0))
        return;
    rk_desk.results[0] = rk_desk.express_result;
    if (rk_desk.express_result < 0 && job.place->shard.halts)
        rk_desk.first_failed = 0;
}

RK_INLINE struct rk_express rk_express_begin(void)
{
    const struct rk_route *route = rk_desk.routes;
    struct rk_express way = {};
    way.place = rk_desk.shards;
    way.in = rk_chip + rk_desk.plan->stage_offset;
    way.out = way.in + way.place->out_offset;
    way.output = (rk_envelope *)(way.in + way.place->outputs_offset);
    way.next = rk_desk.inputs->next;
    way.tail = route->tail;
    way.reply_word = route->ring.doorbell + threadIdx.x;
    way.room = rk_room(&route->ring, route->tail, route->consumed);
    way.out_size = way.place->shard.out_sizes[0];
    way.origin = route->origin;
    way.answers = route->answers;
    way.keyed = way.place->shard.table.index;
    way.change.flags_before = UINT32_MAX;
    return way;
}

/* The first poll of a stint heeds the signals, whose barrier stands between us and its start. */
RK_INLINE void rk_express_end(const struct rk_express &way, bool has_served, uint64_t index)
{
    struct rk_job job = {};
    job.place = way.place;
    job.input = rk_desk.inputs;
    if (rk_only(threadIdx.x == 0)) {
        job.input->index = index;
        if (has_served)
            rk_refresh_room(rk_desk.routes, rk_desk.routes->ring.capacity / 2 + 1);
    }
    if (has_served)
        rk_write_report(job);
}

/* One stint, in the place of rk_poll() and with its results. `has_run` says that the handler has
 * seen the copy already, and that only its outputs are left to a job. */
template <class Module>
RK_INLINE uint32_t rk_poll_express(const struct rk_launch &launch, bool *copy_is_next,
                                   bool *has_run)
{
    const uint32_t lane = threadIdx.x;
    const uint64_t until =
        rk_gpu_now() + RK_MIN(RK_MIN(launch.idle_ns, launch.lease_ns), RK_STINT_NS);
    const uint64_t *doorbell = rk_desk.inputs->ring.doorbell;
    const uint64_t *address = lane < RK_DOORBELL_WORDS ? doorbell + lane
                              : lane == RK_LANE_BURST  ? doorbell
                                                       : rk_signal_address(launch);
    struct rk_express way = rk_express_begin();
    enum rk_express_outcome outcome = RK_EXPRESS_DONE;
    uint64_t word, heeded = UINT64_MAX;
    bool has_served = false, has_work = false;
    for (bool goes_on = true; goes_on;) {
        bool late = lane == RK_LANE_TIMER && (int64_t)(rk_gpu_now() - until) >= 0;
        word = address ? rk_load_acquire(address) : 0; /* pairs as in rk_poll() */
        uint32_t news = __ballot_sync(
            RK_ALL_LANES, RK_COPY_LANES >> lane & 1 ? rk_is_part_of_copy(word, way.next)
                          : lane <= RK_LANE_BURST
                              ? rk_records_between(way.next, word) > (lane == RK_LANE_BURST)
                              : late || (lane >= RK_LANE_CONTROL && word != heeded));
        if ((news & (RK_COPY_LANES | 1u << RK_LANE_BURST)) == RK_COPY_LANES) {
            outcome = rk_express_serve<Module>(launch, way, (uint32_t)word);
            has_work = outcome != RK_EXPRESS_DONE;
            has_served |= !has_work;
        } else {
            has_work = news & (1u << RK_DOORBELL_INDEX);
        }
        goes_on = !has_work && !(news & 1u << RK_LANE_TIMER) && (way.room || !has_served);
        if (news >> RK_LANE_CONTROL) {
            goes_on &= !rk_heed_signals(launch, word);
            heeded = word;
        }
    }
    *copy_is_next = outcome != RK_EXPRESS_DONE;
    *has_run = outcome == RK_EXPRESS_HAS_RUN;
    rk_express_end(way, has_served, *has_run ? way.next : word);
    return has_work ? 0 : RK_NO_INPUT;
}

#endif
