/* What a module tells the runtime about an actor type, and what a handler is given. */
#ifndef RK_DEVICE_TYPE_H
#define RK_DEVICE_TYPE_H

#include "base.h"

enum { RK_KIND_LANE = 1, RK_KIND_TEAM = 2 };
enum { RK_MAX_PORTS = 4, RK_LEAST_THREADS = 256, RK_MOST_THREADS = 1024, RK_MOST_BLOCKS = 256 };

/* Why a handler is called; 0 to 3 are messages on those ports. */
enum rk_call_kind {
    RK_CALL_tick = RK_MAX_PORTS,
    RK_CALL_expire,
    RK_CALL_end,
    RK_CALL_timer,
    RK_CALL_attach,
    RK_CALL_detach,
    RK_CALL_COUNT,
    /* Why it is not: */
    RK_SKIP_UNCOUNTED = RK_CALL_COUNT, /* a notice passing through, or a free row */
    RK_SKIP_DROPPED,
    RK_SKIP_FAILED
};

struct rk_traits {
    uint32_t max_outputs, scratch, threads, blocks, local, gpu_local, state_version, least_blocks;
    uint32_t gpu_local_parts;
    bool writes_whole_outputs, reads_only_length;
};

struct rk_value_type {
    const char *name; /* NULL for a port that is not there */
    uint64_t size, align;
};

struct rk_type {
    const char *name;
    uint32_t kind;
    uint32_t hooks; /* a bit for each rk_call_kind that has a handler */
    uint32_t buffer_count;
    bool stateless;
    struct rk_traits traits;
    struct rk_value_type params, state, in[RK_MAX_PORTS], out[RK_MAX_PORTS];
};

/* How many bytes of `out` are zeroed before a call, so that nothing of an earlier message shows in
 * what the handler leaves unwritten. */
RK_FOLDABLE uint64_t rk_zeroed_out_bytes(const struct rk_type *type)
{
    return type->traits.writes_whole_outputs ? 0 : type->traits.max_outputs * type->out[0].size;
}

/* Tells whether the C compiler and a GPU's were given the same source. */
RK_FOLDABLE uint64_t rk_module_signature(const struct rk_type *types, uint32_t count)
{
    const uint64_t prime = 1000003;
    uint64_t signature = 0;
    for (const struct rk_type *type = types; type < types + count; type++) {
        const struct rk_traits *traits = &type->traits;
        const uint64_t facts[] = { type->kind,
                                   type->hooks,
                                   type->params.size,
                                   type->state.size,
                                   traits->max_outputs,
                                   traits->scratch,
                                   traits->threads,
                                   traits->blocks,
                                   traits->gpu_local,
                                   traits->state_version,
                                   traits->gpu_local_parts,
                                   traits->writes_whole_outputs,
                                   traits->reads_only_length };
        for (const char *letter = type->name; letter && *letter; letter++)
            signature = signature * prime + (unsigned char)*letter;
        for (size_t at = 0; at < sizeof facts / sizeof *facts; at++)
            signature = signature * prime + facts[at];
        for (int port = 0; port < RK_MAX_PORTS; port++)
            signature = (signature * prime + type->in[port].size) * prime + type->out[port].size;
    }
    return signature;
}

/* All blocks of a grid have one size. */
RK_FOLDABLE uint32_t rk_block_threads(const struct rk_type *types, uint32_t count)
{
    uint32_t threads = RK_LEAST_THREADS;
    for (uint32_t at = 0; at < count; at++)
        threads = RK_MAX(threads, types[at].traits.threads);
    return RK_ROUND_UP(threads, 32);
}

/* The bits of rk_call.time_flags. In a lane's loop the compiler knows most of them. */
enum {
    RK_CALL_IS_LATE = 1,
    RK_CALL_COUNTS_LATE = 2, /* its type has hooks that depend on time, or the handler has asked */
    RK_CALL_HAS_TIMER = 4,
    RK_CALL_SET_TIMER = 8,
    RK_CALL_SET_TIME = 16 /* a lane's message has a time, and its outputs get `time` instead */
};

/* A local of the loop around a handler, which the compiler takes apart. */
struct rk_call {
    uint64_t key;
    int64_t time;
    uint32_t length, port;
    rk_envelope *outputs; /* max_outputs of them; `mark` holds the port */
    void *scratch, *local;
    void *const *buffers;
    uint32_t max_outputs;
    bool forget;
    bool shaped; /* an envelope of `outputs` was set */
    uint8_t time_flags;
#if RK_ON_OPENCL
    __local uint64_t *team_words; /* one for each work-item */
#elif RK_ON_GPU
    uint32_t block, blocks; /* this one's place in a wide team */
    struct rk_team_board *board;
#else
    /* In the same bytes, as the host makes room for the GPU's calls; see cpu/checks.h. */
    uint32_t lacks_scratch, lacks_local;
    struct rk_loop_probe *probe;
#endif
    uint64_t *tiles;
    uint64_t operations, bytes;
    uint64_t reduce_began; /* or 0 */
};

/* An index past the end is ignored here: emitting it fails the message. */
RK_INLINE void rk_call_set_key(struct rk_call *call, bool writer, uint32_t index, uint64_t key)
{
    call->shaped = true;
    if (writer && index < call->max_outputs)
        call->outputs[index].key = key;
}

RK_INLINE void rk_call_set_length(struct rk_call *call, bool writer, uint32_t index, size_t length)
{
    call->shaped = true;
    if (writer && index < call->max_outputs)
        call->outputs[index].length = (uint32_t)RK_MIN(length, (size_t)UINT32_MAX);
}

RK_INLINE bool rk_call_is_late(struct rk_call *call)
{
    call->time_flags |= RK_CALL_COUNTS_LATE;
    return call->time_flags & RK_CALL_IS_LATE;
}

/* A row's timer lies right before its state; see rk_row_timer(). */
RK_INLINE int64_t rk_call_timer(const struct rk_call *call, const void *state)
{
    return call->time_flags & RK_CALL_HAS_TIMER ? ((const int64_t *)state)[-1] : 0;
}

RK_INLINE void rk_call_set_timer(struct rk_call *call, bool writer, void *state, int64_t time)
{
    if (!(call->time_flags & RK_CALL_HAS_TIMER))
        return;
    call->time_flags |= RK_CALL_SET_TIMER;
    if (writer)
        ((int64_t *)state)[-1] = RK_MIN(RK_MAX(time, 0), INT64_MAX - 1);
}

RK_INLINE void rk_call_set_port(struct rk_call *call, bool writer, uint32_t index, uint32_t port,
                                uint32_t length)
{
    call->shaped = true;
    if (writer && index < call->max_outputs) {
        call->outputs[index].mark = port;
        call->outputs[index].length = length;
    }
}

#endif
