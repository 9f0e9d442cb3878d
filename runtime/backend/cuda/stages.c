/* How many messages a shard takes at once on the GPU, and where they lie meanwhile. */
#include "backend/cuda/cuda.h"

enum {
    ALIGNMENT = 128,
    TEAM_BATCH = 8,
    LEAST_HALVED_CHUNK = 16,
    WORKER_OUTPUT_BYTES = 8 << 10,
    MOST_ON_CHIP = 96 << 10,        /* the rest of that memory is the first-level cache */
    LARGEST_SHARED_STAGE = 4 << 20, /* a lane actor with a larger one has a single worker */
    FETCH_SLACK = 64 /* a payload's offset within 16 bytes, or a doorbell's payload */
};

/* A team's outputs leave before its next message, so it has room for one message's only. */
static size_t lay_out(struct rk_cuda_node *node)
{
    const struct rk_shard *shard = &node->node.shard;
    bool is_team = shard->kind == RK_KIND_TEAM;
    size_t inputs = shard->batch_most * rk_largest_input(node->node.type);
    size_t outputs = (size_t)(is_team ? 1 : shard->batch_most) * shard->max_outputs;
    node->out_offset = RK_ROUND_UP(inputs + FETCH_SLACK, ALIGNMENT);
    node->outputs_offset = node->out_offset + RK_ROUND_UP(outputs * shard->out_sizes[0], ALIGNMENT);
    node->staging_bytes =
        node->outputs_offset + RK_ROUND_UP(outputs * sizeof(rk_envelope), ALIGNMENT);
    return node->staging_bytes;
}

static uint32_t batch_in_one_trip(const struct rk_node *node)
{
    size_t largest = RK_MAX(rk_largest_input(node->type), 1);
    if (node->shard.kind == RK_KIND_TEAM)
        return (uint32_t)RK_MAX(RK_MIN(RK_TEAM_FETCH_BYTES / largest, TEAM_BATCH), 1);
    return rk_node_batch_for(node, WORKER_OUTPUT_BYTES,
                             (uint32_t)RK_MIN(RK_WORKER_FETCH_BYTES / largest, RK_CHUNK));
}

bool rk_node_wants_movers(const struct rk_node *node)
{
    return rk_type_wants_movers(node->type, RK_FETCHERS) ||
           rk_type_wants_movers(node->type, RK_WRITERS);
}

size_t rk_cuda_lay_out_stages(struct rk_cuda_node *node, size_t room, bool is_wide)
{
    uint32_t *batch = &node->node.shard.batch_most;
    *batch = batch_in_one_trip(&node->node);
    bool has_one = node->node.shard.kind == RK_KIND_TEAM || lay_out(node) > LARGEST_SHARED_STAGE;
    room = RK_MIN(room + sizeof(struct rk_stage), MOST_ON_CHIP);
    node->workers = has_one ? 1 : (uint32_t)RK_MIN(room / sizeof(struct rk_stage), RK_WORKERS);
    node->stage_on_chip = node->workers * sizeof(struct rk_stage);
    if (rk_node_wants_movers(&node->node))
        return 2 * lay_out(node);
    for (; !is_wide; *batch /= 2) {
        if (node->stage_on_chip + node->workers * lay_out(node) <= room) {
            node->stage_on_chip += node->workers * node->staging_bytes;
            return 0;
        }
        if (*batch / 2 < LEAST_HALVED_CHUNK)
            break;
    }
    *batch = batch_in_one_trip(&node->node);
    return node->workers * lay_out(node);
}
