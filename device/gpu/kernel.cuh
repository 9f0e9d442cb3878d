/* The persistent kernel. Each block works through the shards of its own part of the plan. */
#ifndef RK_DEVICE_GPU_KERNEL_CUH
#define RK_DEVICE_GPU_KERNEL_CUH

#include "handshake.cuh"
#include "lane_round.cuh"
#include "schedule.cuh"
#include "team_round.cuh"

RK_INLINE struct rk_block_plan *rk_host_part(const struct rk_launch &launch)
{
    return (struct rk_block_plan *)(launch.plan + (size_t)blockIdx.x * launch.part_stride);
}

RK_INLINE void rk_load_plan(const struct rk_launch &launch)
{
    const struct rk_block_plan *given = rk_host_part(launch);
    const uint32_t bytes = rk_load_relaxed(&given->bytes);
    char *part = bytes <= launch.part_on_chip
                     ? rk_chip + launch.part_offset
                     : launch.overflow + (size_t)blockIdx.x * launch.part_stride;
    rk_fetch_rest(rk_this_block(), part, (const char *)given, 0, bytes);
#pragma unroll 1
    for (uint32_t at = threadIdx.x; at < sizeof rk_block / sizeof(uint4); at += blockDim.x)
        ((uint4 *)&rk_block)[at] = {};
    RK_BLOCK_SYNC(plan_fetched);
    if (rk_only(threadIdx.x == 0)) {
        struct rk_block_plan *plan = rk_block.plan = (struct rk_block_plan *)part;
        rk_block.shards = rk_part_shards(plan);
        rk_block.inputs = rk_part_inputs(plan);
        rk_block.routes = rk_part_routes(plan);
        rk_block.progress = rk_part_progress(plan);
        rk_block.input_count = plan->input_count;
        rk_block.polls_host = plan->polls_host;
        rk_locate_signals(launch);
        rk_block.started = rk_block.last_active = rk_block.control_seen_at = rk_gpu_now();
        rk_block.last_beat = rk_block.started - RK_BEAT_NS;
        rk_block.epoch = launch.epoch;
        rk_block.unsaved = launch.replay_log;
        rk_block.log_entries_left = launch.only_saves ? 0 : launch.log_quota;
    }
    RK_BLOCK_SYNC(block_set_up);
}

template <class Module> RK_INLINE void rk_serve(const struct rk_launch &launch)
{
    rk_load_plan(launch);
    if constexpr (Module::has_movers) {
        if (rk_uniform(rk_block.plan->movers.count)) {
            rk_move_messages();
            return;
        }
    }
    if constexpr (Module::may_be_wide) {
        if (rk_uniform(rk_block.plan->team_rank > 0)) {
            rk_help_team<Module>();
            return;
        }
    }
    for (;;) { /* nothing is kept in a register here, as a handler may need them all */
        if (rk_warp() == RK_FRONT_WARP)
            rk_schedule<Module::may_fuse>(launch);
        RK_BLOCK_SYNC(round_posted);
        const uint32_t kind = rk_block.round.kind;
        if (kind == RK_ROUND_EXIT)
            break;
        if (kind == RK_ROUND_SAVE) {
            rk_save(launch, rk_block.round.place);
            continue;
        }
        if (rk_uniform(rk_block.round.place->shard.kind == RK_KIND_LANE)) {
            if constexpr (Module::has_lanes)
                rk_run_lane_round<Module>(launch, rk_warp());
        } else if constexpr (Module::has_teams) {
            rk_run_team_round<Module>(launch);
        }
        RK_BLOCK_SYNC(round_over);
        rk_fetch_params();
        RK_BLOCK_SYNC(params_fetched);
        if (rk_warp() == RK_FRONT_WARP)
            rk_end_round();
    }
    if constexpr (Module::may_be_wide)
        rk_wide_dismiss(rk_block.plan->board, rk_block.plan->team_blocks);
    if constexpr (Module::has_movers) {
        if (rk_warp() == RK_FRONT_WARP)
            rk_dismiss_movers();
        RK_BLOCK_SYNC(movers_dismissed);
    }
    /* The end of the kernel publishes it. */
    rk_copy(rk_this_block(), rk_host_part(launch), rk_block.plan, rk_block.plan->bytes, 16);
}

RK_FOLDABLE uint32_t rk_most_wide_words(const struct rk_type &type)
{
    uint32_t words = 0;
    for (int port = 0; port < RK_MAX_PORTS; port++)
        words = RK_MAX(words, rk_wide_words(type.in[port].size));
    return words;
}

