/* What a shard needs of the GPU: blocks, on-chip memory and device memory. */
#include <stdlib.h>

#include "backend/cuda/cuda.h"
#include "base/pages.h"

enum { ALIGNMENT = 128 };

uint32_t rk_cuda_own_blocks(const struct rk_node *node)
{
    return node->type->traits.blocks > 1 || node->type->traits.gpu_local ? node->blocks : 0;
}

static int check_blocks(const struct rk_cuda *cuda, const struct rk_node *added)
{
    uint32_t mine = RK_MAX(rk_cuda_own_blocks(added), 1), taken = 0;
    bool one_is_shared = false;
    for (const struct rk_cuda_node *node = cuda->nodes; node; node = node->next)
        if (!node->node.shard.ended) {
            taken += rk_cuda_own_blocks(&node->node);
            one_is_shared |= !rk_cuda_own_blocks(&node->node);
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
static int give_memory(struct rk_cuda *cuda, struct rk_cuda_node *node)
{
    const struct rk_traits *traits = &node->node.type->traits;
    bool wide = rk_cuda_is_wide(cuda, &node->node);
    size_t scratch = RK_ROUND_UP((size_t)traits->scratch, ALIGNMENT);
    size_t local = rk_cuda_local_bytes(traits, node->node.blocks);
    size_t on_chip = (wide ? 0 : scratch) + local;
    if (on_chip > cuda->chip_bytes)
        return rk_fail(
            -E2BIG,
            "actor '%s' needs %zu bytes of scratch and local memory on chip, and a block "
            "of this GPU has %u; lower .scratch or .gpu_local, or run it on SIMD workers",
            node->node.name, on_chip, cuda->chip_bytes);
    size_t stages = rk_cuda_lay_out_stages(node, cuda->chip_bytes - on_chip, wide);
    node->scratch_on_chip = wide ? 0 : (uint32_t)scratch;
    node->local_on_chip = (uint32_t)local;

    size_t stage_at = RK_ROUND_UP(RK_TALLY_WORDS * sizeof *node->node.buckets, ALIGNMENT);
    size_t scratch_at = stage_at + stages;
    size_t movers_at = scratch_at + (wide ? scratch : 0);
    bool moves = rk_node_wants_movers(&node->node);
    size_t board_at = movers_at + (moves ? RK_MOVER_KINDS * sizeof(struct rk_mover_board) : 0);
    int status = rk_cuda_allocate(&cuda->engine, board_at + (wide ? sizeof *node->board : 0), false,
                                  &node->memory);
    if (status)
        return status;
    char *base = node->memory.native;
    node->node.buckets = node->memory.native;
    node->staging = stages ? base + stage_at : NULL;
    node->node.shard.scratch = wide ? base + scratch_at : NULL;
    node->board = wide ? (struct rk_team_board *)(base + board_at) : NULL;
    for (int kind = 0; moves && kind < RK_MOVER_KINDS; kind++)
        node->movers[kind].board = (struct rk_mover_board *)(base + movers_at) + kind;
    node->node.engine_bytes = node->memory.bytes;
    return 0;
}

int rk_cuda_add_node(struct rk_engine *engine, const struct rk_node_spec *spec,
                     struct rk_node **added)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    struct rk_cuda_node *node = rk_alloc_lines(sizeof *node);
    if (!node)
        return -ENOMEM;
    rk_node_init(&node->node, cuda->setup->types, spec);
    if (!spec->blocks)
        node->node.blocks = rk_cuda_fewest_blocks(cuda, &node->node.type->traits);
    node->node.waiter = &cuda->pilot;
    int status = check_blocks(cuda, &node->node);
    if (!status)
        status = give_memory(cuda, node);
    if (status) {
        free(node);
        return status;
    }
    node->next = cuda->nodes;
    cuda->nodes = node;
    *added = &node->node;
    return 0;
}

int rk_cuda_protect_node(struct rk_engine *engine, struct rk_node *protected_node)
{
    struct rk_cuda_node *node = (struct rk_cuda_node *)protected_node;
    struct rk_shard *shard = &protected_node->shard;
    struct rk_table *table = &shard->table;
    if (!rk_cuda_fails_over((struct rk_cuda *)engine))
        return 0;
    size_t words = RK_ROUND_UP(table->capacity, 32) / 32;
    int status = rk_cuda_allocate(engine, rk_delta_bytes(shard), true, &node->delta);
    if (!status && words)
        status = rk_cuda_allocate(engine, (words + table->capacity) * sizeof(uint32_t), false,
                                  &node->changes);
    protected_node->pinned_bytes = node->delta.bytes;
    if (status || !words)
        return status;
    table->changed_bits = node->changes.native;
    table->changed_rows = table->changed_bits + words;
    protected_node->engine_bytes += node->changes.bytes;
    return 0;
}

void rk_cuda_remove_node(struct rk_engine *engine, struct rk_node *removed)
{
    struct rk_cuda_node *node = (struct rk_cuda_node *)removed;
    struct rk_cuda_node **place = &((struct rk_cuda *)engine)->nodes;
    while (*place != node)
        place = &(*place)->next;
    *place = node->next;
    rk_cuda_deallocate(engine, &node->memory);
    rk_cuda_deallocate(engine, &node->changes);
    rk_cuda_deallocate(engine, &node->delta);
    free(node);
}
