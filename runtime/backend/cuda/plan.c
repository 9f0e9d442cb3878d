/* Carrying the state of shards to the kernel and back. */
#include "backend/cuda/cuda.h"

enum { ALIGNMENT = 128 };

static uint32_t part_bytes(const struct rk_block_record *part)
{
    size_t bytes = sizeof(struct rk_block_plan) + part->shards * sizeof(struct rk_gpu_shard) +
                   part->inputs * sizeof(struct rk_input) +
                   part->routes * (sizeof(struct rk_route) + sizeof(struct rk_route_progress));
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
    launch->part_offset = working;
    launch->part_on_chip =
        RK_MIN(launch->part_stride, cuda->chip_bytes + sizeof(struct rk_stage) - working);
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
                                    .route_count = part->routes,
                                    .hot = part->hot < part->inputs ? part->hot : 0,
                                    .cursor = part->cursor < part->inputs ? part->cursor : 0,
                                    .team_blocks = 1 };
        part->shards = part->inputs = part->routes = 0;
    }
    return status;
}

/* A fused chain counts as one shard, as it has one keeper. Its head has only the host for inputs.
 */
static bool has_gpu_neighbours(const struct rk_cuda_node *first)
{
    const struct rk_cuda_node *last = first;
    while (last->next_fused)
        last = last->next_fused;
    const struct rk_node *node = &last->node;
    for (uint32_t at = 0; at < node->shard.route_count; at++)
        if (node->routes[at].ring.medium == RK_RING_ON_GPU)
            return true;
    return !first->follows_fused && rk_node_has_input_on(&first->node, RK_RING_ON_GPU);
}

enum { WARP_LANES = 32 };

/* Only a fence publishes what a handler has written to the program's buffers, or passes on what the
 * sender has. So where any actor has buffers, every hop keeps its fence. */
static void choose_ways_out(const struct rk_cuda *cuda, const struct rk_cuda_node *placed,
                            struct rk_gpu_shard *planned)
{
    const struct rk_node *node = &placed->node;
    planned->has_gpu_neighbours = has_gpu_neighbours(placed);
    planned->may_write_inline =
        !node->shard.buffers && !(cuda->has_buffers && planned->has_gpu_neighbours);
    planned->may_fan_out = planned->may_write_inline && node->shard.route_count - 1 < WARP_LANES &&
                           node->shard.out_sizes[0] <= RK_INLINE_MOST_BYTES &&
                           !placed->next_fused && !placed->follows_fused;
    planned->direct = rk_direct_route_of(node->routes, node->shard.route_count);
    planned->replies_directly = planned->may_write_inline && rk_node_can_reply_directly(node);
}

static void write_movers(struct rk_cuda *cuda, struct rk_cuda_node *node)
{
    uint32_t block = node->first_mover;
    for (int kind = 0; kind < RK_MOVER_KINDS; kind++) {
        node->planned->movers[kind] = node->movers[kind];
        for (uint32_t rank = 0; rank < node->movers[kind].count; rank++) {
            struct rk_block_plan *mover = part_of(cuda, block++);
            mover->team_rank = rank;
            mover->movers = node->movers[kind];
        }
    }
}

static void write_node(struct rk_cuda *cuda, struct rk_cuda_node *node)
{
    struct rk_block_plan *plan = part_of(cuda, node->block);
    struct rk_block_record *part = &cuda->records[node->block];
    const struct rk_shard *shard = &node->node.shard;
    uint32_t scratch_offset = node->stage_on_chip;

    node->planned = rk_part_shards(plan) + part->shards;
    node->planned_inputs = rk_part_inputs(plan) + part->inputs;
    node->planned_routes = rk_part_routes(plan) + part->routes;
    *node->planned =
        (struct rk_gpu_shard){ .shard = *shard,
                               .staging = node->staging,
                               .buckets = node->node.buckets,
                               .staging_bytes = node->staging_bytes,
                               .staging_offset = node->workers * sizeof(struct rk_stage),
                               .out_offset = node->out_offset,
                               .outputs_offset = node->outputs_offset,
                               .scratch_offset = scratch_offset,
                               .local_offset = scratch_offset + node->scratch_on_chip,
                               .first_input = part->inputs,
                               .first_route = part->routes,
                               .delta = node->delta.native,
                               .first_choice = node->first_choice,
                               .workers = node->workers,
                               .burstiness = node->burstiness };
    choose_ways_out(cuda, node, node->planned);
    write_movers(cuda, node);
    if (rk_cuda_fails_over(cuda))
        node->planned->saved = (void *)((char *)cuda->saves.native + node->saved_offset);
    node->planned->shard.attached = false; /* on-chip memory does not outlast a launch */
    for (uint32_t at = 0; at < shard->input_count; at++) {
        node->planned_inputs[at] = node->node.inputs[at];
        node->planned_inputs[at].shard = part->shards;
        node->planned_inputs[at].dealt = node->node.inputs[at].next;
    }
    for (uint32_t at = 0; at < shard->route_count; at++) {
        node->planned_routes[at] = node->node.routes[at];
        rk_part_progress(plan)[part->routes + at].reserved = (uint32_t)node->node.routes[at].tail;
    }
    plan->polls_host |= rk_node_has_input_on(&node->node, RK_RING_TO_GPU);
    plan->is_fused |= node->follows_fused;
    if (node->follows_fused || node->next_fused)
        plan->fused_types |= (uint64_t)shard->type << 8 * part->shards;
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
    cuda->has_buffers = false;
    RK_EACH_IN_FLIGHT(node, cuda)
        cuda->has_buffers |= node->node.shard.buffers != NULL;
    cuda->blocks = rk_place_nodes(cuda);
    for (uint32_t block = 0; block < cuda->blocks; block++)
        cuda->records[block].shards = cuda->records[block].inputs = cuda->records[block].routes = 0;
    int status = lay_out_parts(cuda);
    if (status)
        return status;
    RK_EACH_IN_FLIGHT(head, cuda)
        for (struct rk_cuda_node *node = head; !head->follows_fused && node;
             node = node->next_fused)
            write_node(cuda, node);
    uint32_t teller = cuda->blocks, host_pollers = 0;
    cuda->launch.pollers = 0;
    for (uint32_t block = cuda->blocks; block-- > 0;) {
        struct rk_block_record *record = &cuda->records[block];
        teller = part_of(cuda, block)->polls_host ? block : teller;
        host_pollers += part_of(cuda, block)->polls_host;
        record->helps = part_of(cuda, block)->team_rank > 0 || part_of(cuda, block)->movers.count;
        record->beat = 0;
        record->silent_ns = 0;
        cuda->launch.pollers += !record->helps;
    }
    struct rk_block_plan *part = part_of(cuda, teller % cuda->blocks);
    part->polls_host = part->tells_epochs = true; /* somebody must see the control word */
    cuda->launch.poll_pause_ns = rk_poll_pause_ns(host_pollers);
    /* A quarter of the log may be in use now, and entries of three epochs are needed at once. */
    cuda->launch.choice_quota = RK_CHOICE_LOG_ENTRIES / 4 / cuda->launch.pollers;
    return 0;
}

void rk_plan_read_back(struct rk_cuda *cuda)
{
    RK_EACH_IN_FLIGHT(node, cuda) {
        node->node.shard = node->planned->shard;
        for (int kind = 0; kind < RK_MOVER_KINDS; kind++)
            node->movers[kind].job = node->planned->movers[kind].job;
        node->burstiness = node->planned->burstiness;
        node->takes_bursts =
            node->burstiness == RK_BURSTY || (node->takes_bursts && node->burstiness);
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
