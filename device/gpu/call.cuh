/* Calling a handler. A `Type` is one actor type of the module, with what the compiler knows of it;
 * see RK_IMPL_GPU_TYPE. */
#ifndef RK_DEVICE_GPU_CALL_CUH
#define RK_DEVICE_GPU_CALL_CUH

#include "block.cuh"

RK_INLINE void rk_default_outputs(struct rk_thread_group group, rk_envelope *outputs,
                                  uint32_t count, uint64_t key, uint32_t size)
{
#pragma unroll 1
    for (uint32_t at = group.rank; at < count; at += group.size)
        outputs[at] = { key, size, 0 };
}

RK_INLINE struct rk_call rk_begin_call(const struct rk_gpu_shard *place, uint32_t event,
                                       rk_envelope record, int64_t time, rk_envelope *outputs)
{
    struct rk_call call;
    rk_shard_begin_call(&place->shard, event, record, time, outputs, &call);
    call.local = rk_chip + place->local_offset;
    return call;
}

/* Atomic, as lanes call it side by side and the keeper reads the sums at any time. */
RK_INLINE void rk_count_declared_work(struct rk_shard *shard, const struct rk_call &call)
{
    if (!(call.operations | call.bytes))
        return;
    atomicAdd((unsigned long long *)&shard->meter.operations, call.operations);
    atomicAdd((unsigned long long *)&shard->meter.work_bytes, call.bytes);
}

struct rk_lane_result {
    int32_t result;
    rk_envelope output; /* the first */
    bool forgets;
};

/* One thread runs a lane actor's handler for a message on port `event`, or else its hook. A type
 * with one output a message keeps that envelope in registers, and leaves `outputs` alone. */
template <class Type, bool is_hook>
RK_INLINE struct rk_lane_result rk_call_lane(struct rk_gpu_shard *place, uint32_t event,
                                             rk_envelope record, int64_t time, void *state,
                                             const char *in, char *out, rk_envelope *outputs)
{
    struct rk_shard *shard = &place->shard;
    rk_envelope only = { record.key, Type::out_size, 0 };
    if (Type::max_outputs > 1)
        rk_default_outputs({ 0, 1 }, outputs, Type::max_outputs, record.key, Type::out_size);
    else
        outputs = &only;
    struct rk_call call = rk_begin_call(place, event, record, time, outputs);
    call.max_outputs = Type::max_outputs;
    int32_t result = is_hook ? Type::hook(event, shard->params, state, in, out, &call)
                             : Type::message(Type::has_one_input ? 0 : event, shard->params, state,
                                             in, out, &call);
    rk_count_declared_work(shard, call);
    result =
        rk_shard_settle_at_most(shard, Type::max_outputs, result, call.shaped ? outputs : NULL);
    return { result, *outputs, Type::is_keyed && call.forget };
}

/* Tells the compiler what an array of `size`-byte values that starts on 16 bytes makes sure of. */
template <uint32_t size, class Byte> RK_INLINE Byte *rk_aligned_for(Byte *value)
{
    return (Byte *)__builtin_assume_aligned(value, size % 16 ? size % 8 ? 1 : 8 : 16);
}

#endif
