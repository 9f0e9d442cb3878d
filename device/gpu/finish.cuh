/* What the first warp does once the crew has written a batch: indices, then statistics, then
 * credits. All of it is off the path of a lone reply. */
#ifndef RK_DEVICE_GPU_FINISH_CUH
#define RK_DEVICE_GPU_FINISH_CUH

#include "poll.cuh"
#include "publish.cuh"

/* Thread 0. The fences also release the reads of the input, for rk_return_credit(). Neighbours on
 * the GPU hear first, as they need not wait for the slow one. */
RK_INLINE void rk_announce(const struct rk_gpu_shard *place, bool owes_host)
{
    const struct rk_route *routes = rk_routes_of(place);
    bool owes_gpu = false;
#pragma unroll 1
    for (uint32_t at = 0; at < place->shard.route_count; at++) {
        owes_gpu |= routes[at].ring.medium == RK_RING_ON_GPU;
        owes_host |= routes[at].ring.medium == RK_RING_FROM_GPU;
    }
    if (owes_gpu || !owes_host)
        rk_fence_for_gpu(); /* pairs with the acquire in rk_poll() */
#pragma unroll 1
    for (uint32_t at = 0; at < place->shard.route_count; at++)
        if (routes[at].ring.medium == RK_RING_ON_GPU)
            rk_store_relaxed(routes[at].ring.doorbell, routes[at].tail);
    if (owes_host)
        rk_fence_for_host(); /* pairs with the acquire in rk_ring_visible() */
#pragma unroll 1
    for (uint32_t at = 0; at < place->shard.route_count; at++) {
        if (routes[at].controls)
            rk_store_relaxed(routes[at].ring.controls, routes[at].controls);
        rk_store_relaxed(routes[at].ring.shown_index, routes[at].tail);
    }
}

/* Thread 0, after rk_announce(). Pairs with the acquire in rk_ring_room() or rk_refresh_room(). */
RK_INLINE void rk_return_credit(const struct rk_input *input)
{
    rk_store_relaxed(input->ring.consumed, input->next);
    if (input->ring.medium == RK_RING_ON_GPU)
        rk_store_relaxed(input->ring.shown_consumed, input->next);
}

RK_INLINE void rk_record_time(struct rk_gpu_shard *place, uint64_t ns, uint32_t messages)
{
    uint32_t bucket = rk_meter_time(&place->shard.meter, ns, messages);
    rk_store_relaxed(&place->shard.report->buckets[bucket], place->buckets[bucket] += messages);
}

/* `dead` has a bit for each message from `first` on. Thread 0 knows where the batch is `staged`. */
RK_INLINE void rk_post_letters(const struct rk_job &job, uint32_t first, uint32_t dead,
                               const char *staged)
{
    struct rk_letters *letters = &job.place->shard.letters;
    const uint32_t stride = job.input->ring.stride, width = rk_access_width(stride);
    bool posted = false;
    staged = (const char *)__shfl_sync(RK_ALL_LANES, (unsigned long long)staged, 0);
    if (rk_only(threadIdx.x == 0))
        rk_letters_refresh(letters);
#pragma unroll 1
    for (; dead; dead &= dead - 1) {
        uint32_t at = first + __ffs(dead) - 1;
        rk_envelope record = rk_desk.envelopes[at];
        record.length = record.mark & RK_MARK_KIND ? rk_desk.refused_length : record.length;
        struct rk_letter *letter = NULL;
        if (rk_only(threadIdx.x == 0) && (letter = rk_letters_add(letters)))
            rk_letter_fill(letter, record, job.input->port, rk_desk.results[at],
                           rk_desk.extras[RK_EXTRA_TAG][at], rk_desk.extras[RK_EXTRA_TIME][at]);
        letter = (struct rk_letter *)__shfl_sync(RK_ALL_LANES, (unsigned long long)letter, 0);
        posted = posted || letter;
#pragma unroll 1
        for (uint32_t byte = threadIdx.x * width; letter && byte < record.length;
             byte += RK_WARP * width)
            rk_copy_unit((char *)(letter + 1) + byte, staged + (size_t)at * stride + byte, width);
    }
    __syncwarp();
    if (!rk_only(threadIdx.x == 0 && posted))
        return;
    rk_fence_for_host(); /* pairs with the acquire in rk_member_letters_posted() */
    rk_store_relaxed(&letters->box->posted, rk_letters_word(letters));
}

RK_INLINE void rk_count_batch(const struct rk_job &job, uint32_t count, const char *staged)
{
    struct rk_meter *meter = &job.place->shard.meter;
    bool messages = job.kind == RK_JOB_MESSAGES, team = job.place->shard.kind == RK_KIND_TEAM;
    uint32_t timed = 0;
#pragma unroll 1
    for (uint32_t first = 0; first < count; first += RK_WARP) {
        uint32_t at = first + threadIdx.x;
        uint32_t event = at < count ? rk_desk.events[at] : (uint32_t)RK_SKIP_UNCOUNTED;
        bool ran = event < RK_CALL_COUNT;
        uint32_t failed = __ballot_sync(RK_ALL_LANES, event == RK_SKIP_FAILED ||
                                                          (ran && rk_desk.results[at] < 0));
        uint32_t dropped = __ballot_sync(RK_ALL_LANES, event == RK_SKIP_DROPPED);
        uint32_t processed = __ballot_sync(RK_ALL_LANES, ran) & ~failed;
        uint32_t traced = __ballot_sync(RK_ALL_LANES, ran && !team && rk_message_is_traced(at));
        if (messages && (failed | dropped))
            rk_post_letters(job, first, failed | dropped, staged);
        if (!rk_only(threadIdx.x == 0))
            continue;
        if (failed)
            meter->last_error = 0u - (uint32_t)rk_desk.results[first + 31 - __clz(failed)];
        if (!messages)
            continue;
        meter->failed += __popc(failed);
        if (dropped) /* a batch's drops have one cause */
            rk_shard_count_drops(&job.place->shard, __popc(dropped), rk_desk.results[first]);
        for (; traced; traced &= traced - 1)
            rk_note_span(&job.place->shard,
                         rk_desk.extras[RK_EXTRA_SENT][first + __ffs(traced) - 1],
                         rk_desk.handler_began, rk_desk.handler_ns, 0);
        meter->processed += __popc(processed);
        timed += team ? 0 : __popc(processed);
        for (; team && processed; processed &= processed - 1)
            rk_record_time(job.place, rk_desk.team_ns[__ffs(processed) - 1], 1);
    }
    if (timed) /* lanes run side by side, so each took as long as the batch */
        rk_record_time(job.place, rk_desk.handler_ns, timed);
}

