/* What a shard needs of the GPU: blocks, on-chip memory and device memory. */
#include <stdlib.h>

#include "base/pages.h"
#include "engine/cuda/cuda.h"

uint32_t rk_cuda_own_blocks(const struct rk_shard *shard)
{
    return shard->type->traits.blocks > 1 || shard->type->traits.gpu_local ? shard->blocks : 0;
}

static int check_blocks(const struct rk_cuda *cuda, const struct rk_shard *added)
{
    uint32_t mine = RK_MAX(rk_cuda_own_blocks(added), 1), taken = 0;
    bool one_is_shared = false;
    for (const struct rk_cuda_executor *executor = cuda->executors; executor;
         executor = executor->next)
        if (!executor->base.shard->view.ended) {
            taken += rk_cuda_own_blocks(executor->base.shard);
            one_is_shared |= !rk_cuda_own_blocks(executor->base.shard);
        }
    taken += one_is_shared && rk_cuda_own_blocks(added);
    if (taken + mine <= cuda->most_blocks)
        return 0;
    return rk_fail(-E2BIG,
                   "a shard of actor '%s' needs %u blocks, and the GPU runs %u, of which other "
                   "shards hold %u; lower blocks or shards, or run it on SIMD workers",
                   added->name, mine, cuda->most_blocks, taken);
}

/* A wide team's blocks share their stage and scratch, so those lie in device memory. */
static int give_memory(struct rk_cuda *cuda, struct rk_cuda_executor *executor)
{
    const struct rk_traits *traits = &executor->base.shard->type->traits;
    bool wide = rk_cuda_is_wide(cuda, executor->base.shard);
    size_t scratch = RK_ROUND_UP((size_t)traits->scratch, RK_PART_ALIGNMENT);
    size_t local = rk_cuda_local_bytes(traits, executor->base.shard->blocks);
    size_t on_chip = (wide ? 0 : scratch) + local;
    if (on_chip > cuda->chip_bytes)
        return rk_fail(
            -E2BIG,
            "actor '%s' needs %zu bytes of scratch and local memory on chip, and a block "
            "of this GPU has %u; lower .scratch or .gpu_local, or run it on SIMD workers",
            executor->base.shard->name, on_chip, cuda->chip_bytes);
    size_t stages = rk_cuda_lay_out_stages(executor, cuda->chip_bytes - on_chip, wide);
    executor->scratch_on_chip = wide ? 0 : (uint32_t)scratch;
    executor->local_on_chip = (uint32_t)local;

    size_t stage_at =
        RK_ROUND_UP(RK_TALLY_WORDS * sizeof *executor->base.buckets, RK_PART_ALIGNMENT);
    size_t scratch_at = stage_at + stages;
    size_t movers_at = scratch_at + (wide ? scratch : 0);
    bool moves = rk_shard_wants_movers(executor->base.shard);
    size_t board_at = movers_at + (moves ? RK_MOVER_KINDS * sizeof(struct rk_mover_board) : 0);
    int status = rk_cuda_allocate(&cuda->engine, board_at + (wide ? sizeof *executor->board : 0),
                                  false, &executor->memory);
    if (status)
        return status;
    char *base = executor->memory.native;
    executor->base.buckets = executor->memory.native;
    executor->staging = stages ? base + stage_at : NULL;
    executor->base.shard->view.scratch = wide ? base + scratch_at : NULL;
    executor->board = wide ? (struct rk_team_board *)(base + board_at) : NULL;
    for (int kind = 0; moves && kind < RK_MOVER_KINDS; kind++)
        executor->movers[kind].board = (struct rk_mover_board *)(base + movers_at) + kind;
    executor->base.engine_bytes = executor->memory.bytes;
    return 0;
}

int rk_cuda_add_executor(struct rk_engine *engine, struct rk_shard *shard)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    struct rk_cuda_executor *executor = rk_alloc_lines(sizeof *executor);
    if (!executor)
        return -ENOMEM;
    executor->base = (struct rk_executor){ shard, engine, &cuda->driver_waiter };
    if (!shard->blocks)
        shard->blocks = rk_cuda_fewest_blocks(cuda, &shard->type->traits);
    int status = check_blocks(cuda, shard);
    if (!status)
        status = give_memory(cuda, executor);
    if (status) {
        free(executor);
        return status;
    }
    executor->next = cuda->executors;
    cuda->executors = executor;
    shard->executor = &executor->base;
    return 0;
}

/* Checkpoints need room for every row that may change. */
int rk_cuda_expect_memory(struct rk_engine *engine, struct rk_shard *readied,
                          const struct rk_table *table)
{
    struct rk_cuda_executor *executor = (struct rk_cuda_executor *)readied->executor;
    struct rk_shard_view *view = &readied->view;
    if (!rk_cuda_fails_over((struct rk_cuda *)engine))
        return 0;
    const struct rk_shard_view sized = { .params_size = view->params_size, .table = *table };
    struct rk_memory delta = { 0 }, changes = { 0 };
    size_t words = RK_ROUND_UP(table->capacity, 32) / 32;
    int status = rk_cuda_allocate(engine, rk_delta_bytes(&sized), true, &delta);
    if (!status && words)
        status =
            rk_cuda_allocate(engine, (words + table->capacity) * sizeof(uint32_t), false, &changes);
    if (status) {
        rk_cuda_deallocate(engine, &delta);
        return status;
    }
    rk_cuda_deallocate(engine, &executor->delta);
    rk_cuda_deallocate(engine, &executor->changes);
    executor->delta = delta;
    executor->changes = changes;
    executor->base.pinned_bytes = delta.bytes;
    executor->base.engine_bytes = executor->memory.bytes + changes.bytes;
    view->table.changed_bits = changes.native;
    view->table.changed_rows = words ? view->table.changed_bits + words : NULL;
    return 0;
}

void rk_cuda_remove_executor(struct rk_engine *engine, struct rk_executor *removed)
{
    struct rk_cuda_executor *executor = (struct rk_cuda_executor *)removed;
    struct rk_cuda_executor **place = &((struct rk_cuda *)engine)->executors;
    while (*place != executor)
        place = &(*place)->next;
    *place = executor->next;
    rk_cuda_deallocate(engine, &executor->memory);
    rk_cuda_deallocate(engine, &executor->changes);
    rk_cuda_deallocate(engine, &executor->delta);
    free(executor);
}