/* clang-format off */
/* What the compiler knows of one type. Loops are specialised by it. */
#define RK_IMPL_GPU_TYPE(name)                                                                     \
    struct name##_rk_gpu {                                                                         \
        static constexpr struct rk_type type = name##_rk_describe();                               \
        static constexpr bool is_lane = type.kind == RK_KIND_LANE, is_keyed = !type.stateless;     \
        static constexpr bool has_hooks = type.hooks, has_buffers = type.buffer_count;             \
        static constexpr uint32_t hooks = type.hooks;                                              \
        static constexpr bool has_timers = type.hooks >> RK_CALL_timer & 1;                        \
        static constexpr bool has_one_input = rk_type_has_one_input(&type);                        \
        static constexpr bool may_be_wide = type.traits.blocks > 1;                                \
        static constexpr bool may_fuse = rk_type_may_fuse(&type);                                  \
        static constexpr bool wants_movers =                                                       \
            rk_type_wants_movers(&type, RK_FETCHERS) || rk_type_wants_movers(&type, RK_WRITERS);   \
        static constexpr uint32_t max_outputs = type.traits.max_outputs;                           \
        static constexpr uint32_t in_size = (uint32_t)rk_largest_input(&type);                     \
        static constexpr uint32_t in_stride = has_one_input ? in_size : 1; /* or a divisor */      \
        static constexpr uint32_t wide_in_words = rk_most_wide_words(type);                        \
        static constexpr uint32_t out_size = (uint32_t)type.out[0].size;                           \
        static constexpr uint32_t state_size = (uint32_t)type.state.size;                          \
        static constexpr uint32_t zeroed_out_bytes = (uint32_t)rk_zeroed_out_bytes(&type);         \
        static constexpr bool zeroes_in = !type.traits.reads_only_length;                          \
        typedef name##_rk_out0 out_type;                                                           \
        RK_INLINE int message(uint32_t port, RK_IMPL_ARGS)                                         \
        {                                                                                          \
            return name##_rk_message(port, RK_IMPL_PASS);                                          \
        }                                                                                          \
        RK_INLINE int hook(uint32_t event, RK_IMPL_ARGS)                                           \
        {                                                                                          \
            return name##_rk_hook(event, RK_IMPL_PASS);                                            \
        }                                                                                          \
    };

#define RK_IMPL_INDEX(name) name##_rk_index,
#define RK_IMPL_DESCRIPTION(name) name##_rk_describe(),
#define RK_IMPL_CASE(name) case name##_rk_index: visitor(name##_rk_gpu()); break;
#define RK_IMPL_OR_LANE(name) || name##_rk_gpu::is_lane
#define RK_IMPL_OR_KEYED_LANE(name) || (name##_rk_gpu::is_lane && name##_rk_gpu::is_keyed)
#define RK_IMPL_OR_TEAM(name) || !name##_rk_gpu::is_lane
#define RK_IMPL_OR_WIDE(name) || name##_rk_gpu::may_be_wide
#define RK_IMPL_OR_TIMERS(name) || name##_rk_gpu::has_timers
#define RK_IMPL_OR_MOVERS(name) || name##_rk_gpu::wants_movers
#define RK_IMPL_OR_FUSE(name) || name##_rk_gpu::may_fuse

#define RK_IMPL_MODULE(name, ...)                                                                  \
    RK_IMPL_MAP(RK_IMPL_TYPE, __VA_ARGS__)                                                         \
    RK_IMPL_MAP(RK_IMPL_GPU_TYPE, __VA_ARGS__)                                                     \
    struct name##_rk_module {                                                                      \
        enum { RK_IMPL_MAP(RK_IMPL_INDEX, __VA_ARGS__) };                                          \
        static constexpr bool has_lanes = false RK_IMPL_MAP(RK_IMPL_OR_LANE, __VA_ARGS__);         \
        static constexpr bool has_keyed_lanes =                                                    \
            false RK_IMPL_MAP(RK_IMPL_OR_KEYED_LANE, __VA_ARGS__);                                 \
        static constexpr bool has_teams = false RK_IMPL_MAP(RK_IMPL_OR_TEAM, __VA_ARGS__);         \
        static constexpr bool has_timers = false RK_IMPL_MAP(RK_IMPL_OR_TIMERS, __VA_ARGS__);      \
        static constexpr bool may_be_wide = false RK_IMPL_MAP(RK_IMPL_OR_WIDE, __VA_ARGS__);       \
        static constexpr bool may_fuse = false RK_IMPL_MAP(RK_IMPL_OR_FUSE, __VA_ARGS__);          \
        static constexpr bool has_movers = false RK_IMPL_MAP(RK_IMPL_OR_MOVERS, __VA_ARGS__);      \
        template <class Visitor> RK_INLINE void visit(uint32_t index, Visitor visitor)             \
        {                                                                                          \
            switch (index) {                                                                       \
                RK_IMPL_MAP(RK_IMPL_CASE, __VA_ARGS__)                                             \
            default: __builtin_unreachable();                                                      \
            }                                                                                      \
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
