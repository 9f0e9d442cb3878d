/* Assigning shards to blocks, and carrying their state to the kernel and back. */
#include "backend/cuda/cuda.h"

/* More blocks than this polling host memory would crowd the bus. */
enum { MOST_POLLERS = 16, ALIGNMENT = 128 };

static bool has_input_on(const struct rk_node *node, enum rk_medium medium)
{
    for (uint32_t at = 0; at < node->shard.input_count; at++)
        if (node->inputs[at].ring.medium == medium)
            return true;
    return false;
}

/* Through what it is given, or through the room that it is given. */
static bool replies_may_follow_others(const struct rk_node *node)
{
    bool copies = false, joined = has_input_on(node, RK_RING_ON_GPU);
    for (uint32_t at = 0; at < node->shard.route_count; at++) {
        copies |= node->routes[at].ring.copies_newest;
        joined |= node->routes[at].ring.medium == RK_RING_ON_GPU;
    }
    return copies && joined;
}

static bool is_fed_by_host(const struct rk_node *node)
{
    return has_input_on(node, RK_RING_TO_GPU);
}

/* Shards fed from device memory keep apart from those that poll the host, so that no hop waits for
 * the bus. Returns the number of blocks. */
static uint32_t assign_blocks(struct rk_cuda *cuda)
{
    uint32_t own = 0, fed_by_host = 0, fed_by_gpu = 0;
    RK_EACH_IN_FLIGHT(node, cuda) {
        uint32_t blocks = rk_cuda_own_blocks(&node->node);
        node->block = own;
        own += blocks;
        if (!blocks)
            *(is_fed_by_host(&node->node) ? &fed_by_host : &fed_by_gpu) += 1;
    }
    uint32_t spare = cuda->most_blocks - own;
    uint32_t pollers = spare - RK_MIN(fed_by_gpu, spare / 2);
    pollers = RK_MIN(RK_MIN(pollers, MOST_POLLERS), fed_by_host);
    uint32_t others = RK_MIN(fed_by_gpu, spare - pollers), next_poller = 0, next_other = 0;
    RK_EACH_IN_FLIGHT(node, cuda) {
        if (rk_cuda_own_blocks(&node->node))
            continue;
        if (others && !is_fed_by_host(&node->node))
            node->block = own + pollers + next_other++ % others;
        else
            node->block = own + next_poller++ % RK_MAX(pollers, 1);
    }
    return own + pollers + others;
}

static uint32_t part_bytes(const struct rk_block_record *part)
{
    size_t bytes = sizeof(struct rk_block_plan) + part->shards * sizeof(struct rk_gpu_shard) +
                   part->inputs * sizeof(struct rk_input) + part->routes * sizeof(struct rk_route);
    return (uint32_t)RK_ROUND_UP(bytes, ALIGNMENT);
}

static struct rk_block_plan *part_of(const struct rk_cuda *cuda, uint32_t block)
{
    return (struct rk_block_plan *)((char *)cuda->plan.host +
                                    (size_t)block * cuda->launch.part_stride);
}

/* Sizes the parts and the dynamic shared memory. Leaves each part's counts at zero. */
static int lay_out_parts(struct rk_cuda *cuda)
{
    struct rk_launch *launch = &cuda->launch;
    uint32_t working = 0;
    launch->part_stride = 0;
    RK_EACH_IN_FLIGHT(node, cuda) {
        struct rk_block_record *part = &cuda->records[node->block];
        part->shards++;
        part->inputs += node->node.shard.input_count;
        part->routes += node->node.shard.route_count;
        launch->part_stride = RK_MAX(launch->part_stride, part_bytes(part));
        working =
            RK_MAX(working, node->stage_on_chip + node->scratch_on_chip + node->local_on_chip);
    }
    launch->part_on_chip = RK_MIN(launch->part_stride, cuda->chip_bytes - working);
    cuda->shared_bytes = launch->part_on_chip + working;

    size_t bytes = (size_t)cuda->blocks * launch->part_stride;
    int status = rk_pilot_make_room(cuda, &cuda->plan, bytes, true);
    if (!status && launch->part_on_chip < launch->part_stride)
        status = rk_pilot_make_room(cuda, &cuda->overflow, bytes, false);
    launch->plan = cuda->plan.native;
    launch->overflow = cuda->overflow.native;

    for (uint32_t block = 0; !status && block < cuda->blocks; block++) {
        struct rk_block_record *part = &cuda->records[block];
        *part_of(cuda, block) =
            (struct rk_block_plan){ .bytes = part_bytes(part),
                                    .shard_count = part->shards,
                                    .input_count = part->inputs,
                                    .stage_offset = launch->part_on_chip,
                                    .hot = part->hot < part->inputs ? part->hot : 0,
                                    .cursor = part->cursor < part->inputs ? part->cursor : 0,
                                    .team_blocks = 1 };
        part->shards = part->inputs = part->routes = 0;
    }
    return status;
}

