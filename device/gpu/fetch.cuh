/* Bringing a batch from its ring to the desk and the stage. Handlers see only that copy, so no
 * pointer of theirs can lead the compiler to read a reused slot through a cache. */
#ifndef RK_DEVICE_GPU_FETCH_CUH
#define RK_DEVICE_GPU_FETCH_CUH

#include "desk.cuh"

enum : uint32_t { RK_LOADS_IN_FLIGHT = RK_GPU_FETCH_BYTES / RK_GPU_BATCH / 16 };

/* One bus trip: every load is issued before any is used. Returns how far the crew got.
 * `to` and `from` are aligned to 16 bytes, and `bytes` is a multiple of 16. */
RK_INLINE uint32_t rk_fetch_round(uint32_t crew, char *to, const char *from, uint32_t done,
                                  uint32_t bytes)
{
    ulonglong2 values[RK_LOADS_IN_FLIGHT];
#pragma unroll
    for (uint32_t load = 0; load < RK_LOADS_IN_FLIGHT; load++) {
        uint32_t at = done + 16 * (load * crew + threadIdx.x);
        values[load] = at < bytes ? rk_load_slot16(from + at) : ulonglong2{};
    }
#pragma unroll
    for (uint32_t load = 0; load < RK_LOADS_IN_FLIGHT; load++) {
        uint32_t at = done + 16 * (load * crew + threadIdx.x);
        if (at < bytes)
            *(ulonglong2 *)(to + at) = values[load];
    }
    return min(bytes, done + 16 * RK_LOADS_IN_FLIGHT * crew);
}

RK_INLINE uint32_t rk_fetch_rest(uint32_t crew, char *to, const char *from, uint32_t done,
                                 uint32_t bytes)
{
#pragma unroll 1
    while (done < bytes)
        done = rk_fetch_round(crew, to, from, done, bytes);
    return done;
}

RK_INLINE void rk_fetch_from_doorbell(const struct rk_job &job)
{
    const uint32_t *data = rk_desk.doorbell;
    uint32_t thread = threadIdx.x;
    if (thread < RK_DOORBELL_BYTES / 4)
        ((uint32_t *)job.stage)[thread] = data[RK_DOORBELL_DATA + thread];
    if (!rk_only(thread == 0))
        return;
    rk_envelope record = rk_desk.envelopes[0] = rk_doorbell_envelope(data);
#pragma unroll
    for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
        if (record.mark & RK_HAS(extra))
            rk_desk.extras[extra][0] =
                rk_doorbell_pair(data, rk_doorbell_extra_word(record.mark, extra));
    job.place->shard.meter.bytes_in += sizeof record + rk_payload_length(record);
}

/* Envelopes, extras and payloads come in one trip. Only a message beyond that trip's 16 KiB, and
 * the first use of an extra, take more. */
RK_INLINE void rk_fetch_from_ring(const struct rk_job &job)
{
    const struct rk_ring_view *ring = &job.input->ring;
    uint32_t thread = threadIdx.x, expected = job.input->extras;
    uint64_t position = job.input->next + thread;
    const char *from = rk_payload(ring, job.input->next);
    char *to = rk_staged_in(job, 0);

    /* The ragged ends go byte by byte: the bytes beside them may be the producer's just now. */
    uint32_t bytes = job.count * ring->stride;
    uint32_t head = min(bytes, (uint32_t)(0 - (uintptr_t)from) % 16), tail = (bytes - head) % 16;
    uint32_t body = bytes - head - tail;
    uint32_t ragged_at = thread < head ? thread : thread + body;
    uint32_t ragged = thread < head + tail ? rk_load_slot1(from + ragged_at) : 0;

    ulonglong2 envelope = {};
    uint64_t extras[RK_EXTRA_COUNT] = {};
    if (thread < job.count) {
        envelope = rk_load_slot16(ring->envelopes + rk_slot(ring, position));
#pragma unroll
        for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
            if (expected & RK_HAS(extra))
                extras[extra] = rk_load_relaxed(rk_extra_at(ring, extra, position));
    }
    uint32_t done = rk_fetch_round(job.crew, to + head, from + head, 0, body);

    if (thread < head + tail)
        to[ragged_at] = (char)ragged;
    if (thread < job.count) {
        uint32_t mark = (uint32_t)(envelope.y >> 32);
        *(ulonglong2 *)&rk_desk.envelopes[thread] = envelope;
        if (mark & RK_MARK_EXTRAS & ~expected)
            atomicOr(&rk_desk.extras_met, mark & RK_MARK_EXTRAS);
#pragma unroll
        for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
            if (mark & RK_HAS(extra))
                rk_desk.extras[extra][thread] =
                    expected & RK_HAS(extra) ? extras[extra]
                                             : rk_load_relaxed(rk_extra_at(ring, extra, position));
    }
    if (done < body) {
        rk_crew_sync(job.crew);
        uint32_t needed =
            bytes - ring->stride + rk_payload_length(rk_desk.envelopes[job.count - 1]);
        done = rk_fetch_rest(job.crew, to + head, from + head, done,
                             min(body, RK_ROUND_UP(needed, 16)));
    }
    if (rk_only(thread == 0) && ring->medium == RK_RING_TO_GPU)
        job.place->shard.meter.bytes_in += job.count * sizeof(rk_envelope) + head + done + tail;
}

