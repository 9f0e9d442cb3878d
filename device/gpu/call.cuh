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

RK_INLINE struct rk_call rk_begin_call(const struct rk_placement *place, uint32_t event,
                                       rk_envelope record, int64_t time, rk_envelope *outputs)
{
    struct rk_call call;
    rk_shard_begin_call(&place->shard, event, record, time, outputs, &call);
    call.local = rk_chip + place->local_offset;
    return call;
}

/* Atomic, as lanes call it side by side and the keeper reads the sums at any time. */
RK_INLINE void rk_count_call(struct rk_shard_view *shard, const struct rk_call &call)
{
    if (rk_call_counts_as_late(&call))
        atomicAdd((unsigned long long *)&shard->meter.late, 1);
    if (!(call.operations | call.bytes))
        return;
    atomicAdd((unsigned long long *)&shard->meter.operations, call.operations);
    atomicAdd((unsigned long long *)&shard->meter.work_bytes, call.bytes);
}

/* Tells the compiler what an array of `size`-byte values that starts on 16 bytes makes sure of. */
template <uint32_t size, class Byte> RK_INLINE Byte *rk_aligned_for(Byte *value)
{
    return (Byte *)__builtin_assume_aligned(value, size % 16 ? size % 8 ? 1 : 8 : 16);
}

/* One thread runs `handler` on zeroed outputs. A small one is built in a local and then stored, as
 * nvcc drops the zeros that the handler writes over only there. */
template <class Type, class Handler>
RK_INLINE int rk_with_zeroed_outputs(char *out, Handler handler)
{
    constexpr uint32_t bytes = Type::zeroed_out_bytes, most_in_registers = 64;
    if constexpr (bytes != 0 && bytes <= most_in_registers && Type::max_outputs == 1) {
        union unconstructed { /* a C++ type may have a constructor for the host only */
            typename Type::out_type value;
            __device__ unconstructed()
            {
            }
        } built;
        memset(&built, 0, bytes);
        const int result = handler((char *)&built);
        if (result > 0)
            memcpy(rk_aligned_for<bytes>(out), &built, bytes);
        return result;
    } else {
        if constexpr (bytes != 0)
            rk_zero_bytes({ 0, 1 }, rk_aligned_for<Type::out_size>(out), bytes);
        return handler(out);
    }
}

/* One thread zeroes the rest of a message of `length` bytes, whose type has `size`. */
RK_INLINE void rk_pad_message(char *message, uint32_t length, uint32_t size)
{
    if (RK_UNLIKELY(length < size))
        rk_zero_bytes({ 0, 1 }, message + length, size - length);
}

/* An inline reply and a fused chain pass a small output on whole, whatever its length. So it is
 * padded here, which costs a lane nothing unless its handler sets lengths. */
RK_INLINE void rk_pad_lone_output(char *out, rk_envelope output, uint32_t size)
{
    if (size <= RK_INLINE_MOST_BYTES)
        rk_pad_message(out, output.length, size);
}

struct rk_lane_result {
    int32_t result;
    rk_envelope output; /* the first */
    bool forgets;
    bool sets_time; /* its outputs get `time`, and not the message's */
    int64_t time;
};

/* Where a lane's call comes from. A hook has no input, and a type without state no row. */
struct rk_lane_source {
    const struct rk_input *input;
    uint32_t row;
};

/* One thread runs a lane actor's handler for a message on port `event`, or else its hook. A type
 * with one output a message keeps that envelope in registers, and leaves `outputs` alone. */
template <class Type, bool is_hook>
RK_INLINE struct rk_lane_result rk_call_lane(struct rk_placement *place, uint32_t event,
                                             struct rk_lane_source source, rk_envelope record,
                                             int64_t time, void *state, const char *in, char *out,
                                             rk_envelope *outputs)
{
    struct rk_shard_view *shard = &place->shard;
    rk_envelope only = { record.key, Type::out_size, 0 };
    if (Type::max_outputs > 1)
        rk_default_outputs({ 0, 1 }, outputs, Type::max_outputs, record.key, Type::out_size);
    else
        outputs = &only;
    struct rk_call call = rk_begin_call(place, event, record, time, outputs);
    call.max_outputs = Type::max_outputs;
    call.time_flags = rk_time_flags(is_hook && !state ? 0 : Type::hooks, time,
                                    is_hook ? 0 : rk_late_before(shard, source.input));
    int32_t result = rk_with_zeroed_outputs<Type>(out, [&](char *zeroed) {
        return is_hook ? Type::hook(event, shard->params, state, in, zeroed, &call)
                       : Type::message(Type::has_one_input ? 0 : event, shard->params, state, in,
                                       zeroed, &call);
    });
    rk_count_call(shard, call);
    if (Type::has_timers && state)
        result = rk_settle_timer(shard, source.row, is_hook ? event : 0, &call, result);
    result =
        rk_shard_settle_at_most(shard, Type::max_outputs, result, call.shaped ? outputs : NULL);
    return { result, *outputs, Type::is_keyed && call.forget,
             (call.time_flags & RK_CALL_SET_TIME) != 0, call.time };
}

template <class Type> RK_INLINE uint32_t rk_stride_of(const struct rk_input *input)
{
    return Type::has_one_input ? Type::in_size : input->ring.stride;
}

#endif
