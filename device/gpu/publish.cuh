/* Writing a batch's outputs into the shard's routes. Only the doorbell's copy of a lone small
 * record counts at once; the rest waits for rk_announce(). */
#ifndef RK_DEVICE_GPU_PUBLISH_CUH
#define RK_DEVICE_GPU_PUBLISH_CUH

#include "desk.cuh"

/* Up to this size whole slots are copied, all at once; larger ones go singly, by their length. */
enum : uint32_t { RK_WHOLE_SLOT_BYTES = 512 };

/* The thread that holds the record. */
RK_INLINE void rk_compose_copy(rk_envelope record, uint32_t message)
{
    uint32_t *data = rk_desk.doorbell;
    data[RK_DOORBELL_HEADER] = rk_doorbell_header(record);
    if (rk_desk.choices && data[RK_DOORBELL_HEADER])
        data[RK_DOORBELL_HEADER] |= RK_HEADER_CHOICES;
    data[RK_DOORBELL_KEY] = (uint32_t)record.key;
    data[RK_DOORBELL_KEY + 1] = (uint32_t)(record.key >> 32);
#pragma unroll
    for (int extra = 0; extra < RK_EXTRA_DEADLINE; extra++)
        if (record.mark & RK_HAS(extra)) {
            uint32_t word = rk_doorbell_extra_word(record.mark, extra);
            data[word] = (uint32_t)rk_desk.extras[extra][message];
            data[word + 1] = (uint32_t)(rk_desk.extras[extra][message] >> 32);
        }
}

/* One coalesced store, with no fence: each word carries its own tag. Without `whole` it only
 * renews the tags. */
RK_INLINE void rk_write_copy(const struct rk_job &job, const struct rk_ring_view *ring,
                             uint64_t position, bool whole)
{
    uint32_t word = threadIdx.x, data = 0;
    if (word == RK_DOORBELL_CHOICES && whole && rk_desk.choices)
        rk_store_relaxed(ring->doorbell + word,
                         rk_doorbell_word(position, (uint32_t)rk_desk.choices));
    if (word == RK_DOORBELL_INDEX || word >= RK_DOORBELL_WORDS)
        return;
    if (whole && rk_desk.doorbell[RK_DOORBELL_HEADER]) {
        uint32_t first = 4 * (word - RK_DOORBELL_DATA), length = rk_desk.publish.lengths[0];
        const char *payload = rk_staged_out(job, rk_desk.publish.sources[0]);
        if (word < RK_DOORBELL_DATA || first >= length)
            data = rk_desk.doorbell[word];
        else
            for (uint32_t at = first; at < min(first + 4, length); at++)
                data |= (uint32_t)(unsigned char)payload[at] << 8 * (at - first);
    }
    rk_store_relaxed(ring->doorbell + word, rk_doorbell_word(position, data));
}

/* Returns the bytes written. */
RK_INLINE uint64_t rk_write_payloads(const struct rk_job &job, const struct rk_ring_view *ring,
                                     uint64_t tail, uint32_t records)
{
    uint32_t width = rk_access_width(ring->stride | job.place->shard.out_sizes[0]);
    if (ring->stride <= RK_WHOLE_SLOT_BYTES) {
        uint32_t units = ring->stride / width;
#pragma unroll 1
        for (uint32_t unit = threadIdx.x; unit < records * units; unit += job.crew) {
            uint32_t record = unit / units, at = (unit - record * units) * width;
            rk_copy_unit(rk_payload(ring, tail + record) + at,
                         rk_staged_out(job, rk_desk.publish.sources[record]) + at, width);
        }
        return records * ring->stride;
    }
    uint64_t bytes = 0;
#pragma unroll 1
    for (uint32_t record = 0; record < records; record++) {
        char *to = rk_payload(ring, tail + record);
        const char *from = rk_staged_out(job, rk_desk.publish.sources[record]);
        uint32_t length = rk_desk.publish.lengths[record];
#pragma unroll 1
        for (uint32_t at = threadIdx.x * width; at < length; at += job.crew * width)
            rk_copy_unit(to + at, from + at, width);
        bytes += length;
    }
    return bytes;
}

RK_INLINE void rk_write_envelope(const struct rk_ring_view *ring, uint64_t position,
                                 rk_envelope record)
{
    uint64_t mark = record.mark | rk_lap_stamp(ring, position);
    *(ulonglong2 *)&ring->envelopes[rk_slot(ring, position)] = { record.key,
                                                                 mark << 32 | record.length };
}

/* Each thread takes one possible output; those that the route wants close ranks. */
RK_INLINE void rk_publish_route(const struct rk_job &job, struct rk_route *route, uint32_t count)
{
    const struct rk_ring_view *ring = &route->ring;
    uint32_t max_outputs = job.place->shard.max_outputs, possible = count * max_outputs;
    uint32_t chunk = min(job.crew, (uint32_t)RK_GPU_BATCH);
    uint64_t tail = route->tail, bytes = 0;
#pragma unroll 1
    for (uint32_t first = 0; first < possible; first += chunk) {
        uint32_t output = first + threadIdx.x, records;
        uint32_t message = max_outputs == 1 ? output : output / max_outputs;
        rk_envelope record;
        bool taken = threadIdx.x < chunk && output < possible;
        if (taken) {
            struct rk_outcome outcome = { rk_desk.envelopes[message], rk_desk.results[message],
                                          rk_staged_outputs(job, message),
                                          route->ordinal + message };
            taken = rk_route_record(route, &outcome, output - message * max_outputs, &record);
        }
        uint32_t rank = rk_crew_rank(job.crew, taken, &records);
        if (records == 0)
            continue;

        /* A handler may have written the program's buffers, which only a fence would publish. */
        bool lone = ring->copies_newest && records == 1 && !job.place->shard.buffers;
        if (taken) {
            rk_desk.publish.sources[rank] = output;
            rk_desk.publish.lengths[rank] = rk_payload_length(record);
            if (lone)
                rk_compose_copy(record, message);
        }
        rk_crew_sync(job.crew);
        if (ring->copies_newest)
            rk_write_copy(job, ring, tail, lone);

        if (taken) {
            rk_write_envelope(ring, tail + rank, record);
#pragma unroll
            for (int extra = 0; extra < RK_EXTRA_DEADLINE; extra++)
                if (record.mark & RK_HAS(extra))
                    *rk_extra_at(ring, extra, tail + rank) = rk_desk.extras[extra][message];
            if (record.mark & RK_MARK_KIND)
                atomicAdd((unsigned long long *)&route->controls, 1);
        }
        bytes += records * sizeof record + rk_write_payloads(job, ring, tail, records);
        tail += records;
    }
    rk_crew_sync(job.crew);
    if (rk_only(threadIdx.x == 0)) {
        route->tail = tail;
        route->ordinal += count;
        if (ring->medium == RK_RING_FROM_GPU)
            job.place->shard.meter.bytes_out += bytes;
    }
}

#endif
