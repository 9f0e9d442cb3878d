/* Carrying the state of shards to the kernel and back. */
#include "engine/cuda/cuda.h"

static uint32_t part_bytes(const struct rk_block_record *part)
{
    size_t bytes = sizeof(struct rk_block_plan) + part->shards * sizeof(struct rk_placement) +
                   part->inputs * sizeof(struct rk_input) +
                   part->routes * (sizeof(struct rk_route) + sizeof(struct rk_route_progress));
    return (uint32_t)RK_ROUND_UP(bytes, RK_PART_ALIGNMENT);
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
    RK_EACH_LAUNCHED(executor, cuda) {
        struct rk_block_record *part = &cuda->records[executor->block];
        part->shards++;
        part->inputs += executor->base.shard->view.input_count;
        part->routes += executor->base.shard->view.route_count;
        launch->part_stride = RK_MAX(launch->part_stride, part_bytes(part));
        working = RK_MAX(working, executor->stage_on_chip + executor->scratch_on_chip +
                                      executor->local_on_chip);
    }
    launch->part_offset = working;
    launch->part_on_chip =
        RK_MIN(launch->part_stride, cuda->chip_bytes + sizeof(struct rk_stage) - working);
    cuda->shared_bytes = launch->part_on_chip + working;

    size_t bytes = (size_t)cuda->blocks * launch->part_stride;
    int status = rk_cuda_make_room(cuda, &cuda->plan, bytes, true);
    if (!status && launch->part_on_chip < launch->part_stride)
        status = rk_cuda_make_room(cuda, &cuda->overflow, bytes, false);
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

/* A fused chain counts as one shard, as it has one keeper. Only the host feeds its head. */
static bool has_gpu_neighbours(const struct rk_cuda_executor *first)
{
    const struct rk_cuda_executor *last = first;
    while (last->next_fused)
        last = last->next_fused;
    const struct rk_shard *shard = last->base.shard;
    for (uint32_t at = 0; at < shard->view.route_count; at++)
        if (shard->routes[at].ring.medium == RK_RING_ON_DEVICE)
            return true;
    return !first->follows_fused && rk_shard_has_input_on(first->base.shard, RK_RING_ON_DEVICE);
}

enum { WARP_LANES = 32 };

/* Only a fence publishes what a handler has written to the program's buffers, or passes on what the
 * sender has. So where any actor has buffers, every hop keeps its fence. */
static void choose_ways_out(const struct rk_cuda *cuda, const struct rk_cuda_executor *placed,
                            struct rk_placement *planned)
{
    const struct rk_shard *shard = placed->base.shard;
    /* Receivers know only the default device's replay log. On another, each entry is fenced as it
     * is for a neighbour, and so no reply names that log. */
    planned->has_gpu_neighbours = has_gpu_neighbours(placed) || !cuda->engine.is_default;
    planned->may_write_inline =
        !shard->view.buffers && !(cuda->has_buffers && planned->has_gpu_neighbours);
    planned->may_fan_out = planned->may_write_inline && !shard->view.unread_ports &&
                           shard->view.route_count - 1 < WARP_LANES &&
                           shard->view.out_sizes[0] <= RK_INLINE_MOST_BYTES &&
                           !placed->next_fused && !placed->follows_fused;
    planned->direct = rk_direct_route_of(shard->routes, shard->view.route_count);
    planned->replies_directly = planned->may_write_inline && rk_shard_can_reply_directly(shard);
}

static void write_movers(struct rk_cuda *cuda, struct rk_cuda_executor *executor)
{
    uint32_t block = executor->first_mover;
    for (int kind = 0; kind < RK_MOVER_KINDS; kind++) {
        executor->planned->movers[kind] = executor->movers[kind];
        for (uint32_t rank = 0; rank < executor->movers[kind].count; rank++) {
            struct rk_block_plan *mover = part_of(cuda, block++);
            mover->team_rank = rank;
            mover->movers = executor->movers[kind];
        }
    }
}

static void write_shard(struct rk_cuda *cuda, struct rk_cuda_executor *executor)
{
    struct rk_block_plan *plan = part_of(cuda, executor->block);
    struct rk_block_record *part = &cuda->records[executor->block];
    const struct rk_shard_view *view = &executor->base.shard->view;
    uint32_t scratch_offset = executor->stage_on_chip;

    executor->planned = rk_part_shards(plan) + part->shards;
    executor->planned_inputs = rk_part_inputs(plan) + part->inputs;
    executor->planned_routes = rk_part_routes(plan) + part->routes;
    *executor->planned =
        (struct rk_placement){ .shard = *view,
                               .staging = executor->staging,
                               .buckets = executor->base.buckets,
                               .staging_bytes = executor->staging_bytes,
                               .staging_offset = executor->workers * sizeof(struct rk_stage),
                               .out_offset = executor->out_offset,
                               .outputs_offset = executor->outputs_offset,
                               .scratch_offset = scratch_offset,
                               .local_offset = scratch_offset + executor->scratch_on_chip,
                               .first_input = part->inputs,
                               .first_route = part->routes,
                               .delta = executor->delta.native,
                               .first_log_entry = executor->first_log_entry,
                               .workers = executor->workers,
                               .burstiness = executor->burstiness };
    choose_ways_out(cuda, executor, executor->planned);
    write_movers(cuda, executor);
    if (rk_cuda_fails_over(cuda))
        executor->planned->saved = (void *)((char *)cuda->saves.native + executor->saved_offset);
    executor->planned->shard.attached = false; /* on-chip memory does not outlast a launch */
    for (uint32_t at = 0; at < view->input_count; at++) {
        executor->planned_inputs[at] = executor->base.shard->inputs[at];
        executor->planned_inputs[at].shard = part->shards;
        executor->planned_inputs[at].lone_rule = rk_lone_rule(
            &executor->planned_inputs[at], executor->planned_inputs[at].expected & RK_MARK_ORIGIN);
        executor->planned_inputs[at].dealt = executor->base.shard->inputs[at].next;
    }
    for (uint32_t at = 0; at < view->route_count; at++) {
        executor->planned_routes[at] = executor->base.shard->routes[at];
        rk_part_progress(plan)[part->routes + at].reserved =
            (uint32_t)executor->base.shard->routes[at].tail;
    }
    plan->polls_host |= rk_shard_has_input_on(executor->base.shard, RK_RING_TO_DEVICE);
    plan->is_fused |= executor->follows_fused;
    if (executor->follows_fused || executor->next_fused)
        plan->fused_types |= (uint64_t)view->type << 8 * part->shards;
    part->shards++;
    part->inputs += view->input_count;
    part->routes += view->route_count;

    for (uint32_t rank = 0; executor->board && rank < executor->base.shard->blocks; rank++) {
        struct rk_block_plan *shard = part_of(cuda, executor->block + rank);
        shard->team_rank = rank;
        shard->team_blocks = executor->base.shard->blocks;
        shard->board = executor->board;
        shard->local_offset = executor->planned->local_offset;
    }
}

int rk_plan_write(struct rk_cuda *cuda)
{
    cuda->has_buffers = false;
    RK_EACH_LAUNCHED(executor, cuda)
        cuda->has_buffers |= executor->base.shard->view.buffers != NULL;
    cuda->blocks = rk_place_shards(cuda);
    for (uint32_t block = 0; block < cuda->blocks; block++)
        cuda->records[block].shards = cuda->records[block].inputs = cuda->records[block].routes = 0;
    int status = lay_out_parts(cuda);
    if (status)
        return status;
    RK_EACH_LAUNCHED(head, cuda)
        for (struct rk_cuda_executor *executor = head; !head->follows_fused && executor;
             executor = executor->next_fused)
            write_shard(cuda, executor);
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
    cuda->launch.log_quota = RK_REPLAY_LOG_ENTRIES / 4 / cuda->launch.pollers;
    return 0;
}

void rk_plan_read_back(struct rk_cuda *cuda)
{
    RK_EACH_LAUNCHED(executor, cuda) {
        executor->base.shard->view = executor->planned->shard;
        for (int kind = 0; kind < RK_MOVER_KINDS; kind++)
            executor->movers[kind].batch = executor->planned->movers[kind].batch;
        executor->burstiness = executor->planned->burstiness;
        executor->takes_bursts =
            executor->burstiness == RK_BURSTY || (executor->takes_bursts && executor->burstiness);
        for (uint32_t at = 0; at < executor->base.shard->view.input_count; at++)
            executor->base.shard->inputs[at] = executor->planned_inputs[at];
        for (uint32_t at = 0; at < executor->base.shard->view.route_count; at++)
            executor->base.shard->routes[at] = executor->planned_routes[at];
    }
    for (uint32_t block = 0; block < cuda->blocks; block++) {
        cuda->records[block].hot = part_of(cuda, block)->hot;
        cuda->records[block].cursor = part_of(cuda, block)->cursor;
    }
}