static void write_node(struct rk_cuda *cuda, struct rk_cuda_node *node)
{
    struct rk_block_plan *plan = part_of(cuda, node->block);
    struct rk_block_record *part = &cuda->records[node->block];
    const struct rk_shard *shard = &node->node.shard;
    struct rk_gpu_shard *shards = (struct rk_gpu_shard *)(plan + 1);
    struct rk_input *inputs = (struct rk_input *)(shards + plan->shard_count);
    uint32_t scratch_offset = plan->stage_offset + node->stage_on_chip;

    node->planned = shards + part->shards;
    node->planned_inputs = inputs + part->inputs;
    node->planned_routes = (struct rk_route *)(inputs + plan->input_count) + part->routes;
    *node->planned = (struct rk_gpu_shard){ .shard = *shard,
                                            .stage = node->stage,
                                            .buckets = node->node.buckets,
                                            .out_offset = node->out_offset,
                                            .outputs_offset = node->outputs_offset,
                                            .scratch_offset = scratch_offset,
                                            .local_offset = scratch_offset + node->scratch_on_chip,
                                            .first_input = part->inputs,
                                            .first_route = part->routes,
                                            .delta = node->delta.native,
                                            .first_choice = node->first_choice };
    if (rk_cuda_fails_over(cuda)) {
        node->planned->saved = (void *)((char *)cuda->saves.native + node->saved_offset);
        node->planned->sees_choices = replies_may_follow_others(&node->node);
    }
    node->planned->shard.attached = false; /* on-chip memory does not outlast a launch */
    for (uint32_t at = 0; at < shard->input_count; at++) {
        node->planned_inputs[at] = node->node.inputs[at];
        node->planned_inputs[at].shard = part->shards;
    }
    for (uint32_t at = 0; at < shard->route_count; at++)
        node->planned_routes[at] = node->node.routes[at];
    plan->polls_host |= is_fed_by_host(&node->node);
    part->shards++;
    part->inputs += shard->input_count;
    part->routes += shard->route_count;

    for (uint32_t rank = 0; node->board && rank < node->node.blocks; rank++) {
        struct rk_block_plan *member = part_of(cuda, node->block + rank);
        member->team_rank = rank;
        member->team_blocks = node->node.blocks;
        member->board = node->board;
        member->local_offset = node->planned->local_offset;
    }
}

int rk_plan_write(struct rk_cuda *cuda)
{
    cuda->blocks = assign_blocks(cuda);
    for (uint32_t block = 0; block < cuda->blocks; block++)
        cuda->records[block].shards = cuda->records[block].inputs = cuda->records[block].routes = 0;
    int status = lay_out_parts(cuda);
    if (status)
        return status;
    RK_EACH_IN_FLIGHT(node, cuda)
        write_node(cuda, node);
    uint32_t teller = cuda->blocks;
    cuda->launch.pollers = 0;
    for (uint32_t block = cuda->blocks; block-- > 0;) {
        struct rk_block_record *record = &cuda->records[block];
        teller = part_of(cuda, block)->polls_host ? block : teller;
        record->helps = part_of(cuda, block)->team_rank > 0;
        record->beat = 0;
        record->silent_ns = 0;
        cuda->launch.pollers += !record->helps;
    }
    struct rk_block_plan *part = part_of(cuda, teller % cuda->blocks);
    part->polls_host = part->tells_epochs = true; /* somebody must see the control word */
    /* A quarter of the log may be in use now, and entries of three epochs are needed at once. */
    cuda->launch.choice_quota = RK_CHOICE_LOG_ENTRIES / 4 / cuda->launch.pollers;
    return 0;
}

void rk_plan_read_back(struct rk_cuda *cuda)
{
    RK_EACH_IN_FLIGHT(node, cuda) {
        node->node.shard = node->planned->shard;
        for (uint32_t at = 0; at < node->node.shard.input_count; at++)
            node->node.inputs[at] = node->planned_inputs[at];
        for (uint32_t at = 0; at < node->node.shard.route_count; at++)
            node->node.routes[at] = node->planned_routes[at];
    }
    for (uint32_t block = 0; block < cuda->blocks; block++) {
        cuda->records[block].hot = part_of(cuda, block)->hot;
        cuda->records[block].cursor = part_of(cuda, block)->cursor;
    }
}
