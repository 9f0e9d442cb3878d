/* How a work-group runs the calls of a job. */
#ifndef RK_DEVICE_OPENCL_CALLS_H
#define RK_DEVICE_OPENCL_CALLS_H

#include "job.h"
#include "team.h"

/* One call, as its handler sees it. */
struct rk_frame {
    __global struct rk_job_call *listed;
    uint32_t event;
    void *params, *state, *in, *out;
    struct rk_call call;
    void *buffers[RK_MAX_BUFFERS];
};

RK_INLINE __global char *rk_job_part(const __global struct rk_job *job, uint64_t offset)
{
    return (__global char *)job + offset;
}

RK_INLINE __global struct rk_job_call *rk_job_calls(const __global struct rk_job *job)
{
    return (__global struct rk_job_call *)rk_job_part(job, job->calls);
}

/* A lane does the work alone, and the work-items of a team each do a share. */
#define RK_IMPL_EACH_OWN(at, count, type)                                        \
    for (size_t at = (type)->kind == RK_KIND_TEAM ? rk_item() : 0; at < (count); \
         at += (type)->kind == RK_KIND_TEAM ? RK_GROUP_SIZE : 1)

RK_INLINE void rk_frame_enter(struct rk_frame *frame, const __global struct rk_job *job,
                              const struct rk_type *type, size_t at, __local uint64_t *team_words)
{
    const size_t first_output = at * type->traits.max_outputs;
    __global struct rk_job_call *listed = frame->listed = rk_job_calls(job) + at;
    frame->event = listed->event;
    frame->params = (__global void *)job->params;
    frame->state =
        rk_job_part(job, job->states + listed->state * job->state_stride + job->state_offset);
    frame->in = rk_job_part(job, job->inputs + at * job->input_size);
    frame->out = rk_job_part(job, job->outputs + first_output * type->out[0].size);
    for (uint32_t index = 0; index < type->buffer_count; index++)
        frame->buffers[index] = (__global void *)job->buffers[index];
    const struct rk_call call = {
        .key = listed->key,
        .time = listed->time,
        .length = listed->length,
        .port = frame->event < RK_MAX_PORTS ? frame->event : 0,
        .outputs = (__global rk_envelope *)rk_job_part(job, job->envelopes) + first_output,
        .scratch = (__global void *)job->scratch,
        .local = (__global void *)job->local,
        .buffers = frame->buffers,
        .max_outputs = type->traits.max_outputs,
        .forget = listed->forget,
        .time_flags = listed->time_flags,
        .team_words = team_words
    };
    const rk_envelope output = { call.key, (uint32_t)type->out[0].size, 0 };
    frame->call = call;
    RK_IMPL_EACH_OWN(index, call.max_outputs, type)
    call.outputs[index] = output;
    RK_IMPL_EACH_OWN(byte, rk_zeroed_out_bytes(type), type)
    ((char *)frame->out)[byte] = 0;
}

RK_INLINE void rk_frame_report(const struct rk_frame *frame, int32_t result)
{
    frame->listed->result = result;
    frame->listed->time = frame->call.time;
    frame->listed->time_flags = frame->call.time_flags;
    frame->listed->forget = frame->call.forget;
    frame->listed->operations = frame->call.operations;
    frame->listed->bytes = frame->call.bytes;
}

/* The next call of a key that was forgotten finds zeroed state, and no timer. */
RK_INLINE void rk_frame_leave(const struct rk_frame *frame, const __global struct rk_job *job,
                              const struct rk_type *type)
{
    const bool starts_anew = frame->listed->forget && frame->listed->next != RK_NO_NEXT_CALL;
    RK_IMPL_EACH_OWN(byte, starts_anew ? job->state_stride : 0, type)
    ((char *)frame->state - job->state_offset)[byte] = 0;
}

/* clang-format off */

/* Each work-item takes some of a lane actor's keys, and runs their calls in order. A team runs one
 * call after another. The kind is a constant, so only one of the loops is left. */
#define RK_IMPL_JOB(name)                                                                          \
    RK_INLINE int name##_rk_run(struct rk_frame *frame)                                            \
    {                                                                                              \
        return frame->event < RK_MAX_PORTS                                                         \
                   ? name##_rk_message(frame->event, frame->params, frame->state, frame->in,       \
                                       frame->out, &frame->call)                                   \
                   : name##_rk_hook(frame->event, frame->params, frame->state, NULL, frame->out,   \
                                    &frame->call);                                                 \
    }                                                                                              \
    RK_INLINE void name##_rk_job(const __global struct rk_job *job, __local uint64_t *team_words)  \
    {                                                                                              \
        const struct rk_type type = name##_rk_describe();                                          \
        const __global struct rk_job_call *calls = rk_job_calls(job);                              \
        struct rk_frame frame;                                                                     \
        if ((int)name##_rk_kind == (int)RK_KIND_LANE) {                                            \
            for (uint32_t first = rk_item(); first < job->count; first += RK_GROUP_SIZE)           \
                for (uint32_t at = calls[first].is_first ? first : RK_NO_NEXT_CALL;                \
                     at != RK_NO_NEXT_CALL; at = calls[at].next) {                                 \
                    rk_frame_enter(&frame, job, &type, at, team_words);                            \
                    rk_frame_report(&frame, name##_rk_run(&frame));                                \
                    rk_frame_leave(&frame, job, &type);                                            \
                }                                                                                  \
        } else {                                                                                   \
            for (uint32_t at = 0; at < job->count; at++) {                                         \
                rk_frame_enter(&frame, job, &type, at, team_words);                                \
                rk_team_sync();                                                                    \
                const int32_t result = name##_rk_run(&frame);                                      \
                if (rk_team_leader(&frame.call))                                                   \
                    rk_frame_report(&frame, result);                                               \
                rk_team_sync();                                                                    \
                rk_frame_leave(&frame, job, &type);                                                \
            }                                                                                      \
        }                                                                                          \
    }
/* clang-format on */

#endif
