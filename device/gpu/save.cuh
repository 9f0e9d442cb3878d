/* A block's share of a checkpoint, its log of choices, and its sign of life. */
#ifndef RK_DEVICE_GPU_SAVE_CUH
#define RK_DEVICE_GPU_SAVE_CUH

#include "desk.cuh"

enum : uint64_t { RK_BEAT_NS = 1000000 };

/* Thread 0. */
RK_INLINE void rk_beat(const struct rk_launch &launch, uint64_t now)
{
    if (now - rk_desk.last_beat < RK_BEAT_NS)
        return;
    rk_desk.last_beat = now;
    rk_store_relaxed(&launch.beats[blockIdx.x], now | 1);
}

/* Thread 0, after the fetch. `known` counts the choices of other shards that this batch may follow
 * from. A fence for the host covers the entry; a reply that goes without one names the count. */
RK_INLINE void rk_log_choice(const struct rk_launch &launch, const struct rk_job &job,
                             uint64_t known)
{
    struct rk_shard *shard = &job.place->shard;
    uint32_t choice = rk_choice((uint32_t)(job.input - rk_desk.inputs) - job.place->first_input,
                                rk_desk.events[0] == RK_SKIP_DROPPED);
    if (job.kind == RK_JOB_MESSAGES && choice != shard->choice && launch.choice_log) {
        uint64_t number = atomicAdd_system((unsigned long long *)&launch.grid->choices, 1);
        uint64_t *entry = rk_choice_entry(launch.choice_log, number);
        rk_store_relaxed(entry, rk_doorbell_word(number, shard->steps));
        rk_store_relaxed(entry + 1, rk_doorbell_word(number, job.place->first_choice + choice));
        shard->choice = choice;
        rk_desk.choices_left--;
        known = number + 1;
    }
    rk_desk.choices = known;
}

/* Thread 0. One block passes the host's request on to those that do not poll the host. */
RK_INLINE void rk_begin_epoch(const struct rk_launch &launch)
{
    rk_desk.epoch++;
    rk_desk.choices_left = launch.choice_quota;
    rk_desk.unsaved = true;
    rk_desk.next_to_save = 0;
    if (!rk_desk.plan->tells_epochs)
        return;
    rk_fence_for_gpu(); /* pairs with the acquire in rk_poll(): the host has read the last saves */
    rk_store_relaxed(&launch.grid->epoch, rk_desk.epoch);
}

/* A producer saves the records that it knows to be unread. If we saved first, we could read on, and
 * it would leave out some that we need. */
RK_INLINE bool rk_producers_have_saved(const struct rk_gpu_shard *place)
{
#pragma unroll 1
    for (uint32_t at = 0; at < place->shard.input_count; at++) {
        const struct rk_input *input = &rk_desk.inputs[place->first_input + at];
        if (input->awaits_save &&
            rk_load_relaxed(input->ring.doorbell + RK_DOORBELL_SAVED) != rk_desk.epoch)
            return false;
    }
    return true;
}

/* Thread 0. Relaxed: each credit that the save went by was acquired before this. */
RK_INLINE void rk_sign_save(struct rk_gpu_shard *place, bool changed)
{
    place->shard.saved_epoch = rk_desk.epoch;
#pragma unroll 1
    for (uint32_t at = 0; at < place->shard.route_count; at++) {
        const struct rk_ring_view *ring = &rk_routes_of(place)[at].ring;
        if (ring->medium == RK_RING_ON_GPU)
            rk_store_relaxed(ring->doorbell + RK_DOORBELL_SAVED, rk_desk.epoch);
    }
    if (changed)
        rk_fence_for_host(); /* pairs with the acquire in all_have_saved() */
    rk_store_relaxed(&place->saved->receipt, rk_receipt(rk_desk.epoch, changed));
}

/* Thread 0. Goes once round the shards, and stops at one that has something to write. */
RK_INLINE bool rk_plan_save(void)
{
    const uint32_t shards = rk_desk.plan->shard_count;
    bool unsaved = false;
#pragma unroll 1
    for (uint32_t left = shards; left; left--) {
        struct rk_gpu_shard *place = &rk_desk.shards[rk_desk.next_to_save];
        rk_desk.next_to_save = rk_desk.next_to_save + 1 < shards ? rk_desk.next_to_save + 1 : 0;
        if (place->shard.saved_epoch == rk_desk.epoch)
            continue;
        if (!rk_producers_have_saved(place)) {
            unsaved = true;
        } else if (!rk_shard_has_changed(&place->shard)) {
            rk_sign_save(place, false);
        } else {
#pragma unroll 1
            for (uint32_t at = 0; at < place->shard.route_count; at++)
                if (rk_routes_of(place)[at].ring.medium == RK_RING_ON_GPU)
                    rk_refresh_room(rk_routes_of(place) + at, UINT32_MAX);
            rk_desk.job.place = place;
            rk_desk.job.kind = RK_JOB_SAVE;
            rk_desk.job.crew = blockDim.x;
            return true;
        }
    }
    rk_desk.unsaved = unsaved;
    return false;
}