RK_INLINE void rk_write_report(const struct rk_job &job)
{
    struct rk_shard *shard = &job.place->shard;
    if (rk_only(threadIdx.x == 0)) {
        const struct rk_route *route = rk_routes_of(job.place);
        shard->meter.batches++;
        rk_shard_compose_report(
            shard, rk_records_between(job.input->next, job.input->index),
            shard->route_count ? rk_records_between(route->consumed, route->tail) : 0,
            rk_desk.report);
    }
    __syncwarp();
    if (threadIdx.x < RK_REPORT_WORDS)
        rk_store_relaxed(&shard->report->words[threadIdx.x], rk_desk.report[threadIdx.x]);
    __syncwarp();
}

/* Thread 0. A sweep holds back the credit for the record that began it, so that whoever waits for
 * that record waits for the sweep. */
RK_INLINE void rk_close_sweep(struct rk_gpu_shard *place)
{
    struct rk_shard *shard = &place->shard;
#pragma unroll 1
    for (uint32_t at = 0; shard->ended && at < shard->route_count; at++) {
        struct rk_route *route = rk_routes_of(place) + at;
        rk_write_envelope(&route->ring, route->tail++, { 0, 0, RK_RECORD_END });
        route->controls++;
    }
    rk_announce(place, true);
    shard->sweep = RK_SWEEP_NONE;
#pragma unroll 1
    for (uint32_t at = 0; at < shard->input_count; at++)
        rk_return_credit(&rk_desk.inputs[place->first_input + at]);
}

/* Thread 0: moves past the `count` records that the job dealt with. */
RK_INLINE void rk_advance(const struct rk_job &job, uint32_t count)
{
    struct rk_shard *shard = &job.place->shard;
    if (rk_desk.first_failed < count)
        shard->halted = 0u - (uint32_t)rk_desk.results[rk_desk.first_failed];
    shard->steps += job.kind == RK_JOB_MESSAGES ? max(count, 1) : 0;
    if (job.kind == RK_JOB_ATTACH) {
        shard->attached = true;
        shard->attach_status = min(rk_desk.results[0], 0);
    } else if (job.kind == RK_JOB_SWEEP) {
        shard->sweep_row += count;
        shard->ended =
            shard->sweep == RK_SWEEP_END && shard->sweep_row == shard->sweep_end && !shard->halted;
    } else if (count) {
        job.input->next += count;
        job.input->extras |= rk_desk.extras_met;
        if (rk_desk.envelopes[count - 1].mark & RK_MARK_TURN)
            rk_pass_turn(job.input);
    } else if ((rk_desk.envelopes[0].mark & RK_MARK_KIND) >= RK_RECORD_END) {
        rk_shard_steer(shard, job.input, rk_desk.envelopes[0]);
    }
}

/* Thread 0. In the order of their messages, as on a CPU. */
RK_INLINE void rk_retire_rows(const struct rk_job &job)
{
#pragma unroll 1
    for (uint32_t word = 0; 32 * word < job.count; word++)
        for (uint32_t &left = rk_desk.forgetters[word]; left; left &= left - 1)
            rk_table_retire(&job.place->shard.table, rk_desk.forgotten[32 * word + __ffs(left) - 1],
                            job.kind == RK_JOB_SWEEP);
}

RK_INLINE void rk_finish(const struct rk_job &job, uint32_t count)
{
    struct rk_shard *shard = &job.place->shard;
    const char *staged = NULL;
    if (rk_only(threadIdx.x == 0)) {
        staged = rk_staged_in(job, 0);
        rk_advance(job, count);
        rk_announce(job.place, job.input->ring.medium == RK_RING_TO_GPU);
    }
    rk_count_batch(job, count, staged);
    if (rk_only(threadIdx.x == 0)) {
        rk_desk.last_active = rk_gpu_now();
        shard->meter.busy_ns += rk_desk.last_active - rk_desk.job_began;
    }
    /* The barrier after the handlers has ordered their atomics before these loads. */
    if (shard->tiles && threadIdx.x < RK_ALL_TILE_WORDS)
        rk_store_relaxed(&shard->report->tiles[threadIdx.x],
                         rk_load_relaxed(&shard->tiles[threadIdx.x]));
    rk_write_report(job);
    if (!rk_only(threadIdx.x == 0))
        return;

    rk_retire_rows(job);
    if (!shard->sweep)
        rk_return_credit(job.input);
    else if (job.kind == RK_JOB_SWEEP && shard->sweep_row == shard->sweep_end && !shard->halted)
        rk_close_sweep(job.place);
#pragma unroll 1
    for (uint32_t at = 0; at < shard->route_count; at++) { /* now, rather than on the next path */
        struct rk_route *route = rk_routes_of(job.place) + at;
        rk_refresh_room(route, max(route->ring.capacity / 2, shard->max_outputs));
    }
}

#endif
