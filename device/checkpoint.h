/* What a kernel leaves in host memory so that its work can be done again without it.
 * docs/failure.md has the plan. */
#ifndef RK_DEVICE_CHECKPOINT_H
#define RK_DEVICE_CHECKPOINT_H

#include "clock.h"

/* One shard's part of a checkpoint. Its inputs and routes follow. */
struct rk_shard_save {
    alignas(16) uint64_t receipt; /* written last */
    uint64_t unused;
    struct rk_shard_view shard;
};

/* A shard that has done nothing since its last save writes only the receipt. */
RK_INLINE uint64_t rk_receipt(uint64_t epoch, bool changed)
{
    return epoch << 1 | changed;
}

RK_INLINE bool rk_shard_has_changed(const struct rk_shard_view *shard)
{
    return shard->meter.batches != shard->saved_batches;
}

/* Where a shard puts what has changed of its params and its table. */
struct rk_delta {
    char *params;
    uint32_t *row_numbers;
    uint32_t *free_rows; /* each entry in its place */
    char *rows;          /* side by side, in the order of `row_numbers` */
};

RK_INLINE size_t rk_delta_offset(const struct rk_shard_view *shard, size_t lists)
{
    return RK_ROUND_UP((size_t)shard->params_size, 128) +
           lists * RK_ROUND_UP(shard->table.capacity * sizeof(uint32_t), 128);
}

RK_INLINE size_t rk_delta_bytes(const struct rk_shard_view *shard)
{
    return rk_delta_offset(shard, 2) + shard->table.capacity * shard->table.row_size;
}

RK_INLINE struct rk_delta rk_delta_at(char *base, const struct rk_shard_view *shard)
{
    struct rk_delta delta = { base, (uint32_t *)(void *)(base + rk_delta_offset(shard, 0)),
                              (uint32_t *)(void *)(base + rk_delta_offset(shard, 1)),
                              base + rk_delta_offset(shard, 2) };
    return delta;
}

/* A choice is what timing decides for a batch: which input it comes from, and whether its messages
 * have expired. A shard logs one only if it differs from its last, as two tagged words that need
 * no fence: its step, and its choice among those of all shards. */
enum { RK_REPLAY_LOG_ENTRIES = 1 << 15 };

RK_INLINE uint32_t rk_log_entry(uint32_t input, bool expired)
{
    return input << 1 | expired;
}

RK_INLINE uint64_t *rk_log_entry_at(uint64_t *log, uint64_t number)
{
    return log + 2 * (number % RK_REPLAY_LOG_ENTRIES);
}

#endif
