/* What the host and an OpenCL kernel exchange. A job is a list of calls for one shard, with copies
 * of their messages and states. The kernel writes only to those copies, so a job that does not come
 * back has changed nothing. */
#ifndef RK_DEVICE_OPENCL_JOB_H
#define RK_DEVICE_OPENCL_JOB_H

#include <rk/gpu.h>

#include "../type.h"

enum { RK_NO_NEXT_CALL = UINT16_MAX, RK_MOST_GROUPS = 64 };

/* The parts of an rk_call that differ from one call to the next. */
struct rk_job_call {
    uint64_t key;
    int64_t time;
    uint64_t operations, bytes;
    uint32_t length;
    int32_t result;
    uint16_t next; /* the next call of its key */
    uint8_t state; /* its index; the calls of one key share one */
    uint8_t event; /* an enum rk_call_kind */
    uint8_t time_flags;
    uint8_t forget;
    uint8_t is_first;    /* of its key */
    uint8_t job_has_run; /* a kernel that does not persist sets it in the job's first call */
};

/* Its parts follow in this order, at these offsets. The device gets all before `envelopes`, and the
 * host gets back all from `calls` on. Addresses are the device's. */
struct rk_job {
    uint32_t type;
    uint32_t count; /* 0 asks for the module's signature, in the place of the first call */
    uint64_t inputs, calls, states, envelopes, outputs, end;
    uint64_t input_size;
    uint64_t state_offset, state_stride; /* a key's timer lies right before its state */
    uint64_t params, scratch, local, buffers[RK_MAX_BUFFERS];
};

/* Parts start at multiples of this, and are copied in units of RK_JOB_UNIT bytes. */
enum { RK_JOB_ALIGNMENT = 128, RK_JOB_UNIT = 16 };

/* Each work-group has one. A job waits while `posted` differs from `done`. */
struct rk_job_box {
    alignas(128) uint32_t posted; /* the host's words */
    uint64_t on_host, on_device;  /* the job, and the room for its copy */
    alignas(128) uint32_t taken;  /* the kernel's words */
    uint32_t done;
};

struct rk_job_boxes {
    alignas(128) uint32_t must_exit; /* the host's, as is the next */
    /* OpenCL C has no clock, so the host ends a lease. This ends the kernel of a stopped process.
     * It is 0 for a kernel that does not persist. */
    uint32_t most_idle_polls;
    alignas(128) uint32_t has_exited; /* set by any group that exits unasked; the rest follow it */
    struct rk_job_box each[RK_MOST_GROUPS];
};

/* A type's part of a module's signature, which leaves the names out. */
RK_INLINE uint64_t rk_job_sign(uint64_t so_far, struct rk_type type)
{
    type.name = NULL;
    return so_far * 31 + rk_module_signature(&type, 1);
}

#endif
