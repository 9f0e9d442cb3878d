/* How many messages a shard takes at once on the GPU, and where they lie meanwhile. */
#include "engine/cuda/cuda.h"

enum {
    TEAM_BATCH = 8,
    LEAST_HALVED_CHUNK = 16,
    WORKER_OUTPUT_BYTES = 8 << 10,
    MOST_ON_CHIP = 96 << 10,        /* the rest of that memory is the first-level cache */
    LARGEST_SHARED_STAGE = 4 << 20, /* a lane actor with a larger one has a single worker */
    FETCH_SLACK = 64 /* a payload's offset within 16 bytes, or a doorbell's payload */
};

/* A team's outputs are sent before its next message, so it has room for one message's only. */
static size_t lay_out(struct rk_cuda_executor *executor)
{
    const struct rk_shard_view *view = &executor->base.shard->view;
    bool is_team = view->kind == RK_KIND_TEAM;
    size_t inputs = view->batch_most * rk_largest_input(executor->base.shard->type);
    size_t outputs = (size_t)(is_team ? 1 : view->batch_most) * view->max_outputs;
    executor->out_offset = RK_ROUND_UP(inputs + FETCH_SLACK, RK_PART_ALIGNMENT);
    executor->outputs_offset =
        executor->out_offset + RK_ROUND_UP(outputs * view->out_sizes[0], RK_PART_ALIGNMENT);
    executor->staging_bytes =
        executor->outputs_offset + RK_ROUND_UP(outputs * sizeof(rk_envelope), RK_PART_ALIGNMENT);
    return executor->staging_bytes;
}

static uint32_t batch_in_one_trip(const struct rk_shard *shard)
{
    size_t largest = RK_MAX(rk_largest_input(shard->type), 1);
    if (shard->view.kind == RK_KIND_TEAM)
        return (uint32_t)RK_MAX(RK_MIN(RK_TEAM_FETCH_BYTES / largest, TEAM_BATCH), 1);
    return rk_shard_batch_for(shard, WORKER_OUTPUT_BYTES,
                              (uint32_t)RK_MIN(RK_WORKER_FETCH_BYTES / largest, RK_CHUNK));
}

bool rk_shard_wants_movers(const struct rk_shard *shard)
{
    return rk_type_wants_movers(shard->type, RK_FETCHERS) ||
           rk_type_wants_movers(shard->type, RK_WRITERS);
}

size_t rk_cuda_lay_out_stages(struct rk_cuda_executor *executor, size_t room, bool is_wide)
{
    uint32_t *batch = &executor->base.shard->view.batch_most;
    *batch = batch_in_one_trip(executor->base.shard);
    bool has_one =
        executor->base.shard->view.kind == RK_KIND_TEAM || lay_out(executor) > LARGEST_SHARED_STAGE;
    room = RK_MIN(room + sizeof(struct rk_stage), MOST_ON_CHIP);
    executor->workers = has_one ? 1 : (uint32_t)RK_MIN(room / sizeof(struct rk_stage), RK_WORKERS);
    executor->stage_on_chip = executor->workers * sizeof(struct rk_stage);
    if (rk_shard_wants_movers(executor->base.shard))
        return 2 * lay_out(executor);
    for (; !is_wide; *batch /= 2) {
        if (executor->stage_on_chip + executor->workers * lay_out(executor) <= room) {
            executor->stage_on_chip += executor->workers * executor->staging_bytes;
            return 0;
        }
        if (*batch / 2 < LEAST_HALVED_CHUNK)
            break;
    }
    *batch = batch_in_one_trip(executor->base.shard);
    return executor->workers * lay_out(executor);
}
