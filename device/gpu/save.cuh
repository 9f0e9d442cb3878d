/* A block's share of a checkpoint. */
#ifndef RK_DEVICE_GPU_SAVE_CUH
#define RK_DEVICE_GPU_SAVE_CUH

#include "keeper.cuh"
#include "signals.cuh"

/* Thread 0. One block passes the host's request on to those that do not poll the host. */
RK_INLINE void rk_begin_epoch(const struct rk_launch &launch)
{
    rk_block.epoch++;
    rk_block.log_entries_left = launch.log_quota;
    rk_block.unsaved = true;
    rk_block.next_to_save = 0;
    if (!rk_block.plan->tells_epochs)
        return;
    /* Pairs with the acquire in rk_scan_inputs(): the host has read the last saves. */
    RK_FENCE_FOR_GPU(epoch_passed_on);
    rk_store_relaxed(&launch.grid->epoch, rk_block.epoch);
}

/* A producer saves the records that it knows to be unread. If we saved first, we could read on, and
 * it would leave out some that we need. */
RK_INLINE bool rk_producers_have_saved(const struct rk_placement *place)
{
#pragma unroll 1
    for (uint32_t at = 0; at < place->shard.input_count; at++) {
        const struct rk_input *input = &rk_block.inputs[place->first_input + at];
        if (input->awaits_save &&
            rk_load_relaxed(input->ring.doorbell + RK_DOORBELL_SAVED) != rk_block.epoch)
            return false;
    }
    return true;
}

/* Thread 0. Relaxed: each credit that the save went by was acquired before this. */
RK_INLINE void rk_sign_save(struct rk_placement *place, bool changed)
{
    place->shard.saved_epoch = rk_block.epoch;
#pragma unroll 1
    for (uint32_t at = 0; at < place->shard.route_count; at++) {
        const struct rk_ring_view *ring = &rk_routes_of(place)[at].ring;
        if (ring->medium == RK_RING_ON_DEVICE)
            rk_store_relaxed(ring->doorbell + RK_DOORBELL_SAVED, rk_block.epoch);
    }
    if (changed)
        RK_FENCE_FOR_HOST(save_signed); /* pairs with the acquire in all_have_saved() */
    rk_store_relaxed(&place->saved->receipt, rk_receipt(rk_block.epoch, changed));
}

/* Thread 0. Goes once round the shards, and stops at one that has something to write. */
RK_INLINE bool rk_plan_save(void)
{
    const uint32_t shards = rk_block.plan->shard_count;
    bool unsaved = false;
#pragma unroll 1
    for (uint32_t left = shards; left; left--) {
        struct rk_placement *place = &rk_block.shards[rk_block.next_to_save];
        rk_block.next_to_save = rk_block.next_to_save + 1 < shards ? rk_block.next_to_save + 1 : 0;
        if (place->shard.saved_epoch == rk_block.epoch)
            continue;
        if (!rk_producers_have_saved(place)) {
            unsaved = true;
        } else if (!rk_shard_has_changed(&place->shard)) {
            rk_sign_save(place, false);
        } else {
#pragma unroll 1
            for (uint32_t at = 0; at < place->shard.route_count; at++)
                if (rk_routes_of(place)[at].ring.medium == RK_RING_ON_DEVICE)
                    rk_refresh_room(rk_routes_of(place) + at, UINT32_MAX);
            rk_block.round = { place, RK_ROUND_SAVE };
            return true;
        }
    }
    rk_block.unsaved = unsaved;
    return false;
}

RK_INLINE void rk_block_copy(void *to, const void *from, size_t bytes, uint32_t width)
{
    rk_copy(rk_this_block(), to, from, bytes, width);
}

/* Threads share a row, or several short rows, so that their stores join up on the bus. Each takes
 * several rows at once, so that its loads overlap. */
RK_INLINE void rk_save_changed_rows(const struct rk_launch &launch, const struct rk_table table,
                                    const struct rk_delta &delta)
{
    constexpr uint32_t at_once = 8;
    const uint32_t words = (uint32_t)(table.row_size / sizeof(uint64_t));
    const uint32_t span = min(words, blockDim.x), abreast = blockDim.x / span;
#pragma unroll 1
    for (uint32_t first = threadIdx.x / span; threadIdx.x < span * abreast && first < table.changed;
         first += at_once * abreast) {
        const auto for_each_row = [&](auto act) {
#pragma unroll
            for (uint32_t mine = 0; mine < at_once; mine++)
                if (first + mine * abreast < table.changed)
                    act(mine, first + mine * abreast);
        };
        uint32_t rows[at_once] = {};
        for_each_row([&](uint32_t mine, uint32_t at) { rows[mine] = table.changed_rows[at]; });
#pragma unroll 1
        for (uint32_t word = threadIdx.x % span; word < words; word += span) {
            uint64_t values[at_once] = {};
            for_each_row([&](uint32_t mine, uint32_t) {
                values[mine] = ((const uint64_t *)rk_table_row(&table, rows[mine]))[word];
            });
            for_each_row([&](uint32_t mine, uint32_t at) {
                ((uint64_t *)delta.rows)[(size_t)at * words + word] = values[mine];
            });
            if (rk_only(threadIdx.x == 0))
                rk_beat(launch, rk_gpu_now());
        }
        if (threadIdx.x % span == 0)
            for_each_row([&](uint32_t mine, uint32_t at) {
                delta.row_numbers[at] = rows[mine];
                rk_table_clear_marks(table.changed_bits, rows[mine]);
            });
    }
}

RK_INLINE void rk_save_rows(const struct rk_launch &launch, const struct rk_table *table,
                            const struct rk_delta &delta)
{
    rk_save_changed_rows(launch, *table, delta);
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
RK_INLINE void rk_save(const struct rk_launch &launch, struct rk_placement *place)
{
    struct rk_shard_view *shard = &place->shard;
    const struct rk_delta delta = rk_delta_at(place->delta, shard);
    struct rk_input *inputs = (struct rk_input *)(place->saved + 1);
    if (shard->table.index)
        rk_save_rows(launch, &shard->table, delta);
    if (shard->params_changed)
        rk_block_copy(delta.params, shard->params, RK_ROUND_UP(shard->params_size, 16), 16);
#pragma unroll 1
    for (uint32_t at = 0; at < shard->route_count; at++) {
        const struct rk_route *route = rk_routes_of(place) + at;
        if (route->ring.medium == RK_RING_ON_DEVICE)
            rk_save_unread(route);
    }
    rk_block_copy(&place->saved->shard, shard, sizeof *shard, 8);
    rk_block_copy(inputs, rk_block.inputs + place->first_input, shard->input_count * sizeof *inputs,
                  8);
    rk_block_copy(inputs + shard->input_count, rk_routes_of(place),
                  shard->route_count * sizeof(struct rk_route), 8);
    RK_BLOCK_SYNC(shard_saved);
    if (!rk_only(threadIdx.x == 0))
        return;
    rk_shard_forget_changes(shard);
    rk_sign_save(place, true);
}

#endif