/* Each thread decides what becomes of the record that it fetched, and whether the batch must end
 * at it. A team looks at a deadline only when that message is the next to run. */
RK_INLINE void rk_admit(const struct rk_job &job)
{
    const struct rk_shard *shard = &job.place->shard;
    uint32_t thread = threadIdx.x;
    if (thread >= job.count)
        return;
    rk_envelope record = rk_desk.envelopes[thread];
    bool has_deadline = record.mark & RK_HAS(RK_EXTRA_DEADLINE);
    bool expired = has_deadline && (int64_t)(rk_gpu_now() + rk_desk.clock_offset) >
                                       (int64_t)rk_desk.extras[RK_EXTRA_DEADLINE][thread];
    rk_desk.events[thread] =
        rk_shard_admit(shard, job.input->port, record, expired, &rk_desk.results[thread]);
    if (expired)
        atomicMin(&rk_desk.first_expired, thread);
    if ((record.mark & RK_MARK_KIND) >= RK_RECORD_END ||
        (shard->kind == RK_KIND_TEAM && has_deadline && !expired && thread > 0))
        atomicMin(&rk_desk.cut, thread);
    else if (job.input->turn_step && (record.mark & RK_MARK_TURN))
        atomicMin(&rk_desk.cut, thread + 1);
}

/* Sweeps and attaches go the way of messages, under envelopes made here. */
RK_INLINE void rk_invent_inputs(const struct rk_job &job)
{
    struct rk_shard *shard = &job.place->shard;
    uint32_t thread = threadIdx.x, event = RK_CALL_attach;
    if (thread >= job.count)
        return;
    rk_envelope input = {};
    if (job.kind == RK_JOB_SWEEP)
        event = rk_shard_sweep_event(shard, shard->sweep_row + thread, &input);
    rk_desk.envelopes[thread] = input;
    rk_desk.extras[RK_EXTRA_TIME][thread] = (uint64_t)shard->tick_time;
    rk_desk.events[thread] = event;
    rk_desk.results[thread] = 0;
}

/* Returns how many records to run; 0 for a batch of messages means that the first one steers.
 * Either all of them have expired or none has, so that one choice describes the batch. */
RK_INLINE uint32_t rk_fetch(const struct rk_job &job)
{
    if (job.kind != RK_JOB_MESSAGES) {
        rk_invent_inputs(job);
    } else {
        if (job.from_doorbell)
            rk_fetch_from_doorbell(job);
        else
            rk_fetch_from_ring(job);
        rk_admit(job);
    }
    if (rk_only(threadIdx.x == 0) && !job.has_run) /* before the barrier, so before any handler */
        rk_desk.handler_began = rk_gpu_now();
    rk_crew_sync(job.crew);
    uint32_t count = rk_desk.cut;
    if (rk_desk.first_expired > 0)
        return min(count, rk_desk.first_expired);
    if (threadIdx.x < count && rk_desk.events[threadIdx.x] != RK_SKIP_DROPPED)
        atomicMin(&rk_desk.first_unexpired, threadIdx.x);
    rk_crew_sync(job.crew);
    return min(count, rk_desk.first_unexpired);
}

#endif
