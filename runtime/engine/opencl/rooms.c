/* The layout of a job, and the memory that a shard's jobs need. */
#include <stdlib.h>

#include "base/pages.h"
#include "engine/opencl/opencl.h"

enum { USUAL_JOB_BYTES = 1 << 20 };

static uint64_t part(uint64_t bytes)
{
    return RK_ROUND_UP(bytes, RK_JOB_ALIGNMENT);
}

void rk_job_lay_out(struct rk_job *job, const struct rk_type *type, uint32_t calls,
                    uint64_t input_size)
{
    const uint64_t outputs = (uint64_t)calls * type->traits.max_outputs;
    const uint64_t align = RK_MAX(type->state.align, sizeof(int64_t));
    job->count = 0;
    job->input_size = input_size;
    job->state_offset = type->hooks >> RK_CALL_timer & 1 ? align : 0;
    job->state_stride =
        type->stateless ? 0 : job->state_offset + RK_ROUND_UP(type->state.size, align);
    job->inputs = part(sizeof *job);
    job->calls = job->inputs + part(calls * input_size);
    job->states = job->calls + part(calls * sizeof(struct rk_job_call));
    job->envelopes = job->states + part(calls * job->state_stride);
    job->outputs = job->envelopes + part(outputs * sizeof(rk_envelope));
    job->end = job->outputs + part(outputs * type->out[0].size);
}

static uint64_t largest_job(const struct rk_type *type, uint32_t calls)
{
    struct rk_job job;
    uint64_t input_size = 0;
    for (int port = 0; port < RK_MAX_PORTS; port++)
        input_size = RK_MAX(input_size, type->in[port].size);
    rk_job_lay_out(&job, type, calls, input_size);
    return job.end;
}

uint32_t rk_job_most_calls(const struct rk_type *type, uint32_t most)
{
    return (uint32_t)RK_MAX(1, RK_MIN(USUAL_JOB_BYTES / largest_job(type, 1), most));
}

/* A team is one work-group, which so needs the on-chip memory of all the blocks. */
static uint64_t local_bytes(const struct rk_traits *traits)
{
    const uint64_t blocks = traits->gpu_local_parts ? 1 : traits->blocks;
    return RK_MAX(traits->local, blocks * traits->gpu_local);
}

int rk_job_room_open(struct rk_opencl *cl, uint32_t type, uint32_t calls,
                     struct rk_job_room **opened)
{
    const struct rk_type *mine = &cl->simd.setup->types[type];
    struct rk_job_room *room = rk_alloc_lines(sizeof *room);
    if (!room)
        return -ENOMEM;
    rk_store_relaxed(&cl->room_count, cl->room_count + 1); /* see rk_opencl_groups() */
    const uint64_t params = room->job_bytes = largest_job(mine, calls);
    const uint64_t scratch = params + part(mine->params.size);
    const uint64_t local = scratch + part(mine->traits.scratch);
    room->device_bytes = local + local_bytes(&mine->traits);
    int status =
        rk_opencl_allocate(cl, RK_SVM_DEVICE, room->device_bytes, (void **)&room->on_device);
    if (!status)
        status = cl->persists
                     ? rk_opencl_allocate(cl, RK_SVM_ATOMIC, room->job_bytes, (void **)&room->job)
                     : rk_pages_map(room->job_bytes, cl->simd.setup->machine.numa_node,
                                    (void **)&room->job);
    if (status) {
        rk_job_room_close(cl, room);
        return status;
    }
    const uint64_t base = (uintptr_t)room->on_device;
    *room->job = (struct rk_job){
        .type = type, .params = base + params, .scratch = base + scratch, .local = base + local
    };
    *opened = room;
    return 0;
}

void rk_job_room_close(struct rk_opencl *cl, struct rk_job_room *room)
{
    if (!room)
        return;
    rk_store_relaxed(&cl->room_count, cl->room_count - 1); /* see rk_opencl_groups() */
    rk_opencl_free(cl, room->on_device);
    if (cl->persists)
        rk_opencl_free(cl, room->job);
    else if (!rk_opencl_is_lost(cl))
        rk_pages_unmap(room->job, room->job_bytes);
    free(room);
}
