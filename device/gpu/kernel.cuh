/* The persistent kernel. Each block works through the shards of its own part of the plan. */
#ifndef RK_DEVICE_GPU_KERNEL_CUH
#define RK_DEVICE_GPU_KERNEL_CUH

#include "fetch.cuh"
#include "find.cuh"
#include "teams.cuh"

RK_INLINE struct rk_block_plan *rk_host_part(const struct rk_launch &launch)
{
    return (struct rk_block_plan *)(launch.plan + (size_t)blockIdx.x * launch.part_stride);
}

RK_INLINE void rk_load_plan(const struct rk_launch &launch)
{
    const struct rk_block_plan *given = rk_host_part(launch);
    uint32_t bytes = (uint32_t)rk_load_relaxed((const uint64_t *)given);
    char *part = bytes <= launch.part_on_chip
                     ? rk_chip
                     : launch.overflow + (size_t)blockIdx.x * launch.part_stride;
    rk_fetch_rest(blockDim.x, part, (const char *)given, 0, bytes);
    __syncthreads();
    if (rk_only(threadIdx.x == 0)) {
        struct rk_block_plan *plan = rk_desk.plan = (struct rk_block_plan *)part;
        rk_desk.shards = (struct rk_gpu_shard *)(plan + 1);
        rk_desk.inputs = (struct rk_input *)(rk_desk.shards + plan->shard_count);
        rk_desk.routes = (struct rk_route *)(rk_desk.inputs + plan->input_count);
        rk_desk.started = rk_desk.last_active = rk_desk.control_seen_at = rk_gpu_now();
        rk_desk.control = rk_desk.clock_offset = 0;
        for (uint32_t word = 0; word < RK_GROUP_WORDS; word++)
            rk_desk.forgetters[word] = 0;
        rk_desk.last_beat = rk_desk.started - RK_BEAT_NS;
        rk_desk.epoch = launch.epoch;
        rk_desk.unsaved = launch.choice_log;
        rk_desk.next_to_save = 0;
        rk_desk.choices_left = launch.only_saves ? 0 : launch.choice_quota;
        rk_desk.suits_express = rk_block_suits_express();
        rk_desk.unpolled = RK_MOST_UNPOLLED;
        rk_desk.had_turn = rk_desk.told_to_leave = rk_desk.idle = false;
    }
    __syncthreads();
}

/* The end of the kernel publishes it. */
RK_INLINE void rk_store_plan(const struct rk_launch &launch)
{
#pragma unroll 1
    for (uint32_t at = 16 * threadIdx.x; at < rk_desk.plan->bytes; at += 16 * blockDim.x)
        rk_copy_unit((char *)rk_host_part(launch) + at, (const char *)rk_desk.plan + at, 16);
}

template <class Module>
RK_INLINE uint32_t rk_run_job(const struct rk_launch &launch, const struct rk_job &job)
{
    struct rk_shard *shard = &job.place->shard;
    struct rk_change change = { 0, UINT32_MAX };
    uint64_t choices = 0;
    if (rk_only(threadIdx.x == 0) && job.place->sees_choices)
        choices = rk_load_relaxed(&launch.grid->choices); /* after the acquires that matter */
    uint32_t count = rk_fetch(job);
    if (rk_only(threadIdx.x == 0))
        rk_log_choice(launch, job, choices);
    if (count == 0) {
        /* A zombie can meet params from a sender that had no mailbox when it was launched. */
        if (job.kind == RK_JOB_MESSAGES && job.input->mailbox &&
            (rk_desk.envelopes[0].mark & RK_MARK_KIND) == RK_RECORD_PARAMS)
            rk_fetch_rest(job.crew, (char *)shard->params, (const char *)job.input->mailbox, 0,
                          RK_ROUND_UP(shard->params_size, 16));
        return 0;
    }
    if (job.has_run)
        rk_adopt_result(job);
    else if (shard->kind == RK_KIND_LANE)
        count = rk_run_lanes<Module>(job, count, &change);
    else
        count = rk_run_team<Module>(launch, job, count);
    if (count == 0) {
        if (rk_only(threadIdx.x == 0)) {
            rk_desk.refused_length = rk_desk.envelopes[0].length;
            rk_desk.events[0] = rk_shard_turn_away(shard, rk_desk.envelopes, rk_desk.results);
        }
        rk_crew_sync(job.crew);
        count = rk_desk.events[0] != RK_SKIP_UNCOUNTED;
    }
#pragma unroll 1
    for (uint32_t at = 0; job.kind != RK_JOB_ATTACH && at < shard->route_count; at++)
        rk_publish_route(job, rk_routes_of(job.place) + at, count);
    rk_table_list_change(&shard->table, change.row, change.flags_before);
    return count;
}