/* `width` divides the size and both addresses. */
RK_INLINE void rk_block_copy(void *to, const void *from, size_t bytes, uint32_t width)
{
#pragma unroll 1
    for (size_t at = threadIdx.x * width; at < bytes; at += blockDim.x * width)
        rk_copy_unit((char *)to + at, (const char *)from + at, width);
}

/* Threads share a row, or several short rows, so that their stores join up on the bus. */
RK_INLINE void rk_save_rows(const struct rk_launch &launch, const struct rk_table *table,
                            const struct rk_delta &delta)
{
    const uint32_t size = (uint32_t)table->row_size, width = rk_access_width(size);
    const uint32_t span = min(size / width, blockDim.x), abreast = blockDim.x / span;
#pragma unroll 1
    for (uint32_t at = threadIdx.x / span; threadIdx.x < span * abreast && at < table->changed;
         at += abreast) {
        uint32_t row = table->changed_rows[at];
        if (threadIdx.x % span == 0) {
            delta.row_numbers[at] = row;
            atomicAnd(&table->changed_bits[row / 32], 0);
        }
#pragma unroll 1
        for (uint32_t byte = threadIdx.x % span * width; byte < size; byte += span * width)
            rk_copy_unit(delta.rows + (size_t)at * size + byte,
                         (const char *)rk_table_row(table, row) + byte, width);
        if (rk_only(threadIdx.x == 0))
            rk_beat(launch, rk_gpu_now());
    }
    uint32_t listed_from = table->capacity - table->listed;
    rk_block_copy(delta.free_rows + table->least_freed, table->free_rows + table->least_freed,
                  4 * (size_t)(table->freed - table->least_freed), 4);
    rk_block_copy(delta.free_rows + listed_from, table->free_rows + listed_from,
                  4 * (size_t)(table->listed - table->least_listed), 4);
}

/* A ring in device memory has a twin in host memory, in which its positions are shown. */
RK_INLINE void rk_save_unread(const struct rk_route *route)
{
    const struct rk_ring_view *ring = &route->ring;
    const ptrdiff_t to_twin = (char *)ring->shown_index - (char *)ring->doorbell;
#pragma unroll 1
    for (uint64_t from = route->consumed; rk_records_between(from, route->tail);) {
        size_t count = min(rk_records_between(from, route->tail), rk_slots_to_wrap(ring, from));
#pragma unroll 1
        for (int part = -2; part < RK_EXTRA_DEADLINE; part++) {
            uint32_t size = part == -2 ? sizeof(rk_envelope) : part == -1 ? ring->stride : 8;
            char *first = part == -2   ? (char *)(ring->envelopes + rk_slot(ring, from))
                          : part == -1 ? rk_payload(ring, from)
                                       : (char *)rk_extra_at(ring, part, from);
            rk_block_copy(first + to_twin, first, count * size, rk_access_width(size));
        }
        from += count;
    }
}

/* The whole block. */
RK_INLINE void rk_save(const struct rk_launch &launch, struct rk_gpu_shard *place)
{
    struct rk_shard *shard = &place->shard;
    const struct rk_delta delta = rk_delta_at(place->delta, shard);
    struct rk_input *inputs = (struct rk_input *)(place->saved + 1);
    if (shard->table.index)
        rk_save_rows(launch, &shard->table, delta);
    if (shard->params_changed)
        rk_block_copy(delta.params, shard->params, RK_ROUND_UP(shard->params_size, 16), 16);
#pragma unroll 1
    for (uint32_t at = 0; at < shard->route_count; at++) {
        const struct rk_route *route = rk_routes_of(place) + at;
        if (route->ring.medium == RK_RING_ON_GPU)
            rk_save_unread(route);
        if (route->ring.copies_newest && threadIdx.x == 0) /* so that its tag never gets old */
            rk_store_relaxed(route->ring.doorbell + RK_DOORBELL_CHOICES,
                             rk_doorbell_word(route->tail - 2, 0));
    }
    rk_block_copy(&place->saved->shard, shard, sizeof *shard, 8);
    rk_block_copy(inputs, rk_desk.inputs + place->first_input, shard->input_count * sizeof *inputs,
                  8);
    rk_block_copy(inputs + shard->input_count, rk_routes_of(place),
                  shard->route_count * sizeof(struct rk_route), 8);
    rk_block_sync();
    if (!rk_only(threadIdx.x == 0))
        return;
    rk_shard_forget_changes(shard);
    rk_sign_save(place, true);
}

#endif
