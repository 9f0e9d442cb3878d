/* A workload's arrays, filled from a seed, and the options that bind an actor to them.
 * Calls return 0 or a negative errno, and rk_last_error() then says why. */
#ifndef WORKLOADS_OPERANDS_H
#define WORKLOADS_OPERANDS_H

#include <rk/rk.h>
#include <rk/workloads/jobs.h>

/* Has all six types, each named as rk_workload_name() says. */
extern const rk_module workload_module;

struct operands_spec {
    rk_workload workload;
    rk_workload_job job;
    rk_backend backend; /* RK_BACKEND_CUDA adds copies on the device to those on the host */
    uint32_t device;
    uint32_t shards; /* each has a slot of results, so send keys 0 to shards - 1; default 1 */
    uint32_t blocks; /* of each shard on the GPU; default: an equal share of all its SMs */
    uint64_t seed;
    int (*is_cancelled)(void *context); /* may be NULL; if it says so, filling gives -ECANCELED */
    void *context;
    rk_runtime *runtime; /* only for RK_BACKEND_OPENCL, whose arrays are buffers of that runtime */
};

struct operands {
    struct operands_spec spec; /* with its defaults filled in */
    rk_workload_needs needs;
    rk_workload_params params;
    rk_buffer_binding buffers[RK_WORKLOAD_BUFFERS];
    /* The same, but without the host's copies if SIMD workers could not take over. */
    rk_buffer_binding bound[RK_WORKLOAD_BUFFERS];
    void *context;                          /* the device's primary one, if it is held */
    char opencl_place[RK_DEVICE_NAME_SIZE]; /* "opencl:N", or "" on another back end */
};

/* Inputs lie in [-1, 1). For gemm and attention this calls load_blas(), whose rule then applies.
 * With copies on a device, all three calls that follow wait for rk's kernel to leave it, so make
 * them before rk_start(), after rk_close() or inside rk_gpu_suspend().
 * -EINVAL, -E2BIG: a bad job. -ENOMEM. -ENODEV: no such GPU. -ELIBACC: SIMD workers lack OpenBLAS.
 * -EOPNOTSUPP: the OpenCL device can have no buffers. */
int make_operands(const struct operands_spec *spec, struct operands *operands);

/* Copies a slot from the device to the host, in place of what SIMD workers may have left there. */
int fetch_result(const struct operands *operands, uint32_t slot);

/* Only once the actor has stopped. Accepts zeroed operands, and leaves them so. On OpenCL the
 * arrays last until rk_close(), which frees them. */
void free_operands(struct operands *operands);

/* For rk_spawn(); they point into `operands`. */
rk_actor_opts operands_actor_opts(const struct operands *operands);

static inline const float *host_input(const struct operands *operands, int index)
{
    return operands->buffers[index].host;
}

static inline float *host_result(const struct operands *operands, uint32_t slot)
{
    return (float *)operands->buffers[RK_WORKLOAD_RESULTS].host +
           slot * operands->params.slot_floats;
}

#endif