template <class Module> RK_INLINE void rk_serve(const struct rk_launch &launch)
{
    rk_load_plan(launch);
    if (rk_desk.plan->team_rank > 0) {
        rk_help_team<Module>();
        return;
    }
    for (;;) {
        bool solo = false;
        if (threadIdx.x < RK_WARP) {
            rk_find_job<Module>(launch);
            solo = rk_desk.job.crew == RK_WARP;
        }
        if (!solo) /* the other warps sleep here, through any number of solo jobs */
            rk_block_sync();
        const struct rk_job job = rk_desk.job;
        if (job.kind == RK_JOB_LEAVE)
            break;
        if (job.kind == RK_JOB_SAVE) {
            rk_save(launch, job.place);
            continue;
        }
        uint32_t count = rk_run_job<Module>(launch, job);
        rk_crew_sync(job.crew);
        if (threadIdx.x < RK_WARP)
            rk_finish(job, count);
    }
    struct rk_team_order leave = {};
    leave.event = RK_ORDER_LEAVE;
    rk_post_order(leave);
    rk_store_plan(launch);
}

/* Pairs with the release in advance_handshake(). */
RK_INLINE void rk_await_host_step(const uint64_t *challenge, uint64_t step)
{
    const uint64_t patience_ns = 2000000000, began = rk_gpu_now();
    while (rk_load_acquire(challenge + RK_HANDSHAKE_WORDS) < step &&
           rk_gpu_now() - began < patience_ns)
        ;
}

/* One warp proves that data crosses the bus both ways while a kernel runs. */
RK_INLINE void rk_shake_hands(const uint64_t *challenge, struct rk_handshake_reply *reply,
                              uint64_t signature)
{
    if (threadIdx.x == 0)
        rk_store_relaxed(&reply->step, RK_SHAKE_LISTENING);
    rk_await_host_step(challenge, RK_SHAKE_ASKED);
    reply->echo[threadIdx.x] = ~rk_load_relaxed(challenge + threadIdx.x);
    __syncwarp();
    if (threadIdx.x != 0)
        return;
    reply->wire_version = RK_WIRE_VERSION;
    reply->signature = signature;
    rk_fence_for_host(); /* pairs with the acquire in await_kernel_step() */
    rk_store_relaxed(&reply->step, RK_SHAKE_ANSWERED);
    rk_await_host_step(challenge, RK_SHAKE_HEARD);
}

/* clang-format off */
#define RK_IMPL_INDEX(name) name##_rk_index,
#define RK_IMPL_DESCRIPTION(name) name##_rk_describe(),

#define RK_IMPL_CASE(name)                                                                         \
    case name##_rk_index: {                                                                        \
        constexpr struct rk_type type = name##_rk_describe();                                      \
        if constexpr (name##_rk_kind == kind &&                                                    \
                      (caller != RK_CALLER_HELPER || type.traits.blocks > 1) &&                    \
                      (caller != RK_CALLER_EXPRESS ||                                              \
                       rk_type_suits_express(type.traits.max_outputs, type.out[0].size))) {        \
            rk_call_->max_outputs = type.traits.max_outputs;                                       \
            rk_call_->blocks = type.traits.blocks > 1 ? rk_desk.plan->team_blocks : 1;             \
            return event < RK_MAX_PORTS ? name##_rk_message(event, RK_IMPL_PASS)                   \
                                        : name##_rk_hook(event, RK_IMPL_PASS);                     \
        }                                                                                          \
        break;                                                                                     \
    }

#define RK_IMPL_MODULE(name, ...)                                                                  \
    RK_IMPL_MAP(RK_IMPL_TYPE, __VA_ARGS__)                                                         \
    struct name##_rk_module {                                                                      \
        enum { RK_IMPL_MAP(RK_IMPL_INDEX, __VA_ARGS__) };                                          \
        template <int kind, enum rk_caller caller>                                                 \
        RK_INLINE int run(uint32_t index, uint32_t event, RK_IMPL_ARGS)                            \
        {                                                                                          \
            switch (index) { RK_IMPL_MAP(RK_IMPL_CASE, __VA_ARGS__) }                              \
            return -ENOSYS;                                                                        \
        }                                                                                          \
    };                                                                                             \
    static constexpr struct rk_type name##_rk_types[] = {                                          \
        RK_IMPL_MAP(RK_IMPL_DESCRIPTION, __VA_ARGS__)                                              \
    };                                                                                             \
    static constexpr uint32_t name##_rk_threads =                                                  \
        rk_block_threads(name##_rk_types, RK_IMPL_COUNT(__VA_ARGS__));                             \
    static constexpr uint64_t name##_rk_signature =                                                \
        rk_module_signature(name##_rk_types, RK_IMPL_COUNT(__VA_ARGS__));                          \
    extern "C" __global__ void __launch_bounds__(name##_rk_threads, 1)                             \
        rk_serve_kernel(const __grid_constant__ struct rk_launch launch)                           \
    {                                                                                              \
        rk_serve<name##_rk_module>(launch);                                                        \
    }                                                                                              \
    extern "C" __global__ void rk_handshake_kernel(const uint64_t *challenge,                      \
                                                   struct rk_handshake_reply *reply)               \
    {                                                                                              \
        rk_shake_hands(challenge, reply, name##_rk_signature);                                     \
    }                                                                                              \
    static_assert(name##_rk_threads <= RK_MOST_THREADS, "a block has at most 1024 threads")
/* clang-format on */

#endif
